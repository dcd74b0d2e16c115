"""Boxes from nested cuts across the axes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools
from uproc._migrations import public
from uproc.families.intervals import Intervals
from uproc.families.shared.limits import SizedFamily, usable_cells
from uproc.families.shared.scan import Scan
from uproc.families.shared.weights import merged
from uproc.families.trees import grid as on_grid
from uproc.families.trees import local_search
from uproc.families.weighted import WeightedPairs
from uproc.geometry import CellChart, chart_of
from uproc.partitions.base import SingleCell
from uproc.partitions.geometric import Tree


@public("uproc.families")
@dataclass(frozen=True, init=False, repr=False)
class Trees(SizedFamily):
    """All trees of cuts across the axes with at most `n_cells` leaves.

    The search is exact for two cells, on a grid, and on the line. Otherwise it is local. Without a
    grid, a cut lies at the midpoint of its gap, and in two or more dimensions it never parts
    coordinates that differ by rounding alone.

    Parameters
    ----------
    n_cells : int
        The most cells, K.
    grid : list of array_like, optional
        For each axis, the points where it may be cut. An axis with none is never cut.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Trees
    >>> X = [[0, 0], [1, 0], [0, 4], [1, 4], [9, 2]]
    >>> uproc.minimize_scatter(X, Trees(2)).partition
    Tree(0, 5.0)
    >>> uproc.minimize_scatter(X, Trees(2, grid=[[0.5], [1, 3]])).partition
    Tree(1, 1.0)
    """

    grid: on_grid.CutsByAxis | None

    def __init__(self, n_cells: int, *, grid: Iterable[ArrayLike] | None = None) -> None:
        super().__init__(n_cells)
        checked = None if grid is None else on_grid.as_grid(grid, self.n_cells)
        object.__setattr__(self, "grid", checked)

    def search(
        self, pairs: WeightedPairs, rng: np.random.Generator
    ) -> tuple[Tree | SingleCell, bool]:
        """Find the best tree. See `Family.search`."""
        dimension, exact = self._dimension(pairs), True
        cells = self.n_cells if dimension == 1 else usable_cells(self, pairs)
        if cells == 1:
            tree = None
        elif self.grid is not None:
            tree = on_grid.best_tree(pairs, self.grid, cells)
        elif dimension == 1:
            tree = _balanced(Intervals(self.n_cells).search(pairs, rng)[0].points.tolist())
        elif cells == 2:
            axis, at, *_ = Scan(pairs).split()
            tree = Tree(axis, at) if np.isfinite(at) else None
        else:
            tree = local_search.good_tree(merged(pairs), cells, rng)
            exact = pairs.listed is None and tree is not None and tree.n_cells == len(pairs)
        return tree or SingleCell(), exact

    def chart(self, rule: object) -> CellChart | None:
        """One coordinate for each split, and none on a grid. See `Family.chart`."""
        return chart_of(rule) if self.grid is None else None

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the best box with at most K − 1 faces. See `Family.search_cell`."""
        dimension, faces = self._dimension(pairs), self.n_cells - 1
        if faces == 0:
            return np.ones(len(pairs), bool), True
        if self.grid is not None:
            return on_grid.best_box(pairs, self.grid, faces), True
        if dimension == 1:
            return Intervals(self.n_cells).search_cell(pairs, rng)
        if faces == 1:
            return Scan(pairs).side()[0], True
        return local_search.good_box(merged(pairs), min(faces, 2 * dimension), rng), False

    def _dimension(self, pairs: WeightedPairs) -> int:
        dimension: int = pairs.points.shape[1]
        if self.grid is not None and len(self.grid) != dimension:
            raise ValueError(
                f"grid has cuts for {len(self.grid)} axes, but X has dimension {dimension}: "
                "give a list for each axis, and an empty one where there is to be no cut"
            )
        return dimension

    def __repr__(self) -> str:
        if self.grid is None:
            return f"Trees(n_cells={self.n_cells})"
        sizes = " × ".join(str(len(cuts)) for cuts in self.grid)
        return f"Trees(n_cells={self.n_cells}, grid=<{sizes} cuts>)"


def _balanced(cuts: list[float]) -> Tree | None:
    if not cuts:
        return None
    middle = len(cuts) // 2
    return Tree(0, cuts[middle], _balanced(cuts[:middle]), _balanced(cuts[middle + 1 :]))
