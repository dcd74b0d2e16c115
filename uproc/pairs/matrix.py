"""Checks of a precomputed matrix of dissimilarities."""

import math

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, as_floats

# Single precision, or a file with six digits, is this far off.
_ROUNDING = 1e-5
# Distances computed from |x|² + |y|² − 2x·y in single precision can be this far off.
_COARSE_ROUNDING = 0.01


def as_square(values: Floats) -> Floats:
    """Unfold a condensed vector; anything else passes unchanged."""
    if values.ndim != 1:
        return values
    from scipy.spatial.distance import squareform

    n = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if n * (n - 1) // 2 != len(values):
        raise ValueError(
            f"with metric='precomputed', a vector X must hold n(n-1)/2 values, not {len(values)}"
        )
    return np.asarray(squareform(values, checks=False))


def as_matrix(X: ArrayLike) -> Floats:
    """A symmetric, non-negative matrix with a zero diagonal; rounding errors are mended."""
    matrix = as_square(as_floats(X, "X"))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"with metric='precomputed', X must be square or condensed, not of shape {matrix.shape}"
        )
    if len(matrix) < 2:
        raise ValueError(f"X needs at least 2 points, but has {len(matrix)}")
    if matrix.min() >= 0 and not matrix.diagonal().any() and np.array_equal(matrix, matrix.T):
        return matrix
    typical = np.median(np.abs(matrix[matrix != 0]))
    noise = _ROUNDING * typical
    negative = "a dissimilarity cannot be negative"
    if -matrix.min() < _COARSE_ROUNDING * typical:
        negative += ". This looks like rounding error: remove it with np.maximum(X, 0)"
    _refuse_first(matrix, matrix < -noise, negative)
    if matrix.diagonal().max() < _COARSE_ROUNDING * typical:
        advice = "this looks like rounding error: remove it with np.fill_diagonal(X, 0)"
    else:
        advice = "if this is a similarity, turn it into a dissimilarity"
    _refuse_first(
        matrix, np.diag(matrix.diagonal() > noise), f"the diagonal must be zero; {advice}"
    )
    if not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any()):
        _refuse_first(
            matrix, matrix > noise, "X holds one triangle, and is not symmetric; pass X + X.T"
        )
    mended = (matrix + matrix.T) / 2
    uneven = np.abs(matrix - matrix.T) > noise + _ROUNDING * mended
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"X[{i}, {j}] is {matrix[i, j]:.9g} but X[{j}, {i}] is {matrix[j, i]:.9g}: the matrix "
            "must be symmetric; pass (X + X.T) / 2 if their mean is what you want"
        )
    np.fill_diagonal(mended, 0)
    return np.maximum(mended, 0, out=mended)


def _refuse_first(matrix: Floats, wrong: Bools, reason: str) -> None:
    if wrong.any():
        i, j = np.argwhere(wrong)[0]
        raise ValueError(f"X[{i}, {j}] is {matrix[i, j]:.9g}: {reason}")


def looks_like_matrix(points: Floats) -> bool:
    """Whether these points are more likely a matrix of dissimilarities."""
    return (
        points.shape[0] == points.shape[1]
        and not points.diagonal().any()
        and bool(points.any())
        and np.allclose(points, points.T)
    )
