"""The tables of a study as people read them: rounded to their Monte Carlo error."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.rate_tables import fit_rates, stacked
from uproc.montecarlo.analysing.rates import FitOptions
from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.design import SIZE, as_label
from uproc.montecarlo.storing.rows import table_of
from uproc.report.rounding import shortened, with_error, with_interval
from uproc.report.wording import bends


def estimates_table(results: Results, summary: pd.DataFrame, outputs: list[str]) -> pd.DataFrame:
    """A row for each setting, with ``estimate (mcse)`` for each of the `outputs`.

    Failures that all of them share have a column, and any others stand beside their estimate.
    """
    factors = results.replicate_table.factors
    count, settings = len(factors), defaultdict[tuple[Any, ...], list[Any]](list)
    for row in summary[summary["output"].isin(outputs)].itertuples(index=False):
        settings[row[:count]].append(row)
    body = []
    labels = zip(*map(_labels, zip(*settings, strict=True)), strict=True) if count else [()]
    for setting, rows in zip(labels, settings.values(), strict=True):
        shared = min(row.failed for row in rows)
        entries = [
            with_error(
                row.estimate, row.mcse, f", {row.failed} failed" if row.failed > shared else ""
            )
            if row.reps
            else "none"
            for row in rows
        ]
        body.append([*setting, *entries, rows[0].reps + rows[0].failed, shared])
    table = table_of(body, factors, [*outputs, "replicates", "failed"], dtype=object)
    return table if table["failed"].any() else table.drop(columns="failed")


@dataclass(frozen=True)
class Fits:
    """The rates in n of several outputs, and what stood in their way."""

    rates: pd.DataFrame
    local: pd.DataFrame
    notes: list[str]


def fit_outputs(results: Results, outputs: list[str]) -> Fits:
    """Fit every output that has a rate. One that is expected to, and has none, gets a note."""
    table, rates, local, notes = results.replicate_table, {}, {}, []
    for output in dict.fromkeys([*table.expected, *outputs]):
        fit = partial(fit_rates, table, output, SIZE, FitOptions())
        try:
            fits, cautions = fit()
        except ValueError as error:
            notes += [f"no verdict on {output}: {error}"] if output in table.expected else []
            continue
        notes += cautions
        taken = {"expected": "expected_"}  # A factor may have that name.
        fits, by_step = fits.rename(columns=taken), fit(local=True)[0].rename(columns=taken)
        groups = table.groups(table.others([SIZE]))
        exponents = np.array([table.exponents(output, [SIZE], one)[0] for one, _ in groups], float)
        fits.insert(list(fits).index("exponent"), "expected", exponents)
        rates[output], local[output] = fits, by_step
    return Fits(stacked(rates), stacked(local), list(dict.fromkeys(notes)))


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
    columns["lack of fit"] = ["bends" if bends(p) else None for p in rates["lack_of_fit"]]
    if "failed" in rates:
        columns["failed"] = rates["failed"].fillna(0).astype(int).tolist()
    table = pd.DataFrame(columns, dtype=object).dropna(axis="columns", how="all")
    return table.map(lambda value: "" if pd.isna(value) else value)


def _labels(values: Any) -> list[Any]:
    return shortened(as_label(value, "") for value in values)
