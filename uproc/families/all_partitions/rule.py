"""The rule that extends the labels of a sample to all points."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_floats, as_points
from uproc._migrations import State
from uproc._results import MetricLike
from uproc.families.shared.weights import cell_sums
from uproc.families.weighted import WeightedPairs
from uproc.pairs.matrix import as_square
from uproc.pairs.metrics import metric_from_plain
from uproc.pairs.sample import Sample, slices
from uproc.partitions import Partition


class LeastSum(Partition):
    """A sample point keeps its label, and any other joins the cell of least summed dissimilarity.

    Empty cells are dropped, and the others numbered in the order of their first points.
    """

    def __init__(self, pairs: WeightedPairs, labels: Ints) -> None:
        self._pairs = WeightedPairs(pairs.sample, pairs.masses)
        _, first, cells = np.unique(labels, return_index=True, return_inverse=True)
        self._labels: Ints = first.argsort().argsort()[cells]

    @property
    def metric(self) -> MetricLike:
        """The dissimilarity that is summed."""
        return self._pairs.metric

    @property
    def n_cells(self) -> int:
        """The number of cells."""
        return int(self._labels.max()) + 1

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points, or, with a precomputed metric, rows of dissimilarities to the sample."""
        if self._pairs.sample.precomputed:
            return self.label_points(as_points(as_square(as_floats(X, "X"))))
        return super().__call__(X)

    def label_sample(self, sample: Sample) -> Ints:
        if sample is self._pairs.sample:
            return self._labels
        if not self._pairs.sample.precomputed:
            return super().label_sample(sample)
        if not sample.precomputed:
            raise ValueError("this rule was fitted to a matrix: it needs a precomputed X")
        return self.label_points(as_points(sample.original))

    @cached_property
    def _known_labels(self) -> dict[bytes, int]:
        """The label of each sample point, by its bytes. Adding 0.0 gives −0.0 the bytes of 0.0."""
        sample = self._pairs.sample
        rows = (sample.original if sample.precomputed else sample.points) + 0.0
        return dict(zip(map(np.ndarray.tobytes, rows), self._labels.tolist(), strict=True))

    def label_points(self, points: Floats) -> Ints:
        width = len(next(iter(self._known_labels))) // points.itemsize
        if self._pairs.sample.precomputed and points.shape[1] != width:
            raise ValueError(
                f"X must hold the dissimilarities to the {width} points of the sample, "
                f"but has {points.shape[1]} columns"
            )
        self._check_dimension(points, width)
        labels = np.array([self._known_labels.get(x.tobytes(), -1) for x in points + 0.0], np.intp)
        new = np.flatnonzero(labels < 0)
        for part in slices(len(new), max(1, 2**22 // max(width, self.n_cells))):
            labels[new[part]] = self._sums(points[new[part]]).argmin(axis=0)
        return labels

    def _sums(self, rows: Floats) -> Floats:
        """The summed dissimilarity from each cell to each of these new points."""
        sample, mass = self._pairs.sample, self._pairs.masses
        if sample.precomputed:
            cells = (self._labels == cell for cell in range(self.n_cells))
            return np.array([(rows[:, sample.rows[c]] * mass[c]).sum(axis=1) for c in cells])
        new = WeightedPairs(Sample(rows, sample.metric), np.ones(len(rows)))
        return cell_sums(new, self._pairs, self._labels, self.n_cells)

    def __getstate__(self) -> State:
        state, sample = super().__getstate__(), self._pairs.sample
        state["_points"] = sample.points, sample.rows, sample.metric.plain, self._pairs.masses
        return {name: value for name, value in state.items() if name not in ("_pairs", "metric")}

    def _restored(self, state: State) -> State:
        points, rows, metric, masses = state.pop("_points")
        sample = Sample(points, metric_from_plain(metric), rows=rows)
        return state | {"_pairs": WeightedPairs(sample, masses)}

    def __repr__(self) -> str:
        return (
            f"<least summed dissimilarity to {len(self._pairs):,} points in {self.n_cells} cells>"
        )
