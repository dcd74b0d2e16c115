"""The betting bound: Markov's inequality for a permanent, through van der Waerden's inequality.

Let a kernel h ≤ top have the mean θ, and let cap be the capacity of its matrix between two halves
of m rows each. For any c > top, the wealth (cap(c − h) / (c − θ))^m has mean at most 1. The bound
is the θ at which a mixture of such wealths reaches 1/δ; docs/proofs.md proves it.

With B the length of the kernel's range, the code calls (top − h) / B the slack, and (c − top) / B
the offset. Neither is negative, and neither has a unit.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads
from uproc.bounds.capacity import MAX_PASSES, log_capacity, log_capacity_from_moments, slack_moments
from uproc.bounds.method import Method, Terms
from uproc.core.kernel_class import KernelClass, first_least
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import slices

Result = TypeVar("Result")

#: At degree 2, the halves are cut into blocks of at most this many rows.
BLOCK = 1024
# Above degree 2, at most this many sets of disjoint tuples are drawn, and about this many tuples.
_SETS, _TUPLES = 32, 2**20


class Bets:
    """Bounds on the means of kernels in [low, high], from one random split of their sample."""

    def __init__(
        self, kernels: KernelClass, low: float, high: float, rng: np.random.Generator
    ) -> None:
        self.kernels, self.low, self.high = kernels, low, high
        self.m = kernels.n // kernels.degree
        count = max(2, math.ceil(math.log2(self.m) / 2))
        self._offsets = 2.0 ** np.arange(count) - 0.99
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

        def ruled_out(log_capacities: Floats) -> bool:
            wealth = self._log_wealth(log_capacities, 1 - largest / self._span)
            return bool(wealth >= -math.log(delta))

        rough = self._rough_log_capacities(member)
        # Those with the least wealth, at a gap of 0, are the likeliest to have the largest gap.
        for other in np.argsort(self._log_wealth(rough, 1.0)).tolist():
            if other == member or ruled_out(rough[other]):
                continue
            # The first bet holds half the stake, and often rules a kernel out alone.
            first = np.full(len(self._offsets), -np.inf)
            first[:1] = self._log_capacities(self._span, {member: 1, other: -1}, self._offsets[:1])
            if not ruled_out(first) and (gap := self.gap(member, other, delta)) > largest:
                worst, largest = other, gap
        return worst, largest

    @property
    def _span(self) -> float:
        return self.high - self.low

    def _bound(self, top: float, signs: dict[int, int], delta: float) -> float:
        """A bound above the mean of the signed sum of some kernels, which is at most `top`."""
        if not self._span:
            return top
        log_capacities = self._log_capacities(top, signs, self._offsets)
        return top - self._span * self._least_slack(log_capacities, delta)

    def _log_capacities(self, top: float, signs: dict[int, int], offsets: Floats) -> Floats:
        """For each offset, log cap of the signed sum's slack, averaged over the pieces."""
        kernels, log_capacities = self.kernels.subset(list(signs)), np.zeros(len(offsets))

        def fill(slack: Floats, piece: Tuples, strip: slice) -> None:
            out = slack[strip]
            out[:] = top
            for sign, values in zip(signs.values(), _values(kernels, piece, strip), strict=True):
                (np.subtract if sign > 0 else np.add)(out, values, out=out)
            out *= 1 / self._span

        for share, piece in self._pieces:
            slack = np.empty((len(piece[0]),) * (2 if kernels.degree == 2 else 1))
            _map_strips(partial(fill, slack), kernels, piece)
            log_capacities += share * _piece_log_capacities(slack, offsets)
        return log_capacities

    def _rough_log_capacities(self, member: int) -> Floats:
        """Lower bounds for h_member − h, for each h and c, from that difference's two moments."""
        moments, own = np.zeros((len(self.kernels), 2)), self.kernels.subset([member])

        def strip_moments(piece: Tuples, strip: slice) -> Floats:
            [chosen], each = _values(own, piece, strip), _values(self.kernels, piece, strip)
            found = [slack_moments(chosen.ravel(), h.ravel(), self._span) for h in each]
            return np.asarray(len(chosen) / len(piece[0]) * np.array(found))

        for share, piece in self._pieces:
            moments += share * np.sum(_map_strips(strip_moments, self.kernels, piece), axis=0)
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
    # At degree 1 every set is the whole sample.
    count = 1 if degree == 1 else min(_SETS, math.ceil(_TUPLES / m))
    return [(1.0, tuple(np.hstack([disjoint() for _ in range(count)])))]


def _piece_log_capacities(slack: Floats, offsets: Floats) -> Floats:
    """For each offset, log cap of a matrix; on tuples, the geometric mean stands in."""
    if slack.ndim == 1:
        return np.array([np.log(slack + offset).mean() for offset in offsets])
    each = partial(log_capacity, slack, passes=MAX_PASSES)
    return np.array(map_threads(each, offsets.tolist(), parallel=len(slack) > 400))


def _map_strips(
    work: Callable[[Tuples, slice], Result], kernels: KernelClass, piece: Tuples
) -> list[Result]:
    """Work on a block, in strips of rows that fit the cache; or on tuples, all at once."""
    if kernels.degree != 2:
        return [work(piece, slice(None))]
    first, *others = slices(len(piece[0]), 2**16 // len(piece[1]))
    # The first strip goes alone: it calls the rules, and a user's rule may not be thread-safe.
    done = work(piece, first)
    return [done, *map_threads(partial(work, piece), others, parallel=kernels.threaded)]


def _values(kernels: KernelClass, piece: Tuples, strip: slice) -> Iterator[Floats]:
    """Each kernel in turn on one strip."""
    if kernels.degree != 2:
        return (row for batch in kernels.values(piece) for row in batch)
    return kernels.blocks(piece[0][strip], piece[1])


class Betting(Method):
    """Valid at every n for a fixed list, and pays only for the variance of the projection."""

    name = "betting"
    needs_list = True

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
