"""A matrix of dissimilarities: its checks, and `Lookup`, which makes a metric of it."""

import hashlib
import math

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, as_floats, frozen
from uproc._migrations import public
from uproc._results import EqualByKey
from uproc.pairs.metrics import MatrixMetric

# Single precision, or a file with six digits, is this far off.
_ROUNDING = 1e-5
# Distances computed from |x|² + |y|² − 2x·y in single precision can be this far off.
_COARSE_ROUNDING = 0.01


@public("uproc")
class Lookup(EqualByKey, MatrixMetric):
    """A metric on row numbers, which reads each dissimilarity from a matrix.

    Use it for objects that are not vectors, such as strings, graphs or curves. Number the objects
    from 0, and pass their numbers as `X`. Unlike ``metric="precomputed"``, one matrix then serves
    every sample of those objects, and ``Atoms(np.arange(len(D)))`` is their population.

    `Voronoi` takes its centres from the sample. Families that need coordinates refuse it.

    Parameters
    ----------
    D : array_like of shape (N, N) or (N (N − 1) / 2,)
        The dissimilarities, square or condensed as by `scipy.spatial.distance.pdist`. They must be
        symmetric and not negative, with a zero diagonal. The matrix is copied.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Voronoi
    >>> words = ["cat", "cart", "stone", "store"]
    >>> edits = uproc.Lookup([[0, 1, 5, 5], [1, 0, 5, 4], [5, 5, 0, 1], [5, 4, 1, 0]])
    >>> edits(1, 3)
    4.0
    >>> fit = uproc.minimize_scatter([0, 2, 3, 0], Voronoi(2), metric=edits, rng=0)
    >>> fit.labels, fit.rule([1])
    (array([0, 1, 1, 0]), array([0]))
    """

    def __init__(self, D: ArrayLike) -> None:
        super().__init__(frozen(np.ascontiguousarray(as_matrix(D, "D"))))
        self._digest = hashlib.sha256(self.matrix.data).hexdigest()

    @property
    def spec(self) -> "Lookup":  # type: ignore[override]
        """Itself, since that is what the user passes as ``metric=``."""
        return self

    @property
    def name(self) -> str:
        """It holds a checksum of the matrix, so equal matrices share their cached results."""
        return f"Lookup {self._digest}"

    @property
    def _key(self) -> str:
        return self._digest

    def check_points(self, points: Floats, argument: str) -> None:
        """Refuse anything but a column of row numbers of the matrix."""
        if points.shape[1] != 1:
            raise ValueError(
                f"under a Lookup, {argument} must be row numbers of shape (n,), but there are "
                f"{points.shape[1]} columns: np.arange(len(D)) stands for all the rows"
            )
        wrong = (points != np.floor(points)) | (points < 0) | (points >= len(self.matrix))
        if wrong.any():
            raise ValueError(
                f"under a Lookup, {argument} must be row numbers of its matrix: whole numbers "
                f"from 0 to {len(self.matrix) - 1}, not {points[wrong][0]:.15g}"
            )

    def __call__(self, u: ArrayLike, v: ArrayLike) -> float:
        """The dissimilarity between two row numbers."""
        return super().__call__(np.ravel(u), np.ravel(v))

    def __repr__(self) -> str:
        return f"Lookup(<{len(self.matrix):,} rows>)"


def as_square(values: Floats, name: str = "X") -> Floats:
    """Unfold a condensed vector; anything else passes unchanged."""
    if values.ndim != 1:
        return values
    from scipy.spatial.distance import squareform

    n = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if n * (n - 1) // 2 != len(values):
        raise ValueError(
            f"as a condensed matrix, a vector {name} must hold n(n-1)/2 values, not {len(values)}"
        )
    return np.asarray(squareform(values, checks=False))


def as_matrix(X: ArrayLike, name: str = "X") -> Floats:
    """A symmetric, non-negative matrix with a zero diagonal; rounding errors are mended."""

    def refuse_first(wrong: Bools, reason: str) -> None:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise ValueError(f"{name}[{i}, {j}] is {matrix[i, j]:.9g}: {reason}")

    matrix = as_square(as_floats(X, name), name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"as a matrix of dissimilarities, {name} must be square or condensed, "
            f"not of shape {matrix.shape}"
        )
    if len(matrix) < 2:
        raise ValueError(f"{name} needs at least 2 points, but has {len(matrix)}")
    if matrix.min() >= 0 and not matrix.diagonal().any() and np.array_equal(matrix, matrix.T):
        return matrix
    typical = np.median(np.abs(matrix[matrix != 0]))
    noise = _ROUNDING * typical
    negative = "a dissimilarity cannot be negative"
    if -matrix.min() < _COARSE_ROUNDING * typical:
        negative += f". This looks like rounding error: remove it with np.maximum({name}, 0)"
    refuse_first(matrix < -noise, negative)
    if matrix.diagonal().max() < _COARSE_ROUNDING * typical:
        advice = f"this looks like rounding error: remove it with np.fill_diagonal({name}, 0)"
    else:
        advice = "if this is a similarity, turn it into a dissimilarity"
    refuse_first(np.diag(matrix.diagonal() > noise), f"the diagonal must be zero; {advice}")
    if not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any()):
        reason = f"{name} holds one triangle, and is not symmetric; pass {name} + {name}.T"
        refuse_first(matrix > noise, reason)
    mended = (matrix + matrix.T) / 2
    uneven = np.abs(matrix - matrix.T) > noise + _ROUNDING * mended
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"{name}[{i}, {j}] is {matrix[i, j]:.9g} but {name}[{j}, {i}] is {matrix[j, i]:.9g}: "
            f"the matrix must be symmetric; pass ({name} + {name}.T) / 2 if their mean is what "
            "you want"
        )
    np.fill_diagonal(mended, 0)
    return np.maximum(mended, 0, out=mended)


def looks_like_matrix(points: Floats) -> bool:
    """Whether these points are more likely a matrix of dissimilarities."""
    return (
        points.shape[0] == points.shape[1]
        and not points.diagonal().any()
        and bool(points.any())
        and np.allclose(points, points.T)
    )
