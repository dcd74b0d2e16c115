"""Fits of one power law, C · n^a, and of two terms, C · n^a + b · n^c. See docs/rates.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from uproc._checks import Floats
from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.regression import (
    NO_INTERVAL,
    Interval,
    lack_of_fit,
    least_squares,
    weighted_sum,
    with_intercept,
)

# The values of (a − c) · log(largest size / smallest) that are tried first. They are dense near
# zero, and reach so far that n^a then matters at one size only.
_GRID = np.sinh(np.linspace(-6, 6, 241))
_ROUNDING = 1e-22  # The sum of squares that rounding alone can give.
_UNBOUNDED = Interval(math.nan, -math.inf, math.inf)


@dataclass(frozen=True)
class FittedLaw:
    """Fitted exponents, and the constants at the expected exponents where there are any."""

    exponents: list[Interval]
    constant: Interval = NO_INTERVAL
    lack_of_fit: float = math.nan
    correction_constant: float | None = None
    identified: bool = True  # Whether the sizes tell the leading term from the correction.


def fit_power_law(curve: Curve, expected: Sequence[float | None], level: float) -> FittedLaw:
    """Regress logs on logs, for an exponent in each factor. Estimates of zero are left out."""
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


def fit_two_terms(
    curve: Curve, correction: float, expected: float | None, level: float
) -> FittedLaw:
    """Fit the exponent a, where c is the known `correction`. Estimates of zero are left out.

    Given a, the model is linear in C and b, so only a is searched for (Golub and Pereyra's variable
    projection). Its interval holds every a whose sum of squares is near the least. Unlike an
    estimate plus or minus an error, such a profile interval opens up when the terms look alike.
    """
    curve = curve.positive()
    if len(curve) < 3:
        return FittedLaw([NO_INTERVAL], correction_constant=math.nan)
    model = _Linearised(curve, correction, curve.estimates)
    if (fitted := model.fitted(model.best())).min() > 0:
        model = _Linearised(curve, correction, fitted)
    best = model.best()
    # Limit the sum of squares so that a linear model would get the interval of `weighted_sum`.
    basis = np.linalg.qr(model.jacobian(best) * model.roots[:, None]).Q
    slope = model.weighted_sum(basis[:, -1] * model.roots, level)
    limit = float(model.squares(best)) * (1 + 1e-12) + (slope.high - slope.value) ** 2 + _ROUNDING
    low, high = model.profile_interval(best, limit)
    exponent = Interval(best, low, high)
    identified = math.isfinite(high - low) and not low <= correction <= high
    misfit = lack_of_fit(model.jacobian(best), model.y, model.errors, curve.test_freedom)
    if expected is not None and math.isclose(expected, correction, abs_tol=1e-9):
        return FittedLaw([exponent], _UNBOUNDED, misfit, math.nan, identified=False)
    constant, second = model.constants(best if expected is None else expected, level)
    if expected is None:
        ends = model.constant_range(low, high, limit) if identified else _UNBOUNDED[1:]
        constant = Interval(constant.value, *ends)
    return FittedLaw([exponent], constant, misfit, second, identified)


class _Linearised:
    """The model for the log estimates, linearised about `near`: log f ≈ log near + f/near − 1."""

    def __init__(self, curve: Curve, correction: float, near: Floats) -> None:
        logs = np.log(curve.sizes[:, 0])
        self.curve, self.correction, self.near = curve, correction, near
        self.centre, self.x = float(logs.mean()), logs - logs.mean()
        self.y = 1 + np.log(curve.estimates / near)
        self.errors, self.weights = curve.errors_and_weights()
        self.roots = np.sqrt(self.weights)
        self.unit = float(np.exp(np.log(near).mean()))
        self.second = np.exp(correction * self.x) * (self.unit / near)
        self.grid = correction + _GRID / np.ptp(logs)

    def leading(self, a: ArrayLike) -> Floats:
        """(n^a − n^c)/(a − c), which spans the same laws as n^a and is continuous at a = c."""
        gaps = np.asarray(a)[..., None] - self.correction
        return np.asarray(self.second * self.x * special.exprel(gaps * self.x))

    def residuals(self, a: ArrayLike) -> Floats:
        """The weighted residuals of the best C and b, for one exponent or for each of many."""
        rest, leading = self.y * self.roots, self.leading(a) * self.roots
        second = self.second * self.roots
        rest, leading = _orthogonal(rest, second), _orthogonal(leading, second)
        return _orthogonal(rest, leading)

    def squares(self, a: ArrayLike) -> Floats:
        """The weighted sum of squares."""
        return np.asarray(np.sum(self.residuals(a) ** 2, axis=-1))

    def fitted(self, a: float) -> Floats:
        """The fitted mean at each size."""
        return np.asarray(self.near * (self.y - self.residuals(a) / self.roots))

    def best(self) -> float:
        """The least-squares exponent: the best of a grid, then Brent's method."""
        from scipy.optimize import minimize_scalar

        at = int(self.squares(self.grid).argmin())
        bounds = self.grid[max(at - 1, 0)], self.grid[min(at + 1, len(self.grid) - 1)]
        return float(minimize_scalar(self.squares, bounds=bounds, options={"xatol": 1e-10}).x)

    def jacobian(self, a: float) -> Floats:
        """Columns that span the model's derivatives in b, C and, last, a."""
        slope = self.second * self.x * np.exp((a - self.correction) * self.x)
        return np.column_stack([self.second, self.leading(a), slope])

    def weighted_sum(self, factors: Floats, level: float) -> Interval:
        """A linear function of the responses, with its interval."""
        return weighted_sum(factors, self.y, self.errors, self.curve.freedom, level)

    def profile_interval(self, best: float, limit: float) -> tuple[float, float]:
        """The least and the greatest exponent whose sum of squares is within `limit`."""
        from scipy.optimize import brentq

        def crossing(inner: float, beyond: Floats) -> float:
            return float(brentq(lambda a: self.squares(a) - limit, inner, beyond[0]))

        inside = np.append(self.grid[self.squares(self.grid) < limit], best)
        below, above = self.grid[self.grid < inside.min()], self.grid[self.grid > inside.max()]
        low = crossing(inside.min(), below[::-1]) if len(below) else -math.inf
        return low, crossing(inside.max(), above) if len(above) else math.inf

    def constants(self, a: float, level: float) -> tuple[Interval, float]:
        """C with its interval, and b, at a given exponent."""
        leading, second = self._coefficients(a)
        return self.weighted_sum(leading, level), float(second @ self.y)

    def constant_range(self, low: float, high: float, limit: float) -> tuple[float, float]:
        """The profile interval of C: its range over the fits whose squares are within `limit`."""
        ends = []
        for a in low + (high - low) * np.sin(np.linspace(0, np.pi / 2, 21)) ** 2:
            factors = self._coefficients(a)[0]
            room = math.sqrt(max(limit - float(self.squares(a)), 0))
            reach = room * math.hypot(*(factors / self.roots))
            ends += [factors @ self.y - reach, factors @ self.y + reach]
        return float(min(ends)), float(max(ends))

    def _coefficients(self, a: float) -> Floats:
        """The rows that take the responses to C and to b."""
        powers = np.array([a, self.correction])
        design = np.exp(self.x[:, None] * powers) * (self.unit / self.near)[:, None]
        lengths = np.abs(design).max(axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            units = self.unit * np.exp(-powers * self.centre) / lengths
            return np.asarray(least_squares(design / lengths, self.weights) * units[:, None])


def _orthogonal(vectors: Floats, others: Floats) -> Floats:
    """What is left of each vector after its projection on the other."""
    shares = np.sum(vectors * others, axis=-1) / np.sum(others**2, axis=-1)
    return np.asarray(vectors - shares[..., None] * others)
