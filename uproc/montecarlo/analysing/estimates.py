"""A mean, a proportion or a quantile of replicates, with its Monte Carlo error."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from uproc._checks import Floats, as_probability

# With fewer skewed replicates, a 95% interval misses far more often than one time in twenty.
FEWEST_REPS = 10


@dataclass(frozen=True)
class Summary:
    """An estimate, its standard error and its interval."""

    estimate: float
    mcse: float
    low: float
    high: float


def as_quantile(quantile: float | None) -> float | None:
    """The checked option `quantile`, where None asks for the mean."""
    return None if quantile is None else as_probability(quantile, "quantile")


def summarise(
    values: Floats, *, boolean: bool, quantile: float | None, level: float = 0.95
) -> Summary:
    """The mean or the `quantile` of the values, with an interval at the confidence `level`."""
    if not len(values):
        return Summary(math.nan, math.nan, math.nan, math.nan)
    with np.errstate(invalid="ignore"):  # An infinite value has a mean but no error.
        if quantile is not None:
            return _quantile(np.sort(values), quantile, level)
        return _proportion(values, level) if boolean else _mean(values, level)


def _mean(values: Floats, level: float) -> Summary:
    """Student's interval."""
    count, mean = len(values), float(values.mean())
    if count < 2:
        return Summary(mean, math.nan, math.nan, math.nan)
    scale = float(np.abs(values).max()) or 1.0  # Squares of tiny or huge values leave the range.
    mcse = float((values / scale).std(ddof=1)) * scale / math.sqrt(count)
    margin = float(special.stdtrit(count - 1, (1 + level) / 2)) * mcse
    return Summary(mean, mcse, mean - margin, mean + margin)


def _proportion(values: Floats, level: float) -> Summary:
    """Clopper and Pearson's interval."""
    count, hits = len(values), int(values.sum())
    low = special.betaincinv(hits, count - hits + 1, (1 - level) / 2) if hits else 0
    high = special.betaincinv(hits + 1, count - hits, (1 + level) / 2) if hits < count else 1
    share = hits / count
    return Summary(share, math.sqrt(share * (1 - share) / count), float(low), float(high))


def _quantile(ordered: Floats, quantile: float, level: float) -> Summary:
    """The interval between two order statistics, and Maritz and Jarrett's standard error."""
    count = len(ordered)
    position = quantile * (count - 1)
    left, right = ordered[math.floor(position)], ordered[math.ceil(position)]
    estimate = float(np.quantile(ordered, quantile) if np.isfinite(left + right) else left + right)
    at_most = special.bdtr(np.arange(count + 1), count, quantile)  # Values below the quantile.
    below, above = np.searchsorted(at_most, [(1 - level) / 2, (1 + level) / 2])
    low = float(ordered[below - 1]) if below > 0 else -math.inf
    high = float(ordered[above]) if above < count else math.inf
    if count < 2:
        return Summary(estimate, math.nan, low, high)
    edges = np.arange(count + 1) / count
    weights = np.diff(special.betainc(position + 1, count - position, edges))
    near = weights > 1e-12
    scale = float(np.abs(ordered[near]).max()) or 1.0
    spread = (ordered[near] - estimate) / scale
    variance = weights[near] @ (spread - weights[near] @ spread) ** 2
    return Summary(estimate, math.sqrt(variance) * scale, low, high)
