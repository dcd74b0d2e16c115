"""Replicates that were made elsewhere, and outputs that are derived, as a study would hold them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import narwhals
import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import OWN_COLUMNS, as_label, check_output_names, setting_text

_Number = int | float | np.integer | np.floating | np.bool_
_BOOLEAN_WORDS = {"true": True, "false": False}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


def table_from_frame(frame: Any, factors: str | Sequence[str]) -> ReplicateTable:
    """The replicates of `Results.from_frame`."""
    if not narwhals.dependencies.is_into_dataframe(frame):
        raise TypeError(
            f"frame must be a pandas, polars or Arrow data frame, not {type(frame).__name__}"
        )
    if not isinstance(frame, pd.DataFrame):
        frame = narwhals.from_native(frame, eager_only=True).to_pandas()
    factors = [factors] if isinstance(factors, str) else list(dict.fromkeys(factors))
    frame = frame.reset_index(
        [name for name in frame.index.names if name in {*factors, "rep"} and name not in frame]
    )
    frame = frame.reset_index(drop=True)
    if frame.columns.has_duplicates:
        raise ValueError(
            f"frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    check_output_names([name for name in frame.columns if name not in OWN_COLUMNS], [])
    if frame.empty:
        raise ValueError("frame is empty; give a row for each replicate")
    columns = {factor: _factor(frame, factor) for factor in factors}
    settings = pd.DataFrame(columns, frame.index).groupby(
        factors or np.zeros(len(frame)), sort=False
    )
    columns["rep"] = _numbers(frame["rep"]) if "rep" in frame else settings.cumcount()
    keys = pd.DataFrame(columns)
    if (twice := keys.duplicated()).any():
        raise ValueError(
            f"two rows have {setting_text(keys[twice].to_dict('records')[0])}; name every column "  # type: ignore[arg-type]
            "that tells them apart in factors, or drop the column 'rep'"
        )
    outputs = [name for name in frame.columns if name not in {*factors, *OWN_COLUMNS}]
    exceptions = _exceptions(frame)
    ran = exceptions.isna()
    columns |= {name: as_output(_read_text(only_where(frame[name], ran))) for name in outputs}
    columns["exception"] = exceptions
    return ReplicateTable.sorted(pd.DataFrame(columns), factors, {})


def _exceptions(frame: pd.DataFrame) -> "pd.Series[Any]":
    """Why each replicate failed. A blank, False or 0 says that it did not."""
    marks = pd.Series(frame.get("exception"), frame.index, dtype=object).dropna()
    reasons = {row: str(mark) for row, mark in marks.items() if _parsed(mark) not in (None, 0)}
    return pd.Series(reasons, frame.index, dtype=object)


def _parsed(entry: object) -> object:
    """The number or the boolean that an entry spells, None if it is blank, or else the entry."""
    if not isinstance(entry, str | Decimal):
        return entry
    word = str(entry).strip().lower()
    try:
        return float(word) if word else None
    except ValueError:
        return _BOOLEAN_WORDS.get(word, entry)


def _read_text(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of text or objects as numbers, if it holds numbers. A word among them is refused.

    It stays text if its different words outnumber its numbers, as in a column of hashes.
    """
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        return column
    parsed = [_parsed(entry) for entry in column.astype(object).where(column.notna(), None)]
    words = {row: entry for row, entry in enumerate(parsed) if isinstance(entry, str)}
    if not words:
        return pd.Series(parsed, column.index, dtype=object)
    numbers = sum(isinstance(entry, _Number) for entry in parsed)
    misspelt = [word for word in words.values() if _DECIMAL_COMMA.fullmatch(word)]
    if numbers + len(misspelt) < len(set(words.values())):
        return column
    row, word = next(iter(words.items()))
    raise ValueError(
        f"the column {column.name!r} holds numbers, but row {row} has {word!r}. Replace it by a "
        "number or NaN, or mark its row in a column 'exception'. If the column is meant as text, "
        "make it categorical"
    )


def _factor(frame: pd.DataFrame, factor: str) -> "pd.Series[Any]":
    if factor not in frame or factor in OWN_COLUMNS:
        choices = [name for name in frame.columns if name not in OWN_COLUMNS]
        raise ValueError(f"factors must be among the columns {choices}, not {factor!r}")
    codes, levels = pd.factorize(frame[factor])
    if codes.min() < 0:
        raise ValueError(f"factor {factor!r} is missing in row {codes.argmin()}; give it a label")
    return (
        pd.Series([as_label(level, factor) for level in levels]).take(codes).set_axis(frame.index)
    )


def _numbers(reps: "pd.Series[Any]") -> "pd.Series[Any]":
    whole = reps.convert_dtypes()
    if not pd.api.types.is_integer_dtype(whole) or whole.isna().any():
        raise ValueError(
            "the column 'rep' must hold whole numbers; rename it if it is something else"
        )
    return whole.astype(np.int64)


def as_output(values: Any) -> Any:
    """Values as a column in which None and masked ones are missing, and integers stay exact."""
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        kind = None if values.dtype.kind in "biu" else values.dtype
        column: Any = pd.array(values.data, dtype=kind)
        column[np.ma.getmaskarray(values)] = None
        return column
    if isinstance(values, pd.Series) and values.dtype == object:
        items = [
            None if value is np.ma.masked or value is pd.NA or value != value else value
            for value in values
        ]
        if pd.api.types.infer_dtype(items) in {"boolean", "integer"}:
            return pd.Series(pd.array(items), values.index)
        if all(item is None or isinstance(item, _Number) for item in items):
            return pd.Series(items, values.index, dtype=np.float64)
    return values


def only_where(column: "pd.Series[Any]", ran: "pd.Series[bool]") -> "pd.Series[Any]":
    """The column, missing where the trial raised. Booleans and integers keep their type."""
    if ran.all():
        return column
    exact = pd.api.types.is_bool_dtype(column) or pd.api.types.is_integer_dtype(column)
    return (column.convert_dtypes() if exact else column).where(ran)


def derived(table: ReplicateTable, columns: dict[str, Any]) -> tuple[ReplicateTable, list[str]]:
    """The replicates of `Results.assign`, and its warnings."""
    check_output_names(columns, table.factors)
    frame, ran, notes = table.frame, table.frame["exception"].isna(), []
    controlled = table.controlled
    for name, formula in columns.items():
        inherits = callable(formula) and _uses_controlled(name, formula, frame, controlled)
        controlled = controlled | {name} if inherits else controlled - {name}
        outputs = replace(table, frame=frame).numeric_outputs()
        gaps = [output for output in outputs if frame[output][ran].isna().any()]
        values = formula
        if callable(formula):
            # A comparison with NaN is False, but one with pandas' NA is missing, as it should be.
            values = formula(frame.astype({g: "Float64" for g in gaps if frame[g].dtype == float}))
        column = frame.assign(**{name: as_output(values)})[name]
        keeps_gaps = callable(formula) and isinstance(values, pd.Series)
        if gaps and column.dtype == bool and not keeps_gaps:
            notes.append(
                f"{gaps[0]!r} is missing in some replicates, and a comparison of arrays counts "
                f"those as False. If {name!r} compares it, give a function of the frame's columns, "
                f"such as lambda f: f[{gaps[0]!r}] < 1"
            )
        if column.dtype == "Float64":
            column = column.astype(np.float64)
        frame = frame.assign(**{name: only_where(column, ran)})
    frame = frame[[*frame.columns.drop("exception"), "exception"]]
    return replace(table, frame=frame, controlled=controlled), notes


def _uses_controlled(name: str, formula: Any, frame: pd.DataFrame, outputs: frozenset[str]) -> bool:
    """Whether a formula depends on the controlled `outputs`. It may do so only linearly."""
    if not outputs:
        return False
    with np.errstate(all="ignore"):
        zero, one, other = (
            pd.Series(formula(frame.assign(**{o: k * frame[o] for o in outputs})), frame.index)
            for k in (0, 1, -2)
        )
    if zero.equals(one) and zero.equals(other):
        return False
    if pd.api.types.is_float_dtype(one):
        rounding = 1e-9 * (one.abs() + zero.abs())
        if ((other + 2 * one - 3 * zero).abs() <= rounding)[one.notna()].all():
            return True
    raise ValueError(
        f"{name!r} is not linear in {sorted(outputs)}, of which only the means keep their sense; "
        "assign it before controlled()"
    )
