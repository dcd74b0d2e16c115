"""A multi-start search for Voronoi centres, by random block-coordinate descent.

In a round, one centre tries a batch of new places and takes the best. The starts come from
k-means++ and Lloyd's algorithm. They are pruned by successive halving: all get a few rounds, and
the better ones get more. This serves any metric and any weights, and `euclidean` has a faster
descent for the commonest case.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc.core.kernel_class import first_least
from uproc.families.shared import weights
from uproc.families.shared.rounding import TIE
from uproc.families.voronoi import euclidean
from uproc.families.voronoi.line_search import lloyd
from uproc.families.voronoi.moves import ListedTotal, MatrixTotal, nearest_rivals, trial_centres
from uproc.families.weighted import WeightedPairs
from uproc.pairs import tiles
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample, slices

_TRIALS = 32, 256  # The least and the most trial centres in a round; small samples get more.
# How many starts are left at each stage, and the rounds that each of their centres then gets.
_STAGES = [(12, 3), (4, 8), (1, 32)]
# Scoring a step costs the square of the number of points that it moves.
_MOST_MOVED = 200
# Up to this size the total has many local minima, and doubling the starts costs little.
_FEW_POINTS = 2_000
# One subsample may favour the wrong local minimum, so several are compared on all the points.
_MOST_SUBSAMPLES = 3
_MOST_POLISHES = 4
# Builds the objective for the labels of a start.
_Objective = Callable[[Ints], ListedTotal | MatrixTotal]


def good_centres(
    pairs: WeightedPairs,
    space: Sample,
    cells: int,
    rng: np.random.Generator,
    one_cell: bool = False,
) -> Floats:
    """Centres whose cells have little weight; with `one_cell`, whose first cell has.

    `space` holds the points of `pairs`, with the coordinates and the metric that say what is near.
    """
    if (edges := weights.merged(pairs).listed) is not None:
        starts = space.points[rng.choice(len(space), (_STAGES[0][0], cells))]
        if (edges[2] >= 0).all():
            starts = _seeded_centres(space, pairs.masses, cells, rng)
        return _multi_start(space, starts, partial(ListedTotal, edges, one_cell), rng)
    if len(pairs) > weights.MATRIX_POINTS:
        count = min(len(pairs) // weights.MATRIX_POINTS, _MOST_SUBSAMPLES)
        found = []
        for _ in range(count):
            chosen, fewer = weights.subsample(pairs, weights.MATRIX_POINTS, rng)
            own_space = fewer.sample if space is pairs.sample else space[chosen]
            found.append(good_centres(fewer, own_space, cells, rng))
        return _polished(pairs, space, found, rng)
    starts = _seeded_centres(space, pairs.masses, cells, rng)
    if euclidean.applies(pairs, space, starts):
        if len(pairs) <= _FEW_POINTS:
            starts = np.concatenate([starts, _seeded_centres(space, pairs.masses, cells, rng)])
        return euclidean.best_centres(pairs, starts, rng)
    matrix, outside = weights.float32_matrix(pairs)[0], np.zeros((cells, len(pairs)))
    most = _MOST_MOVED if space.has_coordinates else len(pairs)
    return _multi_start(space, starts, partial(MatrixTotal, matrix, outside, most), rng)


def good_sample_centres(
    pairs: WeightedPairs, cells: int, rng: np.random.Generator, one_cell: bool = False
) -> Floats:
    """`good_centres` among the points themselves."""
    sample = pairs.sample
    rows = Sample(np.arange(float(len(sample)))[:, None], _ByRowNumber(sample))
    return sample.points[good_centres(pairs, rows, cells, rng, one_cell)[:, 0].astype(np.intp)]


class _ByRowNumber(Metric):
    """A sample's metric on its row numbers. The search then sees no coordinates to move along."""

    spec = "row numbers"
    has_coordinates = False

    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        first, second = (self._sample[rows[:, 0].astype(np.intp)] for rows in (A, B))
        return first.block(second)


def nearest(space: Sample, centres: Floats) -> Ints:
    """The nearest centre to each point."""
    parts = slices(len(space), 2**14)
    return np.concatenate([_distances(space[part], centres).argmin(axis=0) for part in parts])


def _distances(space: Sample, centres: Floats) -> Floats:
    """A row for each centre. One that is outside the domain of the metric is far from all."""
    if space.metric.code is not None or not space.has_coordinates:
        return space.metric.block(centres, space.points)
    with np.errstate(all="ignore"):
        table = space.metric.block(centres, space.points)
    table[~np.isfinite(table).all(axis=1)] = np.finfo(float).max
    return table


class _Points:
    """The points, in the arrays that make the distances from many trial centres quick."""

    def __init__(self, space: Sample) -> None:
        if space.metric.code == tiles.EUCLIDEAN:  # The same cells, without the square roots.
            space = Sample(space.points, as_metric("sqeuclidean"))
        self.space, self.columns = space, space.points.T.copy()
        self.spread = float(np.sqrt(((space.points - space.points[0]) ** 2).mean(axis=0).sum()))
        self._strips = tiles.as_strips(space.points)

    def captured_points(self, trials: Floats, reach: Floats) -> Bools:
        """For each trial centre, the points that lie nearer to it than their `reach`."""
        if (code := self.space.metric.code) is None:
            return _distances(self.space, trials) < reach
        return tiles.within_reach(code, trials, self._strips, reach)


class _Start:
    """The centres of one start, and their objective."""

    def __init__(self, points: _Points, centres: Floats, objective: _Objective) -> None:
        self._points, self.centres = points, centres.copy()
        self._distances = _distances(points.space, centres)
        self.objective = objective(self._distances.argmin(axis=0))

    def improve(self, rounds: int, rng: np.random.Generator) -> None:
        objective, turns = self.objective, list(range(len(self.centres))) * rounds
        count = min(max(_TRIALS[0], 2**13 // len(self._points.space)), _TRIALS[1])
        for cell, draws in zip(turns, rng.random((len(turns), count, 3)), strict=True):
            reach, rival = nearest_rivals(self._distances, cell)
            margins = self._distances[cell] - reach
            trials = self._trials(cell, objective.remove_centre(cell, rival), margins, draws)
            captured = self._points.captured_points(trials, reach)
            totals = objective.totals(captured)
            best = first_least(totals, TIE * objective.scale)
            # A step that changes nothing is taken too: it may lead off a plateau.
            if totals[best] <= objective.total + TIE * objective.scale:
                self.centres[cell] = trials[best]
                self._distances[cell] = _distances(self._points.space, trials[best : best + 1])[0]
                objective.accept(np.where(captured[best], cell, rival), totals[best])

    def _trials(self, cell: int, gains: Floats, margins: Floats, draws: Floats) -> Floats:
        space, columns, n = self._points.space, self._points.columns, len(gains)
        if not space.has_coordinates:  # Try sample points, and favour those near the centre.
            ranks = np.arange(n) if n <= len(draws) else ((n + 1) ** draws[:, 0] - 1).astype(int)
            return space.points[np.argsort(self._distances[cell], kind="stable")[ranks]]
        if space.metric.code is None:
            margins[np.abs(margins) > 1e300] = 0
        trials = trial_centres(
            columns, self._points.spread, self.centres[cell], gains, margins, draws
        )
        if space.metric.code is None:  # The metric may be defined only where the data lie.
            np.clip(trials, columns.min(axis=1), columns.max(axis=1), out=trials)
        return trials


def _multi_start(
    space: Sample, seeds: Floats, objective: _Objective, rng: np.random.Generator
) -> Floats:
    """Improve all the starts, then only the better ones, and return the best centres."""
    points = _Points(space)
    starts = [_Start(points, centres, objective) for centres in seeds]
    for count, rounds in _STAGES:
        totals, kept = np.array([start.objective.total for start in starts]), []
        for _ in range(min(count, len(starts))):
            best = first_least(totals, TIE * starts[totals.argmin()].objective.scale)
            kept.append(starts[best])
            totals[best] = np.inf
        starts = kept
        for start in starts:
            start.improve(-(-rounds * 16 // max(len(start.centres), 16)), rng)
    return starts[0].centres


def _seeded_centres(space: Sample, mass: Floats, cells: int, rng: np.random.Generator) -> Floats:
    """Starts of shape (count, K, d). All but the first then go through Lloyd's algorithm.

    Half are drawn as in k-means++. The others are drawn by mass alone, because W_n often prefers
    cells of equal size to a cell for outliers.
    """
    count = _STAGES[0][0]
    seeds, gaps = [], np.full((count, len(space)), np.inf)
    for draws in rng.random((count, cells)).T:
        widest, odds = gaps.max(axis=1), mass * (gaps > 0)
        spread = (np.arange(count) % 2 == 1) & (widest > 0) & (widest < np.inf)
        odds[spread] = mass * (gaps[spread] / widest[spread, None])
        odds[3::4] **= 2
        reach = odds.cumsum(axis=1)
        seeds.append((reach[:, :-1] < draws[:, None] * reach[:, -1:]).sum(axis=1))
        gaps = np.minimum(gaps, space[seeds[-1]].block(space))
    starts, columns = space.points[np.array(seeds).T.copy()], space.points.T.copy()
    for centres in starts[1:] if space.has_coordinates else []:
        lloyd(columns, mass, centres)
    return np.asarray(starts)


def _polished(
    pairs: WeightedPairs, space: Sample, found: list[Floats], rng: np.random.Generator
) -> Floats:
    """Choose among the centres `found` on subsamples, and improve them on all the points."""
    if space.has_coordinates:
        found = [*found, found[0].copy()]
        lloyd(space.points.T.copy(), pairs.masses, found[-1])
    totals = [float(pairs.total(nearest(space, centres))) for centres in found]
    centres, total = found[int(np.argmin(totals))], min(totals)
    for _ in range(_MOST_POLISHES):
        moved = _moved_near_boundaries(pairs, space, centres, rng)
        gain = total - float(pairs.total(nearest(space, moved)))
        if gain > 0:  # It can be negative, if points that were held fixed have changed cell.
            centres, total = moved, total - gain
        if gain < 0.1 * total / len(pairs):  # Such a gain is far below the sampling error.
            break
    return centres


def _moved_near_boundaries(
    pairs: WeightedPairs, space: Sample, centres: Floats, rng: np.random.Generator
) -> Floats:
    """A descent in which only the points nearest to a boundary may change cell."""
    labels = nearest(space, centres)
    parts = (_distances(space[part], centres) for part in slices(len(space), 2**14))
    margins = np.concatenate([np.ptp(np.sort(part, axis=0)[:2], axis=0) for part in parts])
    order = np.argsort(margins, kind="stable")
    if euclidean.can_polish(pairs, space, centres, labels):
        affordable = max(2**33 // len(order), weights.MATRIX_POINTS)
        free = order[: min(max(len(order) // 8, 2**13), affordable)]
        near = pairs.subset(free)
        potentials = weights.cell_sums(near, pairs, labels, len(centres)) / near.masses
        return euclidean.polished(near, centres, labels[free], potentials, rng)
    free, fixed = np.split(order, [weights.MATRIX_POINTS])
    near = pairs.subset(free)
    matrix, unit = weights.float32_matrix(near)
    outside = weights.cell_sums(near, pairs.subset(fixed), labels[fixed], len(centres))
    objective = partial(MatrixTotal, matrix, outside / unit, _MOST_MOVED)
    start = _Start(_Points(space[free]), centres, objective)
    start.improve(_STAGES[-1][1] // 2, rng)
    return start.centres
