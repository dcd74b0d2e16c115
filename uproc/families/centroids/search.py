"""The cells with the least scatter, each divided by its mass: k-means, and k-groups.

Several starts each alternate Hartigan's moves with swaps of whole cells. On a large sample they
work on a weighted subsample, and their results are then improved on all the points.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads
from uproc.families.centroids import moves
from uproc.families.centroids.groups import NearestGroup
from uproc.families.centroids.line import best_runs
from uproc.pairs.potentials import potentials
from uproc.pairs.sample import Sample, slices

#: About the most points on which the starts work, with coordinates and with a matrix.
_SUBSAMPLE_POINTS, _MATRIX_POINTS = 4_000, 2_500
#: A start stops when a pass gains under this share of the cost. The best one then runs to its end.
_TOLERANCE = 2e-5
_BLOCK_ENTRIES = 2**20


def k_means(
    points: Floats, weights: Floats, cells: int, rng: np.random.Generator
) -> tuple[Ints, bool]:
    """Labels for distinct points with positive weights, and whether they are proven the best."""
    n, d = points.shape
    if cells == 1 or cells >= n:
        return np.arange(n) % cells, True
    if d == 1:
        order, labels = np.argsort(points[:, 0]), np.empty(n, np.intp)
        labels[order] = best_runs(points[order, 0], weights[order], cells)
        return labels, True
    points = points - points[n // 2]  # The running means then keep their digits.
    if n <= 2 * _SUBSAMPLE_POINTS:
        labels = _starts(points, False, weights, cells, rng)[0]
    else:
        labels = _from_subsample(points, weights, cells, rng)
    moves.descend(points, False, weights, labels, labels.max() + 1, np.inf, 0.0)
    return labels, False


def _from_subsample(points: Floats, weights: Floats, cells: int, rng: np.random.Generator) -> Ints:
    """The best of the starts on a subsample, once each has been carried to all the points."""
    from scipy.spatial import KDTree

    rough = moves.spread_start(points, False, weights, rng.random((cells, 1)))
    order = KDTree(
        points, len(points) // _SUBSAMPLE_POINTS, compact_nodes=False, balanced_tree=False
    ).indices
    rows, row_weights = _subsample(weights, *rough, order, _SUBSAMPLE_POINTS, rng)
    some = points[rows]
    starts = _starts(some, False, row_weights, cells, rng)
    patience = 1 + 6 // len(starts)  # A subsample cannot rank close optima, so the search goes on.

    def carried(task: tuple[Ints, Floats]) -> tuple[float, Ints]:
        start, uniforms = task
        labels = moves.nearest_centre(points, moves.cell_means(some, row_weights, start, cells))
        labels[rows] = start  # So that no cell is empty.
        return moves.improve(points, False, weights, labels, uniforms, patience, _TOLERANCE)

    tasks = [(start, rng.random((3 * patience, cells + 2))) for start in starts]
    return min(map_threads(carried, tasks), key=lambda found: found[0])[1]


def k_groups(
    sample: Sample, weights: Floats, cells: int, rng: np.random.Generator
) -> tuple[Ints, bool]:
    """The same under any dissimilarity."""
    n = len(sample)
    if cells == 1 or cells >= n:
        return np.arange(n) % cells, True
    if n <= _MATRIX_POINTS:
        matrix = _matrix(sample)
        labels = _starts(matrix, True, weights, cells, rng)[0]
        moves.descend(matrix, True, weights, labels, labels.max() + 1, np.inf, 0.0)
        return labels, False
    rough = _rough_start(sample, weights, cells, rng)
    rows, row_weights = _subsample(weights, *rough, np.lexsort(rough[::-1]), _MATRIX_POINTS, rng)
    start = _starts(_matrix(sample[rows]), True, row_weights, cells, rng)[0]
    labels = NearestGroup(sample[rows], row_weights, start).label_sample(sample)
    labels[rows] = start
    _descend_in_blocks(sample, weights, labels)
    return labels, False


def _matrix(sample: Sample) -> Floats:
    matrix = sample.matrix()
    np.fill_diagonal(matrix, 0)  # A formula such as 1 − cos leaves 2e-16 there.
    return matrix


def _starts(
    data: Floats, is_matrix: bool, weights: Floats, cells: int, rng: np.random.Generator
) -> list[Ints]:
    """The different labellings that the starts reach, the best first."""
    count, patience = int(np.clip(4_000 // len(data), 6, 16)), 4 + cells // 2
    uniforms = [
        (rng.random((cells, 3)), rng.random((8 * patience, cells + 2))) for _ in range(count)
    ]

    def run(draws: tuple[Floats, Floats]) -> tuple[float, Ints]:
        labels, distances = moves.spread_start(data, is_matrix, weights, draws[0])
        if not distances.any():
            return 0.0, labels
        return moves.improve(data, is_matrix, weights, labels, draws[1], patience, _TOLERANCE)

    found = sorted(
        map_threads(run, uniforms, parallel=len(data) * cells > 4_000), key=lambda each: each[0]
    )
    costs = [-np.inf, *(cost for cost, _ in found)]
    return [
        labels
        for (cost, labels), last in zip(found, costs, strict=False)
        if cost - last > 5 * _TOLERANCE * abs(cost)
    ]


def _rough_start(
    sample: Sample, weights: Floats, cells: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """`moves.spread_start`, for a dissimilarity whose matrix is not held."""
    labels, distances, odds = np.zeros(len(sample), np.intp), np.full(len(sample), np.inf), weights
    for cell in range(cells):
        if odds.any():
            seed = rng.choice(len(sample), 1, p=odds / odds.sum())
            to_seed = weights * sample[seed].block(sample)[0]
            labels[to_seed < distances] = cell
            odds = distances = np.minimum(distances, to_seed)
    return labels, distances


def _subsample(
    weights: Floats,
    labels: Ints,
    distances: Floats,
    order: Ints,
    size: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """About `size` rows at most, with weights that keep sums unbiased.

    Given a rough labelling, it favours far points and small cells, which a plain sample may miss.
    The rows are evenly spaced along `order`, in which near points should be neighbours.
    """
    masses = np.bincount(labels, weights)
    shares = weights / weights.sum() + weights / masses[labels] / len(masses)
    shares += distances / (distances.sum() or 1.0)
    chances = np.minimum(size * shares / shares.sum(), 1)
    rows = order[np.diff(np.floor(rng.random() + np.cumsum(chances[order])), prepend=0) > 0]
    return rows, weights[rows] / chances[rows]


def _descend_in_blocks(sample: Sample, weights: Floats, labels: Ints) -> None:
    """Hartigan's moves, with the rows of D computed only for the points that would move."""
    sums = potentials(sample, sample, weights, labels, labels.max() + 1).T.copy()
    for _ in range(moves.MAX_PASSES):
        movers, gain = moves.would_move(weights, labels, sums), 0.0
        for part in slices(len(movers), max(1, _BLOCK_ENTRIES // len(sample))):
            block = sample[movers[part]].block(sample)
            gain += moves.move_rows(block, movers[part], weights, labels, sums)
        if not gain:
            return
