"""Find rows of totals, which would otherwise be clustered as far outliers."""

import re

import numpy as np
import pyarrow.compute as pc

from uproc._checks import Bools, Floats
from uproc.readers.numerals import Reading
from uproc.readers.tables import Column, Table, flags, quoted, with_noun

_SUMS = r"(sub[ -]?)?totals?|sum|(zwischen)?summe|(ins)?gesamt|(teil|gesamt)ergebnis|somme"
_MEANS = "mean|average|mittelwert|moyenne"
# These can also be ordinary labels, so they count only if unique and at an end of the table.
_STATISTICS = r"median|sd|se|std\.?( ?dev)?|standard deviation|variance|(min|max)(imum)?|count|n"
_ANY_MARK = re.compile(rf"\b({_SUMS}|{_MEANS}|{_STATISTICS})\b", re.IGNORECASE | re.ASCII)
_END_ROWS = 8
# Sums are often shown with fewer digits than their terms.
_ROUNDING = 1e-3


def find_totals(table: Table, readings: list[Reading], values: Floats) -> Bools:
    """Mark the rows that are labelled as totals and do add up. A doubtful row only gets a note."""
    text = _text_columns(table, readings)
    complete = np.asarray(~np.isnan(values).any(axis=1))
    marked = _marked(text, rf"\b({_SUMS})\b", len(values))
    totals = np.zeros(len(values), np.bool_)
    agree = _add_up(values, marked) if marked.any() else marked
    if 2 * agree.sum() > (marked & complete).sum():  # A few may agree by luck.
        totals[marked] = agree
        verb = "it sums" if totals.sum() == 1 else "they sum"
        table.notes.append(f"Left out {_named(table, text, totals)}: {verb} up the others.")
    doubtful = marked | _marked(text, rf"\b({_MEANS}|median)\b", len(values))
    sums = np.nansum(values, axis=0)
    for row in sorted({0, *range(max(0, len(values) - _END_ROWS), len(values))}):
        if totals[row] or not complete[row]:
            continue
        marks = _lone_marks(text, f"(grand )?({_SUMS})|{_MEANS}", row)
        adds_up = values[row].any() and np.allclose(2 * values[row], sums, rtol=_ROUNDING, atol=0)
        if marks and adds_up:
            totals[row] = True
            table.notes.append(f"Left out {table.place(row)}, {marks[0]!r}: it sums up the others.")
        elif marks:
            raise ValueError(
                f"{table.place(row)} is marked {marks[0]!r}, and so seems to sum up the others: "
                "delete it, or rename it if it is a point like them"
            )
        elif adds_up and len(values) > 4:
            table.notes.append(
                f"Used {table.place(row)}, though it is the sum of the others: "
                "delete it if it is a total."
            )
        doubtful[row] |= bool(_lone_marks(text, _STATISTICS, row))
    if (doubtful := doubtful & complete & ~totals).any():
        named = _named(table, text, doubtful)
        table.notes.append(f"Used {named}: delete any that sums up the others.")
    return totals


def _text_columns(table: Table, readings: list[Reading]) -> list[Column]:
    """The columns that may hold "Total": all text, except sparse remarks right of the numbers."""
    leftmost = next((j for j, reading in enumerate(readings) if reading.numeric), 0)
    return [
        table.text(j)
        for j, reading in enumerate(readings)
        if not reading.numeric and (j < leftmost or reading.missing.mean() < 0.5)
    ]


def _marked(text: list[Column], pattern: str, n: int) -> Bools:
    found = np.zeros(n, np.bool_)
    for column in text:
        found |= flags(pc.match_substring_regex(column, pattern, ignore_case=True))
    return found


def _lone_marks(text: list[Column], pattern: str, row: int) -> list[str]:
    """The fields of this row that are such a mark, and stand only once in their column."""
    return [
        column[row].as_py()
        for column in text
        if re.fullmatch(f"({pattern}) ?:?", column[row].as_py(), re.IGNORECASE)
        and pc.sum(pc.equal(column, column[row])).as_py() == 1
    ]


def _add_up(values: Floats, marked: Bools) -> Bools:
    """Whether each marked row is the sum of the points just above, of those below, or of all."""
    points = np.where(marked[:, None] | np.isnan(values), 0.0, values)
    rows = np.flatnonzero(marked)
    blocks = np.add.reduceat(points, np.r_[0, rows])
    sums = blocks[:-1], blocks[1:], blocks.sum(axis=0)
    equal = [np.isclose(values[rows], one, rtol=_ROUNDING, atol=0).all(axis=1) for one in sums]
    return np.asarray(np.any(equal, axis=0) & values[rows].any(axis=1))


def _named(table: Table, text: list[Column], rows: Bools) -> str:
    """The lines of these rows, and the mark of the first."""
    fields = (str(column[int(rows.argmax())].as_py()) for column in text)
    mark = next(filter(_ANY_MARK.search, fields), "")
    return f"{with_noun(table.unit, table.lines[rows].tolist())}, {quoted(mark)}"
