"""The labels of a sample, carried to all points by the nearest neighbour."""

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints
from uproc._migrations import public
from uproc._results import MetricLike
from uproc._threads import thread_count
from uproc.pairs.sample import Sample, as_sample, column_names
from uproc.partitions.base import Partition
from uproc.partitions.nearest import Nearest
from uproc.partitions.user_rules import SampleLabels

_MINKOWSKI_POWERS: dict[MetricLike, float] = {
    "euclidean": 2,
    "sqeuclidean": 2,
    "cityblock": 1,
    "chebyshev": np.inf,
}
# A k-d tree beats trying every row only with this many rows for each orthant.
_ROWS_AN_ORTHANT = 256


@public("uproc.partitions")
class Extension(Partition):
    """The rule that gives a point the label of its nearest row of `X`, the first in a tie.

    It gives a true risk to a method that labels only its own sample, such as Ward's or DBSCAN.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample. With ``metric="precomputed"`` it is a matrix, and the rule labels rows of
        dissimilarities to that sample.
    labels : array_like of shape (n,)
        The cell of each row. Every value makes a cell, so DBSCAN's −1 makes one of all the noise.
    metric : str or callable, default "euclidean"
        What "nearest" means.

    Examples
    --------
    >>> from uproc.partitions import Extension
    >>> Extension([0, 1, 5, 6], [0, 0, 1, 1])([2.9, 3.1])
    array([0, 1])
    """

    def __init__(
        self, X: ArrayLike, labels: ArrayLike, *, metric: MetricLike = "euclidean"
    ) -> None:
        sample = as_sample(X, metric)
        self._labels = SampleLabels(labels).label_sample(sample)
        self._rows = Nearest(sample.points, metric=metric if sample.precomputed else sample.metric)
        self.columns = None if sample.precomputed else column_names(X)

    @property
    def metric(self) -> MetricLike:
        """What "nearest" means."""
        return self._rows.metric

    @property
    def n_cells(self) -> int:
        """The number of different labels."""
        return len(np.unique(self._labels))

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points, or, with a precomputed metric, rows of dissimilarities to the sample."""
        if self.metric == "precomputed":
            return self._labels[self._rows(X)]
        return super().__call__(X)

    def label_sample(self, sample: Sample) -> Ints:
        if self.metric == "precomputed":
            return self._labels[self._rows.label_sample(sample)]
        return super().label_sample(sample)

    def label_points(self, points: Floats) -> Ints:
        rows, metric = self._rows.centers, self.metric
        power = _MINKOWSKI_POWERS.get(metric) if isinstance(metric, str) else None
        if rows.ndim == 2:
            self._check_dimension(points, rows.shape[1])
        if power is None or len(rows) < _ROWS_AN_ORTHANT << rows.shape[1]:
            return self._labels[self._rows.label_points(points)]
        from scipy.spatial import KDTree

        distinct, first = np.unique(rows, axis=0, return_index=True)
        gaps, found = KDTree(distinct).query(points, 2, p=power, workers=thread_count())
        nearest = first[found[:, 0]]
        tied = gaps[:, 1] <= gaps[:, 0] * (1 + 1e-12)  # The tree breaks ties in its own order.
        nearest[tied] = self._rows.label_points(points[tied])
        return np.asarray(self._labels[nearest])

    def __repr__(self) -> str:
        return f"Extension(<{len(self._labels):,} points in {self.n_cells} cells>)"
