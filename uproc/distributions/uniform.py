"""The uniform distribution on an interval or a box."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, as_number, frozen
from uproc._migrations import public
from uproc._results import Numbers
from uproc.distributions.base import Distribution
from uproc.pairs.sample import MAX_COORDINATE
from uproc.truth.panels import FRACTIONS


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Uniform(Distribution):
    """The uniform distribution on an interval, or on a box.

    Parameters
    ----------
    low, high : float or array_like of shape (d,)
        The ends, or the corners. A single number serves every axis.

    Examples
    --------
    >>> from uproc.distributions import Uniform
    >>> from uproc.partitions import Tree
    >>> round(Uniform([0, 0], [1, 1]).risk(Tree(0, 0.5), metric="cityblock"), 9)
    0.25
    """

    low: Numbers
    high: Numbers
    _kind = "box"

    def __init__(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> None:
        if isinstance(low, int | float) and isinstance(high, int | float):
            ends: tuple[Numbers, Numbers] = as_number(low, "low"), as_number(high, "high")
            valid = -MAX_COORDINATE <= low < high <= MAX_COORDINATE
        else:
            ends = _as_corners(low, high)
            valid = bool(
                np.all(ends[0] < ends[1]) and np.abs(np.array(ends)).max() <= MAX_COORDINATE
            )
        if not valid:
            raise ValueError(
                f"low must be below high, and both within ±{MAX_COORDINATE:g}, "
                f"but they are {ends[0]} and {ends[1]}"
            )
        object.__setattr__(self, "low", ends[0])
        object.__setattr__(self, "high", ends[1])

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        n, dimension = as_count(n, "n", least=0), self._dimension
        points = np.random.default_rng(rng).random(n if dimension == 1 else (n, dimension))
        points *= self.high - self.low
        points += self.low
        return points

    def from_cube(self, U: Floats) -> Floats:
        """Map rows of the unit cube to points. See `Distribution`."""
        return self.low + (self.high - self.low) * U

    @property
    def _key(self) -> Hashable:
        return type(self), np.array([self.low, self.high]).tobytes()

    @property
    def _dimension(self) -> int:
        return 1 if isinstance(self.low, float) else len(self.low)

    def _corners(self) -> tuple[Floats, Floats]:
        return np.atleast_2d(self.low), np.atleast_2d(self.high)

    def _knots(self, order: int) -> Floats:
        return np.array([self.low, self.high])

    def _masses(self, edges: Floats) -> Floats:
        return np.outer(np.diff(edges) / (self.high - self.low), FRACTIONS)

    def __repr__(self) -> str:
        return f"Uniform({np.asarray(self.low).tolist()}, {np.asarray(self.high).tolist()})"


def _as_corners(low: ArrayLike, high: ArrayLike) -> tuple[Numbers, Numbers]:
    bottom, top = as_floats(low, "low"), as_floats(high, "high")
    shapes = {bottom.shape, top.shape} - {()}
    if len(shapes) > 1 or any(len(shape) > 1 or shape == (0,) for shape in shapes):
        raise ValueError(
            "low and high must be numbers or flat lists of one length, "
            f"not of shapes {bottom.shape} and {top.shape}"
        )
    bottom, top = np.broadcast_arrays(bottom, top)
    return (bottom.item(), top.item()) if bottom.size == 1 else (frozen(bottom), frozen(top))
