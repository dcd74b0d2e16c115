"""Estimates against size, with the errors and weights of their logarithms. See docs/rates.md."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from uproc._checks import Bools, Floats
from uproc.montecarlo.analysing.estimates import FEWEST_REPS, skewness_of_mean, summarise
from uproc.montecarlo.analysing.regression import least_squares, with_intercept

_ROUNDING = 1e-12  # A relative error below this is no noise.
# Caps the jackknife's change in log mean, which is infinite if only one replicate is not zero.
_LARGEST_DROP = 1.5


@dataclass(frozen=True)
class Curve:
    """The estimate at each size, divided by the power of log n, with its Monte Carlo error."""

    sizes: Floats  # A row for each estimate, and a column for each factor of a joint fit.
    reps: Floats
    estimates: Floats
    errors: Floats
    log_errors: Floats
    freedom: Floats  # The degrees of freedom of each error, for intervals.
    test_freedom: Floats  # The same for the lack of fit, which is more sensitive to them.
    skewness: Floats  # Of each estimate, if it is a mean.
    unbounded: Bools  # Too few replicates for an interval of the quantile.

    @classmethod
    def of(
        cls,
        n: Floats,
        values: Floats,
        *,
        quantile: float | None,
        log_power: float,
        exact: bool,
        least: int,
    ) -> Self:
        """Summarise replicates at `least` sizes or more, and refuse those that have no rate."""
        sizes, groups = _by_size(n, values, exact)
        if len(sizes) < least:
            raise ValueError(f"a rate needs at least {least} sizes, but there are {len(sizes)}")
        if log_power and sizes[0, 0] <= 1:
            raise ValueError(f"every size must be above 1, but one is {sizes[0, 0]:g}")
        if sizes.min() <= 0:
            raise ValueError(f"every size must be above 0, but one is {sizes.min():g}")
        columns = np.array([_estimate_at_size(group, quantile) for group in groups]).T
        reps, estimates, errors, *scale_free, unbounded = columns
        if estimates.min() < 0:
            raise ValueError(
                f"the {'mean' if quantile is None else 'quantile'} at size "
                f"{_sizes_text(sizes[estimates < 0][:1])} is negative, and a rate needs positive "
                "ones; fit the absolute value, or change the sign"
            )
        divisor = np.log(sizes[:, 0]) ** log_power
        found: list[Any] = [sizes, reps, estimates / divisor, errors / divisor, *scale_free]
        found.append(unbounded == 1)
        return cls(*found)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, chosen: slice | Bools) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def larger_half(self) -> Self:
        """The larger half of the sizes, the middle one included."""
        return self[len(self) // 2 :]

    def positive(self) -> Self:
        """The estimates that have a logarithm."""
        return self[self.estimates > 0]

    def too_few(self) -> Bools:
        """The sizes whose errors cannot be trusted. A curve without noise has none."""
        return (self.reps < FEWEST_REPS) & (self.log_errors > _ROUNDING).any()

    def cautions(self) -> list[str]:
        """The reasons why this curve's rate cannot be confirmed."""
        unconfirmed = "so the rate cannot be confirmed"
        reasons = [
            (
                self.estimates == 0,
                f"the estimate is zero at size {{}}, which is left out of the fit, {unconfirmed}",
            ),
            (
                self.unbounded,
                f"size {{}} has too few replicates to bound this quantile, {unconfirmed}",
            ),
            (
                self.too_few(),
                f"size {{}} has too few replicates to trust their error, so every verdict is "
                f"inconclusive; run at least {FEWEST_REPS} a size",
            ),
        ]
        return [
            text.format(_sizes_text(self.sizes[where])) for where, text in reasons if where.any()
        ]

    def errors_and_weights(self) -> tuple[Floats, Floats]:
        """The error of each log estimate, and its weight in a fit.

        An estimated variance is noisy, and rises and falls with its own estimate, so raw inverse
        variances would bias the slope and shrink its interval. Each is moved towards the log-linear
        trend of all sizes, by a factor of e at most.
        """
        noisy, ones = self.log_errors > _ROUNDING, np.ones(len(self))
        if not noisy.any():
            return np.zeros(len(self)), ones
        # Replicates may all agree by chance, so such a size gets the least error of the others.
        errors = np.where(noisy, self.log_errors, self.log_errors[noisy].min())
        spread, design = np.log(errors**2 * self.reps), with_intercept(np.log(self.sizes))
        trend = design @ (least_squares(design, ones) @ spread)
        return errors, self.reps / np.exp(np.clip(trend, spread - 1, spread + 1))


def _by_size(n: Floats, values: Floats, exact: bool) -> tuple[Floats, list[Floats]]:
    """The sizes, and the values of each in ascending order, so that row order changes no bit."""
    if len(n) != len(values):
        raise ValueError(
            f"n has {len(n)} entries and values has {len(values)}; give both for each replicate"
        )
    if not np.isfinite(values).all() or not np.isfinite(n).all():
        raise ValueError("values holds NaN or infinity, or a size does: drop or fill it")
    order = np.lexsort((values, *n.T[::-1]))
    starts = np.flatnonzero(np.diff(n[order], axis=0, prepend=-np.inf).any(axis=1))
    sizes, groups = n[order[starts]], np.split(values[order], starts)[1:]
    for size, group in zip(sizes, groups, strict=True):
        if exact and group[0] != group[-1]:
            raise ValueError(
                f"exact=True takes one value a size, but size {_sizes_text(size[None])} has several"
            )
        if not exact and len(group) == 1:
            raise ValueError(
                f"size {_sizes_text(size[None])} has one replicate, which gives no error; run "
                "more, or pass exact=True for a curve that has no noise"
            )
    return sizes, [group[:1] for group in groups] if exact else groups


def _estimate_at_size(values: Floats, quantile: float | None) -> tuple[float, ...]:
    """The fields of `Curve` at one size."""
    count = len(values)
    if count == 1:
        return 1, values[0], 0, 0, 1, 1, 0, False
    found = summarise(values, boolean=False, quantile=quantile)
    log_error = found.mcse / found.estimate if found.estimate > 0 else 0.0
    freedom = test_freedom = count - 1.0
    if quantile is not None:
        # Maritz and Jarrett's error rests on the few order statistics near the quantile.
        test_freedom = min(freedom, max(2 * math.sqrt(count * quantile * (1 - quantile)), 1))
    elif log_error > _ROUNDING:
        # The plain error is too small just when a skewed sample lacks its large values. The
        # jackknife, with fewer degrees of freedom for heavier tails, makes up for that.
        shares = values / found.estimate - 1
        without = np.log(np.maximum(1 - shares / (count - 1), math.exp(-_LARGEST_DROP)))
        log_error = max(log_error, math.sqrt((count - 1) * without.var()))
        kurtosis = float(np.mean((shares**2) ** 2) / np.mean(shares**2) ** 2)
        freedom = test_freedom = min(freedom, 2 * count / max(kurtosis - 1, 1))
    unbounded = math.isinf(found.high - found.low)
    skewness = skewness_of_mean(values) if quantile is None else 0.0
    return count, found.estimate, found.mcse, log_error, freedom, test_freedom, skewness, unbounded


def _sizes_text(sizes: Floats) -> str:
    """``10, 20``, or ``(10, 2), (20, 2)`` for two factors."""
    texts = (", ".join(f"{size:.12g}" for size in row) for row in sizes)
    return ", ".join(text if sizes.shape[1] == 1 else f"({text})" for text in texts)
