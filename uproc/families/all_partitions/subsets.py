"""The best labels of a few points, by dynamic programming over their subsets."""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc.core.kernel_class import first_least
from uproc.families.shared.rounding import TIE, cancellation


def is_small(n: int, cells: int) -> bool:
    """Whether `exact_labels` is quick: it takes 2^n steps for two cells, and 3^n for each other."""
    return n <= (20 if cells == 2 else 16)


def exact_labels(matrix: Floats, cells: int) -> Ints:
    """The labels with the least total. The diagonal of `matrix` plays no part."""
    n, cost = len(matrix), np.zeros(1)  # cost[s] is the weight inside the subset with bits s.
    for i in range(n):
        joining = np.zeros(1)
        for weight in matrix[i, :i]:
            joining = np.concatenate([joining, joining + weight])
        cost = np.concatenate([cost, cost + joining])
    # best[k][s] is the least total of the subset s in k + 1 cells. The last point's cell is
    # chosen first, so no other subset holds it.
    best = [cost[: 2 ** (n - 1)]]
    for _ in range(min(cells, n) - 2):
        best.append(_one_more_cell(cost, best[-1]))
    labels, rest = np.zeros(n, np.intp), 2**n - 1
    for label, others in enumerate(reversed(best), 1):
        if not rest:
            break
        *bits, last = (1 << i for i in range(n) if rest >> i & 1)
        options = np.array([last])
        for bit in bits:
            options = np.concatenate([options, options + bit])
        totals = cost[options] + others[rest - options]
        cell = int(options[first_least(totals, TIE * (abs(totals.min()) + cancellation(matrix)))])
        labels[cell >> np.arange(n) & 1 == 1], rest = label, rest - cell
    return labels


@jit
def _one_more_cell(cost: Floats, best: Floats) -> Floats:
    """The least total of each subset in k + 1 cells, given the `best` in k."""
    out = best.copy()
    for subset in range(1, len(best)):
        rest = subset & (subset - 1)  # The new cell is the one with the first point.
        others, total = rest, best[subset]
        while others:
            total = min(total, cost[subset - others] + best[others])
            others = (others - 1) & rest
        out[subset] = total
    return out
