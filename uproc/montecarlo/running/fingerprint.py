"""Telling whether the code behind a saved run has changed."""

import ast
import hashlib
import linecache
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from uproc.montecarlo.running.shipping import inner_function, is_own


def source_of(function: Any) -> str | None:
    """A function's code without its name, comments, layout and docstrings; None if it has none."""
    code = getattr(inner_function(function), "__code__", None)
    if code is None:
        return None
    linecache.checkcache(code.co_filename)
    found = _functions("".join(linecache.getlines(code.co_filename)))
    return found.get((code.co_firstlineno, code.co_name, code.co_varnames[: code.co_argcount]))


def same_source(stored: str, present: str) -> bool:
    """Compare two results of `source_of`, which other versions of Python may quote differently."""
    try:
        return ast.unparse(ast.parse(stored)) == present
    except SyntaxError:
        return False


@lru_cache(maxsize=16)
def _functions(text: str) -> dict[tuple[int, str, tuple[str, ...]], str]:
    """The plain code of each function in a file, under its first line, name and arguments."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return {}
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    found = {}
    for node in nodes:
        arguments = tuple(argument.arg for argument in node.args.posonlyargs + node.args.args)
        if isinstance(node, ast.Lambda):
            found[node.lineno, "<lambda>", arguments] = ast.unparse(node)
        else:
            line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            name, node.name = node.name, "trial"
            found[line, name, arguments] = ast.unparse(node)
    return found


def inputs_digest(*roots: object) -> str:
    """A digest of the user's own helpers, constants and objects that the `roots` reach.

    It only decides whether a finished run is worth replaying, so a false alarm does no harm.
    """
    digest = hashlib.sha256()
    with suppress(Exception):  # What comes before an object that cannot be pickled still counts.
        for root in roots:
            _Describer(SimpleNamespace(write=digest.update), protocol=5).dump(root)
    return digest.hexdigest()[:16]


class _Describer(pickle.Pickler):
    """Pickles the user's functions, classes and modules by content, and never their place."""

    def reducer_override(self, value: Any) -> Any:
        content: object
        if isinstance(value, ModuleType):
            name = value.__name__
            content = _members(value) if is_own(value) else None
        elif isinstance(value, CodeType):
            name, content = "code", (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, type) and _users(value):
            name, content = value.__name__, _members(value)
        elif isinstance(value, FunctionType):
            name = "function" if _users(value) else value.__qualname__
            content = _ingredients(value) if _users(value) else None
        elif callable(value) and isinstance(getattr(value, "__wrapped__", None), FunctionType):
            name, content = "wrapper", value.__wrapped__  # Cached or compiled.
        else:
            return NotImplemented
        return str, (name,), content  # As state, the content may refer back to the value.


def _users(definition: Any) -> bool:
    module = sys.modules.get(definition.__module__)
    return module is None or definition.__module__ == "__main__" or is_own(module)


def _members(owner: object) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not (name.startswith("_") or _is_descriptor(value))
    }


def _is_descriptor(value: object) -> bool:
    return hasattr(type(value), "__get__") and not hasattr(value, "__wrapped__")


def _ingredients(function: FunctionType) -> list[Any]:
    scope = function.__globals__
    return [
        function.__code__ if hasattr(function, "__wrapped__") else None,
        source_of(function) or function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        {name: scope[name] for name in sorted(_names(function.__code__)) if name in scope},
    ]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
