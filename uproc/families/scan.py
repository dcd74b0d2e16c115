"""The best cut across an axis, from one pass along each."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._threads import map_threads
from uproc.families import scan_kernels as kernels
from uproc.families.local import TIE, coordinate_noise
from uproc.families.weighted import WeightedPairs
from uproc.pairs.sample import Sample, slices
from uproc.partitions.geometric import midpoint

_KEPT_MATRIX_POINTS = 1_000
# The draws of a complexity all search one sample, which is then sorted once.
_SORTED: WeakKeyDictionary[Sample, tuple[Floats, Ints, Ints, Floats]] = WeakKeyDictionary()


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
        if heights is None and pairs.sample not in _SORTED:
            _SORTED[pairs.sample] = _sorted(pairs.points.T, rounded=True)
        self.heights, self._order, self._rank, self._noise = (
            _SORTED[pairs.sample] if heights is None else _sorted(heights, rounded=False)
        )
        self._floor = 0.0 if pairs.listed is None else float(np.abs(pairs.listed[2]).sum())
        self._matrix: Floats | None = None

    def improves(self, cost: float, best: float) -> bool:
        """Whether `cost` is below `best` by more than rounding."""
        return cost < best - TIE * (abs(cost) + self._floor)

    def split(self, members: Bools, left: Ints | int = 0, right: Ints | int = 0) -> Split:
        """The best cut of the members; a tie goes to the first axis, then to the leftmost gap.

        A point takes its label from `left` or from `right`, by its side. A pair counts when it lies
        on one side and shares a label other than −1.
        """
        behind, ahead = self.sums(np.where(members, left, -1), np.where(members, right, -1))
        axis, low, high, cost, all_left, all_right = kernels.cheapest_gap(
            self.heights, self._noise, self._order, members, behind, ahead, TIE, self._floor
        )
        best = Split(axis, midpoint(low, high), cost, all_left)
        for at, total in [(np.inf, all_left), (-np.inf, all_right)]:
            if self.improves(total, best.cost):
                best = Split(0, at, total, all_left)
        return best

    def side(self, members: Bools) -> tuple[Bools, float]:
        """The half-space whose members weigh least, as a mask of all points, and that weight."""
        below, above = self.split(members, 0, -1), self.split(members, -1, 0)
        if self.improves(above.cost, below.cost):
            return self.heights[above.axis] > above.at, above.cost
        return self.heights[below.axis] <= below.at, below.cost

    def sums(self, left: Ints, right: Ints) -> tuple[Floats, Floats]:
        """For each axis and point, its weight to two sets of points.

        The first are those behind it with its `left` label, the second those ahead of it with its
        `right` label.
        """
        pairs, sums = self.pairs, np.zeros((2, *self.heights.shape))
        n, dimension = pairs.points.shape
        power, mass = pairs.sample.axis_power, pairs.masses
        if pairs.listed is not None:
            kernels.add_listed(*pairs.listed, self._rank, left, right, sums)
        elif power == 2:
            kernels.add_squares(pairs.points, mass, self._order, left, right, sums)
        elif power == 1 and n > 200 * dimension:
            ranks = Scan(pairs)._rank
            kernels.add_absolutes(pairs.points, ranks, mass, self._order, left, right, sums)
        elif np.array_equal(left, right):
            self._add_blocks(left, sums)
        else:
            other = np.zeros_like(sums)
            self._add_blocks(left, sums)
            self._add_blocks(right, other)
            sums[1] = other[1]
        return sums[0], sums[1]

    def _add_blocks(self, labels: Ints, sums: Floats) -> None:
        if self._matrix is None and len(labels) <= _KEPT_MATRIX_POINTS:
            self._matrix = self.pairs.matrix()
        for label in range(labels.max() + 1):
            self._add_cell(np.flatnonzero(labels == label), sums)

    def _add_cell(self, members: Ints, sums: Floats) -> None:
        rank = np.ascontiguousarray(self._rank[:, members])
        if self._matrix is not None:
            kernels.add_rows(self._matrix, members, members, members, rank, 0, sums)
            return
        cell, mass = self.pairs.sample[members], self.pairs.masses[members]
        everyone = np.arange(len(members))

        def strip(part: slice) -> None:
            block, rows = cell[part].block(cell), everyone[: part.stop - part.start]
            block *= mass
            kernels.add_rows(block, rows, everyone, members[part], rank, part.start, sums)
            sums[:, :, members[part]] *= mass[part]

        parallel = cell.metric.threaded and len(cell) > 1_000
        map_threads(strip, slices(len(cell), 32), parallel=parallel)


def _sorted(heights: Floats, *, rounded: bool) -> tuple[Floats, Ints, Ints, Floats]:
    heights = np.array(heights, order="C")
    order = np.argsort(heights, axis=1)
    rank, noise = np.empty_like(order), np.zeros(heights.shape)
    for axis, (x, points) in enumerate(zip(heights, order, strict=True)):
        rank[axis, points] = np.arange(len(points))
        if rounded:
            rising = x[points]
            # Points that are close together far from the origin have few digits, and need all.
            noise[axis] = np.minimum(coordinate_noise(rising, x), 1e-12 * (rising[-1] - rising[0]))
    return heights, order, rank, noise
