"""The ranking loss of every row against all others, in O(n log n).

A pair loses 1 if its scores and its responses are in opposite orders, and ½ if only its scores are
equal. The rows are visited by rising score, while a Fenwick tree on the ranks of the responses
holds the mass of those already seen. That is the usual count of discordant pairs for Kendall's τ,
kept for each row. With unit masses every number is a multiple of ½, and nothing is rounded.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc._threads import map_threads

_WORTH_THREADS = 50_000  # Rows.


def row_losses(scores: Floats, responses: Floats, masses: Floats | None = None) -> Floats:
    """For each row i, Σ_j mass_j · loss(i, j)."""
    n = len(scores)
    (by_response, responses), (order, scores) = map_threads(
        _sorted, [responses, scores], parallel=n > _WORTH_THREADS
    )
    weights = np.ones(n) if masses is None else masses[by_response]
    ranks, losses = np.empty(n, np.intp), np.empty(n)
    ranks[by_response], lower = _ranks(responses, weights)
    weights = weights if masses is None else masses[order]
    losses[order] = _sorted_losses(scores, ranks[order], weights, lower)
    return losses


def _sorted(values: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(values)
    return order, values[order]


@jit
def _ranks(rising: Floats, masses: Floats) -> tuple[Ints, Floats]:
    """Each value's rank among the distinct ones, and the mass of the values below each rank."""
    ranks, lower, rank, seen = np.zeros(len(rising), np.intp), np.zeros(len(rising)), 0, 0.0
    for i in range(1, len(rising)):
        seen += masses[i - 1]
        if rising[i] > rising[i - 1]:
            rank += 1
            lower[rank] = seen
        ranks[i] = rank
    return ranks, lower[: rank + 1]


@jit
def _sorted_losses(scores: Floats, ranks: Ints, masses: Floats, lower: Floats) -> Floats:
    """`row_losses` for rising scores. It uses up `lower`.

    A row loses against the earlier rows with a higher response, and the later ones with a lower:
    (seen − seen equal − seen lower) + (all lower − seen lower). Rows of equal score count half,
    which is the mean of that sum before and after they are seen.
    """
    losses, tree, seen, start = np.empty(len(scores)), np.zeros(len(lower) + 1), 0.0, 0
    while start < len(scores):
        stop = start + 1
        while stop < len(scores) and scores[stop] == scores[start]:
            stop += 1
        for i in range(start, stop):
            losses[i] = max(seen + lower[ranks[i]] - 2 * _mass_below(tree, ranks[i]), 0.0)
        for i in range(start, stop):
            seen += masses[i]
            lower[ranks[i]] -= masses[i]
            node = ranks[i] + 1
            while node < len(tree):
                tree[np.uintp(node)] += masses[i]
                node += node & -node
        if stop > start + 1:
            for i in range(start, stop):
                after = max(seen + lower[ranks[i]] - 2 * _mass_below(tree, ranks[i]), 0.0)
                losses[i] = (losses[i] + after) / 2
        start = stop
    return losses


@jit
def _mass_below(tree: Floats, rank: int) -> float:
    mass = 0.0
    while rank:
        mass += tree[np.uintp(rank)]
        rank &= rank - 1
    return mass
