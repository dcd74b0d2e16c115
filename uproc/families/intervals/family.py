"""Intervals of the line."""

import math
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, Signs, as_floats
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.core.fit import Fit
from uproc.families.candidates import Candidates
from uproc.families.intervals import complete, listed
from uproc.families.problem import PartitionProblem
from uproc.families.shared.limits import SizedFamily
from uproc.families.weighted import WeightedPairs
from uproc.geometry import CellChart, chart_of
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import MAX_COORDINATE, Sample
from uproc.partitions.geometric import Cuts, midpoint

MAX_GRID_PARTITIONS = 2 * 10**6
MAX_CELLS_TIMES_POINTS = 5 * 10**8
# With three cells or more, every interval can be a cell. So those families have the same complexity
# over cells, which a model selection need compute only once.
_LAST_CELL_SUPREMA: WeakKeyDictionary[Sample, tuple[Signs, Floats]] = WeakKeyDictionary()


@public("uproc.families")
class Intervals(SizedFamily):
    """All partitions of the line into at most `n_cells` intervals. The search is exact.

    A cut lies at the midpoint of its gap, equal points are never separated, and ties go to the
    leftmost gap. The time is O(K n log n) for |x − x'|, for its square, and for chosen pairs. Over
    all pairs under another metric it is O(K n²).

    Parameters
    ----------
    n_cells : int
        The most cells, K.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> uproc.minimize_scatter([0, 1, 5, 6, 20], Intervals(3)).partition
    Cuts([3.0, 13.0])
    """

    _random = False

    def on_grid(self, points: ArrayLike) -> Candidates:
        """List every `Cuts` at ``n_cells - 1`` of the given points.

        Parameters
        ----------
        points : array_like
            Where cuts may lie. Choose them without looking at the sample.

        Returns
        -------
        Candidates
            Declared independent, in lexicographic order; at most 2,000,000 of them.
        """
        grid, cuts = np.unique(as_floats(points, "points")), self.n_cells - 1
        if len(grid) < cuts:
            raise ValueError(f"{self} needs {cuts} different points, but the grid has {len(grid)}")
        if (count := math.comb(len(grid), cuts)) > MAX_GRID_PARTITIONS:
            size = f"{count:,}" if count < 10**20 else f"about 10^{math.log10(count):.0f}"
            raise ValueError(
                f"{self} on {len(grid)} points has {size} partitions, above the limit of "
                f"{MAX_GRID_PARTITIONS:,}: use fewer points or fewer cells"
            )
        return Candidates(map(Cuts, combinations(grid.tolist(), cuts)), independent=True)

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Cuts, bool]:
        """Find the best cuts by dynamic programming. See `Family.search`."""
        x = _line(pairs.points)
        cells = min(self.n_cells, len(x))
        if pairs.listed is None and cells in (1, len(x)):
            inner_ends = np.arange(1, cells)
        elif cells * len(x) > MAX_CELLS_TIMES_POINTS:
            raise ValueError(
                f"{cells:,} cells times {len(x):,} points is above the limit of "
                f"{MAX_CELLS_TIMES_POINTS:,}: use fewer cells"
            )
        elif pairs.listed is not None:
            inner_ends = listed.best_ends(len(x), *pairs.listed, cells)
        elif power := pairs.sample.line_power:
            inner_ends = complete.monge_ends(power, x, pairs.masses, cells)
        else:
            inner_ends = complete.quadratic_ends(pairs.sample, pairs.masses, cells)
        return Cuts([midpoint(x[end - 1], x[end]) for end in inner_ends]), True

    def chart(self, rule: object) -> CellChart | None:
        """One coordinate for each cut. See `Family.chart`."""
        return chart_of(rule)

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the best interval in one sweep. See `Family.search_cell`."""
        n = len(_line(pairs.points))
        inside = np.full(n, self.n_cells == 1)
        if self.n_cells > 1 and pairs.listed is not None:  # Otherwise the empty cell is best.
            start, stop = listed.best_interval(n, *pairs.listed, self.n_cells == 2)
            inside[start:stop] = True
        return inside, True

    def _fit_unchecked(self, X: object, metric: MetricLike | None) -> Fit | None:
        # The best two intervals meet at the mean, so this common case needs no sort.
        if self.n_cells != 2 or type(self) is not Intervals or type(X) is not np.ndarray:
            return None
        if X.dtype != np.float64 or X.ndim != 1 or metric not in (None, "euclidean", "cityblock"):
            return None
        x = X.copy()
        below, above = complete.neighbours_of_mean(x, MAX_COORDINATE)
        if not below < above:
            return None
        rule, name = Cuts(midpoint(below, above)), metric or "euclidean"

        def sample() -> Sample:
            return Sample(x[:, None], as_metric(name))

        def scatter() -> float:
            return float(rule.on(sample()).means()[0])

        return Fit(rule, True, name, 1, scatter, lambda: rule(x), lambda: sample().digest)

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool] | None:
        if self.n_cells > 2 and over == "cells":
            last = _LAST_CELL_SUPREMA.get(sample)
            if last is None or not np.array_equal(last[0], signs):
                last = signs, PartitionProblem(self, sample).search_suprema(signs, over, rng)[0]
                _LAST_CELL_SUPREMA[sample] = last
            return last[1].copy(), True
        if self.n_cells != 2 or not sample.has_coordinates:
            return None
        distances = sample.paired(*half_sample(len(sample)))
        x = _line(sample.points)[: 2 * len(distances)]
        scan = listed.half_line_suprema if over == "cells" else listed.one_cut_suprema
        return scan(x, np.argsort(x), distances, signs), True


def _line(points: Floats) -> Floats:
    if points.shape[1] != 1:
        raise ValueError(
            f"Intervals needs points on the line, but X has dimension {points.shape[1]}: "
            "use Trees, HalfSpaces or Voronoi"
        )
    return np.ascontiguousarray(points[:, 0])
