"""Labellings that were not fitted to the rows: the scatter of each, and their ranking."""

import math
import warnings
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from uproc._checks import Floats, Ints
from uproc._results import MetricLike
from uproc.analysis.space import Space
from uproc.arguments import read_rules
from uproc.bounds.comparison import compare
from uproc.bounds.jackknife import Jackknife
from uproc.bounds.ranges import value_range
from uproc.pairs.metrics import Metric
from uproc.process import incomplete_scatter

DELTA = 0.05
_CRITICAL = -NormalDist().inv_cdf(DELTA / 2)
SAMPLED_PAIRS = 4_000_000
#: The most rows on which labellings are compared.
COMPARED_ROWS = 20_000
# Pairs times coordinates that compiled code sums in a few seconds.
_AFFORDABLE_WORK = 3e10
_SCIPY_SLOWDOWN = 10
_LEAST_ROWS, _JACKKNIFE_ROWS = 5_000, 20_000


@dataclass(frozen=True)
class Score:
    """A scatter, with the error from drawing the rows and any from drawing pairs of them."""

    scatter: float
    #: The interval for the risk, which misses with probability DELTA.
    low: float
    high: float
    rows: int
    rows_stderr: float
    pairs_stderr: float | None = None

    @property
    def stderr(self) -> float:
        """The standard error of `scatter` as an estimate of the risk."""
        return math.hypot(self.rows_stderr, self.pairs_stderr or 0.0)


def score(X: Floats, labels: Ints, metric: MetricLike, rng: np.random.Generator) -> Score:
    """The scatter over all pairs, or over random pairs if all of them would take too long."""
    n, most = len(X), _most_rows(metric, X.shape[1])
    if n <= most:
        scatter, (below, above, stderr) = _jackknife(X, labels, metric)
        return Score(scatter, scatter - below, scatter + above, n, stderr)
    estimate = incomplete_scatter(X, labels, pairs=SAMPLED_PAIRS, metric=metric, rng=rng)
    scatter, pairs_stderr = float(estimate.value), float(estimate.stderr)
    # The variance of W_n falls as 1/n, so the jackknife on some of the rows tells it for all.
    some = rng.choice(n, int(min(most, _JACKKNIFE_ROWS)), replace=False)
    _, errors = _jackknife(X[some], labels[some], metric)
    *margins, stderr = (error * math.sqrt(len(some) / n) for error in errors)
    below, above = (math.hypot(margin, _CRITICAL * pairs_stderr) for margin in margins)
    return Score(scatter, max(scatter - below, 0.0), scatter + above, n, stderr, pairs_stderr)


def _jackknife(X: Floats, labels: Ints, metric: MetricLike) -> tuple[float, list[float]]:
    """The scatter; and the two margins of `risk_interval` about it, with the standard error."""
    kernels = read_rules(X, labels, metric).kernels
    jackknife = Jackknife(kernels, value_range(kernels, None, None, needed=False))
    margins = jackknife.margins(_CRITICAL, np.array([0]))
    errors = margins.below, margins.above, margins.stderr
    return float(jackknife.means[0]), [float(error[0]) for error in errors]


def _most_rows(metric: MetricLike, dimension: int) -> float:
    """The largest sample whose pairs can all be summed in a few seconds."""
    if not isinstance(metric, Metric) or metric.axis_power(dimension):
        return math.inf  # The matrix is there already, or sorting does the sum.
    per_pair = (dimension + 8) * (_SCIPY_SLOWDOWN if metric.code is None else 1)
    return max(_LEAST_ROWS, math.sqrt(2 * _AFFORDABLE_WORK / per_pair))


@dataclass(frozen=True)
class Ranked:
    """A labelling's paired difference from the best one, and its agreement with the selected."""

    gap: float
    gap_low: float
    gap_high: float
    could_be_best: bool
    adjusted_rand: float


def rank_labellings(
    space: Space,
    given: dict[str, Ints],
    selected: Ints,
    order: Ints,
    diameter: float | None,
    rng: np.random.Generator,
) -> dict[str, Ranked]:
    """The labellings, least scatter first."""
    agreement = {name: adjusted_rand(labels, selected) for name, labels in given.items()}
    if len(given) < 2:
        return {name: Ranked(0.0, 0.0, 0.0, True, agreement[name]) for name in given}
    rows = order[:COMPARED_ROWS]
    with warnings.catch_warnings():  # The report shows the numbers of groups, and says so itself.
        warnings.filterwarnings("ignore", "these partitions have different numbers of cells")
        rules = {name: labels[rows] for name, labels in given.items()}
        table = compare(
            space.take(rows), rules, diameter=diameter, metric=space.metric, rng=rng
        ).table
    gaps = table[["name", "gap", "gap_low", "gap_high", "could_be_best"]].to_numpy().tolist()
    return {
        name: Ranked(gap, low, high, best, agreement[name]) for name, gap, low, high, best in gaps
    }


def adjusted_rand(first: Ints, second: Ints) -> float:
    """Hubert and Arabie's index: 1 for equal partitions, and 0 on average for unrelated ones."""

    def pairs_together(labels: Ints) -> int:
        counts = np.unique(labels, return_counts=True)[1]
        return int((counts * (counts - 1) // 2).sum())

    both = pairs_together(first.astype(np.int64) * (int(second.max()) + 1) + second)
    a, b, pairs = pairs_together(first), pairs_together(second), len(first) * (len(first) - 1) // 2
    room = (a + b) * pairs - 2 * a * b
    return 2 * (both * pairs - a * b) / room if room else 1.0
