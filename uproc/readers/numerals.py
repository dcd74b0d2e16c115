"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

import re
import shlex
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uproc._checks import Bools, Floats
from uproc.readers.tables import Column, Table, comma_list, flags

MISSING_LABELS = {
    *("", ".", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"),
    # A spreadsheet's errors. SPSS exports "#NULL!", and German Excel writes "#NV" for "#N/A".
    *("#N/A", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
}
# Stata and SAS give the reason why a value is missing by a point and a letter.
MISSING_CODES = {f".{letter}" for letter in string.ascii_letters + "_"}
# "None" and "Na" are missing among numbers, but can be the name of a group.
_MISSING_NUMBERS = {*map(str.lower, MISSING_LABELS | MISSING_CODES), "-nan", "none", "n.a."}
DASHES = ["-", "--", "\u2013", "\u2014"]  # Printed matrices have them on the diagonal.
_ASSUMED_POINT = (
    "Read the point as the decimal mark in {}; if it groups thousands, give --decimal comma."
)
_OTHER_GROUPING = " \u00a0\u202f\u2009'\u2019"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_OTHER_GROUPING}][0-9]{{3}})+)"
    number = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+\u2212]?(?:{number}|(?i:inf|infinity))$"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_number(field: str) -> bool:
    """Whether a field is a number under either decimal mark."""
    return _EITHER.match(field) is not None


def is_missing(field: str) -> bool:
    """Whether a field among numbers stands for no value."""
    return field.lower() in _MISSING_NUMBERS


def is_word(field: str) -> bool:
    """Whether a field is neither a number nor missing."""
    return not (is_missing(field) or is_number(field))


def is_zero(field: str) -> bool:
    """Whether a field is empty, or 0 in any notation."""
    return not field.lower().partition("e")[0].strip("0.,")


def counts_up(fields: list[str], starts: Sequence[int] = (0,), prefix: str = "") -> bool:
    """Whether the fields are 0, 1, 2 and so on, as a program numbers rows or columns."""
    return any(fields == [f"{prefix}{start + i}" for i in range(len(fields))] for start in starts)


@dataclass(frozen=True)
class Reading:
    """A column under each decimal mark, with NaN where a field is no number under it."""

    point: Floats
    comma: Floats
    missing: Bools
    numeric: bool  # Whether it is mostly numbers, so that a word in it is an error.

    @property
    def numbers(self) -> Bools:
        """The fields that are numbers under either mark."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> Bools:
        """The fields that are one number under one mark, and another under the other."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def mark(self) -> str | None:
        """The mark under which more fields are numbers."""
        lead = int(np.isnan(self.comma).sum()) - int(np.isnan(self.point).sum())
        return None if lead == 0 else "point" if lead > 0 else "comma"


def read_columns(table: Table) -> list[Reading]:
    """Both readings of each column."""
    readings = (_read_column(table.column(j)) for j in range(table.width))
    return [
        replace(reading, numeric=False) if j in table.declared_text else reading
        for j, reading in enumerate(readings)
    ]


def marked_missing(column: Column, tokens: Sequence[str], decimal: str | None) -> Column:
    """Empty the fields that hold one of the `tokens`. Numbers match by value, not by spelling."""
    is_text = pa.types.is_large_string(column.type)
    found = np.zeros(len(column), np.bool_)
    if is_text and tokens:
        found |= flags(pc.is_in(column, pa.array(tokens, column.type)))
    if numbers := list(filter(is_number, tokens)):
        reading = _read_column(column)
        values = reading.comma if (decimal or reading.mark) == "comma" else reading.point
        codes = _read_column(pa.array(numbers, pa.large_string()))
        found |= np.isin(values, np.where(np.isnan(codes.point), codes.comma, codes.point))
        if not is_text:  # The file may have stored them in single precision.
            with np.errstate(over="ignore"):
                found |= np.isin(values, codes.point.astype(np.float32))
    missing = pa.scalar("" if is_text else None, column.type)
    return pc.if_else(found, missing, column) if found.any() else column


def _read_column(column: Column) -> Reading:
    if not pa.types.is_large_string(column.type):
        values = np.asarray(column.to_numpy(zero_copy_only=False), dtype=np.float64)
        return Reading(values, values, np.isnan(values), numeric=not np.isnan(values).all())
    missing = flags(pc.is_in(pc.ascii_lower(column), pa.array(_MISSING_NUMBERS, column.type)))
    point, comma = _parse(column, missing, "point"), _parse(column, missing, "comma")
    numbers = ~(np.isnan(point) & np.isnan(comma))
    found, words = column.filter(numbers), column.filter(~(numbers | missing))
    prevail = len(found) >= len(words) or len(found.unique()) >= len(words.unique())
    return Reading(point, comma, missing, numeric=len(found) > 0 and prevail)


def _parse(column: Column, missing: Bools, mark: str) -> Floats:
    values = np.full(len(column), np.nan)
    if mark == "point":
        try:  # Plain numbers need no pattern.
            values[~missing] = column.filter(~missing).cast(pa.float64())
            return values
        except pa.ArrowInvalid:
            pass
    valid = flags(pc.match_substring_regex(column, _PATTERNS[mark]))
    grouping = "," if mark == "point" else "."
    plain = pc.replace_substring_regex(column.filter(valid), f"[{grouping}{_OTHER_GROUPING}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "\u2212", "-")
    values[valid] = plain.cast(pa.float64())
    return values


def to_numbers(
    table: Table, readings: list[Reading], used: Mapping[int, str], decimal: str | None
) -> Floats:
    """The `used` columns (position: name), with NaN for missing fields.

    A column's own fields settle its decimal mark. Failing that, the file's other columns do.
    """
    in_file = {reading.mark for reading in readings if reading.numeric} - {None}
    values = np.empty((len(table.lines), len(used)))
    remarks = defaultdict(list)
    for index, (position, name) in enumerate(used.items()):
        reading = readings[position]
        mark = decimal or reading.mark
        if mark is None and reading.ambiguous.any():
            mark = _choose_mark(table, reading, position, name, in_file)
            if not in_file and table.separator in ("\t", " "):
                remarks[_ASSUMED_POINT].append(name)
        column = reading.comma if mark == "comma" else reading.point
        _check_fields(table, reading, column, position, name, mark)
        values[:, index] = column
        if mark == "comma":
            remarks["Read the comma as the decimal mark in {}."].append(name)
        if (np.abs(column) > np.minimum(np.abs(reading.point), np.abs(reading.comma))).any():
            remarks["Read a mark before three digits as grouping thousands in {}."].append(name)
    table.notes.extend(note.format(comma_list(names)) for note, names in remarks.items())
    return values


def na_option(token: str) -> str:
    """The option that makes a field missing, as it is typed."""
    return f"--na {shlex.quote(token)}" if token.isprintable() and len(token) < 30 else "--na"


def _choose_mark(
    table: Table, reading: Reading, at: int, name: str, in_file: set[str | None]
) -> str:
    """The decimal mark of a column whose numbers are all valid under both marks."""
    with_comma = np.abs(reading.point) > np.abs(reading.comma)
    # Follow the other columns, but only in a text file: stored numbers have no decimal mark.
    if len(in_file) == 1 and table.separator is not None:
        return str(next(iter(in_file)))
    # Locales that separate by semicolons also write 1.234 for 1234, so there it stays ambiguous.
    if not with_comma.any() and "comma" not in in_file and table.separator != ";":
        return "point"
    row = int(np.argmax(with_comma if with_comma.any() else reading.ambiguous))
    raise ValueError(
        f"{table.place(row)}, column {name!r}: {table.show(row, at)} can be read two ways, and "
        f"nothing in the file settles it: give --decimal point for {reading.point[row]:g}, "
        f"or --decimal comma for {reading.comma[row]:g}"
    )


def _check_fields(
    table: Table, reading: Reading, values: Floats, at: int, name: str, mark: str | None
) -> None:
    bad = ~(np.isfinite(values) | reading.missing)
    if not bad.any():
        return
    row = int(np.argmax(bad))
    fault = "is not finite" if np.isinf(values[row]) else "is not a number"
    if np.isnan(values[row]) and reading.numbers[row]:
        fault += f" with a decimal {mark}, which this column uses"
    others = f" (the first of {bad.sum():,} such cells)" if bad.sum() > 1 else ""
    option = na_option(str(table.column(at)[row].as_py()))
    advice = f"mend it, or write NA if the value is missing ({option} reads it so)"
    if row == 0 and table.header is None:
        advice += "; if this is the header, start each name with a letter"
    elif row == 0:
        advice += "; if the header has a title or a second row, keep only the row of names"
        advice += " (--skip passes over the lines above it)"
    raise ValueError(
        f"{table.place(row)}, column {name!r}: {table.show(row, at)} {fault}{others}: {advice}"
    )
