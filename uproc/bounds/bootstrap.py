"""The Gaussian multiplier bootstrap of the linear part of the U-process."""

import math
from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc.bounds.jackknife import REMAINDER_TUPLES, Jackknife
from uproc.bounds.method import Method, Terms, largest_sum
from uproc.core.kernel_class import KernelClass, first_least
from uproc.core.problem import Problem
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import slices

DEFAULT_DRAWS = 1000
MAX_DEFAULT_DRAWS = 100_000
MAX_CANDIDATES = 10_000
MAX_PROJECTIONS = 10**9
MAX_PROCESS = 10**8
_VALUES_AT_ONCE = 2**21
# The candidates share the tuples on which remainders are measured, but each gets this many.
_LEAST_TUPLES = 2**9


def checked_draws(kernels: KernelClass, delta: float, draws: int | None) -> int:
    """The number of draws. A list too long to compare pair by pair, or to hold, is refused."""
    # A small δ needs enough draws beyond its quantile.
    draws = draws or max(DEFAULT_DRAWS, math.ceil(min(5 / delta, MAX_DEFAULT_DRAWS)))
    count, n = len(kernels), kernels.n
    if count > MAX_CANDIDATES or count * n > MAX_PROJECTIONS:
        raise ValueError(
            f"'bootstrap' takes at most {MAX_CANDIDATES:,} candidates, and {MAX_PROJECTIONS:,} "
            f"candidates times points, not {count:,} on {n:,} points: "
            "use a shorter list, or 'bernstein'"
        )
    if count * draws > MAX_PROCESS:
        raise ValueError(
            f"'bootstrap' takes at most {MAX_PROCESS:,} candidates times draws, not {count:,} "
            f"with {draws:,} draws: use a shorter list, a larger delta, fewer draws, or 'betting'"
        )
    return draws


class Multipliers:
    """Draws of G_P = (k/n) Σ ξ_i ĝ_P(X_i), with ξ standard normal, for each kernel P of a class."""

    def __init__(
        self, jackknife: Jackknife, delta: float, draws: int, rng: np.random.Generator
    ) -> None:
        self.jackknife, kernels = jackknife, jackknife.kernels
        self.delta, self._scale = delta, kernels.degree / kernels.n
        too_few = f"{draws:,} draws are too few for a quantile at this level"
        self.reasons = [too_few] if (draws + 1) * delta < 1 else []
        self.means, self.projection = jackknife.means, jackknife.projection
        #: A row for each kernel and a column for each draw.
        self.process = np.zeros((len(kernels), draws))
        self._pieces = slices(len(kernels), max(1, _VALUES_AT_ONCE // draws))
        for points in slices(kernels.n, max(1, _VALUES_AT_ONCE // draws)):
            normals = rng.standard_normal((points.stop - points.start, draws))
            for piece in self._pieces:
                self.process[piece] += self.projection[piece, points] @ normals
        self.process *= self._scale

    @cached_property
    def spread(self) -> Floats:
        """s(P, Q), the standard deviation of G_P − G_Q."""
        count, n = self.projection.shape
        squares, metric = np.zeros((count, count)), as_metric("sqeuclidean")
        for points in slices(n, 256):
            squares += metric.block(self.projection[:, points], self.projection[:, points])
        spread = np.sqrt(squares, out=squares)
        # Projections that differ by rounding alone are equal.
        spread[spread <= 1e-12 * math.sqrt(n) * np.abs(self.means).max()] = 0
        spread *= self._scale
        return spread

    def largest_ratios(self) -> Iterator[Floats]:
        """For each draw, max_Q (G_P − G_Q) / s(P, Q); a row for each P, a few rows at a time."""
        for piece in self._pieces:
            yield _largest_ratios(self.process[piece], self.process, self.spread[piece])

    def quantile(self, values: Floats) -> Floats:
        """The order statistic that a new draw exceeds with probability at most δ."""
        draws = values.shape[-1]
        rank = min(math.ceil((draws + 1) * (1 - self.delta)), draws) - 1
        return np.partition(values, rank)[..., rank].copy()


class Bootstrap(Method):
    """Valid as n grows, for a fixed list. It needs no bound on the kernels."""

    name = "bootstrap"
    guarantee = "asymptotic"
    needs_range = False
    needs_list = True
    spare_points = 1  # For the jackknife to leave out.

    @classmethod
    def check(cls, problem: Problem, delta: float, draws: int | None) -> None:
        """Also refuse a bootstrap that is too large."""
        super().check(problem, delta, draws)
        assert problem.kernels is not None
        checked_draws(problem.kernels, delta, draws)

    @cached_property
    def _drawn(self) -> Multipliers:
        draws = checked_draws(self.kernels, self.delta, self.draws)
        tuples = max(REMAINDER_TUPLES // len(self.kernels), _LEAST_TUPLES)
        jackknife = Jackknife(self.kernels, self.range, tuples)
        drawn = Multipliers(jackknife, self.delta, draws, self.rng)
        self.reasons += drawn.reasons
        return drawn

    def margin(self) -> float:
        """The 1 − δ quantile of max_P G_P, and the corrections for P̂."""
        drawn, chosen = self._drawn, first_least(self._drawn.means)
        drawn.jackknife.warn_of_heavy_tails([chosen])
        [correction] = self._corrections(np.zeros(1), np.array([chosen]), None)
        return float(drawn.quantile(drawn.process.max(axis=0)) + correction)

    def excess(self) -> Terms:
        """Studentised differences from each P: at P = P* they cover every Q at once, P̂ included."""
        drawn, chosen = self._drawn, first_least(self._drawn.means)
        quantiles = np.concatenate([drawn.quantile(rows) for rows in drawn.largest_ratios()])
        gaps = drawn.means[chosen] - drawn.means
        deviations = quantiles * drawn.spread[chosen]
        if len(others := np.delete(np.arange(len(gaps)), chosen)):
            deviations[others] += self._corrections(quantiles[others], others, chosen)
        return largest_sum({"scatter gap": gaps, "deviation": deviations})

    def _corrections(self, quantiles: Floats, members: Ints, chosen: int | None) -> Floats:
        """What the remainder and an unseen point add to a normal bound on W(P̂) or W(P̂) − W(P)."""
        critical = np.maximum(quantiles, -NormalDist().inv_cdf(self.delta))
        margins = self._drawn.jackknife.margins(critical, members, chosen)
        self.corrections |= margins.corrections
        # A bound above W(P̂) − W(P) is a bound below W(P) − W(P̂).
        length = margins.above if chosen is None else margins.below
        return np.asarray(np.maximum(length - critical * margins.stderr, 0))


@jit
def _largest_ratios(rows: Floats, process: Floats, spread: Floats) -> Floats:
    """For these rows P of the process, the maximum over the Q with s > 0, or 0 without any."""
    largest = np.zeros(rows.shape)
    for p in range(len(rows)):
        out, own, others = largest[p], rows[p], np.nonzero(spread[p])[0]
        if len(others):
            out[:] = -np.inf
        for k in range(0, len(others), 2):  # Two at a time halves the traffic to `out`.
            q, r = others[k], others[min(k + 1, len(others) - 1)]
            one, two, by_one, by_two = process[q], process[r], 1 / spread[p, q], 1 / spread[p, r]
            for draw in range(len(out)):
                a, b = (own[draw] - one[draw]) * by_one, (own[draw] - two[draw]) * by_two
                a = a if a > b else b
                out[draw] = a if a > out[draw] else out[draw]
    return largest
