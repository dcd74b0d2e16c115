"""The family of k-means and k-groups."""

import numpy as np

from uproc._checks import Floats
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.core.objective import Objective
from uproc.families.centroids.distortion import Distortion
from uproc.families.centroids.search import k_groups, k_means
from uproc.families.centroids.signed import signed_groups
from uproc.families.shared.limits import MAX_CELLS, MAX_QUADRATIC_POINTS, SizedFamily
from uproc.geometry import KernelChart
from uproc.pairs.distinct import Distinct


@public("uproc.families")
class Centroids(SizedFamily):
    """The loss from a point to the nearest of `n_cells` barycentres: k-means, or k-groups.

    Its rules are `Distortion` kernels, of degree 1. The `metric` of a call defaults to
    ``"sqeuclidean"``, which is k-means; ``"euclidean"`` is energy k-groups. Any dissimilarity of
    negative type serves, also as a matrix. The search is exact for k-means on the line, and
    otherwise local.

    Parameters
    ----------
    n_cells : int
        The most cells, K.

    Notes
    -----
    The least mean loss is the least, over partitions, of (1/n) Σ_k (1/n_k) Σ_{i<j in cell k} D_ij.
    That is the scatter with each cell divided by its size n_k, so it does not favour equal cells.

    A fit stands for its `partition` in `within_scatter`, `plot_partition`, `optimality_gap` and
    `certify`, and for its `rule` elsewhere. The loss lies between 0 and the diameter.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Centroids
    >>> fit = uproc.minimize_risk([0, 1, 2, 9, 11], Centroids(2))
    >>> fit.rule, fit.labels, fit.value, fit.exact
    (Distortion([[ 1.], [10.]]), array([0, 0, 0, 1, 1]), 0.8, True)
    """

    degree = 1
    _of_partitions = False

    def search(self, objective: Objective, rng: np.random.Generator) -> tuple[Distortion, bool]:
        """Hartigan's moves and swaps of cells, from k-means++ starts. See `Family.search`."""
        weights = _row_weights(objective)
        if (weights < 0).any():
            rows, shares, labels = signed_groups(
                objective.sample, weights, self._cells(len(weights)), rng
            )
            return Distortion._of_groups(objective.sample[rows], shares, labels), False
        held = np.flatnonzero(weights)
        distinct = Distinct(objective.sample[held], weights[held])
        sample, masses = distinct.sample, distinct.mass
        cells = self._cells(len(sample))
        if sample.metric.spec == "sqeuclidean":
            labels, exact = k_means(sample.points, masses, cells, rng)
        elif len(sample) > MAX_QUADRATIC_POINTS:
            raise ValueError(
                f"{self} visits every pair of {len(sample):,} distinct points under this metric, "
                f"above the limit of {MAX_QUADRATIC_POINTS:,}: use fewer points, or 'sqeuclidean'"
            )
        else:
            labels, exact = k_groups(sample, masses, cells, rng)
        # The cells are numbered in the order of their first points; on the line, from the left.
        ordered = labels if sample.line_power else labels[distinct.inverse]
        numbers = np.unique(ordered, return_index=True)[1].argsort().argsort()
        return Distortion._of_groups(sample, masses, numbers[labels]), exact

    def chart(self, rule: Distortion) -> KernelChart | None:
        """Move the centres, which only k-means has. See `Family.chart`."""
        if (centres := rule.centers) is None:
            return None
        return KernelChart(lambda t: Distortion(centres + t.reshape(centres.shape)), centres.size)

    def _metric(self, given: MetricLike | None) -> MetricLike:
        return "sqeuclidean" if given is None else given

    def _cells(self, points: int) -> int:
        if (cells := min(self.n_cells, points)) > MAX_CELLS:
            raise ValueError(
                f"{self} asks for {cells:,} cells, above the limit of {MAX_CELLS}: use fewer"
            )
        return cells


def _row_weights(objective: Objective) -> Floats:
    n = len(objective.sample)
    if objective.listed is not None:
        (rows,), weights = objective.listed
        return np.bincount(rows, weights, n).astype(np.float64)
    return np.ones(n) if objective.masses is None else objective.masses
