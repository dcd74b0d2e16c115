"""The race of starts for a few Euclidean cells, on the compiled `line_search`."""

import numpy as np

from uproc._checks import Floats
from uproc._threads import map_threads
from uproc.families.voronoi.line_search import Cloud, add_potentials, descend
from uproc.families.weighted import WeightedPairs
from uproc.pairs import tiles
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample

# A descent along lines never jumps to another cluster, or to an outlier. So it needs few cells,
# enough points for a smooth total, and none of them many times further out than nine in ten are.
_MOST_CELLS, _FEWEST_POINTS, _LONGEST_TAIL = 6, 100, 3
# How far out points may lie, in radii of a cell, before single precision blurs the cells.
_MOST_RADII = 1e3
# How many starts are left at each stage, and the lines that each of their centres then searches.
_STAGES = [(24, 3), (8, 9), (4, 24), (1, 99)]


def applies(pairs: WeightedPairs, space: Sample, starts: Floats) -> bool:
    """Whether D and the cells are Euclidean, and the cells of the `starts` suit a line search."""
    euclidean = space is pairs.sample and space.metric.code in (tiles.EUCLIDEAN, tiles.SQEUCLIDEAN)
    if not euclidean or starts.shape[1] > _MOST_CELLS or len(space) < _FEWEST_POINTS:
        return False
    by_mass = starts[::2]  # The others favour outliers.
    gaps = as_metric("euclidean").block(np.concatenate(by_mass), space.points)
    radii = np.sort(gaps.reshape(len(by_mass), -1, len(space)).min(axis=1))
    usual, furthest = radii[:, len(space) * 9 // 10], radii[:, -1]
    light_tails = np.median(furthest - _LONGEST_TAIL * usual) < 0
    return bool(light_tails and gaps.max() < _MOST_RADII * usual.min())


def best_centres(pairs: WeightedPairs, starts: Floats, rng: np.random.Generator) -> Floats:
    """The best centres that `starts`, of shape (count, K, d), descend to by successive halving."""
    origin, masses, n = pairs.points.mean(axis=0), pairs.masses / pairs.masses.max(), len(pairs)
    unit = np.sqrt(((pairs.points - origin) ** 2).sum() / n)
    columns = np.ascontiguousarray(((pairs.points - origin) / unit).T)
    cloud = Cloud(columns, columns.astype(np.float32), masses, pairs.sample.axis_power != 2)
    labels = np.array([pairs.sample.metric.block(c, pairs.points).argmin(axis=0) for c in starts])
    centres, potentials = (starts - origin) / unit, np.zeros((*starts.shape[:2], n))
    add_potentials(cloud, labels, np.lexsort(labels), potentials)
    totals = np.take_along_axis(potentials, labels[:, None], axis=1)[:, 0] * masses
    totals = totals.sum(axis=1) / 2

    def improve(task: tuple[int, Floats]) -> None:
        start, draws = task
        totals[start] += descend(cloud, centres[start], labels[start], potentials[start], draws)

    for count, lines in _STAGES:
        draws = rng.random((count, lines * starts.shape[1], 4))
        tasks = list(zip(_leaders(totals), draws, strict=False))
        map_threads(improve, tasks, parallel=n > 1_000)
    return np.asarray(centres[_leaders(totals)[0]] * unit + origin)


def _leaders(totals: Floats) -> list[int]:
    """The starts by rising total. Of those that have reached the same total, only the first."""
    return list(np.unique(totals.astype(np.float32), return_index=True)[1])
