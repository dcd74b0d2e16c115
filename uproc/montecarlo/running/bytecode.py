"""What a function's bytecode does, and which globals and modules it names."""

import dis
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType
from typing import Any

_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """Without the padding that depends on how the source is laid out."""
    return [one for one in dis.get_instructions(code) if one.opname not in ("NOP", "EXTENDED_ARG")]


def behaviour(code: CodeType) -> list[Any]:
    """The steps and arguments of some code, but not its name, place, layout or docstring."""
    instructions = _instructions(code)
    offsets = [one.offset for one in instructions]
    steps: list[Any] = [code.co_varnames, code.co_argcount, code.co_kwonlyargcount]
    for one in instructions:
        argument = code.co_consts[one.arg or 0] if one.opcode in dis.hasconst else one.argval
        steps += one.opname, bisect_left(offsets, one.argval) if one.opcode in _JUMPS else argument
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        steps += [bisect_left(offsets, at) for at in (handler.start, handler.end, handler.target)]
    return steps


def global_names(code: CodeType) -> Iterator[list[str]]:
    """Each global that the code reads, with the attributes that follow: ``["np", "pi"]``."""
    for instructions in _with_nested(code):
        for at, one in enumerate(instructions):
            if one.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                following = map(instructions.__getitem__, range(at + 1, len(instructions)))
                attributes = takewhile(_reads_attribute, following)
                yield [one.argval, *(attribute.argval for attribute in attributes)]


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...], int]]:
    """The module, the names taken from it, and the leading dots of each import in the code."""
    for instructions in _with_nested(code):
        for at, one in enumerate(instructions):
            if one.opname == "IMPORT_NAME":
                yield one.argval, instructions[at - 1].argval or (), instructions[at - 2].argval


def _reads_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _with_nested(code: CodeType) -> Iterator[list[dis.Instruction]]:
    yield _instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
