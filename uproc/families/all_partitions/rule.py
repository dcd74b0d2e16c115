"""The rule that carries the labels of a sample to all points."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uproc._checks import Floats, Ints, as_floats, as_points
from uproc.families.local import cell_sums
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.pairs.matrix import as_square
from uproc.pairs.sample import Sample, slices
from uproc.partitions import Partition


class LeastSum(Partition):
    """A sample point keeps its label, and any other joins the cell of least summed dissimilarity.

    Empty cells are dropped, and the others numbered in the order of their first points.
    """

    def __init__(self, pairs: WeightedPairs, labels: Ints) -> None:
        self._pairs, self.metric = all_pairs(pairs.sample, pairs.masses, merge=False), pairs.metric
        _, first, cells = np.unique(labels, return_index=True, return_inverse=True)
        self._labels: Ints = first.argsort().argsort()[cells]

    @property
    def n_cells(self) -> int:
        """The number of cells."""
        return int(self._labels.max()) + 1

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points, or, with a precomputed metric, rows of dissimilarities to the sample."""
        if self._pairs.sample.precomputed:
            return self._label(as_points(as_square(as_floats(X, "X"))))
        return super().__call__(X)

    def _label_sample(self, sample: Sample) -> Ints:
        if sample is self._pairs.sample:
            return self._labels
        if not self._pairs.sample.precomputed:
            return super()._label_sample(sample)
        if not sample.precomputed:
            raise ValueError("this rule was fitted to a matrix: it needs a precomputed X")
        return self._label(as_points(sample.original))

    @cached_property
    def _known(self) -> tuple[Floats, Ints]:
        sample = self._pairs.sample
        rows = (sample.original if sample.precomputed else sample.points) + 0.0
        return rows, _as_bytes(rows).argsort()

    def _label(self, points: Floats) -> Ints:
        known, order = self._known
        if self._pairs.sample.precomputed and points.shape[1] != known.shape[1]:
            raise ValueError(
                f"X must hold the dissimilarities to the {known.shape[1]} points of the sample, "
                f"but has {points.shape[1]} columns"
            )
        self._check_dimension(points, known.shape[1])
        labels = np.empty(len(points), np.intp)
        for part in slices(len(points), max(1, 2**22 // max(known.shape[1], self.n_cells))):
            rows = np.add(points[part], 0.0, order="C")  # −0.0 has other bytes than 0.0.
            places = _as_bytes(known).searchsorted(_as_bytes(rows), sorter=order)
            match = order[np.minimum(places, len(order) - 1)]
            new = (known[match] != rows).any(axis=1)
            labels[part] = self._labels[match]
            if new.any():
                labels[part][new] = self._sums(rows[new]).argmin(axis=0)
        return labels

    def _sums(self, rows: Floats) -> Floats:
        sample, mass = self._pairs.sample, self._pairs.masses
        if sample.precomputed:
            cells = (self._labels == cell for cell in range(self.n_cells))
            return np.array([(rows[:, sample.rows[c]] * mass[c]).sum(axis=1) for c in cells])
        new = all_pairs(Sample(rows, sample.metric), merge=False)
        return cell_sums(new, self._pairs, self._labels, self.n_cells)

    def __repr__(self) -> str:
        return (
            f"<least summed dissimilarity to {len(self._pairs):,} points in {self.n_cells} cells>"
        )


def _as_bytes(rows: Floats) -> NDArray[np.void]:
    return np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
