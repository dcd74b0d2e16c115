"""What every partition has in common."""

from abc import abstractmethod
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_points
from uproc._migrations import public
from uproc.core.kernel_class import KernelClass
from uproc.core.rule import Rule, RuleList
from uproc.pairs.sample import Sample, check_columns, column_names
from uproc.partitions.kernel_class import PartitionKernels


@public("uproc.partitions")
class Partition(Rule):
    """The type of our partitions. One of your own is a plain function from `X` to labels.

    Rules with equal parameters are equal, and can be keys of a dict.

    Examples
    --------
    >>> from uproc.partitions import Cuts, Partition
    >>> isinstance(Cuts([0.5]), Partition), Cuts([0.5]).n_cells, Cuts([0.5])([0.2, 0.7])
    (True, 2, array([0, 1]))
    """

    @property
    @abstractmethod
    def n_cells(self) -> int | None:
        """The number of cells, or None for a function, which does not say."""

    @property
    def degree(self) -> int:
        """Always 2: its kernel is D · 1{the pair shares a cell}."""
        return 2

    @property
    def partition(self) -> "Partition":
        """Itself."""
        return self

    @property
    def default_metric(self) -> str:
        """The Euclidean distance."""
        return "euclidean"

    @staticmethod
    def _kernel_class(rules: "RuleList[Partition]", sample: Sample) -> KernelClass:
        return PartitionKernels(rules, sample)

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points.

        Parameters
        ----------
        X : array_like of shape (n,) or (n, d)
            The points.

        Returns
        -------
        ndarray of int, shape (n,)
            The cell of each point, from 0.
        """
        if self.columns is not None:
            check_columns(self.columns, column_names(X))
        return self.label_points(as_points(X))

    @abstractmethod
    def label_points(self, points: Floats) -> Ints:
        """Label checked points of shape (n, d)."""

    def label_sample(self, sample: Sample) -> Ints:
        """Label a sample's points, which may be known by their dissimilarities alone."""
        if sample.precomputed:
            raise ValueError(
                f"{type(self).__name__} needs coordinates, but X is a precomputed matrix: "
                "pass labels instead"
            )
        return self.label_points(sample.points)

    def _check_dimension(self, points: Floats, dimension: int) -> None:
        if points.shape[1] != dimension:
            raise ValueError(
                f"this {type(self).__name__} labels points of dimension {dimension}, "
                f"but X has dimension {points.shape[1]}"
            )


class SingleCell(Partition):
    """The whole space as one cell."""

    @property
    def n_cells(self) -> int:
        """Always 1."""
        return 1

    def label_points(self, points: Floats) -> Ints:
        return np.zeros(len(points), np.intp)

    def label_sample(self, sample: Sample) -> Ints:
        return self.label_points(sample.points)

    @property
    def _key(self) -> Hashable:
        return "Whole"

    def __repr__(self) -> str:
        return "<one cell>"
