"""The cells of the nearest barycentre, under any dissimilarity D of negative type."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_floats, as_points
from uproc._results import MetricLike
from uproc.pairs.matrix import as_square
from uproc.pairs.metrics import Precomputed, as_metric, is_precomputed
from uproc.pairs.potentials import potentials
from uproc.pairs.sample import Sample
from uproc.partitions.base import Partition

#: The relative error that a matrix in single precision, or a formula such as arccos, may have.
_ROUNDING = 1e-6


class NearestGroup(Partition):
    """The rule that gives a point x to the group with the least loss, the first in a tie.

    The loss is E D(x, Y) − ½ E D(Y, Y′), for independent draws Y and Y′ of the group's members.
    With a precomputed metric the members are row numbers, and the rule labels rows of
    dissimilarities to their sample.
    """

    def __init__(self, members: Sample, weights: Floats, labels: Ints) -> None:
        self.metric: MetricLike = members.metric if members.metric.fitted else members.metric.spec
        self._members, self._labels = members.points.copy(), labels.copy()
        self._shares = weights / np.bincount(labels, weights)[labels]
        means = self._mean_distances(members)
        between = np.zeros((self.n_cells, self.n_cells))
        np.add.at(between, labels, self._shares[:, None] * means)
        self._spreads = between.diagonal() / 2
        some = np.arange(min(len(members), 16))
        if (to_itself := members.paired(some, some).max()) > _ROUNDING * (1 + means.max()):
            raise self._refusal(f"a point lies at {to_itself:.3g} from itself")
        self._checked(between - self._spreads - self._spreads[:, None], between, "two groups")
        self._checked(means - self._spreads, means, "a point and a group")

    @property
    def n_cells(self) -> int:
        """The number of groups."""
        return int(self._labels.max()) + 1

    def losses(self, sample: Sample) -> Floats:
        """The loss from each point to each group, of shape (n, K)."""
        if is_precomputed(self.metric):
            if not isinstance(sample.metric, Precomputed):
                raise ValueError("these groups are rows of a matrix: they need a precomputed X")
            if self._members.max() >= (columns := sample.metric.matrix.shape[1]):
                raise ValueError(
                    f"these groups hold row {self._members.max():.0f} of their sample, "
                    f"but X has only {columns} columns"
                )
        else:
            self._check_dimension(sample.points, self._members.shape[1])
            sample = Sample(sample.points, as_metric(self.metric), rows=sample.rows)
        means = self._mean_distances(sample)
        return self._checked(means - self._spreads, means, "a point and a group")

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points, or, with a precomputed metric, rows of dissimilarities to the sample."""
        if is_precomputed(self.metric):
            return self.label_points(as_points(as_square(as_floats(X, "X"))))
        return super().__call__(X)

    def label_points(self, points: Floats) -> Ints:
        """Label checked points, or rows of dissimilarities."""
        return np.asarray(self.losses(sample_of(points, self.metric)).argmin(axis=1))

    def label_sample(self, sample: Sample) -> Ints:
        """Label a sample's points."""
        if is_precomputed(self.metric):
            return np.asarray(self.losses(sample).argmin(axis=1))
        return super().label_sample(sample)

    def _mean_distances(self, sample: Sample) -> Floats:
        members = Sample(self._members, sample.metric)
        return potentials(sample, members, self._shares, self._labels, self.n_cells)

    def _checked(self, losses: Floats, means: Floats, between: str) -> Floats:
        """A loss is a squared distance in a Hilbert space, if D is of negative type."""
        noise = 1e-12 * means.max(initial=0) + (0 if is_precomputed(self.metric) else 1e-14)
        if (wrong := losses < -_ROUNDING * means - noise).any():
            raise self._refusal(f"the loss between {between} is {losses[wrong].min():.3g}")
        return np.maximum(losses, 0)

    def _refusal(self, evidence: str) -> "NotNegativeTypeError":
        name = "this matrix" if is_precomputed(self.metric) else f"the metric {self.metric!r}"
        return NotNegativeTypeError(
            f"{name} is not of negative type, since {evidence}. Its groups then have no "
            "barycentres: use Voronoi or AllPartitions, which take any dissimilarity, or a metric "
            "such as 'euclidean', 'cityblock' or 'hamming'"
        )

    @property
    def _key(self) -> Hashable | None:
        if not isinstance(self.metric, str):
            return None
        arrays = self._members, self._shares, self._labels, self._spreads
        return "NearestGroup", self.metric, *(array.tobytes() for array in arrays)

    def __repr__(self) -> str:
        return f"<{self.n_cells} groups of {len(self._labels):,} points, metric={self.metric!r}>"


class NotNegativeTypeError(ValueError):
    """The sample shows that its dissimilarity is not of negative type."""


def sample_of(points: Floats, metric: MetricLike) -> Sample:
    """Checked points as a sample. Under a precomputed metric they are rows of dissimilarities."""
    if is_precomputed(metric):
        return Sample(np.arange(float(len(points)))[:, None], Precomputed(points))
    return Sample(np.require(points, requirements=["C", "W"]), as_metric(metric))
