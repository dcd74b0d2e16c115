"""Replicates that were made elsewhere, and outputs that are derived, as a study would hold them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import OWN_COLUMNS, as_label, check_output_names, setting_text


def table_from_frame(frame: pd.DataFrame, factors: str | Sequence[str]) -> ReplicateTable:
    """The replicates of `Results.from_frame`."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame, not {type(frame).__name__}")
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
    columns |= {name: as_output(frame[name]) for name in outputs}
    exceptions = frame.get("exception")
    columns["exception"] = pd.Series(exceptions, frame.index, dtype=object)
    return ReplicateTable.sorted(pd.DataFrame(columns), factors, {})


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
        if pd.api.types.infer_dtype(items) in {
            "boolean",
            "integer",
            "floating",
            "mixed-integer-float",
        }:
            return pd.Series(pd.array(items), values.index)
    return values


def only_where(column: "pd.Series[Any]", ran: "pd.Series[bool]") -> "pd.Series[Any]":
    """The column, missing where the trial raised. Booleans and integers keep their type."""
    exact = pd.api.types.is_bool_dtype(column) or pd.api.types.is_integer_dtype(column)
    return (column.convert_dtypes() if exact else column).where(ran)
