"""Cells bounded by cuts and hyperplanes."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_count, as_floats, as_number, frozen
from uproc._migrations import public
from uproc.partitions.base import Partition


def midpoint(left: float, right: float) -> float:
    """A cut that parts left < right: their middle, or `left` where that rounds up to `right`."""
    middle = (left + right) / 2
    return float(middle if middle < right else left)


def heights(points: Floats, normal: Floats) -> Floats:
    """``points @ normal``, equal for equal points: in BLAS, rounding depends on a row's place."""
    out = np.zeros(len(points))
    for column, weight in zip(points.T, normal, strict=True):
        out += weight * column
    return out


def _as_vector(values: ArrayLike, name: str) -> Floats:
    if type(values) is float and math.isfinite(values):  # A shortcut for the fit of two intervals.
        return frozen(np.array([values]))
    vector = np.atleast_1d(as_floats(values, name))
    if vector.ndim != 1:
        raise ValueError(f"{name} must be a flat list of numbers, not of shape {vector.shape}")
    return frozen(vector)


@public("uproc.partitions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Cuts(Partition):
    """Intervals (c_{k−1}, c_k] of the line.

    Parameters
    ----------
    points : array_like
        The cuts, in any order and all different. With none, the line is one cell.

    Examples
    --------
    >>> from uproc.partitions import Cuts
    >>> Cuts([0.5, 2])([0.5, 0.7, 3])
    array([0, 1, 2])
    """

    points: Floats

    def __init__(self, points: ArrayLike) -> None:
        cuts = _as_vector(points, "points")
        if len(cuts) > 1:
            cuts = frozen(np.sort(cuts))
            repeated = cuts[1:][cuts[1:] == cuts[:-1]]
            if repeated.size:
                raise ValueError(f"points must differ, but holds {repeated[0]} twice")
        object.__setattr__(self, "points", cuts)

    @property
    def n_cells(self) -> int:
        """One more than the number of cuts."""
        return len(self.points) + 1

    @property
    def cuts(self) -> Floats:
        return self.points

    def label_points(self, points: Floats) -> Ints:
        self._check_dimension(points, 1)
        if len(self.points) == 1:
            return np.asarray(points[:, 0] > self.points[0], np.intp)
        if len(self.points) > 8:
            return self.points.searchsorted(points[:, 0])
        labels = np.zeros(len(points), np.int8)
        for cut in self.points:  # A few comparisons beat a binary search.
            labels += points[:, 0] > cut
        return labels.astype(np.intp)

    @property
    def _key(self) -> Hashable:
        return "Cuts", self.points.tobytes()

    def __repr__(self) -> str:
        return f"Cuts({self.points.tolist()})"


@public("uproc.partitions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class HalfSpace(Partition):
    """Two cells: 1 where normal · x > offset, else 0.

    Parameters
    ----------
    normal : array_like of shape (d,)
        Any vector but zero.
    offset : float
        The threshold.

    Examples
    --------
    >>> from uproc.partitions import HalfSpace
    >>> HalfSpace([1, 1], 1)([[0, 1], [1, 1]])
    array([0, 1])
    """

    normal: Floats
    offset: float

    def __init__(self, normal: ArrayLike, offset: float) -> None:
        object.__setattr__(self, "normal", _as_vector(normal, "normal"))
        object.__setattr__(self, "offset", as_number(offset, "offset"))
        if not self.normal.any():
            raise ValueError("normal must not be zero")

    @property
    def n_cells(self) -> int:
        """Always 2."""
        return 2

    def label_points(self, points: Floats) -> Ints:
        self._check_dimension(points, len(self.normal))
        return (heights(points, self.normal) > self.offset).astype(np.intp)

    @property
    def _key(self) -> Hashable:
        return "HalfSpace", self.normal.tobytes(), self.offset

    def __repr__(self) -> str:
        return f"HalfSpace({self.normal.tolist()}, {self.offset})"


@public("uproc.partitions")
@dataclass(frozen=True, eq=False, repr=False)
class Tree(Partition):
    """Boxes from nested splits. Leaves are numbered from left to right.

    Parameters
    ----------
    axis : int
        The coordinate to split on.
    at : float
        A point with ``x[axis] <= at`` goes left.
    left, right : Tree or None
        Each side is split further, or is a leaf.

    Examples
    --------
    >>> from uproc.partitions import Tree
    >>> Tree(0, 0.5, right=Tree(1, 0.5))([[0, 0], [1, 0], [1, 1]])
    array([0, 1, 2])
    """

    axis: int
    at: float
    left: "Tree | None" = None
    right: "Tree | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "axis", as_count(self.axis, "axis", least=0))
        object.__setattr__(self, "at", as_number(self.at, "at"))
        for name, side in [("left", self.left), ("right", self.right)]:
            if side is not None and not isinstance(side, Tree):
                raise TypeError(f"{name} must be a Tree or None, not {type(side).__name__}")

    @cached_property
    def n_cells(self) -> int:
        """The number of leaves."""
        return sum(side.n_cells if side else 1 for side in (self.left, self.right))

    def label_points(self, points: Floats) -> Ints:
        if self.axis >= points.shape[1]:
            raise ValueError(
                f"this Tree splits on axis {self.axis}, but X has dimension {points.shape[1]}"
            )
        goes_right = points[:, self.axis] > self.at
        labels = goes_right.astype(np.intp) * (self.left.n_cells if self.left else 1)
        for side, inside in [(self.left, ~goes_right), (self.right, goes_right)]:
            if side:
                labels[inside] += side.label_points(points[inside])
        return labels

    @cached_property
    def _key(self) -> Hashable:
        return "Tree", self.axis, self.at, self.left, self.right

    def __repr__(self) -> str:
        sides = [("left", self.left), ("right", self.right)]
        splits = "".join(f", {name}={side}" for name, side in sides if side)
        return f"Tree({self.axis}, {self.at}{splits})"
