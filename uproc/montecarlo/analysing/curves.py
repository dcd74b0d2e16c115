"""Estimates against size, and the line through their logarithms. See docs/rates.md."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from uproc._checks import Bools, Floats, as_number
from uproc.montecarlo.analysing.estimates import as_quantile, summarise
from uproc.montecarlo.analysing.verdicts import as_replicates

Interval: TypeAlias = tuple[float, float, float]  # The estimate, then its two ends.

_ROUNDING = 1e-12  # A relative error below this is no noise.
# Caps the jackknife's change in log mean, which is infinite if only one replicate is not zero.
_LARGEST_DROP = 1.5


@dataclass(frozen=True)
class Curve:
    """The estimate at each size, divided by the power of log n, with its Monte Carlo error."""

    sizes: Floats
    reps: Floats
    estimates: Floats
    errors: Floats
    log_errors: Floats
    freedom: Floats  # The degrees of freedom of each error.
    unbounded: Bools  # Too few replicates for an interval of the quantile.

    @classmethod
    def of(
        cls,
        n: ArrayLike,
        values: ArrayLike,
        quantile: float | None,
        log_power: float = 0,
        exact: bool = False,
        least: int = 3,
    ) -> Self:
        """Summarise replicates, and refuse those that cannot have a rate."""
        quantile, log_power = as_quantile(quantile), as_number(log_power, "log_power")
        sizes, groups = _by_size(as_replicates(n, "n"), as_replicates(values, "values"), exact)
        if len(sizes) < least:
            raise ValueError(f"a rate needs at least {least} sizes, but there are {len(sizes)}")
        if sizes[0] <= (floor := 1 if log_power else 0):
            raise ValueError(f"every size must be above {floor}, but one is {sizes[0]:g}")
        columns = np.array([_estimate_at_size(group, quantile) for group in groups]).T
        reps, estimates, errors, log_errors, freedom, unbounded = columns
        if estimates.min() < 0:
            raise ValueError(
                f"the {'mean' if quantile is None else 'quantile'} at size "
                f"{_listed(sizes[estimates < 0][:1])} is negative, and a rate needs positive "
                "ones; fit the absolute value, or change the sign"
            )
        divisor = np.log(sizes) ** log_power
        estimates, errors = estimates / divisor, errors / divisor
        return cls(sizes, reps, estimates, errors, log_errors, freedom, unbounded == 1)

    def __getitem__(self, chosen: slice | Bools) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def larger_half(self) -> Self:
        """The larger half of the sizes, the middle one included."""
        return self[len(self.sizes) // 2 :]

    def cautions(self) -> list[str]:
        """What keeps this curve from being confirmed."""
        reasons = {
            "the estimate is zero at size {}, which is left out of the fit": self.estimates == 0,
            "size {} has too few replicates to bound this quantile": self.unbounded,
        }
        return [
            f"{reason.format(_listed(self.sizes[where]))}, so the rate cannot be confirmed"
            for reason, where in reasons.items()
            if where.any()
        ]

    def line(self, level: float) -> tuple[Interval, Interval]:
        """The slope and intercept of log estimate on log size, by weighted least squares."""
        curve = self[self.estimates > 0]
        if len(curve.sizes) < 2:
            return (math.nan,) * 3, (math.nan,) * 3
        x, y = np.log(curve.sizes), np.log(curve.estimates)
        noisy = curve.log_errors > _ROUNDING
        errors, weights = np.zeros(len(x)), np.ones(len(x))
        if noisy.any():  # A size whose replicates happen to agree is no surer than the others.
            errors = np.where(noisy, curve.log_errors, curve.log_errors[noisy].min())
            weights = _weights(x, errors, curve.reps)
        centre = np.average(x, weights=weights)
        slope = weights * (x - centre) / (weights @ (x - centre) ** 2)
        intercept = weights / weights.sum() - centre * slope
        return (
            _weighted_sum(slope, y, errors, curve.freedom, level),
            _weighted_sum(intercept, y, errors, curve.freedom, level),
        )

    def constant_at(self, exponent: float, level: float) -> Interval:
        """The mean of estimate · n^(−exponent)."""
        factors = self.sizes**-exponent / len(self.sizes)
        return _weighted_sum(factors, self.estimates, self.errors, self.freedom, level)


def _by_size(n: Floats, values: Floats, exact: bool) -> tuple[Floats, list[Floats]]:
    """The sizes, and the values of each in ascending order, so that row order changes no bit."""
    if len(n) != len(values):
        raise ValueError(
            f"n has {len(n)} entries and values has {len(values)}; give both for each replicate"
        )
    sizes, reps = np.unique(n, return_counts=True)
    groups = np.split(values[np.lexsort((values, n))], np.cumsum(reps))[:-1]
    for size, group in zip(sizes, groups, strict=True):
        if exact and group[0] != group[-1]:
            raise ValueError(f"exact=True takes one value a size, but size {size:.12g} has several")
        if not exact and len(group) == 1:
            raise ValueError(
                f"size {size:.12g} has one replicate, which gives no error; run more, or pass "
                "exact=True for a curve that has no noise"
            )
    return sizes, [group[:1] for group in groups] if exact else groups


def _estimate_at_size(values: Floats, quantile: float | None) -> tuple[float, ...]:
    """The fields of `Curve` at one size."""
    count = len(values)
    if count == 1:
        return 1, values[0], 0, 0, 1, False
    found = summarise(values, boolean=False, quantile=quantile)
    log_error = found.mcse / found.estimate if found.estimate > 0 else 0.0
    freedom = count - 1.0
    if quantile is None and log_error > _ROUNDING:
        # The plain error is too small just when a skewed sample lacks its large values. The
        # jackknife, with fewer degrees of freedom for heavier tails, makes up for that.
        shares = values / found.estimate - 1
        without = np.log(np.maximum(1 - shares / (count - 1), math.exp(-_LARGEST_DROP)))
        log_error = max(log_error, math.sqrt((count - 1) * without.var()))
        kurtosis = float(np.mean(shares**4) / np.mean(shares**2) ** 2)
        freedom = min(freedom, 2 * count / max(kurtosis - 1, 1))
    unbounded = math.isinf(found.high - found.low)
    return count, found.estimate, found.mcse, log_error, freedom, unbounded


def _weights(x: Floats, errors: Floats, reps: Floats) -> Floats:
    """Inverse variances, each moved towards their log-linear trend by a factor of e at most.

    An estimated variance is noisy, and rises and falls with its own estimate, so raw weights
    would bias the slope and shrink its interval.
    """
    spread = np.log(errors**2 * reps)
    trend = np.polynomial.Polynomial.fit(x, spread, 1)(x)
    weights: Floats = reps / np.exp(np.clip(trend, spread - 1, spread + 1))
    return weights


def _weighted_sum(
    factors: Floats, estimates: Floats, errors: Floats, freedom: Floats, level: float
) -> Interval:
    """A weighted sum of independent estimates, with the Welch–Satterthwaite interval."""
    value, error = float(factors @ estimates), math.hypot(*(factors * errors))
    if error == 0:
        return value, value, value
    pooled = 1 / np.sum((factors * errors / error) ** 4 / freedom)
    margin = float(special.stdtrit(pooled, (1 + level) / 2)) * error
    return value, value - margin, value + margin


def _listed(sizes: Floats) -> str:
    return ", ".join(f"{size:.12g}" for size in sizes)
