"""The best cut across an axis, from prefix sums along each sorted axis.

The total to the left of a gap is the sum, over the points there, of each one's weight to the
points before it; and likewise to the right. `side_sums` gives those weights.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._threads import map_threads
from uproc.families.shared import side_sums
from uproc.families.shared.rounding import ROUNDING, TIE, cancellation, coordinate_noise
from uproc.families.weighted import WeightedPairs
from uproc.pairs.sample import Sample, slices
from uproc.partitions.geometric import midpoint

_KEPT_MATRIX_POINTS = 1_000
# The draws of a complexity all search one sample, which is then sorted once.
_SORTED: WeakKeyDictionary[Sample, side_sums.Axes] = WeakKeyDictionary()


class Split(NamedTuple):
    """A cut and its total weight. It is at ±∞ if all the points do best on one side."""

    axis: int
    at: float
    cost: float
    #: The total with all the points on the left.
    uncut: float


class Scan:
    """Cuts of the points of `pairs`, across their own axes or across the rows of `heights`.

    On their own axes, coordinates that differ by rounding alone are never parted.
    """

    def __init__(self, pairs: WeightedPairs, heights: Floats | None = None) -> None:
        self.pairs = pairs
        self._axes = sorted_axes(pairs) if heights is None else _sorted(heights, rounded=False)
        self.heights, self._order, self._rank, _ = self._axes
        self._tie_scale = 0.0 if pairs.listed is None else cancellation(pairs.listed[2])
        self._matrix: Floats | None = None

    def improves(self, cost: float, best: float) -> bool:
        """Whether `cost` is below `best` by more than rounding."""
        return cost < best - TIE * (abs(cost) + self._tie_scale)

    def split(
        self, members: Bools | bool = True, left: Ints | int = 0, right: Ints | int = 0
    ) -> Split:
        """The best cut of the members. A tie goes to the first axis, then to the leftmost gap.

        Each side may be divided further: a point left of the cut takes its label from `left`, and
        any other from `right`. A pair counts if it lies on one side and shares a label other than
        −1.
        """
        members = np.full(len(self.pairs), members)
        behind, ahead = self.sums(np.where(members, left, -1), np.where(members, right, -1))
        axis, low, high, cost, all_left, all_right = side_sums.cheapest_gap(
            self._axes, members, behind, ahead, self._tie_scale
        )
        best = Split(axis, midpoint(low, high), cost, all_left)
        for at, total in [(np.inf, all_left), (-np.inf, all_right)]:
            if self.improves(total, best.cost):
                best = Split(0, at, total, all_left)
        return best

    def side(self, members: Bools | bool = True) -> tuple[Bools, float]:
        """The half-space whose members weigh least, as a mask of all points, and that weight."""
        below, above = self.split(members, 0, -1), self.split(members, -1, 0)
        if self.improves(above.cost, below.cost):
            return self.heights[above.axis] > above.at, above.cost
        return self.heights[below.axis] <= below.at, below.cost

    def sums(self, left: Ints, right: Ints) -> tuple[Floats, Floats]:
        """For each axis and point, its weight to two sets of points.

        The first are those before it with its `left` label, the second those after it with its
        `right` label.
        """
        pairs, sums = self.pairs, np.zeros((2, *self.heights.shape))
        n, dimension = pairs.points.shape
        power, mass = pairs.sample.axis_power, pairs.masses
        if pairs.listed is not None:
            side_sums.add_listed(*pairs.listed, self._rank, left, right, sums)
        elif power == 2:
            side_sums.add_squares(pairs.points, mass, self._order, left, right, sums)
        elif power == 1 and n > 200 * dimension:
            ranks = sorted_axes(pairs)[2]
            side_sums.add_absolutes(pairs.points, ranks, mass, self._order, left, right, sums)
        else:
            sums = self._block_sums(left)
            if not np.array_equal(left, right):
                sums[1] = self._block_sums(right)[1]
        return sums[0], sums[1]

    def _block_sums(self, labels: Ints) -> Floats:
        sums = np.zeros((2, *self.heights.shape))
        if self._matrix is None and len(labels) <= _KEPT_MATRIX_POINTS:
            self._matrix = self.pairs.matrix()
        for label in range(labels.max() + 1):
            self._add_cell(np.flatnonzero(labels == label), sums)
        return sums

    def _add_cell(self, members: Ints, sums: Floats) -> None:
        rank = np.ascontiguousarray(self._rank[:, members])
        if self._matrix is not None:
            side_sums.add_rows(self._matrix, members, members, members, rank, 0, sums)
            return
        cell, mass = self.pairs.sample[members], self.pairs.masses[members]
        everyone = np.arange(len(members))

        def strip(part: slice) -> None:
            block, rows = cell[part].block(cell), everyone[: part.stop - part.start]
            block *= mass
            side_sums.add_rows(block, rows, everyone, members[part], rank, part.start, sums)
            sums[:, :, members[part]] *= mass[part]

        parallel = cell.metric.threaded and len(cell) > 1_000
        map_threads(strip, slices(len(cell), 32), parallel=parallel)


def sorted_axes(pairs: WeightedPairs) -> side_sums.Axes:
    """The points, sorted along each of their own axes."""
    if pairs.sample not in _SORTED:
        _SORTED[pairs.sample] = _sorted(pairs.points.T, rounded=True)
    return _SORTED[pairs.sample]


def _sorted(heights: Floats, *, rounded: bool) -> side_sums.Axes:
    heights = np.array(heights, order="C")
    order = np.argsort(heights, axis=1)
    rank, noise = np.empty_like(order), np.zeros(heights.shape)
    for axis, (x, points) in enumerate(zip(heights, order, strict=True)):
        rank[axis, points] = np.arange(len(points))
        gaps = np.diff(x[points])
        if rounded and ((gaps > 0) & (gaps <= ROUNDING * np.abs(x).max())).any():
            noise[axis] = np.minimum(coordinate_noise(heights.T, axis, points), 1e-12 * np.ptp(x))
    return heights, order, rank, noise
