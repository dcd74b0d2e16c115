"""The scatter of a labelling that was not fitted to the rows, with its errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from uproc._checks import Floats, Ints
from uproc._results import MetricLike
from uproc.hoeffding import hoeffding_decomposition
from uproc.pairs.metrics import Metric
from uproc.process import incomplete_scatter

SAMPLED_PAIRS = 4_000_000
# Pairs times coordinates that compiled code sums in a few seconds.
_AFFORDABLE_WORK = 3e10
_SCIPY_SLOWDOWN = 10
_LEAST_ROWS, _JACKKNIFE_ROWS = 5_000, 20_000


@dataclass(frozen=True)
class Score:
    """A scatter, with the error from drawing the rows and any from drawing pairs of them."""

    scatter: float
    rows: int
    rows_stderr: float
    skewness: float  # Of one row's share in the scatter, which is its projection.
    pairs_stderr: float | None = None

    @property
    def stderr(self) -> float:
        """The standard error of `scatter` as an estimate of the risk."""
        return math.hypot(self.rows_stderr, self.pairs_stderr or 0.0)

    def interval(self, delta: float) -> tuple[float, float]:
        """Student's interval for the risk, with Hall's cubic correction for skewness.

        Without it the upper end is too low: a sample that misses the tail understates both the
        scatter and its error.
        """
        if not self.stderr:
            return self.scatter, self.scatter
        skew = self.skewness / math.sqrt(self.rows) * (self.rows_stderr / self.stderr) ** 3
        shifted = stdtrit(self.rows - 1, [1 - delta / 2, delta / 2]) - skew / 6
        root = np.cbrt(1 + skew * shifted)
        low, high = self.scatter - self.stderr * 3 * shifted / (root**2 + root + 1)
        return max(0.0, float(low)), float(high)


def score(X: Floats, labels: Ints, metric: MetricLike, rng: np.random.Generator) -> Score:
    """Over all pairs, unless that would take too long. Points come with a resolved `Metric`."""
    n, most = len(X), _most_rows(metric, X.shape[1])
    if n <= most:
        parts = hoeffding_decomposition(X, labels, metric=metric)
        return Score(float(parts.statistic), n, float(parts.stderr), _skewness(parts.projection))
    estimate = incomplete_scatter(X, labels, pairs=SAMPLED_PAIRS, metric=metric, rng=rng)
    # The variance of W_n falls as 1/n, so the jackknife on some of the rows tells it for all.
    some = rng.choice(n, int(min(most, _JACKKNIFE_ROWS)), replace=False)
    parts = hoeffding_decomposition(X[some], labels[some], metric=metric)
    rows_stderr = float(parts.stderr) * math.sqrt(len(some) / n)
    return Score(
        float(estimate.value), n, rows_stderr, _skewness(parts.projection), float(estimate.stderr)
    )


def _skewness(centred: Floats) -> float:
    if not centred.any():
        return 0.0
    scaled = centred / np.abs(centred).max()
    return float(np.mean(scaled**3) / np.mean(scaled**2) ** 1.5)


def _most_rows(metric: MetricLike, dimension: int) -> float:
    if not isinstance(metric, Metric) or metric.axis_power(dimension):
        return math.inf  # The matrix is there already, or sorting does the sum.
    per_pair = (dimension + 8) * (_SCIPY_SLOWDOWN if metric.code is None else 1)
    return max(_LEAST_ROWS, math.sqrt(2 * _AFFORDABLE_WORK / per_pair))
