"""The jackknife's normal interval, lengthened in the two cases where it covers too rarely.

Near degeneracy, the remainder of Hoeffding's decomposition adds variance and skewness. Where few
points carry the variance, the sample may lack a point that matters. Each case adds to the first
three cumulants of the error, and a gamma law with those cumulants gives the quantile.
docs/proofs.md has the formulas.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from uproc._checks import Floats, Ints
from uproc.bounds.diagnostics import FEW_POINTS, effective_points, warn_of_heavy_tails
from uproc.bounds.ranges import ValueRange
from uproc.core.kernel_class import KernelClass
from uproc.hoeffding import check_jackknife, jackknife_stderr
from uproc.pairs.chosen import all_tuples
from uproc.pairs.sample import slices

# The remainder is ignored unless it lengthens one side of the interval by more than this share.
_NEGLIGIBLE = 0.1
# An unseen point gets its full weight once `effective_points` is this far below FEW_POINTS.
_FADE = 5
REMAINDER_TUPLES = 2**13
_VALUES_AT_ONCE = 2**18


class Margins(NamedTuple):
    """For each estimate, the distances from it to the two ends of its interval."""

    below: Floats
    above: Floats
    stderr: Floats
    #: "remainder" and "unseen", if any of the intervals was lengthened for that cause.
    corrections: set[str]


class Jackknife:
    """The U-statistics of a class of kernels, and intervals for them and for their differences.

    The kernels' values lie within `limits`, whose ends may be infinite. The remainder is measured
    on all tuples of a subsample, which has at most `most_tuples` of them.
    """

    def __init__(
        self, kernels: KernelClass, limits: ValueRange, most_tuples: int = REMAINDER_TUPLES
    ) -> None:
        check_jackknife(kernels)
        self.kernels, self.limits, self._most_tuples = kernels, limits, most_tuples
        self.means, self.projection = kernels.jackknife()
        # Cumulants are computed in this unit, so that cubes neither overflow nor underflow.
        self._unit = max(np.abs(self.means).max(), np.ptp(self.projection)) or 1.0

    def margins(
        self, critical: float | Floats, members: Ints, reference: int | None = None
    ) -> Margins:
        """Intervals for the risks of some kernels, or for those less the risk of `reference`.

        Each side misses as often as a standard normal variable exceeds `critical`, which is one
        number or one for each member.
        """
        critical = np.broadcast_to(critical, len(members))
        step = max(1, _VALUES_AT_ONCE // max(self.kernels.n, self._most_tuples))
        parts = [
            self._margins(critical[part], members[part], reference)
            for part in slices(len(members), step)
        ]
        below, above, stderr = np.concatenate([part[:3] for part in parts], axis=1)
        corrections = set().union(*(part.corrections for part in parts))
        if reference is None:
            below = np.clip(self.means[members] - self.limits.low, 0, below)
            above = np.clip(self.limits.high - self.means[members], 0, above)
        return Margins(below, above, stderr, corrections)

    def warn_of_heavy_tails(self, members: Iterable[int]) -> None:
        """Warn if nothing bounds these kernels, and a few points carry most of a variance."""
        if self.limits.span == np.inf:
            warn_of_heavy_tails(self.projection[member] for member in members)

    def _margins(self, critical: Floats, members: Ints, reference: int | None) -> Margins:
        n, degree = self.kernels.n, self.kernels.degree
        projection = self._projection(members, reference)
        stderr = jackknife_stderr(projection, degree)
        normal = critical * stderr
        sides = np.array([[-1.0], [1.0]])  # Arrays of two rows hold the lower side, then the upper.

        # The first correction, for the remainder.
        variance, third = self._remainder_cumulants(projection, members, reference)
        variance += stderr**2
        # The standard error moves with the estimate, so the truth lies further on the skewed side.
        shift = np.sqrt(variance) * _skewness(variance, sides * third) / 3
        with_remainder = shift + _gamma_quantile(variance, sides * third, critical)
        degenerate = (with_remainder > (1 + _NEGLIGIBLE) * normal + 1e-12).any(axis=0)
        variance = np.where(degenerate, variance, stderr**2)
        third, shift = third * degenerate, shift * degenerate

        # The second, for an unseen point. It fades out, so that no interval jumps with the count.
        weight = np.clip((FEW_POINTS - effective_points(projection)) / _FADE, 0, 1)
        unseen, linear_third = np.zeros((2, len(members))), np.zeros(len(members))
        if (few := weight > 0).any():
            # The Bayesian bootstrap gives each point, seen or not, a standard exponential weight.
            linear_third[few] = ((degree / n * projection[few]) ** 3).sum(axis=1)
            room = self._room(members[few], reference) / self._unit
            farthest = _unseen_projection(projection[few], room)
            unseen[:, few] = weight[few] * degree / (n + 1) * farthest
        finite = np.where(np.isinf(unseen), 0, unseen)
        third = sides * (third + 2 * linear_third) + 2 * finite**3
        lengthened = shift + unseen + _gamma_quantile(variance + finite**2, third, critical)
        if self.limits.span == np.inf:
            skewness = sides * linear_third / np.maximum(stderr**3, np.finfo(float).tiny)
            lengthened = np.maximum(lengthened, stderr * _hall_quantile(skewness, critical))
        lengths = np.where(degenerate | few, np.maximum(lengthened, normal), normal)
        used = {name for name, rows in [("remainder", degenerate), ("unseen", few)] if rows.any()}
        below, above = lengths * self._unit
        return Margins(below, above, stderr * self._unit, used)

    def _projection(self, members: Ints, reference: int | None) -> Floats:
        """ĝ of each kernel or difference, in the common unit; zero where it is only rounding."""
        projection = self.projection[members]
        if reference is not None:
            projection -= self.projection[reference]
        projection /= self._unit
        projection[np.abs(projection).max(axis=1) < 1e-13] = 0
        return projection

    def _room(self, members: Ints, reference: int | None) -> Floats:
        """How far below and above zero the projection of any point could lie."""
        if reference is None:
            low, high = self._range
            return np.array([self.means[members] - low, high - self.means[members]])
        # A point's projection of a difference is that of one kernel less that of the other.
        both = np.append(members, reference)
        projection = self.projection[both]
        extents = np.array([-projection.min(axis=1), projection.max(axis=1)])
        if (few := effective_points(projection) < FEW_POINTS).any():
            extents[:, few] = _unseen_projection(projection[few], self._room(both[few], None))
        return np.asarray(extents[:, :-1] + extents[::-1, -1:])

    @cached_property
    def _range(self) -> tuple[float, float]:
        """The limits, or else the extreme values on the sample, unless those are equal."""
        if self.limits.span < np.inf:
            return self.limits.low, self.limits.high
        low, high = self.kernels.extremes()
        return (low, high) if low < high else (self.limits.low, self.limits.high)

    def _remainder_cumulants(
        self, projection: Floats, members: Ints, reference: int | None
    ) -> tuple[Floats, Floats]:
        """What the remainder adds to the variance and to the third cumulant of the error."""
        n, degree = self.kernels.n, self.kernels.degree
        if degree == 1:
            return np.zeros(len(members)), np.zeros(len(members))
        rows, tuples = self._subsample
        listed = members if reference is None else np.append(members, reference)
        values = np.concatenate(list(self.kernels.subset(listed).values(tuple(rows[tuples]))))
        if reference is not None:
            values = values[:-1] - values[-1]
        m, g = len(rows), projection[:, rows]
        r = _remainder_matrices(values / self._unit, tuples, m)
        squares = np.einsum("pij,pij->p", r, r) / math.perm(m, 2)
        paths = np.einsum("pi,pi->p", g, (r @ g[:, :, None])[:, :, 0]) / math.perm(m, 2)
        triangles = np.einsum("pij,pij->p", r @ r, r) / math.perm(m, 3)
        weight = math.comb(degree, 2) / n
        variance = 2 * weight**2 * n / (n - 1) * squares
        return variance, 6 * degree**2 / n * weight * paths + 8 * weight**3 * triangles

    @cached_property
    def _subsample(self) -> tuple[Ints, Ints]:
        """Some rows, and all tuples of indices into them. A fixed seed keeps results repeatable."""
        n, degree = self.kernels.n, self.kernels.degree
        m = bisect_right(range(1, n + 1), self._most_tuples, key=lambda m: math.comb(m, degree))
        m = max(m, degree + 1)
        rows = np.sort(np.random.default_rng(0).choice(n, m, replace=False))
        return rows, np.array(next(all_tuples(m, degree, math.comb(m, degree))))


def _remainder_matrices(values: Floats, tuples: Ints, m: int) -> Floats:
    """For each row of values on all tuples of m points, the second-order term on each pair."""
    degree, means = len(tuples), np.zeros((len(values), m * m))
    for first, second in combinations(tuples, 2):
        pairs = first * m + second
        for out, row in zip(means, values, strict=True):
            out += np.bincount(pairs, row, m * m)
    means = means.reshape(-1, m, m) / math.comb(m - 2, degree - 2)
    means = means + means.transpose(0, 2, 1)
    # With these divisors every row sums to zero, and a sum of terms in one point each vanishes.
    shifts = means.sum(axis=2) / (m - 2)
    shifts -= shifts.sum(axis=1, keepdims=True) / (2 * (m - 1))
    means -= shifts[:, :, None]
    means -= shifts[:, None, :]
    means[:, np.arange(m), np.arange(m)] = 0
    return means


def _unseen_projection(projection: Floats, room: Floats) -> Floats:
    """The size of the projection to allow for at one unseen point, below zero and above.

    A new point passes the N that carry the variance with probability 1/(N + 1). So it is placed
    that share of the way from the most extreme point to the end of the `room`.
    """
    seen = np.array([-projection.min(axis=1), projection.max(axis=1)])
    return np.asarray(seen + np.maximum(room - seen, 0) / (effective_points(projection) + 1))


def _skewness(variance: Floats, third: Floats) -> Floats:
    """The skewness to allow for: none if negative, and at most the √8 of a squared normal."""
    return np.clip(third / np.maximum(variance**1.5, np.finfo(float).tiny), 0, math.sqrt(8))


def _gamma_quantile(variance: Floats, third: Floats, critical: Floats) -> Floats:
    """The upper quantile of a centred gamma law with these cumulants, at a normal quantile."""
    from scipy.special import gammainccinv, ndtr

    shape = 4 / np.maximum(_skewness(variance, third), 1e-3) ** 2
    return np.asarray((gammainccinv(shape, ndtr(-critical)) - shape) * np.sqrt(variance / shape))


def _hall_quantile(skewness: Floats, critical: Floats) -> Floats:
    """How many standard errors the truth may lie above an estimate of this skewness.

    It inverts Hall's cubic transformation, which removes the skewness of a studentised mean.
    """
    shifted = critical + skewness / 6
    root = np.cbrt(1 - skewness * shifted)
    return np.asarray(3 * shifted / (root**2 + root + 1))
