"""Any table of results as LaTeX, with each estimate rounded by its error."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from uproc._checks import is_missing
from uproc.report.bends import BEND_NOTE, bends
from uproc.report.latex import tabular
from uproc.report.rounding import Rounded, shortened, with_error, with_interval

# The estimate that the plain columns mcse, stderr, low and high belong to: the first one present.
_MAIN_ESTIMATES = ("estimate", "exponent", "value", "strength", "ratio")


def to_latex(
    table: pd.DataFrame, *, columns: Sequence[str] | Mapping[str, str] | str | None = None
) -> str:
    r"""A table of results as a LaTeX ``tabular``, which needs the booktabs package.

    An estimate shares one column with its standard error, as ``0.0251 (0.0042)``, or else with its
    interval. Both end at the error's second significant digit. Other numbers get four digits, text
    stays text, and a rate that bends is marked with a dagger.

    Parameters
    ----------
    table : pandas.DataFrame
        From `Results.summary`, `rates` or `performance`, or the ``table`` of a result. In your own,
        name an error ``mcse`` or ``stderr`` and an interval ``low`` and ``high``; for a second
        estimate ``x``, name them ``x_stderr``, ``x_low`` and ``x_high``.
    columns : list, dict or str, optional
        The columns to show, in order; a dict gives their headings too. List ``low`` and ``high``
        without ``mcse`` to get the interval in place of the error. A single name, such as
        ``"method"``, gives each of that factor's values a column of estimates. By default, all
        columns that are not empty are shown. Replicates that ``failed`` are always shown: in a
        column of that name, or beside their estimate.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd
    >>> import uproc
    >>> table = pd.DataFrame({"n": [100], "estimate": [0.025098], "mcse": [0.00416]})
    >>> print(uproc.to_latex(table))
    \begin{tabular}{rr}
    \toprule
    n & estimate \\
    \midrule
    $100$ & $0.0251\,(0.0042)$ \\
    \bottomrule
    \end{tabular}
    """
    if not isinstance(table, pd.DataFrame):
        hint = "results.summary() or a result's .table"
        raise TypeError(f"table must be a data frame, such as {hint}, not {type(table).__name__}")
    table = table.reset_index([name for name in table.index.names if name not in {None, *table}])
    if table.columns.has_duplicates or table.columns.nlevels > 1:
        raise ValueError("table needs one row of different column names; rename them")
    asked = [columns] if isinstance(columns, str) else list(columns or [])
    if strays := [name for name in asked if name not in table]:
        raise ValueError(f"columns must be among {list(table)}, not {strays[0]!r}")
    kept = [_main_estimate(table), *asked]
    filled = [name for name in table if table.empty or name in kept or table[name].notna().any()]
    names = asked if asked and not isinstance(columns, str) else filled
    if any(_failures(table)):
        names = [*names, "failed"]
    shown = _rounded(table, names)
    if isinstance(columns, str):
        shown = _spread(table, shown, columns)
    elif isinstance(columns, Mapping):
        shown = shown.rename(columns=columns)
    dagger = any(isinstance(entry, Rounded) and entry.note for entry in shown.to_numpy().flat)
    return tabular(shown, BEND_NOTE * dagger)


def _failures(table: pd.DataFrame) -> list[int]:
    """The replicates that failed, in each row."""
    if "failed" not in table.select_dtypes("number"):
        return [0] * len(table)
    return [math.ceil(count) for count in table["failed"].fillna(0)]


def _main_estimate(table: pd.DataFrame) -> str | None:
    return next((name for name in _MAIN_ESTIMATES if name in table), None)


def _companions(table: pd.DataFrame, name: str) -> tuple[list[str], list[str]]:
    """The column of an estimate's standard error, and the two of its interval, where present."""
    prefixes = [f"{name}_", *[""] * (name == _main_estimate(table))]
    errors = [[prefix + word] for prefix in prefixes for word in ("mcse", "stderr")]
    intervals = [[f"{prefix}low", f"{prefix}high"] for prefix in prefixes]

    def present(choices: list[list[str]]) -> list[str]:
        numeric = set(table.select_dtypes("number"))
        return next((names for names in choices if numeric >= {name, *names}), [])

    return present(errors), present(intervals)


def _rounded(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns as entries, each estimate together with its error or its interval."""
    entries: dict[str, list[Any]] = {}
    absorbed = []
    for name in names:
        error, interval = _companions(table, name)
        absorbed += error + interval
        if interval and (not error or (error[0] not in names and interval[0] in names)):
            entries[name] = [with_interval(*row) for row in _floats(table, [name, *interval])]
        elif error:
            entries[name] = [with_error(x, e) for x, e in _floats(table, [name, *error])]
        else:
            entries[name] = _plain(table, name)
        gaps = table[name].isna()
        entries[name] = [
            "" if gap else entry for entry, gap in zip(entries[name], gaps, strict=True)
        ]
    if "exponent" in entries and "lack_of_fit" in table:
        for at, (p_value,) in enumerate(_floats(table, ["lack_of_fit"])):
            if bends(p_value) and isinstance(entry := entries["exponent"][at], Rounded):
                entries["exponent"][at] = Rounded(entry.text, entry.power, "†")
    return pd.DataFrame({n: entries[n] for n in entries if n not in absorbed}, dtype=object)


def _floats(table: pd.DataFrame, names: list[str]) -> list[list[float]]:
    rows: list[list[float]] = table[names].to_numpy(float, na_value=math.nan).tolist()
    return rows


def _plain(table: pd.DataFrame, name: str) -> list[Any]:
    values = [None if is_missing(value) else value for value in table[name].tolist()]
    if name == "lack_of_fit":
        return [Rounded("<0.001" if (p or 0) < 0.001 else f"{p:.2g}") for p in values]
    return shortened(
        int(v) if isinstance(v, float) and 1e4 <= abs(v) < 1e15 and v == int(v) else v
        for v in values
    )


def _spread(table: pd.DataFrame, shown: pd.DataFrame, factor: str) -> pd.DataFrame:
    """A column of estimates for each value of the factor, and a row for the other labels."""
    main = _main_estimate(table)
    labels = list(table.columns[: table.columns.get_loc(main)]) if main else []
    if factor not in labels:
        raise ValueError(
            f"a single name in columns must be a label before the estimate, one of {labels}; to "
            f"show {factor!r} alone, pass [{factor!r}]"
        )
    others = [name for name in labels if name != factor and name in shown]
    if shown.duplicated([*others, factor]).any():
        raise ValueError(
            f"several rows have the same {[*others, factor]}, so they cannot be spread"
        )
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}
    entries = shown[[*others, factor, main]].itertuples(index=False, name=None)
    for (*key, level, entry), failed in zip(entries, _failures(table), strict=True):
        if failed and entry == "":
            entry = f"{failed} failed"
        elif failed:
            number = entry if isinstance(entry, Rounded) else Rounded(str(entry))
            entry = replace(number, note=f"{number.note}, {failed} failed")
        rows.setdefault(tuple(key), {})[level] = entry
    levels = list(dict.fromkeys(shown[factor]))
    body = [[*key, *(row.get(level, "") for level in levels)] for key, row in rows.items()]
    headings = [level if isinstance(level, str) else f"{factor} = {level}" for level in levels]
    return pd.DataFrame(body, columns=[*others, *headings], dtype=object)
