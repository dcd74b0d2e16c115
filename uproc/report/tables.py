"""Tables for spreadsheets and terminals."""

from pathlib import Path

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV, without the index, in which no text can run as a spreadsheet's formula."""
    safe = frame.rename(columns=_inert)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_inert).to_numpy())
    path.parent.mkdir(parents=True, exist_ok=True)
    safe.to_csv(path, index=False, lineterminator="\n")


def aligned_lines(table: pd.DataFrame, sides: str) -> list[str]:
    """A table of text under its header. `sides` aligns each column: "<" left, or ">" right."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


def _inert(value: object) -> object:
    """Put an apostrophe before text that starts like a formula, unless it is a plain number."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        try:
            float(value)
        except ValueError:
            return f"'{value}"
    return value
