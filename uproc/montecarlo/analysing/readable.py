"""The tables of a study as people read them: rounded to their Monte Carlo error."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.design import SIZE, as_label
from uproc.montecarlo.storing.rows import table_of
from uproc.report.rounding import shortened, with_error, with_interval


def estimates_table(results: Results, summary: pd.DataFrame, outputs: list[str]) -> pd.DataFrame:
    """A row for each cell, with ``estimate (mcse)`` for each of the `outputs`.

    Failures that all of them share have a column, and any others stand beside their estimate.
    """
    count, cells = len(results._factors), defaultdict[tuple[Any, ...], list[Any]](list)
    for row in summary[summary["output"].isin(outputs)].itertuples(index=False):
        cells[row[:count]].append(row)
    body = []
    labels = zip(*map(_labels, zip(*cells, strict=True)), strict=True) if count else [()]
    for cell, rows in zip(labels, cells.values(), strict=True):
        shared = min(row.failed for row in rows)
        entries = [
            with_error(row.estimate, row.mcse, f", {row.failed} failed" * (row.failed > shared))
            if row.reps
            else "none"
            for row in rows
        ]
        body.append([*cell, *entries, rows[0].reps + rows[0].failed, shared])
    table = table_of(body, results._factors, [*outputs, "replicates", "failed"], dtype=object)
    return table if table["failed"].any() else table.drop(columns="failed")


@dataclass(frozen=True)
class Fits:
    """The rates in n of several outputs, and what stood in their way."""

    rates: pd.DataFrame
    local: pd.DataFrame
    notes: list[str]


def fit_outputs(results: Results, outputs: list[str]) -> Fits:
    """Fit every output that has a rate. One that is expected to, and has none, gets a note."""
    rates, local, notes = [], [], []
    for output in dict.fromkeys([*results._expected, *outputs]):
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                fits = results.rates(output)
                notes += [str(warning.message) for warning in caught]
                local.append(_named(results.rates(output, local=True), output))
        except ValueError as error:
            notes += [f"no verdict on {output}: {error}"] if output in results._expected else []
            continue
        groups = results._groups(results._others(SIZE))
        exponents = [results._exponent(output, SIZE, labels) for labels, _ in groups]
        rates.append(_named(fits, output, pd.Series(exponents, dtype=float)))
    notes = list(dict.fromkeys(notes))
    if not rates:
        return Fits(pd.DataFrame(), pd.DataFrame(), notes)
    return Fits(pd.concat(rates, ignore_index=True), pd.concat(local, ignore_index=True), notes)


def _named(table: pd.DataFrame, output: str, expected: Any = None) -> pd.DataFrame:
    table = table.rename(columns={"output": "output_", "expected": "expected_"})
    if expected is not None:
        table.insert(list(table).index("exponent"), "expected", expected)
    table.insert(0, "output", output)
    return table


def rates_table(rates: pd.DataFrame) -> pd.DataFrame:
    """Fitted exponents with their intervals and verdicts; columns that are empty are left out."""
    rates = rates[rates["exponent"].notna() | rates["verdict"].notna()]
    names = [name for name in list(rates)[: list(rates).index("exponent")] if name != "expected"]
    columns = {name: _labels(rates[name]) for name in names}
    if "expected" in rates:
        columns["expected"] = [a if a != a else shortened([a])[0] for a in rates["expected"]]
    columns["exponent [95% interval]"] = [
        with_interval(*row) if row[0] == row[0] else None
        for row in rates[["exponent", "low", "high"]].to_numpy().tolist()
    ]
    if "expected" in rates:
        columns["verdict"] = rates["verdict"].tolist()
        columns["reps needed"] = rates["reps_needed"].tolist()
    return pd.DataFrame(columns, dtype=object).dropna(axis="columns", how="all").map(_or_blank)


def _labels(values: Any) -> list[Any]:
    return shortened(as_label(value, "") for value in values)


def _or_blank(value: Any) -> Any:
    return "" if pd.isna(value) else value
