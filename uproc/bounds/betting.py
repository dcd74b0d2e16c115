"""The betting bound: Markov's inequality for a permanent, through van der Waerden's inequality.

For a kernel h ≤ top with mean θ, and any c > top, the wealth (cap(c − h) / (c − θ))^m has mean at
most 1. The bound is the θ at which a mixture of such wealths reaches 1/δ; docs/proofs.md proves it.
Everything is computed on the slack (top − h) / B, which is not negative and has no unit.
"""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads
from uproc.bounds.capacity import MAX_PASSES, log_capacity, log_capacity_from_moments, slack_moments
from uproc.bounds.method import Method, Terms
from uproc.kernels.kernel_class import KernelClass, first_least
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import slices

BLOCK = 1024
# At other degrees than 2: the most sets of disjoint tuples, and about the most tuples in all.
_SETS, _TUPLES = 32, 2**20


class Bets:
    """Bounds on the means of kernels in [low, high], from one random split of their sample."""

    def __init__(
        self, kernels: KernelClass, low: float, high: float, rng: np.random.Generator
    ) -> None:
        self.kernels, self.low, self.high = kernels, low, high
        self.m = kernels.n // kernels.degree
        count = max(2, math.ceil(math.log2(self.m) / 2))
        self._offsets = 2.0 ** np.arange(count) - 0.99  # (c − top) / B.
        self._log_weights = np.log([0.5, *[0.5 / (count - 1)] * (count - 1)])
        self._pieces = _split(kernels.n, kernels.degree, rng)

    def upper(self, member: int, delta: float) -> float:
        """A bound above the mean of one kernel."""
        return self._bound(self.high, {member: 1}, delta)

    def lower(self, member: int, delta: float) -> float:
        """A bound below the mean of one kernel."""
        return -self._bound(-self.low, {member: -1}, delta)

    def gap(self, member: int, other: int, delta: float) -> float:
        """A bound above the mean of h_member − h_other."""
        return self._bound(self._span, {member: 1, other: -1}, delta)

    def largest_gap(self, member: int, delta: float) -> tuple[int, float]:
        """The other kernel with the largest `gap` above 0, and that gap; or `member` and 0."""
        worst, largest = member, 0.0
        if len(self.kernels) == 1 or not self._span:
            return worst, largest
        rough = self._rough_log_capacities(member)
        # Those with the least wealth, at a gap of 0, are the likeliest to have the largest gap.
        for other in np.argsort(self._log_wealth(rough, 1.0)).tolist():
            ruled_out = self._log_wealth(rough[other], 1 - largest / self._span) >= -math.log(delta)
            if other != member and not ruled_out:
                gap = self.gap(member, other, delta)
                if gap > largest:
                    worst, largest = other, gap
        return worst, largest

    @property
    def _span(self) -> float:
        return self.high - self.low

    def _bound(self, top: float, signs: dict[int, int], delta: float) -> float:
        """A bound above the mean of the signed sum of some kernels, which is at most `top`."""
        if not self._span:
            return top
        kernels, log_capacities = self.kernels.subset(list(signs)), np.zeros(len(self._offsets))
        for share, piece in self._pieces:
            slack = np.empty((len(piece[0]),) * (2 if kernels.degree == 2 else 1))
            for strip, each in _strips(kernels, piece):
                out = slack[strip]
                out[:] = top
                for sign, values in zip(signs.values(), each, strict=True):
                    (np.subtract if sign > 0 else np.add)(out, values, out=out)
                out *= 1 / self._span
            log_capacities += share * self._log_capacities(slack)
        return top - self._span * self._least_slack(log_capacities, delta)

    def _log_capacities(self, slack: Floats) -> Floats:
        """For each c, log cap of a matrix; on tuples, the geometric mean stands in."""
        if slack.ndim == 1:
            return np.array([np.log(slack + offset).mean() for offset in self._offsets])
        each = partial(log_capacity, slack, passes=MAX_PASSES)
        return np.array(map_threads(each, self._offsets.tolist(), parallel=len(slack) > 400))

    def _rough_log_capacities(self, member: int) -> Floats:
        """Lower bounds for h_member − h, for each h and c, from that difference's two moments."""
        moments, own = np.zeros((len(self.kernels), 2)), self.kernels.subset([member])
        for share, piece in self._pieces:
            strips = zip(_strips(own, piece), _strips(self.kernels, piece), strict=True)
            for (_, [chosen]), (_, each) in strips:
                found = [slack_moments(chosen.ravel(), h.ravel(), self._span) for h in each]
                moments += share * len(chosen) / len(piece[0]) * np.array(found)
        return log_capacity_from_moments(moments[:, :1], moments[:, 1:], self._offsets)

    def _log_wealth(self, log_capacities: Floats, slack: float) -> Floats:
        """The mixture's wealth against the hypothesis that this is the mean slack."""
        each = self.m * (log_capacities - np.log(self._offsets + slack)) + self._log_weights
        return np.asarray(np.logaddexp.reduce(each, axis=-1))

    def _least_slack(self, log_capacities: Floats, delta: float) -> float:
        """The mean slack below which the wealth exceeds 1/δ, or 0."""
        from scipy.optimize import brentq

        def surplus(slack: float) -> float:
            return float(self._log_wealth(log_capacities, slack)) + math.log(delta)

        # No slack exceeds 2, so the wealth at 2 is at most 1.
        return float(brentq(surplus, 0, 2.5, xtol=1e-15)) if surplus(0) > 0 else 0.0


def _split(n: int, degree: int, rng: np.random.Generator) -> list[tuple[float, Tuples]]:
    """The rows and columns of each block, or random sets of disjoint tuples; with their shares."""
    m = n // degree

    def disjoint() -> Ints:
        return rng.permutation(n)[: degree * m].reshape(degree, m)

    if degree == 2:
        blocks = np.array_split(disjoint(), math.ceil(m / BLOCK), axis=1)
        return [(block.shape[1] / m, tuple(block)) for block in blocks]
    sets = [disjoint() for _ in range(min(_SETS, math.ceil(_TUPLES / m)))]
    return [(1.0, tuple(np.hstack(sets)))]


def _strips(kernels: KernelClass, piece: Tuples) -> Iterator[tuple[slice, Iterator[Floats]]]:
    """Each kernel on a block, in strips of rows that fit the cache; or on tuples, all at once."""
    if kernels.degree != 2:
        yield slice(None), (row for batch in kernels.values(piece) for row in batch)
        return
    rows, columns = piece
    for strip in slices(len(rows), 2**16 // len(columns)):
        yield strip, kernels.blocks(rows[strip], columns)


class Betting(Method):
    """Valid at every n for a fixed list, and pays only for the variance of the projection."""

    name = "betting"
    needs_list = True
    pairs_by_position = False

    @cached_property
    def _bets(self) -> Bets:
        return Bets(self.kernels, self.range.low, self.range.high, self.rng)

    @cached_property
    def _means(self) -> Floats:
        return self.kernels.means() if len(self.kernels) > 1 else np.array([self.fit.value])

    def margin(self) -> float:
        """The bound for h_P̂ at level δ/M, less W_n(P̂)."""
        upper = self._bets.upper(first_least(self._means), self.delta / len(self.kernels))
        return max(upper - self.fit.value, 0.0)

    def excess(self) -> Terms:
        """The largest bound for h_P̂ − h_P at level δ/(M − 1), or 0."""
        chosen, level = first_least(self._means), self.delta / max(len(self.kernels) - 1, 1)
        worst, largest = self._bets.largest_gap(chosen, level)
        gap = float(self._means[chosen] - self._means[worst])
        return {"scatter gap": gap, "deviation": largest - gap}
