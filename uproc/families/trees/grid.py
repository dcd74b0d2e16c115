"""The best tree on a grid, by dynamic programming over its boxes.

The grid cuts each axis into bins. A table of boxes has two indices for each axis that has cuts:
with b bins, the box from bin `low` to bin `high` stands at (b − 1 − low, high). In that order each
box comes after all the boxes inside it.
"""

import math
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, Ints, as_floats
from uproc._compile import jit
from uproc.families.shared.rounding import TIE, cancellation
from uproc.families.shared.scan import Scan, sorted_axes
from uproc.families.shared.weights import cell_sums
from uproc.families.weighted import WeightedPairs
from uproc.pairs.line import add_sums_behind
from uproc.partitions.geometric import Tree

CutsByAxis: TypeAlias = tuple[tuple[float, ...], ...]
MAX_TABLE = 10**8
MAX_STEPS = 2 * 10**10


def as_grid(grid: Iterable[ArrayLike], cells: int) -> CutsByAxis:
    """Check a grid, and that its trees with this many cells can be searched."""
    if not isinstance(grid, Iterable) or isinstance(grid, str | dict):
        raise TypeError(f"grid must be a list of cut points for each axis, not {grid!r}")
    axes = [as_floats(cuts, f"grid[{axis}]") for axis, cuts in enumerate(grid)]
    if not axes or any(cuts.ndim != 1 for cuts in axes):
        raise ValueError("grid must hold a list of cut points for each axis: [[0.5, 1], [0.5]]")
    checked = tuple(tuple(np.unique(cuts + 0.0).tolist()) for cuts in axes)
    bins = [len(cuts) + 1 for cuts in checked]
    cells, boxes = min(cells, math.prod(bins)), math.prod(b * (b + 1) // 2 for b in bins)
    table, steps = cells * math.prod(bins) ** 2, boxes * sum(bins) * cells**2 // 6
    if cells > 2 and (table > MAX_TABLE or steps > MAX_STEPS):
        raise ValueError(
            f"{cells} cells on this grid need a table of about 10^{math.log10(table):.1f} entries "
            f"and 10^{math.log10(steps):.1f} steps, but the limit is {MAX_TABLE:.0e} entries and "
            f"{MAX_STEPS:.0e} steps: use fewer cuts or cells, or no grid"
        )
    return checked


def best_tree(pairs: WeightedPairs, grid: CutsByAxis, cells: int) -> Tree | None:
    """The best tree with at most `cells` leaves, or None if no cut helps."""
    bins = _bins(pairs, grid)
    if cells > 2 and any(grid):
        return _cheapest_tree(_box_weights(pairs, bins, grid), grid, cells)
    split = Scan(pairs, bins.astype(float)).split()
    if not np.isfinite(split.at):
        return None
    last_on_left = bins[split.axis][bins[split.axis] < split.at].max()
    return Tree(split.axis, grid[split.axis][last_on_left])


def best_box(pairs: WeightedPairs, grid: CutsByAxis, faces: int) -> Bools:
    """The points of the lightest box that has at most `faces` faces."""
    bins = _bins(pairs, grid)
    if faces == 1 or not any(grid):
        return Scan(pairs, bins.astype(float)).side()[0] | (not any(grid))
    weights = _box_weights(pairs, bins, grid)
    places: tuple[Ints, ...] = np.indices(weights.shape, np.intp, sparse=True)
    allowed = sum((place < place.size - 1).astype(np.int8) for place in places) <= faces
    box = np.unravel_index(np.where(allowed, weights, np.inf).argmin(), weights.shape)
    inside = np.ones(len(pairs), bool)
    for axis, from_end, high in zip(_cut_axes(grid), box[::2], box[1::2], strict=True):
        inside &= (len(grid[axis]) - from_end <= bins[axis]) & (bins[axis] <= high)
    return inside


def _cheapest_tree(costs: Floats, grid: CutsByAxis, cells: int) -> Tree | None:
    """The tree whose leaves cost least, given the table of the cost of every box."""
    axes, sizes = _cut_axes(grid), np.array(costs.shape[::2])
    strides = np.array(costs.strides) // costs.itemsize
    cells = min(cells, int(sizes.prod()))
    best = np.zeros((costs.size, cells))
    best[:, 0] = costs.ravel()
    _fill_table(best, sizes, strides)
    tie_scale = cancellation(costs.min(keepdims=True))

    def build(box: int, leaves: int) -> Tree | None:
        goal = best[box, leaves - 1] + TIE * (abs(best[box, leaves - 1]) + tie_scale)
        if best[box, 0] <= goal:
            return None
        place = np.unravel_index(box, costs.shape)
        options = (
            (k, cut, count)
            for k, size in enumerate(sizes)
            for cut in range(size - 1 - place[2 * k], place[2 * k + 1])
            for count in range(1, leaves)
        )
        for k, cut, count in options:
            left = box - (place[2 * k + 1] - cut) * strides[2 * k + 1]
            right = box - (place[2 * k] - (sizes[k] - 2 - cut)) * strides[2 * k]
            if best[left, count - 1] + best[right, leaves - count - 1] <= goal:
                break
        return Tree(axes[k], grid[axes[k]][cut], build(left, count), build(right, leaves - count))

    return build(costs.size - 1, cells)


@jit
def _fill_table(best: Floats, sizes: Ints, strides: Ints) -> None:
    """Fill best[box, k], the least cost with k + 1 leaves at most, wherever a tree can need it."""
    cells = best.shape[1]
    for box in range(len(best)):
        leaves = cells  # Each inner face of the box needs one leaf outside the box.
        for k in range(len(sizes)):
            low = sizes[k] - 1 - box // strides[2 * k] % sizes[k]
            high = box // strides[2 * k + 1] % sizes[k]
            leaves -= cells if low > high else int(low > 0) + int(high < sizes[k] - 1)
        for count in range(1, leaves):
            best[box, count] = best[box, 0]
        for k in range(len(sizes) if leaves > 1 else 0):
            low = sizes[k] - 1 - box // strides[2 * k] % sizes[k]
            high = box // strides[2 * k + 1] % sizes[k]
            for cut in range(low, high):
                left = box - (high - cut) * strides[2 * k + 1]
                right = box - (cut + 1 - low) * strides[2 * k]
                for count in range(1, leaves):
                    for part in range(count):
                        cost = best[left, part] + best[right, count - 1 - part]
                        best[box, count] = min(best[box, count], cost)


def _cut_axes(grid: CutsByAxis) -> list[int]:
    return [axis for axis, cuts in enumerate(grid) if cuts]


def _bins(pairs: WeightedPairs, grid: CutsByAxis) -> Ints:
    return np.array(
        [np.searchsorted(cuts, x) for cuts, x in zip(grid, pairs.points.T, strict=True)]
    )


def _box_weights(pairs: WeightedPairs, bins: Ints, grid: CutsByAxis) -> Floats:
    """The weight inside every box: a summed-area table over the least box that holds each pair."""
    bins = bins[_cut_axes(grid)]
    sizes = [len(cuts) + 1 for cuts in grid if cuts]
    table = np.zeros(np.repeat(sizes, 2))

    def add(first: Ints, second: Ints, weight: Floats) -> None:
        place = []
        for size, one, other in zip(sizes, first, second, strict=True):
            place += [size - 1 - np.minimum(one, other), np.maximum(one, other)]
        np.add.at(table.reshape(-1), np.ravel_multi_index(place, table.shape), weight)

    if pairs.listed is not None:
        first, second, weight = pairs.listed
        add(bins[:, first], bins[:, second], weight)
    else:
        corners, square = np.unique(bins, axis=1, return_inverse=True)
        for one in range(corners.shape[1]):
            weights = np.bincount(square.ravel(), _weights_to(pairs, square.ravel() == one))
            add(corners[:, [one]], corners, weights / 2)
    for axis in range(table.ndim):
        np.cumsum(table, axis=axis, out=table)
    return table


def _weights_to(pairs: WeightedPairs, members: Bools) -> Floats:
    """The weight from each point to the members other than itself."""
    if power := pairs.sample.axis_power:
        out, one_cell = np.zeros((1, len(pairs))), np.zeros((1, len(pairs)), np.int8)
        for x, rising in zip(*sorted_axes(pairs)[:2], strict=True):
            for order in (rising, rising[::-1].copy()):
                add_sums_behind(power, x, pairs.masses * members, one_cell, order, out)
        return np.asarray(out[0] * pairs.masses)
    rows = np.flatnonzero(members)
    weights: Floats = cell_sums(pairs, pairs.subset(rows), np.zeros_like(rows), 1)[0]
    weights[rows] -= pairs.sample.paired(rows, rows) * pairs.masses[rows] ** 2
    return weights
