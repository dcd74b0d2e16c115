"""The cells of the nearest centre."""

import numpy as np

from uproc._checks import Bools
from uproc._migrations import public
from uproc.families.shared.limits import SizedFamily, usable_cells
from uproc.families.voronoi.centres import good_centres, nearest
from uproc.families.weighted import WeightedPairs
from uproc.geometry import CellChart, chart_of
from uproc.partitions.nearest import Nearest


@public("uproc.families")
class Voronoi(SizedFamily):
    """All partitions into the cells of at most `n_cells` centres. The search is local.

    "Nearest" is in the sense of the dissimilarity D. The centres lie anywhere, and are seldom the
    means of their cells. With ``metric="precomputed"`` they are sample points.

    Parameters
    ----------
    n_cells : int
        The most cells, K.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Voronoi
    >>> fit = uproc.minimize_scatter([[0, 0], [0, 1], [5, 5], [5, 7]], Voronoi(2), rng=0)
    >>> fit.labels, fit.scatter, fit.exact
    (array([0, 0, 1, 1]), 0.5, False)
    """

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Nearest, bool]:
        """Move one centre at a time, from several starts. See `Family.search`."""
        sample = pairs.sample
        if len(pairs) <= self.n_cells and pairs.listed is None:
            apart = Nearest(sample.points, metric=pairs.metric)
            if pairs.total(apart) == 0:
                return apart, True
        if (cells := usable_cells(self, pairs)) == 1:
            return Nearest(sample.points[:1], metric=pairs.metric), True
        centres = good_centres(pairs, sample, cells, rng)
        labels = nearest(sample, centres)
        # Empty cells go, and the others are numbered in the order of their first points.
        used = labels[np.sort(np.unique(labels, return_index=True)[1])]
        if not np.array_equal(used[nearest(sample, centres[used])], labels):
            used = np.sort(used)  # A point on a boundary goes by the order of the centres.
        return Nearest(centres[used], metric=pairs.metric), False

    def chart(self, rule: object) -> CellChart | None:
        """The coordinates of the centres. See `Family.chart`."""
        return chart_of(rule)

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """The same search, on the weight of one cell. See `Family.search_cell`."""
        if self.n_cells == 1:
            return np.ones(len(pairs), bool), True
        if pairs.listed is None:  # No weight is negative.
            return np.zeros(len(pairs), bool), True
        cells = max(usable_cells(self, pairs), 2)
        centres = good_centres(pairs, pairs.sample, cells, rng, one_cell=True)
        inside = nearest(pairs.sample, centres) == 0
        first, second, weight = pairs.listed
        return inside & (weight[inside[first] & inside[second]].sum() < 0), False
