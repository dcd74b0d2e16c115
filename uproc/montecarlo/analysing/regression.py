"""Weighted least squares on independent estimates whose errors are themselves estimated."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from uproc._checks import Floats
from uproc.montecarlo.analysing.estimates import margins

# Without noise, a residual above this share of the estimate is a misfit and not rounding.
_EXACT_FIT = 1e-6


class Interval(NamedTuple):
    """An estimate and the ends of its interval."""

    value: float
    low: float
    high: float

    def exp(self) -> "Interval":
        """The interval of the exponential."""
        with np.errstate(over="ignore"):
            return Interval(*np.exp(self).tolist())


NO_INTERVAL = Interval(math.nan, math.nan, math.nan)


def weighted_sum(
    factors: Floats,
    estimates: Floats,
    errors: Floats,
    freedom: Floats,
    level: float,
    skewness: Floats | float = 0.0,
) -> Interval:
    """A weighted sum of independent estimates, with the Welch–Satterthwaite interval."""
    value, error = float(factors @ estimates), math.hypot(*(factors * errors))
    if error == 0:
        return Interval(value, value, value)
    shares = factors * errors / error
    pooled_freedom = 1 / np.sum(shares**4 / freedom)
    below, above = margins(pooled_freedom, float(np.sum(shares**3 * skewness)), level)
    return Interval(value, value - below * error, value + above * error)


def least_squares(design: Floats, weights: Floats) -> Floats:
    """The matrix that takes responses to coefficients, a row for each column of the design."""
    roots = np.sqrt(weights)
    return np.asarray(np.linalg.pinv(design * roots[:, None]) * roots, np.float64)


def with_intercept(x: Floats) -> Floats:
    """A column of ones, then the columns of `x`."""
    return np.column_stack([np.ones(len(x)), x])


def lack_of_fit(design: Floats, y: Floats, errors: Floats, freedom: Floats) -> float:
    """The p-value of a linear model's residuals against their errors.

    Johansen's test (Biometrika 67, 1980), which extends Welch's analysis of variance to regression:
    the weighted sum of squares is a scaled F, since the errors have few degrees of freedom.
    """
    residual_freedom = design.shape[0] - design.shape[1]
    if residual_freedom < 1:
        return math.nan
    if not errors.any():
        basis = np.linalg.qr(design).Q
        return float(np.abs(y - basis @ (basis.T @ y)).max() < _EXACT_FIT)
    basis, scaled = np.linalg.qr(design / errors[:, None]).Q, y / errors
    squares = np.sum((scaled - basis @ (basis.T @ scaled)) ** 2)
    # Johansen's A: how much the noise in the weights inflates the sum of squares.
    inflation = np.sum((1 - np.sum(basis**2, axis=1)) ** 2 / freedom)
    scale = residual_freedom + 2 * inflation - 6 * inflation / (residual_freedom + 2)
    return float(
        special.fdtrc(
            residual_freedom,
            residual_freedom * (residual_freedom + 2) / (3 * inflation),
            squares / scale,
        )
    )
