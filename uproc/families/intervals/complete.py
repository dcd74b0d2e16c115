"""The best intervals when every pair has a weight.

The points are sorted, and a cut is given by its *end*: the number of points before it.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.shared.rounding import TIE
from uproc.pairs import line
from uproc.pairs.sample import Sample, slices

MAX_QUADRATIC_STEPS = 2 * 10**11


@vector_jit
def neighbours_of_mean(x: Floats, limit: float) -> tuple[float, float]:
    """The points on either side of the mean, or NaN where the general search must decide.

    That is so if a value is not finite or passes the `limit`, or if rounding could put a point on
    the other side.
    """
    total, size, below, above = 0.0, 0.0, -np.inf, np.inf
    for i in range(len(x)):
        total += x[i]
        size += abs(x[i])
    mean = total / len(x)
    for start in range(0, len(x), 32):
        # Counting vectorises, and a running maximum does not. Few blocks hold a nearer point.
        block, nearer = x[start : start + 32], 0
        for i in range(len(block)):
            nearer += (below < block[i]) & (block[i] < above)
        for i in range(len(block) if nearer else 0):
            below = max(below, block[i] if block[i] < mean else -np.inf)
            above = min(above, np.inf if block[i] < mean else block[i])
    doubt = 1e-15 * size * (1 + 40 / len(x))
    if size <= limit and -np.inf < below < mean - doubt and mean + doubt < above < np.inf:
        return below, above
    return np.nan, np.nan


def monge_ends(power: int, x: Floats, mass: Floats, cells: int) -> Ints:
    """The best ends under |x − x'|^power, whose costs have the Monge property."""
    if (power, cells) == (1, 2):
        return np.array([line.end_at_mean(x, mass)])
    sums, noise = line.prefix_sums(power, x, mass)
    ends, cost = line.cheapest_ends(power, sums, len(x), cells, noise)
    if noise * cells > 2e-10 * cost:  # Rounding may matter, so repeat the search on the tree.
        tree = line.run_tree(power, x, mass, np.arange(len(x) + 1))
        ends, _ = line.cheapest_ends(power, tree, len(x), cells, 0.0)
    return ends[1:-1]


def quadratic_ends(sample: Sample, mass: Floats, cells: int) -> Ints:
    """The best ends under any metric, by Bellman's dynamic programme in O(K n²)."""
    n = len(sample)
    if cells * n * n > MAX_QUADRATIC_STEPS:
        raise ValueError(
            f"under this metric the search takes K·n² = {cells * n * n:.2g} steps, above the limit "
            f"of {MAX_QUADRATIC_STEPS:.2g}: pass pairs=, or fewer points"
        )
    best = np.full((cells + 1, n + 1), np.inf)
    best[0, 0] = 0
    starts, cost = np.zeros((cells + 1, n + 1), np.intp), np.zeros(n)
    for part in slices(n, 64):
        earlier = np.arange(part.stop) < np.arange(part.start, part.stop)[:, None]
        weights = sample[part].block(sample[: part.stop], earlier)
        weights *= mass[part, None] * mass[: part.stop]
        _extend(weights, part.start, cost, best, starts)
    ends = [n]
    for cell in range(cells, 1, -1):
        ends.append(starts[cell, ends[-1]])
    return np.array(ends[:0:-1])


@jit
def _extend(weights: Floats, first: int, cost: Floats, best: Floats, starts: Ints) -> None:
    """Extend the programme to the points from `first` on, given their weights to earlier points.

    cost[s] is the weight inside the interval from s to the newest point, best[k, n] the least total
    of the first n points in k cells, and starts[k, n] where the last of those cells begins.
    """
    for point in range(first, first + len(weights)):
        added = 0.0
        for start in range(point - 1, -1, -1):
            added += weights[point - first, start]
            cost[start] += added
        for cell in range(1, len(best)):
            least = np.inf
            for start in range(point + 1):
                value = best[cell - 1, start] + cost[start]
                if value + TIE * abs(value) < least:
                    least, starts[cell, point + 1] = value, start
            best[cell, point + 1] = least
