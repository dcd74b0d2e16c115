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
    table.check_uncontrolled([output, str(true), str(stderr)], "its performance")
    estimates, notes = table.values(output), table.missing(output)
    if not isinstance(true, str):
        truths = np.full(len(estimates), as_number(true, "true"))
    elif true in table.factors:
        truths = table.sizes(true, "true")
    else:
        truths, notes = table.values(true), notes + table.missing(true)
    errors = estimates - truths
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
        varies = len(np.unique(truths[kept])) > 1
        remarks = {"empirical_se": f"of {output} − {true}, as {true} varies"} if varies else {}
        parts = [(_accuracy(errors[kept]), len(kept))]
        if stderrs is not None:
            kept = kept[~np.isnan(stderrs[kept])]
            parts.append((_inference(estimates[kept], errors[kept], stderrs[kept]), len(kept)))
        rows += [
            [*labels.values(), name, *found, reps, len(positions) - reps, remarks.get(name, "")]
            for measures, reps in parts
            for name, found in measures.items()
        ]
    columns = ["measure", "estimate", "mcse", "reps", "failed", "note"]
    frame = table_of(rows, table.factors, columns)
    return frame.drop(columns=[name for name in columns[-2:] if not frame[name].any()]), notes


def _accuracy(errors: Floats) -> dict[str, tuple[float, float]]:
    bias, mse = _mean(errors), _mean(errors**2)
    spread = bias[1] * math.sqrt(len(errors))
    return {
        "bias": bias,
        "empirical_se": (spread, spread * _relative_error_of_spread(errors, spread)),
        "mse": mse,
        "rmse": _root(*mse),
    }


def _relative_error_of_spread(errors: Floats, spread: float) -> float:
    """The relative error of a standard deviation.

    The published formula assumes normal values. It is kept, so that tables agree with other
    software's, unless the values' own kurtosis gives an error that is over a fifth larger.
    """
    if not spread > 0:
        return 0.0
    kurtosis = float(np.mean(((errors - errors.mean()) / spread) ** 4))
    normal, general = (math.sqrt(max(k - 1, 0) / (4 * (len(errors) - 1))) for k in (3, kurtosis))
    return general if general > 1.2 * normal else normal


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
