"""The fit of C · n^a, or of a product of such powers: a regression of logs on logs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.regression import (
    NO_INTERVAL,
    Interval,
    lack_of_fit,
    least_squares,
    weighted_sum,
    with_intercept,
)


@dataclass(frozen=True)
class FittedLaw:
    """Fitted exponents, and the constants at the expected exponents where there are any."""

    exponents: list[Interval]
    constant: Interval = NO_INTERVAL
    lack_of_fit: float = math.nan
    correction_constant: float | None = None
    identified: bool = True  # Whether the sizes tell the leading term from the correction.


def fit_power_law(curve: Curve, expected: Sequence[float | None], level: float) -> FittedLaw:
    """Fit an exponent for each factor. Estimates of zero are left out of the regression."""
    fitted, constant = curve.positive(), NO_INTERVAL
    design = with_intercept(np.log(fitted.sizes))
    if len(expected) == 1 and expected[0] is not None:
        larger = curve.larger_half()
        factors = larger.sizes[:, 0] ** -expected[0] / len(larger)
        constant = weighted_sum(
            factors, larger.estimates, larger.errors, larger.freedom, level, larger.skewness
        )
    if len(fitted) < design.shape[1] or np.linalg.matrix_rank(design) < design.shape[1]:
        return FittedLaw([NO_INTERVAL] * len(expected), constant)
    y, (errors, weights) = np.log(fitted.estimates), fitted.errors_and_weights()
    slopes = least_squares(design, weights)[1:]
    exponents = [weighted_sum(row, y, errors, fitted.freedom, level) for row in slopes]
    if constant is NO_INTERVAL:
        free = [True, *(exponent is None for exponent in expected)]
        rest = y - design[:, 1:] @ [exponent or 0 for exponent in expected]
        intercept = least_squares(design[:, free], weights)[0]
        constant = weighted_sum(intercept, rest, errors, fitted.freedom, level).exp()
    return FittedLaw(exponents, constant, lack_of_fit(design, y, errors, fitted.test_freedom))
