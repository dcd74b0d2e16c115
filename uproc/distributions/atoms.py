"""Distributions on finitely many points."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, as_points, frozen
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.distributions.base import Distribution
from uproc.distributions.cache import Cache, metric_key
from uproc.distributions.exact.finite import FiniteSolver
from uproc.distributions.exact.finite_kernels import FiniteKernelSolver
from uproc.distributions.exact.panels import FRACTIONS
from uproc.distributions.exact.solver import Solver
from uproc.distributions.population import FEW_POINTS, PopulationSolver
from uproc.distributions.sobol import sobol_nodes
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.distinct import Distinct
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import MAX_COORDINATE, Sample

_SUPPORTS, _SOLVERS = Cache(16), Cache(4)


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Atoms(Distribution):
    """Finitely many points with masses: any data set, as a population whose truth is known.

    Every metric, rule and kernel is exact, and so is the optimum wherever the family's search is.
    Draws are with replacement. On many points, an excess costs only the points that changed cell,
    after a set-up that is shared as for `Numerical`.

    Parameters
    ----------
    points : array_like of shape (N,) or (N, d)
        The points, which may repeat.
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

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        rows = as_points(points, "points", least=1)
        if abs(rows).max() > MAX_COORDINATE:
            raise ValueError(f"points has values beyond {MAX_COORDINATE:g}: rescale it")
        object.__setattr__(self, "points", frozen(rows[:, 0] if rows.shape[1] == 1 else rows))
        object.__setattr__(self, "weights", as_weights(weights, len(rows), "points"))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        return self.points.take(draw_indices(self.weights, n, np.random.default_rng(rng)), axis=0)

    @cached_property
    def _key(self) -> Hashable:
        digest = hashlib.sha256(self.points.tobytes() + self.weights.tobytes()).digest()
        return type(self), self.points.shape, digest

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

        return _SUPPORTS.recall((self._key,), merge)

    def _metric(self, metric: MetricLike | None) -> Metric:
        # A metric with parameters fits them to a data set, which unequal weights are not.
        equal = self.weights.min() == self.weights.max()
        return as_metric(metric, self.points.reshape(-1, self._dimension) if equal else None)

    def _solver(self, metric: Metric) -> Solver:
        points, mass = self._support
        on_the_line = self._dimension == 1 and metric.axis_power(1)
        if len(mass) <= FEW_POINTS or on_the_line:
            return FiniteSolver(points.copy(), mass, metric)
        key = self._key, metric_key(metric)
        return _SOLVERS.recall(key, lambda: PopulationSolver(points.copy(), mass, metric))

    def _kernel_solver(self, degree: int) -> FiniteKernelSolver:
        points, mass = self._support
        return FiniteKernelSolver(points.copy(), mass)

    def _nodes(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        points, mass = self._support
        if len(mass) <= count:
            return points, mass
        steps = mass.cumsum()[:-1]
        return sobol_nodes(count, 1, lambda u: points[steps.searchsorted(u[:, 0])], rng)

    def _diameter(self, metric: Metric) -> float:
        return largest_dissimilarity(Sample(self._support[0].copy(), metric))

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
