"""The normal distribution."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, frozen
from uproc.distributions.base import Distribution
from uproc.distributions.exact.half_spaces import GaussianSolver
from uproc.distributions.mesh import masses_from_tails
from uproc.families import Family, HalfSpaces, Intervals
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import MAX_COORDINATE
from uproc.partitions import Cuts, HalfSpace, Partition

_KNOTS = np.linspace(-12, 12, 33)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Gaussian(Distribution):
    """The normal distribution, on the line or in any dimension.

    Parameters
    ----------
    mean : float or array_like of shape (d,)
        The mean. A single number serves every axis.
    cov : float or array_like of shape (d,) or (d, d)
        The covariance matrix, its diagonal, or one variance (not a standard deviation) for every
        axis. It may be singular, but not zero.

    Examples
    --------
    >>> from uproc.distributions import Gaussian
    >>> from uproc.partitions import HalfSpace
    >>> truth = Gaussian([0, 0, 0], 1)
    >>> round(truth.risk(HalfSpace([1, 1, 0], 0), metric="sqeuclidean"), 6)  # 3 − 2/π
    2.36338
    """

    mean: Floats
    cov: Floats
    _root: Floats
    _formulas = GaussianSolver

    def __init__(self, mean: ArrayLike, cov: ArrayLike) -> None:
        centre, matrix = as_floats(mean, "mean"), as_floats(cov, "cov")
        sizes = {*centre.shape, *matrix.shape} or {1}
        if centre.ndim > 1 or matrix.ndim > 2 or len(sizes) > 1 or 0 in sizes:
            raise ValueError(
                "mean and cov must have shapes (d,) and (d, d), "
                f"not {centre.shape} and {matrix.shape}"
            )
        if abs(centre).max() > MAX_COORDINATE or abs(matrix).max() > MAX_COORDINATE**2:
            raise ValueError(f"mean and cov give values beyond {MAX_COORDINATE:g}: rescale them")
        ones = np.ones(sizes.pop())
        matrix = matrix if matrix.ndim == 2 else np.diag(matrix * ones)
        if abs(matrix - matrix.T).max() > 1e-8 * abs(matrix).max():
            raise ValueError("cov must be symmetric")
        matrix = (matrix + matrix.T) / 2
        # As correlations, so that axes in very different units keep their digits.
        scale = np.sqrt(abs(matrix.diagonal()))
        scale[scale == 0] = 1
        values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
        if values[-1] <= 0 or values[0] < -1e-10 * values[-1]:
            raise ValueError("cov must be positive semi-definite and not zero")
        values[values < 1e-15 * len(values) * values[-1]] = 0
        # The symmetric root, which does not depend on the signs that LAPACK gives the vectors.
        root = (vectors * np.sqrt(values)) @ vectors.T * scale
        for name, value in [("mean", centre * ones), ("cov", matrix), ("_root", root)]:
            object.__setattr__(self, name, frozen(value))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        shape = as_count(n, "n", least=0), self._dimension
        z = np.random.default_rng(rng).standard_normal(shape)
        if self._dimension == 1:
            return np.asarray(self.mean + self._root[0] * z[:, 0])
        return self.mean + z @ self._root

    @property
    def _key(self) -> Hashable:
        return type(self), self.mean.tobytes(), self.cov.tobytes()

    @property
    def _dimension(self) -> int:
        return len(self.mean)

    def _known_optimum(self, family: Family, metric: Metric) -> Partition | None:
        if type(family) is HalfSpaces:  # Through the mean, across the first principal axis.
            normal = np.linalg.eigh(self.cov).eigenvectors[:, -1]
            normal = normal * np.sign(normal[abs(normal).argmax()])
            return HalfSpace(normal, normal @ self.mean)
        return Cuts(self.mean) if self._dimension == 1 and family == Intervals(2) else None

    def _corners(self) -> tuple[Floats, Floats]:
        everywhere = np.full((1, self._dimension), np.inf)
        return -everywhere, everywhere

    def _knots(self, order: int) -> Floats:
        knots = self.mean + math.sqrt(self.cov.item()) * _KNOTS
        if not np.diff(knots).all():
            raise ValueError(f"{self!r} is too narrow for floating point there: move it nearer 0")
        return knots

    def _masses(self, edges: Floats) -> Floats:
        from scipy.special import ndtr

        z = (edges - self.mean) / math.sqrt(self.cov.item())
        return masses_from_tails(ndtr, lambda x: ndtr(-x), 0.0, z[:-1], z[1:])

    def __repr__(self) -> str:
        if self._dimension == 1:
            return f"Gaussian({self.mean.item()}, {self.cov.item()})"
        if self._dimension > 4:
            return f"Gaussian(<dimension {self._dimension}>)"
        return f"Gaussian({self.mean.tolist()}, {self.cov.tolist()})"
