"""A table of points: which columns are features, and which rows are complete."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from uproc._checks import Floats
from uproc.readers.dataset import Dataset, column_names, complete_rows, find_columns
from uproc.readers.files import NO_HINTS, Hints, read_table
from uproc.readers.layout import find_table
from uproc.readers.numerals import Reading, is_number, read_columns, to_numbers
from uproc.readers.tables import SEP_ADVICE, Table, comma_list, texts, with_noun
from uproc.readers.totals import find_totals

_ID_OR_DATE = re.compile(
    r"(?i:(^|[\W_])(id|index|year|month|date|day|timestamp|jahr|monat|datum|année)($|[\W_]))"
    r"|[a-z]I[dD]$"
)
_SUSPECT_VALUES = (-99, -999, -9999)  # These often stand for a missing value.


def read_points(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    labels: Sequence[str] = (),
    hints: Hints = NO_HINTS,
) -> Dataset:
    """The chosen `columns` of a table, by default all the numeric ones that are not `labels`."""
    table = read_table(path, hints, find_table)
    names, on_header = column_names(table), []
    if table.header is None and table.separator is not None:
        on_header.append(
            f"Found no header: {table.place(0)} is data, and the columns go by number. "
            "If it holds their names, start each with a letter."
        )
    table.notes.extend(on_header)
    try:
        groups = find_columns(names, labels, "--labels")
        used = find_columns(names, columns or (), "--columns")
    except ValueError as error:
        advice = "If those are wrong, pass over a title with --skip, or give another --sep"
        in_text = [advice] if table.separator is not None else []
        raise ValueError(". ".join([str(error), *in_text, *on_header])) from None
    readings = read_columns(table)
    used = used or _default_columns(table, names, readings, groups)
    try:
        values = to_numbers(table, readings, used, hints.decimal)
    except ValueError as error:
        raise ValueError(f"{error}. To do without a column, list the others in --columns") from None
    totals = find_totals(table, readings, values)
    gaps = {name: readings[position].missing for position, name in used.items()}
    kept, codes = complete_rows(table, gaps, groups)
    kept &= ~totals
    values, features = values if kept.all() else values[kept], list(used.values())
    notes = table.notes + _doubts(values, features, chosen=bool(columns))
    codes = {name: code[kept] for name, code in codes.items()}
    leftmost = next(j for j, reading in enumerate(readings) if not reading.missing.all())
    row_names = texts(table.text(leftmost)) if _is_index(table, leftmost) else None
    return Dataset(values, features, codes, kept, table.lines, table.unit, row_names, notes)


def _is_index(table: Table, position: int) -> bool:
    """Whether a column is a row index: declared as one, or unnamed and before all the named ones.

    pandas and R's readr call such a column "Unnamed: 0" and "...1" when they read it back.
    """
    if table.header is None:
        return False
    read_back = re.fullmatch(r"Unnamed: 0(\.\d+)*|\.\.\.1", table.header[position])
    return position in table.index or bool(read_back) or not any(table.header[: position + 1])


def _default_columns(
    table: Table, names: list[str], readings: list[Reading], labels: Container[int]
) -> dict[int, str]:
    """The numeric columns, as position: name. The others get a note."""
    features = {}
    left_out: dict[str, list[str]] = defaultdict(list)
    for position, (name, reading) in enumerate(zip(names, readings, strict=True)):
        if position in labels:
            continue
        if reading.missing.all():
            if table.header is None or table.header[position]:  # Else it is only a margin.
                left_out["empty"].append(name)
        elif _is_index(table, position):
            left_out["the row index"].append(name)
        elif table.header and not table.header[position] and reading.missing.mean() > 0.5:
            left_out["notes beside the table"].append(name)
        elif reading.numeric:
            features[position] = name
        else:
            left_out["text"].append(name + _near_numbers(table, position, reading))
    if not features:
        first_row = [table.show(0, j) for j in range(table.width)[:8]]
        raise ValueError(
            f"no column of numbers is left to cluster. The columns are {comma_list(names, 200)}, "
            f"and {table.place(0)} holds {comma_list(first_row)}. "
            "Write numbers without units or currency signs, and separate them with commas, "
            f"semicolons, tabs or spaces; or {SEP_ADVICE}, and a word for missing values with --na"
        )
    for kind, found in left_out.items():
        table.notes.append(f"Left out as {kind}: {with_noun('column', found)}.")
    return features


def _near_numbers(table: Table, position: int, reading: Reading) -> str:
    """A remark on a column of text that its owner may take for numbers, such as 12% or 3 kg."""
    if position in table.declared_text:
        return " (by its type; --columns reads it as numbers)" if reading.numbers.any() else ""
    if reading.numbers.any():
        return f" (though {table.place(int(np.argmax(reading.numbers)))} holds a number)"
    row = int(np.argmin(reading.missing))
    first = str(table.column(position)[row].as_py())
    if table.separator is not None and all(map(is_number, re.split(r"[\s;|]+", first))):
        return f" ({table.show(row, position)} is several numbers: --sep may split them)"
    bare = re.sub(r"^[^\w.,-]+|\D{1,4}$", "", first)
    return f" ({table.show(row, position)} is no plain number)" if is_number(bare) else ""


def _doubts(values: Floats, names: list[str], *, chosen: bool) -> list[str]:
    """Notes on features that may be no measurements."""
    notes = []
    ids_or_dates = [
        name
        for name, column in zip(names, values.T, strict=True)
        if _ID_OR_DATE.search(name)
        or (len(column) > 5 and (np.diff(column) > 0).all() and (column == column.round()).all())
    ]
    if ids_or_dates and not chosen and len(names) > 1:
        notes.append(
            "Used as a feature, though it may be an identifier or a date: "
            f"{comma_list(ids_or_dates)}. Choose the features with --columns."
        )
    for name, least in zip(names, values.min(axis=0), strict=True):
        if least in _SUSPECT_VALUES:
            notes.append(
                f"Read {least:g} in {name!r} as a number: write NA if it means missing, "
                f"or give --na {least:g}."
            )
    return notes
