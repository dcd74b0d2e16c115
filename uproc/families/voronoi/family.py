"""The cells of the nearest centre."""

from dataclasses import dataclass, field

import numpy as np

from uproc._checks import Bools, Floats
from uproc._migrations import public
from uproc.families.shared.limits import SizedFamily, usable_cells
from uproc.families.voronoi.centres import good_centres, good_sample_centres, nearest
from uproc.families.weighted import WeightedPairs
from uproc.geometry import CellChart, chart_of
from uproc.partitions.nearest import Nearest


@public("uproc.families")
@dataclass(frozen=True, repr=False)
class Voronoi(SizedFamily):
    """All partitions into the cells of at most `n_cells` centres. The search is local.

    "Nearest" is in the sense of the dissimilarity D. The centres are seldom the means of their
    cells.

    Parameters
    ----------
    n_cells : int
        The most cells, K.
    centers : {"anywhere", "sample"}, default "anywhere"
        With ``"sample"``, every centre is a point of the sample, and so stays where the data can
        lie: on a sphere, say, or among binary words. Under a precomputed matrix or a
        `uproc.Lookup`, that is always so.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Voronoi
    >>> fit = uproc.minimize_scatter([[0, 0], [0, 1], [5, 5], [5, 7]], Voronoi(2), rng=0)
    >>> fit.labels, fit.scatter, fit.exact
    (array([0, 0, 1, 1]), 0.5, False)
    """

    centers: str = field(default="anywhere", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.centers, str) or self.centers not in ("anywhere", "sample"):
            raise ValueError(
                f"centers must be 'anywhere' or 'sample', not {self.centers!r}: for centres that "
                "you have chosen, use uproc.partitions.Nearest"
            )

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Nearest, bool]:
        """Move one centre at a time, from several starts. See `Family.search`."""
        sample = pairs.sample
        if len(pairs) <= self.n_cells and pairs.listed is None:
            apart = Nearest(sample.points, metric=pairs.metric)
            if pairs.total(apart) == 0:
                return apart, True
        if (cells := usable_cells(self, pairs)) == 1:
            return Nearest(sample.points[:1], metric=pairs.metric), True
        centres = self._good_centres(pairs, cells, rng, one_cell=False)
        labels = nearest(sample, centres)
        # Empty cells go, and the others are numbered in the order of their first points.
        used = labels[np.sort(np.unique(labels, return_index=True)[1])]
        if not np.array_equal(used[nearest(sample, centres[used])], labels):
            used = np.sort(used)  # A point on a boundary goes by the order of the centres.
        return Nearest(centres[used], metric=pairs.metric), False

    def chart(self, rule: object) -> CellChart | None:
        """The coordinates of the centres, if they may move freely. See `Family.chart`."""
        return chart_of(rule) if self.centers == "anywhere" else None

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """The same search, on the weight of one cell. See `Family.search_cell`."""
        if self.n_cells == 1:
            return np.ones(len(pairs), bool), True
        if pairs.listed is None:  # No weight is negative.
            return np.zeros(len(pairs), bool), True
        cells = max(usable_cells(self, pairs), 2)
        centres = self._good_centres(pairs, cells, rng, one_cell=True)
        inside = nearest(pairs.sample, centres) == 0
        first, second, weight = pairs.listed
        return inside & (weight[inside[first] & inside[second]].sum() < 0), False

    def _good_centres(
        self, pairs: WeightedPairs, cells: int, rng: np.random.Generator, *, one_cell: bool
    ) -> Floats:
        if self.centers == "sample" and pairs.sample.has_coordinates:
            return good_sample_centres(pairs, cells, rng, one_cell)
        return good_centres(pairs, pairs.sample, cells, rng, one_cell)

    def __repr__(self) -> str:
        centers = ", centers='sample'" if self.centers == "sample" else ""
        return f"{type(self).__name__}(n_cells={self.n_cells}{centers})"
