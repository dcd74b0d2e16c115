"""PHYLIP's distance matrices: the number of points, then a name and its distances for each.

The rows are full, or those of either triangle with or without the diagonal, and may run on over
several lines. The file does not say which, but only one form fits the numbers of fields.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from uproc.readers.numerals import DASHES, is_number, is_word, is_zero
from uproc.readers.tables import COMMENT, Table, check_size, collect, quoted, with_noun
from uproc.readers.text import Text

Splitter = Callable[[str], tuple[str, str]]  # A line as its name and the rest.
Form = Callable[[int, int], range]  # The columns that row i of n holds.

_FORMS: list[Form] = [
    lambda i, n: range(n),
    lambda i, n: range(i),
    lambda i, n: range(i + 1),
    lambda i, n: range(i + 1, n),
    lambda i, n: range(i, n),
]
_STRICT_WIDTH = 10
_SURE_ROWS = 3  # Once this many rows fit a form, the file is taken to be PHYLIP.


@dataclass(frozen=True)
class _Line:
    """A line, read both as the start of a row and as the continuation of one."""

    number: int
    name: str
    after_name: int | None  # Distances after the name, or None if a word follows it.
    fields: int | None  # None if it starts with a word.
    ends_in_zero: bool


def read_phylip(text: Text) -> Table | None:
    """The matrix under a header of its names, or None if the file is not in this format."""

    def lines() -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in text.filled() if not COMMENT.match(line))

    top, count = next(lines(), (0, ""))
    if not re.fullmatch("[0-9]{1,9}", count) or (n := int(count)) < 2:
        return None
    if all(len(line.split()) == 1 for _, line in islice(lines(), 1, _SURE_ROWS + 1)):
        return None  # A column of distances, or rows with another separator.
    misfits = []
    for split in (_relaxed, _strict):
        body = [_measured(number, line, split) for number, line in islice(lines(), 1, None)]
        for form in _FORMS:
            starts, end = _fit(body, form, n)
            names = [body[start].name for start in starts]
            if end and not form(0, n) and all(line.ends_in_zero for line in body[:end]):
                return None  # A triangle without names, whose rows end on the diagonal.
            if len(set(names)) < len(names):
                continue
            if len(starts) == n:
                check_size(n * n, n)
                rest = islice(lines(), 1, None)
                sheet = collect(_rows(rest, split, form, n), " ").replaced(DASHES, "")
                column, notes = partial(sheet.column, first=0), _footer(list(islice(rest, 100)), n)
                return Table(
                    ["", *names], n + 1, column, lines=sheet.lines, separator=" ", notes=notes
                )
            misfits.append((len(starts), body[end].number if end < len(body) else None))
    fitted, number = max(misfits, key=lambda misfit: misfit[0], default=(0, None))
    if fitted < _SURE_ROWS or any("\t\t" in line for line in text):
        return None  # Two tabs enclose an empty field, which only delimited text has.
    fault = f"the row in line {number} does not fit them" if number else "then the file ends"
    raise ValueError(
        f"line {top} announces a PHYLIP matrix of {n:,} points, and {fitted:,} rows follow, but "
        f"{fault}: give each point a name and all its distances (NA if missing), or give "
        f"--skip {top} if that line is a title"
    )


def _relaxed(line: str) -> tuple[str, str]:
    """The name ends at a closing quote, or else at a tab, or else at a space."""
    name = re.match(r'"[^"]*"|[^\t]*(?=\t)|\S*', line)
    assert name is not None
    return name[0].strip('" '), line[name.end() :]


def _strict(line: str) -> tuple[str, str]:
    """The name is the first ten characters, and may hold spaces."""
    return line[:_STRICT_WIDTH].strip(), line[_STRICT_WIDTH:]


def _measured(number: int, line: str, split: Splitter) -> _Line:
    def count(fields: list[str]) -> int | None:
        return None if fields and is_word(fields[0]) and fields[0] not in DASHES else len(fields)

    name, rest = split(line)
    fields = line.split()
    return _Line(number, name, count(rest.split()), count(fields), is_zero(fields[-1]))


def _fit(body: list[_Line], form: Form, n: int) -> tuple[list[int], int]:
    """Where the rows start that have the lengths of this form, and where the last one ends."""
    starts: list[int] = []
    end = 0
    while len(starts) < n and end < len(body) and (found := body[end].after_name) is not None:
        wanted, following = len(form(len(starts), n)), end + 1
        while found < wanted and following < len(body) and (more := body[following].fields):
            found, following = found + more, following + 1
        if found != wanted:
            break
        starts.append(end)
        end = following
    return starts, end


def _rows(
    lines: Iterator[tuple[int, str]], split: Splitter, form: Form, n: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its distances in their columns, and the line on which it starts."""
    for row, (number, line) in enumerate(islice(lines, n)):
        name, rest = split(line)
        columns, distances = form(row, n), rest.split()
        while len(distances) < len(columns):
            distances += next(lines)[1].split()
        yield number, [name, *[""] * columns.start, *distances]


def _footer(lines: list[tuple[int, str]], n: int) -> list[str]:
    """A note on the words below the matrix. More distances there are refused."""
    for number, line in lines:
        if 2 * sum(map(is_number, line.split())) >= len(line.split()):
            raise ValueError(
                f"line {number} lies below the {n:,} points that the file announces: "
                f"{quoted(line)}. Correct that number, or keep one matrix in the file"
            )
    if not lines:
        return []
    numbers = [number for number, _ in lines]
    return [f"Skipped {with_noun('line', numbers)} as a footer: {quoted(lines[0][1])}."]
