"""Sums of mass · mass · |x − x'|^p over the pairs in a cell, for sorted points and p = 1 or 2.

That sum is the cell's *cost*. Cells of any shape take one pass over the points. For an interval,
prefix sums give the cost in O(1), but they lose digits when tight clusters lie far apart. A segment
tree gives it in O(log n) and adds only non-negative terms, so it loses none.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats, Ints
from uproc._compile import inline_jit, jit

# Consecutive points, as their first point, mass, mean less that first point, and cost.
Run = tuple[float, float, float, float]


@jit
def add_sums_behind(
    power: int, x: Floats, mass: Floats, labels: NDArray[np.integer], order: Ints, out: Floats
) -> None:
    """To each point, add mass · |x − x'|^p over the points of its cell that `order` visits first.

    `order` sorts `x`, in either direction. `labels` and `out` have a row for each labelling.
    """
    for row in range(len(labels)):
        state = np.zeros((np.intp(labels[row].max()) + 1, 4))
        for rank in range(len(order)):
            i = np.uintp(order[rank])  # Unsigned indices need no check for wrapping around.
            k = np.uintp(labels[row, i])
            last, behind, linear, square = state[k, 0], state[k, 1], state[k, 2], state[k, 3]
            gap = abs(x[i] - last)
            square += gap * (2 * linear + behind * gap)
            linear += behind * gap
            out[row, i] += linear if power == 1 else square
            state[k, 0], state[k, 1] = x[i], behind + mass[i]
            state[k, 2], state[k, 3] = linear, square


@jit
def _merge(power: int, left: Run, right: Run) -> Run:
    if left[1] == 0:
        return right
    if right[1] == 0:
        return left
    mass = left[1] + right[1]
    apart = (right[0] - left[0]) + (right[2] - left[2])
    if power == 1:
        cost = left[3] + right[3] + left[1] * right[1] * apart
    else:
        cost = mass * (left[3] / left[1] + right[3] / right[1]) + left[1] * right[1] * apart**2
    return left[0], mass, left[2] + apart * (right[1] / mass), cost


@inline_jit
def _run(tree: Floats, node: int) -> Run:
    return tree[node, 0], tree[node, 1], tree[node, 2], tree[node, 3]


@jit
def run_tree(power: int, x: Floats, mass: Floats, ends: Ints) -> Floats:
    """A segment tree whose k-th leaf is the run x[ends[k] : ends[k + 1]]."""
    leaves = len(ends) - 1
    tree = np.zeros((2 * leaves, 4))
    for leaf in range(leaves):
        run, weights = x[ends[leaf] : ends[leaf + 1]], mass[ends[leaf] : ends[leaf + 1]]
        if not len(run):
            continue
        behind, linear, square, moment, cost = weights[0], 0.0, 0.0, 0.0, 0.0
        for i in range(1, len(run)):
            gap = run[i] - run[i - 1]
            square += gap * (2 * linear + behind * gap)
            linear += behind * gap
            cost += weights[i] * (linear if power == 1 else square)
            moment += weights[i] * (run[i] - run[0])
            behind += weights[i]
        node = tree[leaves + leaf]
        node[0], node[1], node[2], node[3] = run[0], behind, moment / behind if behind else 0, cost
    for parent in range(leaves - 1, 0, -1):
        node = tree[parent]
        node[0], node[1], node[2], node[3] = _merge(
            power, _run(tree, 2 * parent), _run(tree, 2 * parent + 1)
        )
    return tree


@jit
def _tree_cost(power: int, tree: Floats, start: int, stop: int) -> float:
    left = right = (0.0, 0.0, 0.0, 0.0)
    start += len(tree) // 2
    stop += len(tree) // 2
    while start < stop:
        if start & 1:
            left = _merge(power, left, _run(tree, start))
        if stop & 1:
            right = _merge(power, _run(tree, stop - 1), right)
        start, stop = (start + 1) // 2, stop // 2
    return _merge(power, left, right)[3]


@jit
def cut_costs(power: int, tree: Floats, stops: Ints) -> Floats:
    """The summed cost of the cells that end before the leaves in each row of `stops`."""
    out = np.zeros(len(stops))
    for row in range(len(stops)):
        start = 0
        for stop in stops[row]:
            out[row] += _tree_cost(power, tree, start, stop)
            start = stop
        out[row] += _tree_cost(power, tree, start, len(tree) // 2)
    return out


@jit
def end_at_mean(x: Floats, mass: Floats) -> int:
    """How many points lie below their mean: for |x − x'|, the best two cells part there."""
    centre, total, moment, lost, size = x[len(x) // 2], 0.0, 0.0, 0.0, 0.0
    for i in range(len(x)):
        term = mass[i] * (x[i] - centre)
        moment, lost = _add(moment, lost, term)
        total, size = total + mass[i], size + abs(term)
    # A point at the mean, up to rounding, ties two gaps, and the left one wins.
    below, end = (moment + lost - 4e-15 * size) / total, len(x) // 2
    while end < len(x) - 1 and x[end] - centre < below:
        end += 1
    while end > 1 and x[end - 1] - centre >= below:
        end -= 1
    return end


@jit
def prefix_sums(power: int, x: Floats, mass: Floats) -> tuple[Floats, float]:
    """Centred, compensated prefix sums, and a bound on the rounding error of a cost from them."""
    sums = np.empty((len(x) + 1, 3))
    sums[0, 0] = sums[0, 1] = sums[0, 2] = 0.0
    centre = x[len(x) // 2]
    a = b = c = lost_a = lost_b = lost_c = size = 0.0
    for i in range(len(x)):
        moment = mass[i] * (x[i] - centre)
        third = moment * (2 * a + mass[i] if power == 1 else x[i] - centre)
        size += abs(moment) if power == 1 else third
        a, lost_a = _add(a, lost_a, mass[i])
        b, lost_b = _add(b, lost_b, moment)
        c, lost_c = _add(c, lost_c, third)
        sums[i + 1, 0], sums[i + 1, 1], sums[i + 1, 2] = a + lost_a, b + lost_b, c + lost_c
    return sums, 2e-15 * a * size


@jit
def _add(total: float, lost: float, term: float) -> tuple[float, float]:
    """Add a term, and keep the rounding error in `lost`, by Knuth's two-sum."""
    rounded = total + term
    taken = rounded - total
    return rounded, lost + ((total - (rounded - taken)) + (term - taken))


@inline_jit
def _prefix_cost(power: int, sums: Floats, start: Any, stop: Any) -> float:
    moment, third = sums[stop, 1] - sums[start, 1], sums[stop, 2] - sums[start, 2]
    if power == 1:
        return float(third - (sums[stop, 0] + sums[start, 0]) * moment)
    return float((sums[stop, 0] - sums[start, 0]) * third - moment * moment)


@jit
def _best_starts(
    power: int,
    table: Floats,
    noise: float,
    before: Floats,
    stops: tuple[int, int, int],
    best: Floats,
    starts: NDArray[np.int32],
) -> None:
    """One level of the divide and conquer: the best start of a cell for each of ``range(*stops)``.

    It lies between the best starts, already known, of the stops half a step to either side.
    """
    half, on_tree = stops[2] // 2, table.shape[1] == 4
    for stop in range(stops[0], stops[1], stops[2]):
        first, last = starts[stop - half], min(starts[min(stop + half, stops[1])], stop - 1)
        chosen, least, to_beat = first, np.inf, np.inf
        for start in range(first, last + 1):
            if on_tree:
                value = before[start] + _tree_cost(power, table, start, stop)
            else:  # Unsigned indices spare the test for negative ones.
                row = np.uintp(start)
                value = before[row] + _prefix_cost(power, table, row, np.uintp(stop))
            if value < to_beat:
                chosen, least, to_beat = start, value, value * (1 - 2e-15) - noise
        best[stop], starts[stop] = least, chosen


@jit
def _bound_cuts(power: int, table: Floats, n: int, cells: int, noise: float, step: np.intp) -> Ints:
    """Lower bounds on the optimal cut positions if `step` is 1, and upper bounds if it is −1.

    The cost is submodular in the cuts. So coordinate descent from the leftmost partition, taking
    only moves that gain more than rounding, stays left of every optimum (Topkis's theorem).
    """
    ends = np.arange(cells + 1) + (0 if step > 0 else n - cells)
    ends[0], ends[cells] = 0, n
    on_tree = table.shape[1] == 4
    for _ in range(1 + n // 64):  # More sweeps would cost more than they save.
        moved = False
        for k in range(cells - 1, 0, -1) if step > 0 else range(1, cells, 1):
            start, stop, limit = ends[k - 1], ends[k + 1], ends[k + step]
            stride = 1  # It doubles while moves gain, and then halves.
            growing = True
            while stride:
                to = ends[k] + step * stride
                gains = False
                if step * to < step * limit:
                    old = new = 0.0
                    for end in (to - step, to):
                        if on_tree:
                            left = _tree_cost(power, table, start, end)
                            right = _tree_cost(power, table, end, stop)
                        else:
                            left = _prefix_cost(power, table, start, end)
                            right = _prefix_cost(power, table, end, stop)
                        old, new = new, left + right
                    gains = new < old * (1 - 8e-15) - 4 * noise
                if gains:
                    ends[k], moved = to, True
                growing = growing and gains
                stride = 2 * stride if growing else stride // 2
        if not moved:
            break
    return ends


@jit
def cheapest_ends(
    power: int, table: Floats, n: int, cells: int, noise: float
) -> tuple[Ints, float]:
    """The ends of the `cells` ≤ n intervals of least cost, leftmost among ties, and that cost.

    `table` comes from `prefix_sums`, or from `run_tree` with a leaf for each point. The cost is
    Monge, so the best start of a cell rises with its stop: each row of the dynamic programme is
    found by divide and conquer, in O(n log n).
    """
    least = _bound_cuts(power, table, n, cells, noise, np.intp(1))
    most = _bound_cuts(power, table, n, cells, noise, np.intp(-1))
    best, before = np.empty(n + 1), np.empty(n + 1)
    best[0] = 0
    starts = np.empty((cells, n + 2), np.int32)
    for cell in range(cells):
        best, before = before, best
        low, high = least[cell + 1] - 1, most[cell + 1] + 1
        starts[cell, low], starts[cell, high] = least[cell], most[cell]
        half = 1
        while 2 * half < high - low:
            half *= 2
        while half:
            _best_starts(
                power, table, noise, before, (low + half, high, 2 * half), best, starts[cell]
            )
            half //= 2
    ends = np.zeros(cells + 1, np.intp)
    ends[cells] = n
    for cell in range(cells - 1, 0, -1):
        ends[cell] = starts[cell, ends[cell + 1]]
    return ends, best[n]
