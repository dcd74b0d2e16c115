"""A square matrix: the names of its rows and columns, and its triangles."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.spatial.distance import squareform

from uproc._checks import Bools, Floats
from uproc.readers.dataset import Dataset, column_names, complete_rows, find_columns, loose
from uproc.readers.files import NO_HINTS, Hints, read_table
from uproc.readers.matrix_layout import find_matrix
from uproc.readers.numerals import Reading, counts_up, read_columns, to_numbers
from uproc.readers.tables import SEP_ADVICE, Table, comma_list, quoted, texts

_NO_DIAGONAL = (
    "The file has no diagonal, so nothing shows that its entries are dissimilarities. If they are "
    "similarities, such as percentages of identity, subtract them from their maximum first."
)


def read_matrix(path: Path, *, labels: Sequence[str] = (), hints: Hints = NO_HINTS) -> Dataset:
    """A full matrix, in the order of the file's rows, and any columns of `labels`."""
    find_header = partial(find_matrix, extra_columns=len(set(labels)))
    table = read_table(path, hints, find_header, is_matrix=True)
    names, notes = column_names(table), table.notes
    groups = find_columns(names, labels, "--labels")
    readings = read_columns(table)
    others = [j for j in range(table.width) if j not in groups]
    while len(others) > len(table) + 1 and readings[others[0]].missing.all():
        del others[0]  # A margin to the left of the matrix.
    text = [
        j
        for j in others
        if not readings[j].missing.all()
        and (j in table.declared_text or not readings[j].numbers.any())
    ]
    naming = _naming_column(table, readings, others, text)
    if naming is not None and table.header:  # Drop an unnamed index left of the names.
        others = [j for j in others if j >= naming or table.header[j]]
    row_names = None if naming is None else texts(table.text(naming))
    text = [j for j in text if j != naming]
    positions = [j for j in others if j != naming and j not in text]
    if not positions:
        raise ValueError(f"the file holds no dissimilarities: if it should, {SEP_ADVICE}")
    values = to_numbers(table, readings, {j: names[j] for j in positions}, hints.decimal)
    del readings
    if (spare := _spare_column(values)) is not None:
        values = np.delete(values, spare, axis=1)
        del positions[spare]
    if text:
        notes.append(f"Left out as text: {comma_list([names[j] for j in text])}.")

    if len(positions) == 1 and len(values) > 2 and row_names is None and not labels:
        return _from_condensed(values[:, 0], notes)
    header = None if table.header is None else texts(pa.array(table.header).take(positions))
    before, after = 0, 0  # Rows that the file leaves out, as they would be empty.
    if header and row_names and not labels:
        # A printed triangle often has no row for its first point and no column for its last,
        # or the other way round.
        if before := _is_staggered(row_names, header, values):
            row_names = [header[0], *row_names]
        elif after := _is_staggered(header, row_names, values.T):
            row_names = header = [row_names[0], *header]
        if before or after:
            values = np.pad(values, ((0, 0), (int(after), int(before))), constant_values=np.nan)
    elif row_names is None and len(positions) == len(values) + 1:
        after = bool(np.isnan(values[:, 0]).all())
        before = not after and bool(np.isnan(values[:, -1]).all())
    ends = int(before), int(after)
    lines = np.pad(table.lines, ends, "linear_ramp", end_values=table.lines[[0, -1]] + [-1, 1])
    unmatched = [name for name in row_names or () if header and name not in header]
    values = _as_square(np.pad(values, (ends, (0, 0)), constant_values=np.nan), unmatched)
    columns = row_names or [str(number) for number in range(1, len(values) + 1)]
    if header is not None:
        header = header + columns[len(header) :]  # A lower triangle may lack its last column.
        if row_names is None:
            columns = header
        else:
            values = values[:, _order_by_name(row_names, header, notes)]

    gaps = {"the matrix": _fill_from_mirror(values, notes)}
    kept, codes = complete_rows(replace(table, lines=lines), gaps, groups)
    values = values if kept.all() else values[np.ix_(kept, kept)]
    columns = list(compress(columns, kept))
    codes = {name: code[kept] for name, code in codes.items()}
    return Dataset(values, columns, codes, kept, lines, table.unit, row_names, notes)


def _naming_column(
    table: Table, readings: list[Reading], positions: list[int], text: list[int]
) -> int | None:
    """The position of the column that names the rows, if one does."""
    if not positions or readings[positions[0]].missing.all():
        return None
    first = positions[0]
    for position in text:
        if set(texts(table.text(position))) <= set(table.header or ()):
            return position
    if not readings[first].numeric:
        return first
    # A first column of numbers holds names if the matrix is square without it.
    names = texts(table.text(first))
    spare = len(positions) - len(text) == len(names) + 1 and len(set(names)) == len(names)
    if table.header and table.header[first]:
        spare = spare and (set(names) <= set(table.header) or not readings[-1].missing.any())
    elif table.header is None:
        spare = spare and any(texts(table.text(positions[-1])))
    return first if spare else next(iter(text), None)


def _spare_column(values: Floats) -> int | None:
    """An empty column beside a square, such as one for names that were never filled in.

    A triangle that omits its diagonal and its empty row has such a column too. There, the square
    that remains has entries on its diagonal.
    """
    if values.shape[1] == len(values) + 1:
        for spare, square in ((0, values[:, 1:]), (-1, values[:, :-1])):
            if np.isnan(values[:, spare]).all() and not np.nan_to_num(square.diagonal()).any():
                return spare
    return None


def _from_condensed(entries: Floats, notes: list[str]) -> Dataset:
    n = (1 + math.isqrt(1 + 8 * len(entries))) // 2
    if n * (n - 1) // 2 != len(entries):
        raise ValueError(
            f"the file has one column of {len(entries):,} numbers, which is no triangle of a "
            "matrix: if they are points, do without --metric precomputed"
        )
    notes.append("Read the one column as the upper triangle, row by row, as SciPy's pdist.")
    notes.append(_NO_DIAGONAL)
    numbers, kept = np.arange(1, n + 1), np.ones(n, dtype=np.bool_)
    names = list(map(str, numbers))
    return Dataset(squareform(entries), names, {}, kept, numbers, "point", None, notes)


def _is_staggered(rows: list[str], columns: list[str], values: Floats) -> bool:
    """Whether this is a lower triangle whose rows start at the second point."""
    shifted = rows[:-1] == columns[1:] and len({*rows, *columns}) == len(rows) + 1 > 2
    return shifted and not np.triu(np.nan_to_num(values), 1).any() and values[0, 0] != 0


def _as_square(values: Floats, unmatched: list[str]) -> Floats:
    """Make a triangle square, by adding its empty column or moving its rows into place.

    `unmatched` holds the names of rows that no column has, for the message.
    """
    rows, width = values.shape
    filled = ~np.isnan(values)
    # Without a diagonal, the first row is empty, or else full and longer than the second.
    if width == rows - 1 and (not filled[0].any() or (filled[0].all() and not filled[1, -1])):
        values = np.column_stack([values, np.full(rows, np.nan)])
    elif len(unmatched) == rows - width > 0:
        raise ValueError(
            f"the matrix has {rows:,} rows and {width:,} columns, as only a row is named "
            f"{comma_list(list(map(quoted, unmatched)), 3)}: delete any total or footer, and give "
            "each point a row and a column"
        )
    elif width != rows:
        raise ValueError(
            f"a dissimilarity matrix is square, but this has {rows:,} rows and {width:,} columns "
            "of numbers. Write a triangle with its diagonal of zeros, and a list of pairs as a "
            "square; if the rows are points, do without --metric precomputed. If lines were "
            "split wrongly, give --sep; pass over a title with --skip, and delete any footer"
        )
    filled = ~np.isnan(values)
    for diagonal in (0, 1):
        if rows > 2 and np.array_equal(filled, np.tri(rows, k=-diagonal, dtype=np.bool_)[::-1]):
            for row in range(rows):  # The rows of this upper triangle start at the left edge.
                values[row] = np.roll(values[row], row + diagonal)
    return values


def _order_by_name(rows: list[str], columns: list[str], notes: list[str]) -> list[int]:
    """For each row, the position of the column with its name."""
    if rows == columns:
        return list(range(len(rows)))
    # R's read.csv turns the name "a b" into "a.b", and "1" into "X1", in the header alone.
    for spell in (str, loose, _as_in_r):
        by_name = {spell(name): position for position, name in enumerate(columns)}
        wanted = list(map(spell, rows))
        if len(by_name) == len(rows) and by_name.keys() == set(wanted):
            order = [by_name[name] for name in wanted]
            if order != sorted(order):
                notes.append("The columns were in another order than the rows: aligned by name.")
            return order
    default_names = (("", (0, 1)), ("V", (1,)), ("X", (1,)))  # Those of pandas and of R.
    numbered = any(
        counts_up(names, at, word) for names in (rows, columns) for word, at in default_names
    )
    if numbered or set(rows).isdisjoint(columns):
        notes.append("The rows and columns have different names: matched them by position.")
        return list(range(len(rows)))
    for kind, names, others in (("row", rows, columns), ("column", columns, rows)):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            fault = f"two {kind}s are named {quoted(repeated[0])}"
            break
        if "" in names:
            fault = f"a {kind} has no name"
            break
        if lone := sorted(set(names) - set(others)):
            fault = f"only a {kind} is named {comma_list(list(map(quoted, lone)), 3)}"
            break
    raise ValueError(
        f"cannot match the rows with the columns, as {fault}: give each point one name in both"
    )


def _as_in_r(name: str) -> str:
    name = re.sub(r"\W", ".", name)
    return name if name[:1].isalpha() else f"X{name}"


def _fill_from_mirror(values: Floats, notes: list[str]) -> Bools:
    """Fill gaps from across the diagonal, in place, and mark the points that have no entry."""
    gaps = np.isnan(values) | np.eye(len(values), dtype=np.bool_)
    mirrored = gaps & ~gaps.T
    if mirrored.any():
        values[mirrored] = values.T[mirrored]
        notes.append(f"Filled {mirrored.sum():,} empty entries from across the diagonal.")
    if np.isnan(values.diagonal()).all():
        notes.append(_NO_DIAGONAL)
    np.fill_diagonal(values, np.nan_to_num(values.diagonal()))
    return np.asarray((gaps & gaps.T).all(axis=1))
