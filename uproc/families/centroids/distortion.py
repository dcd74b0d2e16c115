"""The loss of k-means and k-groups, as a rule."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_floats, as_points
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.families.centroids import moves
from uproc.families.centroids.groups import NearestGroup, sample_of
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel
from uproc.pairs.chosen import Tuples
from uproc.pairs.metrics import as_metric, is_precomputed
from uproc.pairs.sample import Sample, as_sample, check_columns, column_names, slices
from uproc.partitions.nearest import Nearest
from uproc.partitions.user_rules import SampleLabels


@public("uproc.families")
class Distortion(Kernel):
    """The squared distance from a point to its nearest centre: the loss of k-means, of degree 1.

    `from_labels` gives its like under any other dissimilarity. Either keeps its own `metric`.

    Parameters
    ----------
    centers : array_like of shape (K,) or (K, d), or a fitted ``KMeans``
        The centres.

    Attributes
    ----------
    partition : Partition
        The cells: each point joins the centre, or the group, at which its loss is least.
    centers : ndarray of shape (K, d) or None
        The centres; None under a metric other than ``"sqeuclidean"``.
    metric : str or callable
        The dissimilarity D.

    See Also
    --------
    Centroids : The family of these rules.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Distortion
    >>> rule = Distortion([0, 10])
    >>> rule([1, 7]), rule.partition([1, 7]), uproc.u_statistic([1, 7], rule)
    (array([1., 9.]), array([0, 1]), 5.0)
    """

    _degree, _range = 1, None
    _cells: Nearest | NearestGroup

    def __init__(self, centers: Any) -> None:
        if hasattr(centers, "fit"):
            if not hasattr(centers, "cluster_centers_"):
                raise ValueError(
                    f"{centers!r} has no cluster_centers_: pass a fitted KMeans, or use "
                    "Distortion.from_labels"
                )
            if (names := getattr(centers, "feature_names_in_", None)) is not None:
                self.columns = tuple(names)
            centers = centers.cluster_centers_
        self._cells = Nearest(centers, metric="sqeuclidean")

    @classmethod
    def from_labels(
        cls, X: ArrayLike, labels: ArrayLike, *, metric: MetricLike = "sqeuclidean"
    ) -> Self:
        """The loss to the nearest barycentre of these groups.

        The loss from x to a group is the mean of D(x, y), less half the mean of D(y, y′), over its
        points y and y′, with y = y′ included. Under ``"sqeuclidean"`` that is the squared distance
        to the group's mean.

        Parameters
        ----------
        X : array_like of shape (n,) or (n, d)
            The sample. With ``metric="precomputed"`` it is a matrix, and the rule takes rows of
            dissimilarities to that sample.
        labels : array_like of shape (n,)
            The group of each row.
        metric : str or callable, default "sqeuclidean"
            The dissimilarity D. It is refused where the sample shows that it is not of negative
            type.

        Returns
        -------
        Distortion
            The rule. Its cells are numbered in the order of the labels.

        Examples
        --------
        >>> from uproc.families import Distortion
        >>> Distortion.from_labels([0, 2, 9], ["a", "a", "b"], metric="euclidean")([1, 8])
        array([0.5, 1. ])
        """
        sample = as_sample(X, metric)
        codes = np.unique(SampleLabels(labels).label_sample(sample), return_inverse=True)[1]
        return cls._of_groups(sample, np.ones(len(sample)), codes).with_columns(sample.columns)

    @classmethod
    def _of_groups(cls, members: Sample, weights: Floats, labels: Ints) -> Self:
        """The labels count from 0 without gaps, and the weights are positive."""
        if members.metric.spec != "sqeuclidean":
            rule = cls.__new__(cls)
            rule._cells = NearestGroup(members, weights, labels)
            return rule
        # Measured from one of its own points, a mean keeps its digits far from the origin.
        origins = members.points[np.unique(labels, return_index=True)[1]]
        offsets = moves.cell_means(members.points - origins[labels], weights, labels, len(origins))
        return cls(origins + offsets[: len(origins)])

    @property
    def partition(self) -> Nearest | NearestGroup:
        """The cells."""
        return self._cells.with_columns(self.columns)

    @property
    def centers(self) -> Floats | None:
        """The centres, under ``"sqeuclidean"``."""
        return self._cells.centers if isinstance(self._cells, Nearest) else None

    @property
    def metric(self) -> MetricLike:
        """The dissimilarity D."""
        return self._cells.metric

    @property
    def default_metric(self) -> MetricLike:
        """Its own `metric`."""
        return self.metric

    @property
    def function(self) -> Self:
        """The rule itself, which is a function of rows."""
        return self

    def __call__(self, X: ArrayLike) -> Floats:  # type: ignore[override]
        """The loss of each point, or of each row of dissimilarities under a precomputed metric."""
        check_columns(self.columns, column_names(X))
        return self.losses(sample_of(as_points(as_floats(X, "X")), self.metric))

    def losses(self, sample: Sample) -> Floats:
        """The loss of each point of a checked sample."""
        if isinstance(self._cells, NearestGroup):
            return np.asarray(self._cells.losses(sample).min(axis=1))
        points, centres, metric = sample.points, self._cells.centers, as_metric(self.metric)
        if points.shape[1] != centres.shape[1]:
            raise ValueError(
                f"these centres have dimension {centres.shape[1]}, "
                f"but X has dimension {points.shape[1]}"
            )
        losses = np.empty(len(points))
        for part in slices(len(points), max(1, 2**17 // len(centres))):
            losses[part] = metric.block(centres, points[part]).min(axis=0)
        return losses

    def on(self, sample: Sample, name: str = "the kernel") -> FunctionKernel:
        """The loss on a sample."""
        return _Losses(self, sample, name)

    def _check_metric(self, given: MetricLike) -> None:
        if _name(given) != _name(self.metric):
            raise ValueError(
                f"this Distortion has the metric {self.metric!r}, not {given!r}: leave metric= "
                "out, or make one with Distortion.from_labels(X, labels, metric=...)"
            )

    @property
    def _key(self) -> Hashable | None:
        return self._cells._key and ("Distortion", self._cells._key)

    def __repr__(self) -> str:
        if self.centers is None:
            return f"Distortion({self._cells!r})"
        centers = " ".join(np.array2string(self.centers, threshold=24, separator=", ").split())
        return f"Distortion({centers})"


class _Losses(FunctionKernel):
    """A `Distortion` on one sample, whose rows may be known by their dissimilarities alone."""

    uses_metric = True

    def __init__(self, rule: Distortion, sample: Sample, name: str) -> None:
        super().__init__(rule, 1, None, sample, name)
        self._losses = rule.losses(sample)

    def checked(self, tuples: Tuples) -> Floats:
        """The loss of each of these rows."""
        return np.asarray(self._losses[tuples[0]])


def _name(metric: MetricLike) -> MetricLike:
    """One name for all the spellings of a metric."""
    if is_precomputed(metric):
        return "precomputed"
    return as_metric(metric, np.array([[0.0], [1.0]])).spec
