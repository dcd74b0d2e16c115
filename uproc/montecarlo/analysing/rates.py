"""Fitting and judging a rate. The method is in docs/rates.md."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import as_number, as_probability
from uproc.montecarlo.analysing.curves import Curve, Interval
from uproc.montecarlo.analysing.verdicts import Band, Verdict, reps_to_decide, verdict_on

CONSTANT_TOLERANCE = 0.1


@dataclass(frozen=True)
class Rate:
    """The result of `fit_rate`.

    Attributes
    ----------
    exponent, low, high : float
        The fitted exponent and its interval.
    verdict : {"confirmed", "refuted", "inconclusive"} or None
        On the expected exponent; None if there was none.
    constant, constant_low, constant_high : float
        C and its interval: at the expected exponent if there was one, else at the fitted one.
    constant_verdict : {"confirmed", "refuted", "inconclusive"} or None
        On the expected constant, within 10%; None if there was none.
    reps_needed : int or None
        If a verdict is inconclusive, roughly how many replicates a size would decide it. None if
        more would not help: then the curve bends, and larger sizes are needed.
    """

    exponent: float
    low: float
    high: float
    verdict: Verdict | None
    constant: float
    constant_low: float
    constant_high: float
    constant_verdict: Verdict | None
    reps_needed: int | None


def fit_rate(
    n: ArrayLike,
    values: ArrayLike,
    *,
    expected: float | None = None,
    constant: float | None = None,
    tolerance: float = 0.05,
    quantile: float | None = None,
    log_power: float = 0,
    exact: bool = False,
    confidence: float = 0.95,
) -> Rate:
    """Fit C · n^a · (log n)^log_power to the mean of the replicates at each size, and judge it.

    The log of each mean is weighted by its Monte Carlo error, and the interval comes from those
    errors, not from the residuals. Replicates must be independent, across sizes too.

    Parameters
    ----------
    n, values : array_like of shape (replicates,)
        The size and the value of each replicate, with at least three sizes. Zeros count.
    expected : float, optional
        The exponent to be judged.
    constant : float, optional
        The constant to be judged, within 10%, on the larger half of the sizes. Needs `expected`.
    tolerance : float
        The exponent is confirmed if its interval lies within ``expected ± tolerance``, the larger
        half of the sizes does not refute that, and no size has mean zero. It is refuted if the
        interval lies wholly outside.
    quantile : float, optional
        Fit this quantile instead of the mean.
    log_power : float
        A known power of log n, which is divided out.
    exact : bool
        Whether the values are a curve without noise, one value a size.
    confidence : float
        The level of the intervals.

    Returns
    -------
    Rate

    Examples
    --------
    >>> import numpy as np
    >>> import uproc
    >>> n = np.repeat([100, 1000, 10000], 2000)
    >>> values = np.random.default_rng(0).exponential(3 / n)
    >>> rate = uproc.fit_rate(n, values, expected=-1, constant=3)
    >>> round(rate.exponent, 1), rate.verdict, rate.constant_verdict
    (-1.0, 'confirmed', 'confirmed')
    """
    statement = Statement.checked(expected, constant, tolerance, confidence)
    curve = Curve.of(n, values, quantile=quantile, log_power=log_power, exact=exact)
    for caution in curve.cautions():
        warnings.warn(caution, stacklevel=2)
    return statement.judge(curve)


@dataclass(frozen=True)
class Statement:
    """What is expected of a curve."""

    exponent: float | None
    constant: float | None
    tolerance: float
    level: float

    @classmethod
    def checked(
        cls, expected: float | None, constant: float | None, tolerance: float, confidence: float
    ) -> Self:
        """From the arguments of `fit_rate`."""
        if as_number(tolerance, "tolerance") <= 0:
            raise ValueError(f"tolerance must be positive, not {tolerance}")
        if constant is not None and as_number(constant, "constant") <= 0:
            raise ValueError(f"constant must be positive, not {constant}")
        if constant is not None and expected is None:
            raise ValueError("a constant is judged at the expected exponent; give expected too")
        exponent = None if expected is None else as_number(expected, "expected")
        return cls(exponent, constant, tolerance, as_probability(confidence, "confidence"))

    def judge(self, curve: Curve) -> Rate:
        """Fit the curve, and give the verdicts."""
        slope, intercept = curve.line(self.level)
        if self.exponent is None:
            with np.errstate(over="ignore"):
                constant, low, high = np.exp(intercept).tolist()
            return Rate(*slope, None, constant, low, high, None, None)
        larger = curve.larger_half()
        band = self.exponent - self.tolerance, self.exponent + self.tolerance
        verdict, needed = _decide(curve, slope, band)
        bends = verdict_on(*larger.line(self.level)[0][1:], band) == "refuted"
        if bends and verdict == "confirmed":
            verdict = "inconclusive"
        scale = larger.constant_at(self.exponent, self.level)
        scale_verdict, scale_needed = None, None
        if self.constant is not None:
            margin = CONSTANT_TOLERANCE * self.constant
            band = self.constant - margin, self.constant + margin
            scale_verdict, scale_needed = _decide(curve, scale, band)
        most = max(filter(None, [needed, scale_needed]), default=None)
        return Rate(*slope, verdict, *scale, scale_verdict, most)


def _decide(curve: Curve, interval: Interval, band: Band) -> tuple[Verdict, int | None]:
    verdict = verdict_on(*interval[1:], band)
    if verdict == "refuted" or (verdict == "confirmed" and not curve.cautions()):
        return verdict, None
    if curve.reps.max() == 1:
        return "inconclusive", None
    return "inconclusive", reps_to_decide(float(curve.reps.mean()), *interval, band)
