"""The multi-start search for a few Euclidean cells, which calls the compiled `line_search`."""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads
from uproc.families.voronoi.line_search import Cloud, add_potentials, descend
from uproc.families.weighted import WeightedPairs
from uproc.pairs import tiles
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample

# A descent along lines never jumps to another cluster or to an outlier. So it needs few cells,
# enough points for a smooth total, and no point more than three times as far from its centre as
# the 90% quantile of those distances.
_MOST_CELLS, _FEWEST_POINTS, _LONGEST_TAIL = 6, 100, 3
# Single precision is too coarse if the points span more than this many radii of a cell.
_MOST_RADII = 1e3
# How many starts are left at each stage, and the lines that each of their centres then searches.
_STAGES = [(24, 3), (8, 9), (4, 24), (1, 99)]
_POLISHING_LINES = 900


def applies(pairs: WeightedPairs, space: Sample, starts: Floats) -> bool:
    """Whether D and the cells are Euclidean, and the cells of the `starts` suit a line search."""
    few = starts.shape[1] <= _MOST_CELLS
    if not (few and _is_euclidean(pairs, space)) or len(space) < _FEWEST_POINTS:
        return False
    by_mass = starts[::2]  # The other starts are those of k-means++, which favour outliers.
    gaps = as_metric("euclidean").block(np.concatenate(by_mass), space.points)
    radii = np.sort(gaps.reshape(len(by_mass), -1, len(space)).min(axis=1))
    usual, furthest = radii[:, len(space) * 9 // 10], radii[:, -1]
    light_tails = np.median(furthest - _LONGEST_TAIL * usual) < 0
    return bool(light_tails and gaps.max() < _MOST_RADII * usual.min())


def best_centres(pairs: WeightedPairs, starts: Floats, rng: np.random.Generator) -> Floats:
    """The best centres that `starts`, of shape (count, K, d), descend to by successive halving."""
    (cloud, origin, unit), n = _standardised(pairs), len(pairs)
    labels = np.array([pairs.sample.metric.block(c, pairs.points).argmin(axis=0) for c in starts])
    centres, potentials = (starts - origin) / unit, np.zeros((*starts.shape[:2], n))
    add_potentials(cloud, labels, np.lexsort(labels), potentials)
    totals = np.take_along_axis(potentials, labels[:, None], axis=1)[:, 0] * cloud.masses
    totals = totals.sum(axis=1) / 2

    def improve(task: tuple[int, Floats]) -> None:
        start, draws = task
        totals[start] += descend(cloud, centres[start], labels[start], potentials[start], draws)

    for count, lines in _STAGES:
        draws = rng.random((count, lines * starts.shape[1], 4))
        tasks = list(zip(_ranked_starts(totals), draws, strict=False))
        map_threads(improve, tasks, parallel=n > 1_000)
    return np.asarray(centres[_ranked_starts(totals)[0]] * unit + origin)


def can_polish(pairs: WeightedPairs, space: Sample, centres: Floats, labels: Ints) -> bool:
    """Whether D and the cells are Euclidean, and single precision is fine enough for them."""
    if not _is_euclidean(pairs, space):
        return False
    radii = np.linalg.norm(space.points - centres[labels], axis=1)
    return bool(np.linalg.norm(np.ptp(space.points, axis=0)) < _MOST_RADII * np.median(radii))


def polished(
    near: WeightedPairs, centres: Floats, labels: Ints, potentials: Floats, rng: np.random.Generator
) -> Floats:
    """Descend on the points `near` the boundaries, whose `potentials` count all other points."""
    cloud, origin, unit = _standardised(near)
    scaled = potentials / (near.masses.max() * (unit if cloud.root else unit**2))
    centres = (centres - origin) / unit
    descend(cloud, centres, labels, scaled, rng.random((_POLISHING_LINES * len(centres), 4)))
    return np.asarray(centres * unit + origin)


def _is_euclidean(pairs: WeightedPairs, space: Sample) -> bool:
    return space is pairs.sample and space.metric.code in (tiles.EUCLIDEAN, tiles.SQEUCLIDEAN)


def _standardised(pairs: WeightedPairs) -> tuple[Cloud, Floats, float]:
    """The points with coordinates of order 1, and the origin and the unit of those."""
    origin, masses = pairs.points.mean(axis=0), pairs.masses / pairs.masses.max()
    unit = float(np.sqrt(((pairs.points - origin) ** 2).sum() / len(pairs)))
    columns = np.ascontiguousarray(((pairs.points - origin) / unit).T)
    root = pairs.sample.axis_power != 2
    return Cloud(columns, columns.astype(np.float32), masses, root), origin, unit


def _ranked_starts(totals: Floats) -> list[int]:
    """The starts in order of rising total, keeping one of any that have the same total."""
    return list(np.unique(totals.astype(np.float32), return_index=True)[1])
