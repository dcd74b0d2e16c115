"""A mean, a proportion or a quantile of replicates, with its Monte Carlo error."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from uproc._checks import Floats, as_probability

# With fewer skewed replicates, a 95% interval misses far more often than one time in twenty.
FEWEST_REPS = 10
# Cochran's rule: Student's interval is adequate from 25 · skewness² replicates on, which is where
# the skewness of their mean falls to this.
_HARMLESS_SKEWNESS = 0.2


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


def is_event(values: Floats) -> bool:
    """Whether all known values are 0 or 1, so that their mean is a proportion."""
    known = values[~np.isnan(values)]
    return len(known) > 0 and bool(((known == 0) | (known == 1)).all())


def skewness_of_mean(values: Floats) -> float:
    """The skewness of the values' mean, or 0 if normal values could show as much by chance."""
    count, deviations = len(values), values - values.mean()
    scale = float(np.abs(deviations).max())
    if count < 4 or not 0 < scale < math.inf:
        return 0.0
    deviations = deviations / scale
    skewness = float(np.mean(deviations * deviations**2) / np.mean(deviations**2) ** 1.5)
    by_chance = math.sqrt(6 * (count - 2) / ((count + 1) * (count + 3)))
    return skewness / math.sqrt(count) if abs(skewness) > 2 * by_chance else 0.0


def margins(
    freedom: float, skewness: float, level: float, harmless: float = _HARMLESS_SKEWNESS
) -> tuple[float, float]:
    """The standard errors by which an interval reaches below and above an estimate.

    Both are Student's t, unless the estimate is skewed. A sample that lacks its rare large values
    has too small a mean and too small an error at once, so the side of the long tail then gains
    the Edgeworth term, skewness · (2t² + 1)/6. The term is doubled, because such a sample also
    understates its skewness.
    """
    t = float(special.stdtrit(freedom, (1 + level) / 2))
    if abs(skewness) <= harmless:
        return t, t
    longer = t + abs(skewness) * (2 * t**2 + 1) / 3
    return (t, longer) if skewness > 0 else (longer, t)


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
    """Student's interval, lengthened on one side if the values are skewed."""
    count, mean = len(values), float(values.mean())
    if count < 2:
        return Summary(mean, math.nan, math.nan, math.nan)
    scale = float(np.abs(values).max()) or 1.0  # Squares of tiny or huge values leave the range.
    mcse = float((values / scale).std(ddof=1)) * scale / math.sqrt(count)
    below, above = margins(count - 1, skewness_of_mean(values), level)
    return Summary(mean, mcse, mean - below * mcse, mean + above * mcse)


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
