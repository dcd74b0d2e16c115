"""Exact k-means on the line, by dynamic programming.

The best cells are runs of the sorted points. Sums of squares are built by merging runs, never by
subtracting prefix sums, so they keep their digits however far apart the cells lie.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import inline_jit, jit

#: The mass of a run of points, their mean, and their sum of squares about it.
Run = tuple[float, float, float]


@inline_jit
def _merged(run: Run, mass: float, mean: float, squares: float) -> Run:
    share, gap = mass / (run[0] + mass), mean - run[1]
    return run[0] + mass, run[1] + share * gap, run[2] + squares + run[0] * share * gap * gap


@jit
def _tree_of_runs(x: Floats, weights: Floats) -> Floats:
    """A segment tree: node n + i is point i, and node k merges the nodes 2k and 2k + 1."""
    n = len(x)
    tree = np.zeros((2 * n, 3))
    for i in range(n):
        tree[n + i, 0], tree[n + i, 1] = weights[i], x[i]
    for k in range(n - 1, 0, -1):
        left, right = tree[2 * k], tree[2 * k + 1]
        run = _merged((left[0], left[1], left[2]), right[0], right[1], right[2])
        tree[k, 0], tree[k, 1], tree[k, 2] = run
    return tree


@jit
def _run_between(tree: Floats, first: int, last: int) -> Run:
    """The points from `first` to `last`, both included."""
    low, high = first + len(tree) // 2, last + len(tree) // 2
    run = (tree[high, 0], tree[high, 1], 0.0)
    while low < high:
        if low % 2:
            run = _merged(run, tree[low, 0], tree[low, 1], tree[low, 2])
        if high % 2:
            run = _merged(run, tree[high - 1, 0], tree[high - 1, 1], tree[high - 1, 2])
        low, high = (low + 1) // 2, high // 2
    return run


@jit
def best_runs(x: Floats, weights: Floats, cells: int) -> Ints:
    """The labels with the least weighted sum of squares, in time O(K n log n).

    `x` rises strictly and has at least `cells` points, and the weights are positive.
    """
    n, tree = len(x), _tree_of_runs(x, weights)
    # With k + 1 cells on the points up to j: the least cost, and where the last cell then starts.
    costs, starts = np.zeros(n), np.zeros((cells, n), np.int32)
    run = (weights[0], x[0], 0.0)
    for j in range(1, n):
        run = _merged(run, weights[j], x[j], 0.0)
        costs[j] = run[2]
    for k in range(1, cells):
        fewer, costs = costs, np.zeros(n)
        # The best start rises with j, so the middle j of a range bounds the starts of both halves.
        ranges = [(k if k < cells - 1 else n - 1, n - 1, k, n - 1)]
        while len(ranges):
            low, high, earliest, latest = ranges.pop()
            j = (low + high) // 2
            best = min(latest, j)
            run = _run_between(tree, best, j)
            least = fewer[best - 1] + run[2]
            for start in range(best - 1, earliest - 1, -1):
                run = _merged(run, weights[start], x[start], 0.0)
                if fewer[start - 1] + run[2] <= least:
                    best, least = start, fewer[start - 1] + run[2]
            costs[j], starts[k, j] = least, best
            if low < j:
                ranges.append((low, j - 1, earliest, best))
            if j < high:
                ranges.append((j + 1, high, best, latest))
    labels, cell, start = np.empty(n, np.intp), cells, n
    for j in range(n - 1, -1, -1):
        if j < start:
            cell -= 1
            start = starts[cell, j]
        labels[j] = cell
    return labels
