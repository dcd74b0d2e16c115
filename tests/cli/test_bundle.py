"""``uproc bundle``: an archive from which a stranger can redo the study."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import venv
import zipfile

import numpy as np
import pytest

from uproc import load_results

from commands import install, invoke, write

STUDY = """
    import os
    import numpy as np
    import uproc
    import bundled_editable, bundled_package
    from bundled_noise import draw

    def trial(rng, n):
        scale = np.loadtxt("scale.txt") if n == 8 else float(os.environ.get("SCALE", 1))
        return {"e": scale * draw(rng, n) + bundled_package.SHIFT + bundled_editable.SHIFT}

    study = uproc.Study(trial, {"n": [2, 4, 8]}, reps=20)
"""
COMPLETE = ["--include", "scale.txt", "--env", "SCALE"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The study's folder, beside a package from a path and an editable one."""
    home, site, project = (tmp_path / name for name in ["home", "site", "project"])
    install(site, "bundled_package", {"__init__.py": "SHIFT = 0.25"})
    install(site, "bundled_editable", {}, editable_in=project)
    (project / "bundled_editable").mkdir(parents=True)
    write(project / "bundled_editable/__init__.py", "SHIFT = 0.5")
    home.mkdir()
    write(home / "bundled_noise.py", "def draw(rng, n):\n    return rng.exponential(1 / n)\n")
    write(home / "scale.txt", "2")
    write(home / "study.py", STUDY)
    monkeypatch.syspath_prepend(site)
    monkeypatch.syspath_prepend(project)
    monkeypatch.setenv("SCALE", "3")
    monkeypatch.chdir(home)
    yield home
    for name in ["bundled_editable", "bundled_noise", "bundled_package"]:
        sys.modules.pop(name, None)


def run(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(os.getcwd())
        runpy.run_path(os.path.abspath("study.py"))["study"].run("saved", n_jobs=1, **options)


def bundle(*options):
    return invoke("bundle", "study.py", "saved", "--out", "all.zip", "--jobs", 1, *options)


def unpacked(tmp_path):
    """The folder of the unpacked bundle, and the commands in its README."""
    done = bundle(*COMPLETE)
    assert (done.exit_code, done.stderr) == (0, "")
    zipfile.ZipFile("all.zip").extractall(there := tmp_path / "unpacked")
    blocks = re.findall(r"(?s)```bash\n(.*?)```", (there / "README.md").read_text())
    return there, "".join(blocks).splitlines()


def test_a_bundle_holds_its_packages_and_redoes_its_study(tmp_path, monkeypatch):
    run(precision={"e": 0.05})
    there, commands = unpacked(tmp_path)
    requirements = (there / "requirements.txt").read_text().splitlines()
    assert f"numpy=={np.__version__}" in requirements
    wheels = [zipfile.ZipFile(there / line) for line in requirements if "==" not in line]
    held = {name for wheel in wheels for name in wheel.namelist()}
    assert {
        f"{name}/__init__.py" for name in ["uproc", "bundled_package", "bundled_editable"]
    } < held
    assert not [line for line in requirements if re.match("(uproc|bundled.*)==", line)]
    assert "$SCALE" not in (there / "run/study.json").read_text()
    monkeypatch.chdir(there)
    assert commands[2] == "export SCALE=3"
    assert invoke(*shlex.split(commands[3])[1:], "--jobs", 1).exit_code == 0
    assert load_results("redo").frame.equals(load_results("run").frame)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the README's commands are for a POSIX shell")
def test_a_bundle_redoes_its_study_in_a_clean_environment(tmp_path):
    run()
    there, commands = unpacked(tmp_path)
    venv.create(tmp_path / "clean", with_pip=True)
    environment = {name: os.environ[name] for name in os.environ.keys() - {"PYTHONPATH", "SCALE"}}
    environment["PATH"] = f"{tmp_path / 'clean/bin'}:{os.defpath}"
    subprocess.run(["bash", "-ec", "\n".join(commands)], cwd=there, env=environment, check=True)
    for name in ["replicates.csv", "figures/e.png"]:
        stored, redone = (there / folder / "report" / name for folder in ["run", "redo"])
        assert stored.read_bytes() == redone.read_bytes()


def test_what_the_study_reads_must_be_accounted_for(home):
    run()
    assert "scale.txt, which its readers will not have" in bundle("--env", "SCALE").stderr
    assert "give --env SCALE" in bundle("--include", "scale.txt").stderr
    assert "must name a .zip" in invoke("bundle", "study.py", "saved", "--out", "x.tar").stderr
    assert not (home / "all.zip").exists()
    assert bundle("--external", "scale.txt", "--external", "SCALE").exit_code == 0
    archive = zipfile.ZipFile("all.zip")
    assert "scale.txt" not in archive.namelist()
    assert b"must supply:\n\n    scale.txt\n    SCALE\n" in archive.read("README.md")


def test_a_new_file_is_not_packed_with_an_old_run(home):
    run()
    write(home / "scale.txt", "5")
    assert "the study's inputs changed (scale.txt)" in bundle(*COMPLETE).stderr


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ("os.path.getsize('scale.txt')", "of n=8 ran before, but now FileNotFoundError"),
        ("np.loadtxt({home!r} + '/scale.txt')", "read it by a relative path"),
    ],
    ids=["unseen", "absolute"],
)
def test_every_setting_is_tried_from_the_bundles_own_files(home, reading, message):
    write(
        home / "study.py", STUDY.replace('np.loadtxt("scale.txt")', reading.format(home=str(home)))
    )
    run()
    assert message in bundle(*(COMPLETE if "home" in reading else COMPLETE[2:])).stderr
