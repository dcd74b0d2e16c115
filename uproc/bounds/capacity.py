"""Certified lower bounds on the capacity of a positive matrix.

For an m × m matrix A, cap(A) is the least uᵀAv / m² over positive u and v whose geometric means
are 1. Van der Waerden's inequality says that cap(A)^m ≤ per(A) / m!. Here A is always
`slack` + `offset`, with `slack` a non-negative matrix and `offset` a positive number.
"""

import numpy as np

from uproc._checks import Floats
from uproc._compile import vector_jit

MAX_PASSES = 2000
# Sinkhorn's iteration stops once the certificate costs cap(A)^m less than this share.
_TOLERANCE = 1e-3


@vector_jit
def log_capacity(slack: Floats, offset: float, passes: int) -> float:
    """A lower bound on log cap(A), by at most `passes` of Sinkhorn's iteration."""
    m = len(slack)
    left, right, column_sums = np.empty(m), np.ones(m), np.empty(m)
    for done in range(1, passes + 1):
        # Scale each row to sum to 1, and add up the columns while the row is in the cache.
        column_sums[:] = 0
        row_offset = offset * right.sum()
        for i in range(m):
            row, total = slack[i], 0.0
            for j in range(m):
                total += row[j] * right[j]
            scale = left[i] = 1 / (total + row_offset)
            for j in range(m):
                column_sums[j] += scale * row[j]
        column_offset, column_error = offset * left.sum(), 0.0
        for j in range(m):
            column_sums[j] += column_offset
            column_error += abs(column_sums[j] * right[j] - 1)
        if done == passes or m * column_error / 2 < _TOLERANCE:
            break
        for j in range(m):
            right[j] = 1 / column_sums[j]
    if not column_error < 2:
        return -np.inf
    log_value = -np.log(m)
    for i in range(m):
        log_value -= (np.log(left[i]) + np.log(right[i])) / m
    # An unfinished iteration overestimates; Hall's theorem bounds by how much.
    return float(log_value + np.log1p(-column_error / 2))


def log_capacity_from_moments(mean: Floats, mean_square: Floats, offset: Floats) -> Floats:
    """A lower bound on log cap(A) from the mean of `slack` and of its square.

    The capacity is at least the geometric mean of A. Among non-negative numbers with these two
    moments, that is least when they take one positive value and zero (Bennett's extremal law).
    """
    value = np.divide(mean_square, mean, out=np.ones_like(mean), where=mean_square > 0)
    return np.asarray(np.log(offset) + mean / value * np.log1p(value / offset))


@vector_jit
def slack_moments(first: Floats, second: Floats, span: float) -> tuple[float, float]:
    """The means of 1 − (first − second) / span and of its square, in one pass."""
    total, squares, scale = 0.0, 0.0, 1 / span
    for i in range(len(first)):
        slack = 1 - (first[i] - second[i]) * scale
        total += slack
        squares += slack * slack
    return total / len(first), squares / len(first)
