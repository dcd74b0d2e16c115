"""Any table of results as LaTeX, with each estimate rounded by its error."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pandas as pd

from uproc._checks import is_missing
from uproc.report.latex import tabular
from uproc.report.rounding import Rounded, shortened, with_error, with_interval
from uproc.report.wording import BEND_NOTE, Label, Labels, bends

# The estimate that the plain columns mcse, stderr, low and high belong to: the first one present.
_MAIN_ESTIMATES = ("estimate", "exponent", "value", "strength", "ratio")
# What is printed for our own names that would look like code.
_IN_WORDS = {
    "constant_verdict": "verdict on the constant",
    "correction_constant": "second constant",
    "empirical_se": "empirical SE",
    "lack_of_fit": "lack of fit",
    "model_se": "model SE",
    "n_from": "from $n$",
    "n_to": "to $n$",
    "reps_needed": "replicates needed",
}


def to_latex(
    table: pd.DataFrame,
    *,
    columns: Sequence[str] | Mapping[str, str] | str | None = None,
    labels: Mapping[Any, str] | None = None,
) -> str:
    r"""A table of results as a LaTeX ``tabular``, which needs the booktabs package.

    An estimate shares one column with its standard error, as ``0.0251 (0.0042)``, or else with its
    interval. Both end at the error's second significant digit. Other numbers get four digits, text
    stays text, and a rate that bends is marked with a dagger.

    Parameters
    ----------
    table : pandas.DataFrame
        From `Results.summary`, `rates`, `against` or `performance`, the ``terms`` of a law, or the
        ``table`` of a result. In your own, name an error ``mcse`` or ``stderr`` and an interval
        ``low`` and ``high``; for a second estimate ``x``, name them ``x_stderr``, ``x_low`` and
        ``x_high``.
    columns : list, dict or str, optional
        The columns to show, in order; a dict gives their headings too. List ``low`` and ``high``
        without ``mcse`` to get the interval in place of the error. A single name, such as
        ``"method"``, gives each of that factor's values a column of estimates. By default, all
        columns that are not empty are shown. Replicates that ``failed`` are always shown: in a
        column of that name, or beside their estimate.
    labels : dict, optional
        What to print for the name of a column, an output or a level. Only here is ``$...$`` read
        as mathematics, which goes into the table as it is.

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
    names: list[Any] = asked if asked and not isinstance(columns, str) else filled
    if any(_failures(table)):
        names = [*names, "failed"]
    shown, printed = _rounded(table, names), Labels(labels)
    printed.texts = Labels(_IN_WORDS).texts | printed.texts
    dagger = any(isinstance(entry, Rounded) and entry.note for entry in shown.to_numpy().flat)
    if isinstance(columns, str):
        shown = _spread(table, shown, columns, printed)
    else:
        headings: Any = columns if isinstance(columns, Mapping) else {}
        shown = _labelled(table, shown, printed)
        shown.columns = _headings(headings.get(name, printed.get(name)) for name in shown)
    return tabular(shown, BEND_NOTE if dagger else "")


def _headings(names: Iterable[Any]) -> Any:
    """Column names as objects, since an index of strings would forget which are labels."""
    return pd.Index(list(names), dtype="object")


def _key_columns(table: pd.DataFrame) -> list[str]:
    """The columns before the estimate, which say what each row is about."""
    main = _main_estimate(table)
    before = table.columns[: table.columns.get_loc(main)] if main else table.columns
    return [name for name in before if name != "predicted"]


def _labelled(table: pd.DataFrame, shown: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """The entries, with labels in place of levels and of text. A measured number is no level."""
    shown, keys = shown.copy(), _key_columns(table)
    for name in shown:
        entries = [
            labels.get(value, entry) if name in keys or isinstance(value, str) else entry
            for value, entry in zip(table[name].tolist(), shown[name], strict=True)
        ]
        shown[name] = pd.Series(entries, shown.index, dtype=object)
    return shown


def _failures(table: pd.DataFrame) -> list[int]:
    """The replicates that failed, in each row."""
    if "failed" not in table.select_dtypes("number"):
        return [0] * len(table)
    return [math.ceil(count) for count in table["failed"].fillna(0)]


def _main_estimate(table: pd.DataFrame) -> str | None:
    if ("constant", "stderr") in pairwise(table):  # A law's terms, whose exponents have no error.
        return "constant"
    return next((name for name in _MAIN_ESTIMATES if name in table), None)


def _error_columns(table: pd.DataFrame, name: str) -> tuple[list[str], list[str]]:
    """The column of an estimate's standard error, and the two of its interval, where present."""
    prefixes = [f"{name}_", ""] if name == _main_estimate(table) else [f"{name}_"]
    errors = [[prefix + word] for prefix in prefixes for word in ("mcse", "stderr")]
    intervals = [[f"{prefix}low", f"{prefix}high"] for prefix in prefixes]

    def present(choices: list[list[str]]) -> list[str]:
        numeric = set(table.select_dtypes("number"))
        return next((names for names in choices if numeric >= {name, *names}), [])

    return present(errors), present(intervals)


def _rounded(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns as entries, each estimate together with its error or its interval."""
    entries: dict[str, list[Any]] = {}
    absorbed = []  # The errors and intervals that now stand with their estimates.
    for name in names:
        error, interval = _error_columns(table, name)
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


def _spread(table: pd.DataFrame, shown: pd.DataFrame, factor: str, labels: Labels) -> pd.DataFrame:
    """A column of estimates for each level of the factor, and a row for the other factors."""
    main = _main_estimate(table)
    keys = _key_columns(table) if main else []
    if factor not in keys:
        raise ValueError(
            f"a single name in columns must be a label before the estimate, one of {keys}; to "
            f"show {factor!r} alone, pass [{factor!r}]"
        )
    others = [name for name in keys if name != factor and name in shown]
    if shown.duplicated([*others, factor]).any():
        raise ValueError(
            f"several rows have the same {[*others, factor]}, so they cannot be spread"
        )
    printed = _labelled(table, shown, labels)
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}  # Entries by level, after the row's own text.
    headings = {}
    for at, (level, failed) in enumerate(
        zip(table[factor].tolist(), _failures(table), strict=True)
    ):
        entry, short = shown[main][at], shown[factor][at]
        if failed and entry == "":
            entry = f"{failed} failed"
        elif failed:
            number = entry if isinstance(entry, Rounded) else Rounded(str(entry))
            entry = replace(number, note=f"{number.note}, {failed} failed")
        row = rows.setdefault(tuple(shown.loc[at, others]), {None: printed.loc[at, others]})
        row[short] = entry
        sides = labels.setting(factor, level, short)
        headings[short] = sides[-1] if isinstance(level, str) else _equation(sides)
    body = [[*row[None], *(row.get(level, "") for level in headings)] for row in rows.values()]
    columns = _headings([*map(labels.get, others), *headings.values()])
    return pd.DataFrame(body, columns=columns, dtype=object)


def _equation(sides: list[Any]) -> Label:
    """``factor = level``, in which only the sides that are labels may hold mathematics."""
    texts = [side if isinstance(side, Label) else str(side).replace("$", r"\$") for side in sides]
    return Label(" = ".join(texts))
