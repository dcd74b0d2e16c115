"""The public surface, and that the claims and experiments keep to it."""

import ast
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
        "uproc.process.true_risks",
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
