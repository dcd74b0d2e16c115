"""Distributions on finitely many points."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, as_points, frozen
from uproc._migrations import Stored, public
from uproc.distributions.base import Distribution
from uproc.pairs.distinct import Distinct
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import MAX_COORDINATE, Sample, column_names
from uproc.truth.cache import digest_of, remembered
from uproc.truth.panels import FRACTIONS


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Atoms(Distribution, Stored):
    """Finitely many points with masses: any data set, as a population whose truth is known.

    Every metric, rule and kernel is exact, and so is the optimum wherever the family's search is.
    Draws are with replacement. On many points, an excess costs only the points that changed cell,
    after a set-up that is shared as for `Numerical`.

    Parameters
    ----------
    points : array_like of shape (N,) or (N, d)
        The points, which may repeat. A data frame gives the columns their names, and a rule that
        was fitted on other names is then refused.
    weights : array_like of shape (N,), optional
        Their masses, up to a factor. The default is equal masses.

    Examples
    --------
    >>> from uproc.distributions import Atoms
    >>> from uproc.families import Intervals
    >>> Atoms([-1, 0, 1], [1, 1, 2]).optimum(Intervals(2))
    Optimum(partition=Cuts([0.5]), risk=0.125, exact=True)
    """

    points: Floats
    weights: Floats
    _kind, cube_dimension = "atoms", 1

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        rows = as_points(points, "points", least=1)
        if abs(rows).max() > MAX_COORDINATE:
            raise ValueError(f"points has values beyond {MAX_COORDINATE:g}: rescale it")
        object.__setattr__(self, "points", frozen(rows[:, 0] if rows.shape[1] == 1 else rows))
        object.__setattr__(self, "weights", as_weights(weights, len(rows), "points"))
        object.__setattr__(self, "_columns", column_names(points))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        return self.points.take(draw_indices(self.weights, n, np.random.default_rng(rng)), axis=0)

    def from_cube(self, U: Floats) -> Floats:
        """Map one column of the unit interval to points. See `Distribution`."""
        points, mass = self._support
        return points[mass.cumsum()[:-1].searchsorted(U[:, 0])]

    @cached_property
    def _key(self) -> Hashable:
        return type(self), digest_of(self.points, self.weights)

    @property
    def _dimension(self) -> int:
        return self.points.size // len(self.points)

    @property
    def _support(self) -> tuple[Floats, Floats]:
        """The distinct points that have mass, sorted, and their masses."""

        def merge() -> tuple[Floats, Floats]:
            held = self.weights > 0
            rows = self.points[held].reshape(-1, self._dimension)
            distinct = Distinct(Sample(rows, as_metric(None)), self.weights[held])
            return np.ascontiguousarray(distinct.sample.points), distinct.mass

        return remembered((self._key, "support"), merge)

    @property
    def _data_set(self) -> Floats | None:  # type: ignore[override]
        equal = self.weights.min() == self.weights.max()
        return self.points.reshape(-1, self._dimension) if equal else None

    def _corners(self) -> tuple[Floats, Floats]:
        points = self._support[0]
        return (points[:1], points[-1:]) if self._dimension == 1 else (points, points)

    def _knots(self, order: int) -> Floats:
        x = self._support[0][:, 0]
        return np.unique([np.nextafter(x, -np.inf), x])  # Each atom has a panel of its own.

    def _masses(self, edges: Floats) -> Floats:
        points, mass = self._support
        masses = np.zeros((len(edges) - 1, len(FRACTIONS)))
        masses[edges.searchsorted(points[:, 0]) - 1, -1] = mass
        return masses

    def __repr__(self) -> str:
        if self.points.size > 12:
            return f"Atoms(<{len(self.points):,} points of dimension {self._dimension}>)"
        return f"Atoms({self.points.tolist()}, {self.weights.round(6).tolist()})"


def as_weights(weights: ArrayLike | None, count: int, items: str) -> Floats:
    """Read-only probabilities, in proportion to the weights."""
    values = np.ones(count) if weights is None else as_floats(weights, "weights")
    if values.shape != (count,):
        raise ValueError(f"there are {count} {items}, but weights has shape {values.shape}")
    if values.min() < 0:
        raise ValueError(f"weights must not be negative, but entry {values.argmin()} is")
    if not 0 < (total := values.sum()) < np.inf:
        raise ValueError(f"weights must have a positive, finite sum, not {total}")
    return frozen(values / total)


def draw_indices(weights: Floats, n: int, rng: np.random.Generator) -> np.ndarray:
    """Independent indices with these probabilities."""
    n = as_count(n, "n", least=0)
    if weights.min() == weights.max():
        return rng.integers(len(weights), size=n)
    if len(weights) > 8:
        return rng.choice(len(weights), n, p=weights)
    u, indices, steps = rng.random(n), np.zeros(n, np.int8), weights.cumsum()
    for step in steps[:-1] / steps[-1]:  # A few comparisons beat a binary search.
        indices += u >= step
    return indices
