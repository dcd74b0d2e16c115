"""What stands around the rows of a table or a matrix: titles, comments, footers and gaps."""

import re
from functools import partial

import numpy as np
import pyarrow.compute as pc

from uproc.readers.numerals import is_number, is_word
from uproc.readers.tables import COMMENT, Sheet, Table, counted, flags

_FOOTER_ROWS = 20


def header_row(sheet: Sheet, index: int) -> list[str]:
    """A row as names, without the ``#`` that numpy puts before them."""
    names = sheet.row(index)
    if sheet.separator == " " and names[0] == "#" and len(names) > 1:
        return names[1:]
    return [re.sub(r"^#\s+", "", names[0]), *names[1:]]


def without_comments(sheet: Sheet) -> Sheet:
    """Skip the rows that start with ``#``, but for words just above the data: they may be names."""
    if sheet.separator is None:
        return sheet
    comments = flags(pc.match_substring_regex(sheet.column(0, 0), f"^(?:{COMMENT.pattern})"))
    if comments.all():
        return sheet
    first = next((i for i in range(len(sheet)) if not comments[i] and _has_number(sheet, i)), 0)
    if first and sheet.row(first - 1)[0].startswith("#"):
        names = header_row(sheet, first - 1)
        # "#" may also name a column of row numbers.
        comments[first - 1] &= any(map(is_number, names)) and names[0] != "#"
    return sheet.without(np.flatnonzero(comments), "comments")


def without_footer(sheet: Sheet, *, lone_fields: bool) -> Sheet:
    """Skip text below the last empty row and, with `lone_fields`, single words at the end."""
    start = len(sheet)
    for index in range(len(sheet) - 1, max(1, len(sheet) - _FOOTER_ROWS), -1):
        row = sheet.row(index)
        is_prose = re.search(r"[^\W\d]:( |$)", row[0])  # As in "Source: survey, 2024".
        if not any(map(is_word, row)) or (_has_number(sheet, index) and not is_prose):
            break
        apart = sheet.empty_lines[sheet.empty_lines > sheet.lines[0]]
        # Where every other row is empty, a gap sets nothing apart.
        below_gap = sheet.lines[index] - 1 in apart and sheet.lines[index - 1] - 1 not in apart
        if below_gap or (lone_fields and sheet.lengths[index] == 1 and start == index + 1):
            start = index
    if not any(_has_number(sheet, index) for index in range(max(0, start - _FOOTER_ROWS), start)):
        return sheet
    return sheet.without(np.arange(start, len(sheet)), "a footer")


def body_of(sheet: Sheet, header: list[str] | None, first: int, width: int) -> Table:
    """The rows from `first` on as a table, with notes on what was skipped above and among them."""
    lines, empty = sheet.lines[first:], sheet.empty_lines
    notes = list(sheet.without(np.arange(first - (header is not None)), "a title").notes)
    if among := empty[(lines[0] < empty) & (empty < lines[-1])].tolist():
        notes.append(f"Skipped the empty {counted(sheet.unit, among)}.")
    column = partial(sheet.column, first=first)
    return Table(header, width, column, lines=lines, separator=sheet.separator, notes=notes)


def _has_number(sheet: Sheet, index: int) -> bool:
    return any(map(is_number, sheet.row(index)))
