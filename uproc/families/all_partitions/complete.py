"""The best labels when every pair has a weight: exactly, by tabu search, or from a subsample."""

import numpy as np

from uproc._checks import Ints
from uproc.families.all_partitions import subsets, tabu
from uproc.families.shared.weights import MATRIX_POINTS, cell_sums, float32_matrix, subsample
from uproc.families.weighted import WeightedPairs

_FREE_POINTS = 3_000  # How many points may move in a round of the descent on a large sample.
_MOST_ROUNDS = 200


def best_labels(pairs: WeightedPairs, cells: int, rng: np.random.Generator) -> tuple[Ints, bool]:
    """Labels with a small total, and whether it is known to be the least."""
    if subsets.is_small(len(pairs), cells):
        return subsets.exact_labels(pairs.matrix(), cells), True
    if len(pairs) <= MATRIX_POINTS:
        return tabu.good_labels(float32_matrix(pairs)[0], cells, rng), False
    fewer = subsample(pairs, MATRIX_POINTS, rng)[1]
    labels = best_labels(fewer, min(cells, len(fewer)), rng)[0]
    extended = cell_sums(pairs, fewer, labels, cells).argmin(axis=0)
    return _descend_without_matrix(pairs, extended, cells), False


def _descend_without_matrix(pairs: WeightedPairs, labels: Ints, cells: int) -> Ints:
    """Move single points while that helps. Each round frees those that are cheapest to move."""
    points = np.arange(len(pairs))
    own = pairs.sample.paired(points, points) * pairs.masses**2  # A point and itself are no pair.
    sums = cell_sums(pairs, pairs, labels, cells)
    sums[labels, points] -= own
    for _ in range(_MOST_ROUNDS):
        free = np.sort(np.argsort(tabu.move_costs(sums, labels), kind="stable")[:_FREE_POINTS])
        matrix, unit = float32_matrix(pairs.subset(free))
        found = labels[free]
        tabu.descend(matrix, np.ascontiguousarray(sums[:, free] / unit), found)
        moved, found = free[found != labels[free]], found[found != labels[free]]
        if not moved.size:
            break
        for sign, cell in [(-1, labels[moved]), (1, found)]:
            sums += sign * cell_sums(pairs, pairs.subset(moved), cell, cells)
            sums[cell, moved] -= sign * own[moved]
        labels[moved] = found
    return labels
