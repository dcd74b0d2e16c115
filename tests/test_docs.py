"""The examples of the README and the manual run, and print what their transcripts show."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("experiments/*.md")])


def code_in(text):
    blocks = re.findall(r"(<!-- not run -->\n)?```python\n(.*?)```", text, re.DOTALL)
    return "\n".join(code for skipped, code in blocks if not skipped)


def script_of(page):
    return code_in(page.read_text(encoding="utf-8"))


def marked(pages):
    """The studies of the README and the tutorial are too long for every run."""
    slow = dict.fromkeys(["README.md", "tutorial.md"], pytest.mark.slow)
    return [pytest.param(page, marks=slow.get(page.name, []), id=page.name) for page in pages]


@pytest.mark.parametrize("page", marked(filter(script_of, PAGES)))
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    (tmp_path / "page.py").write_text(script_of(page), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "page",
    marked(page for page in PAGES if "```console" in page.read_text("utf-8")),
)
def test_the_transcripts_are_what_the_commands_print(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"```console\n\$ (.*?)\n(.*?)```", text, re.DOTALL):
        command = block[1].split()
        named = [word for word in command if word.endswith(".py")]
        (tmp_path / [*named, "page.py"][0]).write_text(code_in(text[: block.start()]), "utf-8")
        if not named:
            subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)
        printed = subprocess.check_output([sys.executable, "-m", *command], cwd=tmp_path).decode()
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(block[2], printed, flags), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_no_comments_which_some_shells_would_run(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert [code for kind, code in blocks if kind != "python" and " # " in code] == []
