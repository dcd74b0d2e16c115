"""What every rule has in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_points
from uproc._results import EqualByKey
from uproc.pairs.sample import Sample


class Partition(EqualByKey, ABC):
    """The type of our rules. A rule of your own is a plain function from `X` to labels.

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
        return self._label(as_points(X))

    @abstractmethod
    def _label(self, points: Floats) -> Ints:
        """Label checked points of shape (n, d)."""

    def _label_sample(self, sample: Sample) -> Ints:
        if sample.precomputed:
            raise ValueError(
                f"{type(self).__name__} needs coordinates, but X is a precomputed matrix: "
                "pass labels instead"
            )
        return self._label(sample.points)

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

    def _label(self, points: Floats) -> Ints:
        return np.zeros(len(points), np.intp)

    def _label_sample(self, sample: Sample) -> Ints:
        return self._label(sample.points)

    @property
    def _key(self) -> Hashable:
        return "Whole"

    def __repr__(self) -> str:
        return "<one cell>"


def label_points(rule: Partition, points: Floats) -> Ints:
    """The cells of checked points of shape (n, d)."""
    return rule._label(points)


def label_sample(rule: Partition, sample: Sample) -> Ints:
    """The cells of a sample's points, which may be known by their dissimilarities alone."""
    return rule._label_sample(sample)


def rule_key(rule: Partition) -> Hashable | None:
    """A cache key, equal for rules that always label alike; None where that is not known."""
    return rule._key
