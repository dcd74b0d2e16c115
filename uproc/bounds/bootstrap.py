"""The Gaussian multiplier bootstrap of the linear part of the U-process."""

import math
from functools import cached_property

import numpy as np

from uproc._checks import Floats
from uproc._compile import jit
from uproc.bounds.method import Method, Terms, largest_sum
from uproc.kernels.family import Problem
from uproc.kernels.kernel_class import first_least
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import slices

DEFAULT_DRAWS = 1000
MAX_DEFAULT_DRAWS = 100_000
MAX_CANDIDATES = 10_000
MAX_PROJECTIONS = 10**9


class Bootstrap(Method):
    """Valid as n grows, for a fixed list of partitions. It needs no bound on D."""

    name = "bootstrap"
    guarantee = "asymptotic"
    needs_range = False
    needs_list = True
    spare_points = 1  # For the jackknife to leave out.

    @classmethod
    def check(cls, problem: Problem) -> None:
        """Also refuse lists too long to compare pair by pair, or to hold."""
        super().check(problem)
        count, n = len(problem.kernels or ()), len(problem.sample)
        if count > MAX_CANDIDATES or count * n > MAX_PROJECTIONS:
            raise ValueError(
                f"'bootstrap' takes at most {MAX_CANDIDATES:,} candidates, and {MAX_PROJECTIONS:,} "
                f"candidates times points, not {count:,} on {n:,} points: "
                "use a shorter list, or 'bernstein'"
            )

    @cached_property
    def _jackknife(self) -> tuple[Floats, Floats]:
        return self.kernels.jackknife()

    @cached_property
    def _process(self) -> Floats:
        """G_P, with a row for each partition and a column for each draw."""
        projection = self._jackknife[1]
        # A small δ needs enough draws beyond its quantile.
        enough = min(math.ceil(5 / self.delta), MAX_DEFAULT_DRAWS)
        draws = self.draws or max(DEFAULT_DRAWS, enough)
        if (draws + 1) * self.delta < 1:
            self.reasons.append(f"{draws:,} draws are too few for a quantile at this level")
        process = np.zeros((len(projection), draws))
        for part in slices(self.n, max(1, 2**21 // draws)):
            process += projection[:, part] @ self.rng.standard_normal(
                (part.stop - part.start, draws)
            )
        return process * (self.degree / self.n)

    def margin(self) -> float:
        """The 1 − δ quantile of max_P G_P."""
        return float(self._quantile(self._process.max(axis=0)))

    def excess(self) -> Terms:
        """Studentised differences from each P: at P = P* they cover every Q at once, P̂ included."""
        scatters, projection = self._jackknife
        squares, metric = np.zeros((len(scatters), len(scatters))), as_metric("sqeuclidean")
        for part in slices(self.n, 256):
            squares += metric.block(projection[:, part], projection[:, part])
        spread = np.sqrt(squares, out=squares)
        # Projections that differ by rounding alone are equal.
        spread[spread <= 1e-12 * math.sqrt(self.n) * np.abs(scatters).max()] = 0
        spread *= self.degree / self.n
        quantiles = self._quantile(_largest_ratios(self._process, spread))
        chosen = first_least(scatters)
        gaps = scatters[chosen] - scatters
        return largest_sum({"scatter gap": gaps, "deviation": quantiles * spread[chosen]})

    def _quantile(self, values: Floats) -> Floats:
        """The order statistic that a new draw exceeds with probability at most δ."""
        draws = values.shape[-1]
        rank = min(math.ceil((draws + 1) * (1 - self.delta)), draws) - 1
        return np.partition(values, rank)[..., rank]


@jit
def _largest_ratios(process: Floats, spread: Floats) -> Floats:
    """For each P and draw, max_Q (G_P − G_Q) / s(P, Q) over the Q with s > 0, or 0 without any."""
    largest = np.zeros(process.shape)
    for p in range(len(process)):
        out, own, others = largest[p], process[p], np.nonzero(spread[p])[0]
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
