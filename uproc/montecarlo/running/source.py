"""The source of a trial or a module, without what cannot change its numbers."""

import ast
import hashlib
import linecache
from functools import lru_cache
from pathlib import Path
from typing import Any

from uproc.montecarlo.running.shipping import inner_function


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
        tree = _without_docstrings(text)
    except SyntaxError:
        return {}
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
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


def file_digest(file: str) -> str:
    """A digest of a module's file as it now is on the disk, which is what a worker imports."""
    try:
        content = Path(file).read_bytes()
        if file.endswith(".py"):
            content = ast.unparse(_without_docstrings(content)).encode()
    except (OSError, SyntaxError) as error:
        return type(error).__name__
    return hashlib.sha256(content).hexdigest()[:16]


def _without_docstrings(text: str | bytes) -> ast.Module:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Module) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return tree
