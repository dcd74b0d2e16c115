"""The normal distribution."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, frozen
from uproc._migrations import Stored, public
from uproc.distributions.base import Distribution
from uproc.distributions.mesh import masses_from_tails
from uproc.pairs.sample import MAX_COORDINATE

_KNOTS = np.linspace(-12, 12, 33)


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Gaussian(Distribution, Stored):
    """The normal distribution, on the line or in any dimension.

    Parameters
    ----------
    mean : float or array_like of shape (d,)
        The mean. A single number serves every axis.
    cov : float or array_like of shape (d,) or (d, d)
        The covariance matrix, its diagonal, or one variance (not a standard deviation) for every
        axis. It may be singular, but not zero. A diagonal or one variance costs time and memory
        in proportion to d, except in `variances`.

    Examples
    --------
    >>> from uproc.distributions import Gaussian
    >>> from uproc.partitions import HalfSpace
    >>> truth = Gaussian([0, 0, 0], 1)
    >>> round(truth.risk(HalfSpace([1, 1, 0], 0), metric="sqeuclidean"), 6)  # 3 − 2/π
    2.36338
    """

    mean: Floats
    # A square root of the covariance matrix, or the diagonal of one.
    _root: Floats
    # The covariance matrix, or its diagonal if the rest is zero.
    _compact_cov: Floats
    _kind = "gaussian"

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
        if matrix.ndim == 2:
            if abs(matrix - matrix.T).max() > 1e-8 * abs(matrix).max():
                raise ValueError("cov must be symmetric")
            matrix = (matrix + matrix.T) / 2
        compact = frozen(_compact(matrix) if matrix.ndim == 2 else matrix * ones)
        root = frozen(_square_root(compact))
        vars(self).update(mean=frozen(centre * ones), _compact_cov=compact, _root=root)

    @cached_property
    def cov(self) -> Floats:
        """The covariance matrix, of shape (d, d)."""
        compact = self._compact_cov
        return compact if compact.ndim == 2 else frozen(np.diag(compact))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        shape = as_count(n, "n", least=0), self._dimension
        points = self._from_normals(np.random.default_rng(rng).standard_normal(shape))
        return points[:, 0] if self._dimension == 1 else points

    def from_cube(self, U: Floats) -> Floats:
        """Map rows of the unit cube to points. See `Distribution`."""
        from scipy.special import ndtri

        return self._from_normals(ndtri(U))

    def _from_normals(self, z: Floats) -> Floats:
        return self.mean + (z @ self._root if self._root.ndim == 2 else z * self._root)

    @property
    def _key(self) -> Hashable:
        return type(self), self.mean.tobytes(), self._compact_cov.tobytes()

    @property
    def _dimension(self) -> int:
        return len(self.mean)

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


def _compact(cov: Floats) -> Floats:
    """The diagonal of a diagonal matrix; any other matrix as it is."""
    return cov.diagonal() if np.count_nonzero(cov) == np.count_nonzero(cov.diagonal()) else cov


def _square_root(cov: Floats) -> Floats:
    """A matrix R with RᵀR = cov; for a diagonal, the diagonal of R."""
    # As correlations, so that axes in very different units keep their digits.
    scale = np.sqrt(abs(cov.diagonal() if cov.ndim == 2 else cov))
    scale[scale == 0] = 1
    if cov.ndim == 2:
        values, vectors = np.linalg.eigh(cov / np.outer(scale, scale))
    else:
        values = cov / (scale * scale)
    if values.max() <= 0 or values.min() < -1e-10 * values.max():
        raise ValueError("cov must be positive semi-definite and not zero")
    roots = np.sqrt(np.where(values < 1e-15 * len(values) * values.max(), 0, values))
    # The symmetric root, which does not depend on the signs that LAPACK gives the vectors.
    return np.asarray(((vectors * roots) @ vectors.T if cov.ndim == 2 else roots) * scale)
