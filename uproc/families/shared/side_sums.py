"""The compiled passes of a `Scan`, one for each form of the weights.

Each `add_` function fills sums[0, axis, i], the weight from point i to the points before it with
its left label, and sums[1, axis, i], that to the points after it with its right label. Summed from
either end, these give the total on each side of every gap, and nothing cancels.
"""

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.shared.rounding import TIE

#: A row for each axis: the coordinates, their order, their ranks, and their rounding errors.
Axes = tuple[Floats, Ints, Ints, Floats]


@jit
def add_listed(
    first: Ints, second: Ints, weight: Floats, rank: Ints, left: Ints, right: Ints, sums: Floats
) -> None:
    """Fill the sums for weights on listed pairs."""
    for pair in range(len(weight)):
        i, j = first[pair], second[pair]
        on_left, on_right = 0 <= left[i] == left[j], 0 <= right[i] == right[j]
        if on_left or on_right:
            for axis in range(len(rank)):
                later = i if rank[axis, i] > rank[axis, j] else j
                sums[0, axis, later] += weight[pair] * on_left
                sums[1, axis, i + j - later] += weight[pair] * on_right


@jit
def add_squares(
    points: Floats, mass: Floats, order: Ints, left: Ints, right: Ints, sums: Floats
) -> None:
    """Fill the sums for the squared distance, by Welford's updates within each cell."""
    n, dimension = points.shape
    for run in range(2 * len(order)):
        axis, side = run // 2, run % 2
        labels = right if side else left
        # Measure from a point of the cell, since a far origin would lose digits.
        origin, mean = np.full(labels.max() + 1, -1), np.zeros((labels.max() + 1, dimension))
        held, spread = np.zeros(len(origin)), np.zeros(len(origin))
        for step in range(n):
            i = order[axis, n - 1 - step if side else step]
            cell = labels[i]
            if cell < 0:
                continue
            if origin[cell] < 0:
                origin[cell] = i
            share, square = mass[i] / (held[cell] + mass[i]) if mass[i] else 0.0, 0.0
            for k in range(dimension):
                gap = points[i, k] - points[origin[cell], k] - mean[cell, k]
                mean[cell, k] += share * gap
                square += gap * gap
            sums[side, axis, i] = mass[i] * (held[cell] * square + spread[cell])
            spread[cell] += held[cell] * share * square
            held[cell] += mass[i]


@jit
def add_absolutes(
    points: Floats, rank: Ints, mass: Floats, order: Ints, left: Ints, right: Ints, sums: Floats
) -> None:
    """Fill the sums for the city-block distance, by a Fenwick tree on each coordinate."""
    n, dimension = points.shape
    for run in range(2 * len(order) * dimension):
        axis, side, k = run // 2 // dimension, run % 2, run // 2 % dimension
        labels = right if side else left
        for cell in range(labels.max() + 1):
            tree, held, moment, origin = np.zeros((n + 1, 2)), 0.0, 0.0, 0.0
            for step in range(n):
                i = order[axis, n - 1 - step if side else step]
                if labels[i] != cell:
                    continue
                origin = origin if held else points[i, k]
                x, node, below = points[i, k] - origin, rank[k, i], 0.0
                while node:
                    below += x * tree[node, 0] - tree[node, 1]
                    node &= node - 1
                sums[side, axis, i] += mass[i] * (2 * below + moment - x * held)
                held, moment, node = held + mass[i], moment + mass[i] * x, rank[k, i] + 1
                while node <= n:
                    tree[node, 0] += mass[i]
                    tree[node, 1] += mass[i] * x
                    node += node & -node


@vector_jit
def add_rows(
    block: Floats, rows: Ints, columns: Ints, points: Ints, rank: Ints, start: int, sums: Floats
) -> None:
    """Fill the sums for one cell, whose weights are block[rows][:, columns].

    The rows stand for `points`, which are the members of the cell from `start` on.
    """
    weights = np.empty(len(columns))
    for row in range(len(rows)):
        for j in range(len(columns)):
            weights[j] = block[rows[row], columns[j]]
        for axis in range(len(rank)):
            places, own, behind, ahead = rank[axis], rank[axis, start + row], 0.0, 0.0
            for j in range(len(weights)):
                weight = weights[j]
                behind += weight if places[j] < own else 0.0
                ahead += weight if places[j] > own else 0.0
            sums[0, axis, points[row]], sums[1, axis, points[row]] = behind, ahead


@jit
def cheapest_gap(
    axes: Axes, members: Bools, behind: Floats, ahead: Floats, tie_scale: float
) -> tuple[int, float, float, float, float, float]:
    """The axis, ends and total of the best gap; then the totals with all left and all right."""
    heights, order, _, noise = axes
    best, best_axis, low, high, total = np.inf, 0, 0.0, 0.0, 0.0
    kept, rest = np.empty(len(members) + 1, np.intp), np.zeros(len(members) + 1)
    for axis in range(len(order)):
        count = 0
        for i in order[axis]:
            kept[count] = i
            count += 1 if members[i] else 0
        for step in range(count - 1, -1, -1):
            rest[step] = rest[step + 1] + ahead[axis, kept[step]]
        total = 0.0
        for step in range(count):
            cost = total + rest[step]
            if step and cost < best - TIE * (abs(cost) + tie_scale):
                before, after = heights[axis, kept[step - 1]], heights[axis, kept[step]]
                if after - before > noise[axis, kept[step]]:
                    best, best_axis, low, high = cost, axis, before, after
            total += behind[axis, kept[step]]
    return best_axis, low, high, best, total, rest[0]
