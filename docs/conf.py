"""Sphinx's settings for `make docs`.

The site is made from the repository's own pages, with its root as the source folder, so that every
link works in both places. What only a site needs, its contents and the reference, is added here.
"""

import importlib
import inspect
import re
import shutil
from functools import cache
from pathlib import Path

import uproc

ROOT = Path(__file__).parents[1]
PUBLIC = [
    "uproc",
    "uproc.partitions",
    "uproc.families",
    "uproc.geometry",
    "uproc.ranking",
    "uproc.distributions",
    "uproc.estimators",
]

project, release, author = "uproc", uproc.__version__, "The uproc developers"
copyright = author
root_doc = "README"
include_patterns = [
    *("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "paper_repro/README.md"),
    *("docs/*.md", "docs/reference/*.rst", "experiments/*.md"),
]
exclude_patterns = [".*", "build", "runs"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 4
default_role, smartquotes = "py:obj", False
autodoc_typehints, autodoc_member_order, autosummary_generate = "none", "bysource", False
napoleon_use_ivar, napoleon_use_param, napoleon_use_rtype = True, False, False
html_theme, html_title, html_copy_source = "furo", f"uproc {release}", False


def write_reference(app):
    """A page for each public name, under a page that lists those of its module."""
    folder = ROOT / "docs" / "reference"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in PUBLIC:
        module = importlib.import_module(path)
        names = sorted(module.__all__, key=lambda name: (name[0].isupper(), name))
        listed = "".join(f"   {name}\n" for name in names)
        pages = "".join(f"   {path}.{name}\n" for name in names)
        body = (
            f".. autosummary::\n   :nosignatures:\n\n{listed}\n.. toctree::\n   :hidden:\n\n{pages}"
        )
        write_page(folder / f"{path}.rst", path, f".. automodule:: {path}\n\n{body}")
        for name in names:
            if inspect.isclass(getattr(module, name)):
                body = f".. autoclass:: {name}\n   :members:\n   :special-members: __call__\n"
            else:
                body = f".. autofunction:: {name}\n"
            write_page(folder / f"{path}.{name}.rst", name, f".. currentmodule:: {path}\n\n{body}")


def write_page(path, title, body):
    path.write_text(f"{title}\n{'=' * len(title)}\n\n{body}", encoding="utf-8")


def add_contents(app, name, source):
    """The sidebar follows the links of the README's table, and those of the gallery."""
    pages = re.findall(r"\]\(([\w/.-]+)\.md[)#]", source[0].split("## Manual")[-1])
    if name == "README":
        source[0] += contents("Guide", pages)
        source[0] += contents("Reference", [f"docs/reference/{path}" for path in PUBLIC])
    elif name == "experiments/README":
        source[0] += contents("Experiments", [page for page in pages if "/" not in page])


def contents(caption, pages):
    listed = "\n".join(dict.fromkeys(pages))
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{listed}\n```\n"


def keep_bars(app, what, name, value, options, lines):
    """In a docstring |x| is an absolute value, and not reStructuredText's substitution."""
    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[index] = re.sub(r"(``.*?``)|\|", lambda found: found[1] or r"\|", line)


@cache
def names_in_the_manual():
    pages = set(ROOT.glob("docs/*.md")) - {ROOT / "docs" / "architecture.md"}
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def skip_internal_member(app, what, name, value, skip, options):
    """A member with a plain name is public only if the manual names it."""
    return skip or not (name == "__call__" or name in names_in_the_manual())


def open_on_the_readme(app, error):
    if error is None:
        shutil.copyfile(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("builder-inited", write_reference)
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("autodoc-skip-member", skip_internal_member)
    app.connect("build-finished", open_on_the_readme)
