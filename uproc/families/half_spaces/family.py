"""The two sides of a hyperplane."""

import math
from dataclasses import dataclass, field

import numpy as np

from uproc._checks import Bools, Floats, Signs
from uproc._migrations import public
from uproc._threads import map_threads
from uproc.core.family import Family
from uproc.families.half_spaces.margin import largest_margin
from uproc.families.half_spaces.sweep import MAX_POINTS, Sweep
from uproc.families.shared.limits import usable_cells
from uproc.families.shared.scan import Scan
from uproc.families.shared.weights import pair_keys
from uproc.families.voronoi.centres import good_centres
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.geometry import CellChart, chart_of
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample, slices
from uproc.partitions.geometric import HalfSpace, heights

_DRAWS_AT_ONCE = 100


@public("uproc.families")
@dataclass(frozen=True)
class HalfSpaces(Family):
    """All partitions into the two sides of a hyperplane.

    The search is exact on the line and, for up to 30,000 distinct points, in the plane. There,
    points that lie on a line up to the rounding of their coordinates count as collinear, and the
    result is not called exact where a float has too few digits to find or to state the best line.
    In more dimensions, and for the optimum of a distribution on more points, the search is local.
    Of the hyperplanes that part the points alike, it returns the one of largest margin.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import HalfSpaces
    >>> uproc.minimize_scatter([[0, 0], [0, 1], [4, 0], [4, 2]], HalfSpaces()).partition
    HalfSpace([1.0, 0.0], 2.0)
    """

    n_cells: int = field(default=2, init=False, repr=False)
    _threaded = True

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[HalfSpace, bool]:
        """Find the best hyperplane. See `Family.search`."""
        points, exact = pairs.points, _has_one_direction(pairs)
        if _can_sweep(pairs):
            sweep = Sweep(points)
            normal, above = sweep.best(pairs, one_cell=False)
            rule = largest_margin(points, above, normal)
            if np.array_equal(rule(points), above != above[0]):
                return rule, sweep.exact
            # Far from the origin, a `HalfSpace` may round too coarsely to make the best split.
        else:
            normal = self._normal(pairs, rng, one_cell=False)
        height = heights(points, normal)
        return largest_margin(points, height > Scan(pairs, height[None]).split().at, normal), exact

    def chart(self, rule: object) -> CellChart | None:
        """The offset, and the tilts of the normal. See `Family.chart`."""
        return chart_of(rule)

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the best half-space. See `Family.search_cell`."""
        if _can_sweep(pairs):
            sweep = Sweep(pairs.points)
            return sweep.best(pairs, one_cell=True)[1], sweep.exact
        height = heights(pairs.points, self._normal(pairs, rng, one_cell=True))
        return Scan(pairs, height[None]).side()[0], _has_one_direction(pairs)

    def _normal(self, pairs: WeightedPairs, rng: np.random.Generator, *, one_cell: bool) -> Floats:
        """A good direction, from the search over two centres: their cells are half-spaces."""
        points = pairs.points
        normal: Floats = np.eye(1, points.shape[1])[0]
        if usable_cells(self, pairs) == 1 or len(normal) == 1:
            return normal
        unit = np.ones(len(normal))
        if pairs.listed is not None and (pairs.listed[2] < 0).any():
            unit = points.std(axis=0)  # Standardise the axes when the weights are signed.
            unit[unit == 0] = 1
        space = Sample((points - points[0]) / unit, as_metric("sqeuclidean"))
        first, second = good_centres(pairs, space, 2, rng, one_cell=one_cell)
        across = (second - first) / unit
        return np.asarray(across / math.hypot(*across)) if across.any() else normal

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool] | None:
        pairs = all_pairs(sample)
        if not _can_sweep(pairs):
            return None
        sweep, listed = Sweep(pairs.points), half_sample(len(sample))
        edges = pairs.on_rows(listed, sample.paired(*listed)).listed
        assert edges is not None
        keys, slots = np.unique(pair_keys(*edges[:2], len(pairs)), return_inverse=True)

        def suprema(draws: slice) -> Floats:  # These draws share one sweep.
            weights = np.array(
                [np.bincount(slots, row * edges[2]) for row in signs.T[draws]], np.float64
            )
            if over == "partitions":
                return 0.0 - sweep.least_totals(keys, -weights, one_cell=False)
            totals = sweep.least_totals(keys, np.concatenate([weights, -weights]), one_cell=True)
            return np.asarray(0.0 - totals.reshape(2, -1).min(axis=0))

        batches = slices(signs.shape[1], max(1, min(_DRAWS_AT_ONCE, 10**7 // len(keys))))
        return np.concatenate(map_threads(suprema, batches, parallel=len(pairs) > 200)), sweep.exact


def _can_sweep(pairs: WeightedPairs) -> bool:
    if pairs.is_population and len(pairs) > MAX_POINTS:
        return False
    return pairs.points.shape[1] == 2 and len(pairs) > 1


def _has_one_direction(pairs: WeightedPairs) -> bool:
    return pairs.points.shape[1] == 1 or len(pairs) == 1
