"""Replicates as Arrow tables: from workers, to and from parts, and into one data frame."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from uproc._checks import Ints
from uproc.montecarlo.design import (
    EXACT_INTEGERS,
    OWN_COLUMNS,
    Label,
    SettingLabels,
    as_label,
    setting_key,
)

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_PYTHON_TYPES = {arrow: kind for kind, arrow in _ARROW_TYPES.items()}


@dataclass(frozen=True)
class Rows:
    """Replicates without their factor columns: ``counts[i]`` rows of ``settings[i]``, in turn."""

    settings: list[SettingLabels]
    counts: list[int]
    table: pa.Table
    origins: list[str] | None = None  # Of each setting's rows, where they were read from a part.


def rows_of(
    labels: SettingLabels,
    reps: Sequence[int],
    outputs: dict[str, list[Any]],
    exceptions: list[str | None],
) -> Rows:
    """The rows of one finished batch."""
    columns = {"rep": pa.array(reps, pa.int64())}
    columns |= {name: _column(name, values) for name, values in outputs.items()}
    columns["exception"] = pa.array(exceptions, pa.string())
    return Rows([labels], [len(reps)], pa.table(columns))


def _column(name: str, values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1:  # NaN marks a missing value of any type.
        kinds = {type(value) for value in values if value is not None and value == value}
        kind = _common_type(name, kinds)
        blank = math.nan if kind is float else None
        values = [v if v is None else kind(v) if v == v else blank for v in values]
        kinds = {kind}
    return pa.array(values, _ARROW_TYPES[kinds.pop()])


def _common_type(name: str, kinds: set[type]) -> type:
    if str in kinds and len(kinds) > 1:
        raise TypeError(
            f"output {name!r} is text in some replicates and a number in others; return one "
            "type, and NaN or None where there is no value"
        )
    return next((kind for kind in (str, float, int, bool) if kind in kinds), float)


def output_types(table: pa.Table, known: dict[str, set[type]]) -> None:
    """Add the types of a table's outputs to those `known`, and refuse text among numbers."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        kinds, kind = known.setdefault(name, set()), _PYTHON_TYPES[column.type]
        if kind not in kinds and (kind is not float or _has_numbers(column)):
            kinds.add(kind)
            _common_type(name, kinds)


def _has_numbers(column: pa.ChunkedArray) -> bool:
    return not np.isnan(column.to_numpy()).all()


def join(pieces: Sequence[Rows]) -> Rows:
    """All the rows in one table, each output in the widest type that it has anywhere."""
    if not pieces:
        return rows_of({}, [], {}, [])
    known: dict[str, set[type]] = {}
    for piece in pieces:
        output_types(piece.table, known)
    types = {name: _ARROW_TYPES[_common_type(name, kinds)] for name, kinds in known.items()}
    columns = {}
    for name in sorted(types, key=lambda name: name == "exception"):
        chunks = [chunk for piece in pieces for chunk in _chunks(piece.table, name, types[name])]
        columns[name] = pa.chunked_array(chunks, types[name]).combine_chunks()
    settings = [setting for piece in pieces for setting in piece.settings]
    return Rows(settings, [count for piece in pieces for count in piece.counts], pa.table(columns))


def _chunks(table: pa.Table, name: str, arrow: pa.DataType) -> list[pa.Array]:
    if table.schema.get_field_index(name) >= 0:
        column = table[name]
        if column.type == arrow:
            return list(column.chunks)
        if column.type != pa.float64():  # A column of floats narrows only if it is all NaN.
            return list(column.cast(arrow, safe=False).chunks)
    return [pa.nulls(len(table), arrow)]


def label_type(label: Label) -> type:
    """Labels of one such type can share a stored column."""
    return float if type(label) is int else type(label)


def to_part(rows: Rows, fractional: Iterable[str]) -> pa.Table:
    """The stored table. The `fractional` factors are floats even where they are whole."""
    owners = np.repeat(np.arange(len(rows.settings)), rows.counts)
    table = rows.table
    for position, factor in enumerate(rows.settings[0]):
        labels = pa.array([setting[factor] for setting in rows.settings])
        if factor in fractional and labels.type == pa.int64():
            labels = labels.cast(pa.float64())
        table = table.add_column(position, factor, labels.take(owners))
    return table


def from_part(table: pa.Table, factors: Sequence[str]) -> Rows:
    """The rows of a stored table."""
    starts_setting = np.arange(len(table)) == 0
    for factor in factors:
        starts_setting[1:] |= pc.not_equal(table[factor][1:], table[factor][:-1]).to_numpy()
    starts = np.flatnonzero(starts_setting)
    labels = {factor: table[factor].take(starts).to_pylist() for factor in factors}
    settings = [{f: as_label(labels[f][i], f) for f in factors} for i in range(len(starts))]
    return Rows(settings, np.diff(starts, append=len(table)).tolist(), table.drop_columns(factors))


class Replicates:
    """Each replicate once, in order of factors and number. Of two, one that ran is kept."""

    def __init__(self, pieces: Sequence[Rows], factors: Sequence[str]) -> None:
        rows = join(pieces)
        keys = [setting_key(setting) for setting in rows.settings]
        settings = {
            key: setting
            for key, setting, count in zip(keys, rows.settings, rows.counts, strict=True)
            if count
        }
        ordered = sorted(settings, key=lambda key: [_rank(settings[key][f]) for f in factors])
        position = {key: index for index, key in enumerate(ordered)}
        owners = np.repeat([position.get(key, 0) for key in keys], rows.counts)
        reps = rows.table["rep"].to_numpy()
        failed = rows.table["exception"].is_valid().to_numpy()
        order = np.lexsort((failed, reps, owners))
        order = order[(np.diff(owners[order], prepend=-1) | np.diff(reps[order], prepend=-1)) != 0]
        ends = np.searchsorted(owners[order], np.arange(len(ordered) + 1))
        self.factors = list(factors)
        self.settings = {key: settings[key] for key in ordered}
        self.table = rows.table.take(order)
        self.reps, self.failed = reps[order], failed[order]
        origins = [one for piece in pieces for one in piece.origins or [""] * len(piece.counts)]
        self._origins, codes = np.unique(np.array(origins or [""]), return_inverse=True)
        self._origin_codes = np.repeat(codes.astype(np.int32), rows.counts)[order]
        self._spans = {key: (ends[i], ends[i + 1]) for i, key in enumerate(ordered)}

    def span(self, key: str) -> tuple[int, int]:
        """The first row of one setting, and the row after its last."""
        return self._spans.get(key, (0, 0))

    def positions(self, key: str) -> Ints:
        """The rows of one setting."""
        return np.arange(*self.span(key), dtype=np.intp)

    def by_origin(self, key: str) -> dict[str, Ints]:
        """The rows of one setting, by the origin that their parts give; "" where they give none."""
        rows = self.positions(key)
        codes = self._origin_codes[rows]
        return {str(self._origins[code]): rows[codes == code] for code in np.unique(codes)}

    def outputs(self) -> list[str]:
        """The names of the outputs."""
        return [name for name in self.table.column_names if name not in OWN_COLUMNS]

    def results_at(self, rows: Ints) -> list[dict[str, Any] | str]:
        """For each of these rows, its outputs or the text of its exception."""
        found = self.table.take(rows).drop_columns("rep").to_pylist()
        return [row.pop("exception") or row for row in found]

    def frame(self, wanted: dict[str, Ints] | None = None) -> pd.DataFrame:
        """The table that users see: every row, or the `wanted` replicates of each setting."""
        chosen = {key: self.positions(key) for key in self.settings}
        if wanted is not None:
            chosen = {
                key: rows[np.isin(self.reps[rows], wanted[key])]
                for key, rows in chosen.items()
                if key in wanted
            }
        chosen = {key: rows for key, rows in chosen.items() if len(rows)}
        counts = [len(rows) for rows in chosen.values()]
        table = self.table
        if sum(counts) < len(table):
            table = table.take(np.concatenate([np.empty(0, np.intp), *chosen.values()]))
        columns = {
            factor: pd.Series([self.settings[key][factor] for key in chosen]).repeat(counts).array
            for factor in self.factors
        }
        for name in ["rep", *_outputs_in_order(table), "exception"]:
            columns[name] = _series(table[name]).array
        return pd.DataFrame(columns)


def _series(column: pa.ChunkedArray) -> pd.Series:
    """Gaps make floats of integers only where floats hold them exactly."""
    nullable: dict[pa.DataType, object] = {}
    if column.type == pa.bool_() and column.null_count:
        nullable = {column.type: pd.BooleanDtype()}
    elif column.type == pa.int64() and 0 < column.null_count < len(column):
        low, high = pc.min_max(column).as_py().values()
        nullable = {column.type: pd.Int64Dtype()} if max(-low, high) > EXACT_INTEGERS else {}
    # Any mapper turns off pyarrow's own choice of a type for text.
    series: pd.Series = column.to_pandas(types_mapper=nullable.get if nullable else None)
    return series


def table_of(
    rows: list[list[Any]], factors: list[str], columns: list[str], dtype: type | None = None
) -> pd.DataFrame:
    """Factors, then the table's own columns. A name that is taken gains an underscore."""
    names: list[str] = []
    for name in reversed([*factors, *columns]):
        while name in names:
            name += "_"
        names.insert(0, name)
    return pd.DataFrame(rows, columns=names, dtype=dtype)


def _rank(label: Label) -> tuple[bool, Label]:
    return isinstance(label, str), label


def _outputs_in_order(table: pa.Table) -> list[str]:
    """The trial's order; then, by name, those that it left out at times and so arrive unordered."""
    failed = len(table) - table["exception"].null_count
    gaps = {name: table[name].null_count for name in table.column_names if name not in OWN_COLUMNS}
    present = [name for name in gaps if gaps[name] < len(table)]
    return sorted(present, key=lambda name: _padded(name) if gaps[name] > failed else "")


def _padded(name: str) -> str:
    """Sorts ``curve[2]`` before ``curve[10]``."""
    return re.sub(r"(?<=\[)\d+(?=\]$)", lambda index: index[0].zfill(9), name)
