"""The performance of an estimator, with Monte Carlo errors.

The measures and their errors are those of Morris, White and Crowther, "Using simulation studies to
evaluate statistical methods", Statistics in Medicine 38, 2019.
"""

import math

import numpy as np
import pandas as pd
from scipy import special

from uproc._checks import Floats, as_number
from uproc.montecarlo.analysing.estimates import summarise
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.storing.rows import table_of

_Z = float(special.ndtri(0.975))


def performance_table(
    table: ReplicateTable, output: str, true: float | str, stderr: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table of `Results.performance`, and its warnings."""
    estimates, notes = table.values(output), table.missing(output)
    if not isinstance(true, str):
        errors = estimates - as_number(true, "true")
    elif true in table.factors:
        errors = estimates - table.sizes(true, "true")
    else:
        errors, notes = estimates - table.values(true), notes + table.missing(true)
    stderrs = None if stderr is None else table.values(stderr)
    if stderr is not None and stderrs is not None:
        if (stderrs < 0).any():
            raise ValueError(
                f"stderr must name standard errors, but {stderr!r} has negative values"
            )
        notes += table.missing(stderr)
    rows = []
    for labels, positions in table.groups(table.factors):
        kept = positions[~np.isnan(errors[positions])]
        measures = _accuracy(errors[kept])
        rows += [[*labels.values(), name, *found, len(kept)] for name, found in measures.items()]
        if stderrs is not None:
            kept = kept[~np.isnan(stderrs[kept])]
            measures = _inference(estimates[kept], errors[kept], stderrs[kept])
            rows += [
                [*labels.values(), name, *found, len(kept)] for name, found in measures.items()
            ]
    return table_of(rows, table.factors, ["measure", "estimate", "mcse", "reps"]), notes


def _accuracy(errors: Floats) -> dict[str, tuple[float, float]]:
    bias, mse = _mean(errors), _mean(errors**2)
    spread = bias[1] * math.sqrt(len(errors))
    return {
        "bias": bias,
        "empirical_se": (spread, spread / math.sqrt(2 * max(len(errors) - 1, 1))),
        "mse": mse,
        "rmse": _root(*mse),
    }


def _inference(
    estimates: Floats, errors: Floats, stderrs: Floats
) -> dict[str, tuple[float, float]]:
    return {
        "model_se": _root(*_mean(stderrs**2)),
        "coverage": _mean((np.abs(errors) <= _Z * stderrs).astype(float), boolean=True),
        "power": _mean((np.abs(estimates) > _Z * stderrs).astype(float), boolean=True),
    }


def _mean(values: Floats, boolean: bool = False) -> tuple[float, float]:
    found = summarise(values, boolean=boolean, quantile=None)
    return found.estimate, found.mcse


def _root(square: float, error: float) -> tuple[float, float]:
    """A square root, with its error by the delta method."""
    return math.sqrt(square), error / (2 * math.sqrt(square)) if square else error
