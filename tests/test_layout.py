"""No module of the package reads another module's underscore names."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "uproc"
# Public in all but spelling: those of named tuples, os._exit, and numba's cache.
STANDARD = {"_asdict", "_replace", "_fields", "_exit", "_cache"}


def borrowed_names(source):
    nodes = list(ast.walk(ast.parse(source)))
    own, used = set(STANDARD), []
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.Attribute):
            if ast.unparse(node.value) not in ["self", "cls", "super()"]:
                used.append(node.attr)
            elif isinstance(node.ctx, ast.Store):
                own.add(node.attr)
        elif isinstance(node, ast.ImportFrom) and node.module != "uproc":
            used += [alias.name for alias in node.names]
    return [name for name in used if name[0] == "_" and name[-2:] != "__" and name not in own]


def test_no_module_reads_the_underscore_names_of_another():
    found = {path: borrowed_names(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("source", ["rule._key", "from uproc.pairs.sums import _sums"])
def test_a_borrowed_name_is_noticed(source):
    assert borrowed_names(source)
