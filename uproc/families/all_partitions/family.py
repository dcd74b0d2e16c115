"""Partitions of any shape."""

import numpy as np

from uproc._checks import Bools, Floats, Signs
from uproc._migrations import public
from uproc.families.all_partitions import complete, listed
from uproc.families.all_partitions.rule import LeastSum
from uproc.families.shared.limits import SizedFamily, check_quadratic, usable_cells
from uproc.families.shared.weights import merged
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.pairs.chosen import half_sample
from uproc.pairs.sample import Sample
from uproc.partitions import Partition


@public("uproc.families")
class AllPartitions(SizedFamily):
    """All partitions into at most `n_cells` cells: min-sum clustering, or maximum K-cut.

    The search is exact for up to 16 distinct points, and up to 20 for two cells. Above that it is
    local. The complexities of a sample without repeats are exact at any size, and do not vanish as
    it grows.

    The rule gives the sample the labels that were found. Any other point joins the cell to which
    its summed dissimilarity is least. With ``metric="precomputed"``, the rule labels rows of
    dissimilarities to the sample.

    Parameters
    ----------
    n_cells : int
        The most cells, K.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import AllPartitions
    >>> fit = uproc.minimize_scatter([[0, 0], [0, 1], [5, 5], [5, 7]], AllPartitions(2))
    >>> fit.labels, fit.exact, fit.partition([[1, 1], [9, 9]])
    (array([0, 0, 1, 1]), True, array([0, 1]))
    """

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Partition, bool]:
        """Find the best labels. See `Family.search`."""
        n, edges = len(pairs), merged(pairs).listed
        if edges is None and self.n_cells >= n:
            labels, exact = np.arange(n), True
        elif (cells := usable_cells(self, pairs)) == 1:
            labels, exact = np.zeros(n, np.intp), True
        elif edges is None:
            check_quadratic(self, pairs)
            labels, exact = complete.best_labels(pairs, cells, rng)
        else:
            labels, exact = listed.best_labels(edges, n, cells, rng)
        return LeastSum(pairs, labels), exact

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the best subset. See `Family.search_cell`."""
        edges = merged(pairs).listed
        if self.n_cells == 1 or edges is None:  # In the second case, no weight is negative.
            return np.full(len(pairs), self.n_cells == 1), True
        return listed.best_subset(edges, len(pairs), rng)

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool] | None:
        if self.n_cells == 1 or len(all_pairs(sample)) < len(sample):
            return None
        # No two pairs share a point, so each is joined or parted as its sign asks.
        distances = sample.paired(*half_sample(len(sample)))
        wanted = [1] if over == "partitions" else [1, -1]
        sums = [np.einsum("p,ps->s", distances, signs == sign) for sign in wanted]
        return np.max(sums, axis=0), True
