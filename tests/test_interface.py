"""The public surface, and that the claims and experiments keep to it."""

import ast
import doctest
import importlib
import inspect
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PUBLIC = ["uproc", "uproc.partitions", "uproc.families", "uproc.distributions", "uproc.estimators"]
PUBLIC += ["uproc.ranking"]
NAMES = {module: importlib.import_module(module).__all__ for module in PUBLIC}
ALLOWED = {*PUBLIC, *(f"{module}.{name}" for module in PUBLIC for name in NAMES[module])}
# All of paper/ but the module that runs the claims and writes their folder.
PAPER = set(ROOT.glob("uproc/paper/**/*.py")) - {ROOT / "uproc" / "paper" / "reproduction.py"}
USERS = sorted([*ROOT.glob("experiments/**/*.py"), *PAPER])


def private_names(source, own_package="experiments"):
    used = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "uproc.<relative>" if node.level else node.module
            used += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            if ast.unparse(node.value) in PUBLIC:
                used.append(ast.unparse(node))
            elif node.attr.startswith("_") and ast.unparse(node.value) != "self":
                used.append(f"uproc.<attribute>.{node.attr}")
    return [
        name
        for name in used
        if name.startswith("uproc.")
        and name not in ALLOWED
        and not name.startswith(own_package)
        and not name.endswith(("__", "._asdict", "._replace", "._fields"))
    ]


@pytest.mark.parametrize("path", USERS, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_claims_and_experiments_use_public_names_alone(path):
    package = "uproc.paper" if path.is_relative_to(ROOT / "uproc") else "experiments"
    assert private_names(path.read_text(encoding="utf-8"), package) == []


@pytest.mark.parametrize(
    "source",
    [
        "import uproc.pairs",
        "from uproc import _checks",
        "from uproc.core.family import Family",
        "from uproc.families import problem",
        "from .. import pairs",
        "uproc.truth.calls.true_risks",
        "family._rules",
    ],
)
def test_a_private_name_is_noticed(source):
    assert private_names(source)


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_is_documented(module):
    manual = (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
    for name in NAMES[module]:
        assert inspect.getdoc(getattr(importlib.import_module(module), name)), name
        assert f"`{name}" in manual, name


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_has_an_example(module):
    found = {name: getattr(importlib.import_module(module), name) for name in NAMES[module]}
    assert [name for name, value in found.items() if ">>>" not in value.__doc__] == []


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_class_pickles_by_its_public_path(module):
    found = [getattr(importlib.import_module(module), name) for name in NAMES[module]]
    assert [each for each in found if inspect.isclass(each) and each.__module__ != module] == []


@pytest.mark.parametrize("name", [name for name in NAMES["uproc"] if name[0].isupper()])
def test_the_examples_of_a_class_of_the_top_level(name, pytestconfig, monkeypatch, tmp_path):
    """Doctest does not collect these classes, since their module loads them lazily."""
    monkeypatch.chdir(tmp_path)
    flags = sum(getattr(doctest, flag) for flag in pytestconfig.getini("doctest_optionflags"))
    runner = doctest.DocTestRunner(optionflags=flags)
    cls = getattr(importlib.import_module("uproc"), name)
    for examples in doctest.DocTestFinder().find(cls, module=False, globs={"__name__": "example"}):
        runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0
