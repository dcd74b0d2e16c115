"""Mixtures of distributions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed
from uproc._migrations import public
from uproc.distributions.atoms import Atoms, as_weights, draw_indices
from uproc.distributions.base import Distribution, draw, lay_nodes
from uproc.distributions.exact.boxes import BoxSolver
from uproc.distributions.exact.line import LineSolver
from uproc.distributions.exact.solver import KernelSolver, Solver, not_exact
from uproc.distributions.gaussian import Gaussian, gaussian_solver
from uproc.distributions.uniform import Uniform
from uproc.pairs.metrics import Metric


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Mixture(Distribution):
    """A point comes from one of the parts, chosen at random.

    The truth is exact for any built-in parts on the line. In higher dimensions they must be all
    boxes, all Gaussians or all `Atoms`.

    Parameters
    ----------
    parts : iterable of Distribution
        Of one dimension. They may be mixtures themselves.
    weights : array_like, optional
        Their probabilities, up to a factor. The default is equal ones.

    Examples
    --------
    >>> from uproc.distributions import Mixture, Uniform
    >>> from uproc.families import Intervals
    >>> best = Mixture([Uniform(0, 1), Uniform(3, 4)]).optimum(Intervals(2))
    >>> best.partition.points, round(best.risk, 6)
    (array([2.]), 0.166667)
    """

    parts: tuple[Distribution, ...]
    weights: Floats

    def __init__(self, parts: Iterable[Distribution], weights: ArrayLike | None = None) -> None:
        if not isinstance(parts, Iterable):
            raise TypeError(f"parts must be a list of distributions, not {type(parts).__name__}")
        object.__setattr__(self, "parts", tuple(parts))
        if not self.parts:
            raise ValueError("parts is empty: give at least one distribution")
        for index, part in enumerate(self.parts):
            if not isinstance(part, Distribution):
                raise TypeError(
                    f"parts[{index}] must be a Distribution, not {type(part).__name__}: "
                    "wrap one from scipy.stats in Continuous"
                )
        _common_dimension(part._dimension for part in self.parts)
        object.__setattr__(self, "weights", as_weights(weights, len(self.parts), "parts"))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        stream = np.random.default_rng(rng)
        chosen = draw_indices(self.weights, n, stream)
        counts = np.bincount(chosen, minlength=len(self.parts)).tolist()
        drawn = [draw(part, k, stream) for part, k in zip(self.parts, counts, strict=True) if k]
        dimension = _common_dimension([self._dimension, *(rows.shape[1] for rows in drawn)]) or 1
        points = np.empty((len(chosen), dimension))
        if drawn:
            points[np.argsort(chosen, kind="stable")] = np.concatenate(drawn)
        return points[:, 0] if dimension == 1 else points

    @cached_property
    def _leaves(self) -> list[tuple[float, Any]]:
        """The parts that have mass and are no mixtures, with their probabilities."""
        return [
            (weight * share, leaf)
            for weight, part in zip(self.weights.tolist(), self.parts, strict=True)
            if weight
            for share, leaf in (part._leaves if isinstance(part, Mixture) else [(1.0, part)])
        ]

    @cached_property
    def _as_atoms(self) -> Atoms | None:
        if not self._all(Atoms):
            return None
        return Atoms(
            np.concatenate([leaf.points for _, leaf in self._leaves]),
            np.concatenate([weight * leaf.weights for weight, leaf in self._leaves]),
        )

    def _all(self, kind: type) -> bool:
        return all(isinstance(leaf, kind) for _, leaf in self._leaves)

    @cached_property
    def _key(self) -> Hashable | None:
        keys = tuple(part._key for part in self.parts)
        return None if None in keys else (type(self), keys, self.weights.tobytes())

    @property
    def _dimension(self) -> int | None:
        return _common_dimension(part._dimension for part in self.parts)

    def _solver(self, metric: Metric) -> Solver:
        if self._as_atoms:
            return self._as_atoms._solver(metric)
        if all(leaf._dimension == 1 and hasattr(leaf, "_knots") for _, leaf in self._leaves):
            atoms = any(isinstance(leaf, Atoms) for _, leaf in self._leaves)
            return LineSolver(self._leaves, metric, atoms=atoms)
        if self._all(Uniform):
            return BoxSolver(self._leaves, metric)
        if self._all(Gaussian):
            return gaussian_solver(self._leaves, metric)
        raise not_exact(
            "a mixture is exact for built-in parts on the line, and elsewhere if they are all "
            "boxes, all Gaussians or all Atoms"
        )

    def _kernel_solver(self, degree: int) -> KernelSolver:
        atoms = self._as_atoms
        return atoms._kernel_solver(degree) if atoms else super()._kernel_solver(degree)

    def _nodes(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        weights = np.array([weight for weight, _ in self._leaves])
        if len(weights) > count:
            raise ValueError(f"points is too few for a mixture of {len(weights):,} parts: raise it")
        # Sobol' points are balanced in powers of two: double the part with the heaviest points.
        counts = np.ones(len(weights), np.intp)
        while (fits := counts <= count - counts.sum()).any():
            counts[(fits * weights / counts).argmax()] *= 2
        leaves = zip(self._leaves, counts.tolist(), strict=True)
        nodes = [(weight, *lay_nodes(leaf, size, rng)) for (weight, leaf), size in leaves]
        _common_dimension(points.shape[1] for _, points, _ in nodes)
        masses = np.concatenate([weight * mass for weight, _, mass in nodes])
        return np.concatenate([points for _, points, _ in nodes]), masses

    def _check_moment(self, order: int) -> None:
        for _, leaf in self._leaves:
            leaf._check_moment(order)

    def _corners(self) -> tuple[Floats, Floats]:
        lows, highs = zip(*(leaf._corners() for _, leaf in self._leaves), strict=True)
        return np.concatenate(lows), np.concatenate(highs)

    def _diameter(self, metric: Metric) -> float:
        return self._as_atoms._diameter(metric) if self._as_atoms else super()._diameter(metric)

    def __repr__(self) -> str:
        return f"Mixture({list(self.parts)}, {self.weights.round(6).tolist()})"


def _common_dimension(dimensions: Iterable[int | None]) -> int | None:
    known = sorted({dimension for dimension in dimensions if dimension})
    if len(known) > 1:
        raise ValueError(f"the parts must have one dimension, but have dimensions {known}")
    return known[0] if known else None
