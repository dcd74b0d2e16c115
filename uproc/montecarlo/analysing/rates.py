"""Fitting and judging a rate. The method is in docs/rates.md."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, as_number, as_probability
from uproc._migrations import public
from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.estimates import FEWEST_REPS, as_quantile
from uproc.montecarlo.analysing.power_law import FittedLaw, fit_power_law, fit_two_terms
from uproc.montecarlo.analysing.regression import NO_INTERVAL, Interval, with_intercept
from uproc.montecarlo.analysing.verdicts import (
    Band,
    Verdict,
    as_replicates,
    reps_to_decide,
    verdict_on,
)
from uproc.report.wording import BEND_ADVICE, bends

CONSTANT_TOLERANCE = 0.1


@public("uproc")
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
    correction_constant : float or None
        The constant b of the second term, fitted along with C; None without a `correction`.
    lack_of_fit : float
        The p-value of the residuals against the Monte Carlo errors. Below 0.01, the curve is said
        to bend. It is NaN with too few replicates or no size to spare, and 0 or 1 without noise.

    Examples
    --------
    >>> import uproc
    >>> rate = uproc.fit_rate([10, 100, 1000], [0.3, 0.03, 0.003], exact=True)
    >>> round(rate.exponent, 6), round(rate.constant, 6), rate.lack_of_fit
    (-1.0, 3.0, 1.0)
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
    correction_constant: float | None = None
    lack_of_fit: float = math.nan

    def __str__(self) -> str:
        return (
            f"{self!r}\nThe curve bends: {BEND_ADVICE}." if bends(self.lack_of_fit) else repr(self)
        )


NO_RATE = Rate(*NO_INTERVAL, None, *NO_INTERVAL, None, None)


def fit_rate(
    n: ArrayLike,
    values: ArrayLike,
    *,
    expected: float | None = None,
    constant: float | None = None,
    correction: float | None = None,
    tolerance: float = 0.05,
    quantile: float | None = None,
    log_power: float = 0,
    exact: bool = False,
    confidence: float = 0.95,
) -> Rate:
    """Fit C · n^a · (log n)^log_power to the mean of the replicates at each size, and judge it.

    The log of each mean is weighted by its Monte Carlo error, and the interval comes from those
    errors, not from the residuals. Replicates must be independent, across sizes too. A curve
    that the law does not describe gives a warning.

    Parameters
    ----------
    n, values : array_like of shape (replicates,)
        The size and the value of each replicate, with at least three sizes. Zeros count.
    expected : float, optional
        The exponent to be judged.
    constant : float, optional
        The constant to be judged, within 10%, on the larger half of the sizes. Needs `expected`.
    correction : float, optional
        A known exponent c: fit the two terms C · n^a + b · n^c, on four sizes or more. The constant
        then comes from all sizes. If the sizes cannot tell the terms apart, the interval of a holds
        c or has no end, and the verdicts are inconclusive.
    tolerance : float
        The exponent is confirmed if its interval lies within ``expected ± tolerance``, the larger
        half of the sizes does not refute that, and no size has mean zero. It is refuted if the
        interval lies wholly outside. With under ten noisy replicates a size, it is neither.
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

    With a second term, one power law finds neither exponent, and `correction` finds a.

    >>> n = np.repeat(4 ** np.arange(2, 10), 5000)
    >>> values = np.random.default_rng(0).exponential(n**-0.5 + 20 / n)
    >>> rate = uproc.fit_rate(n, values, expected=-0.5, correction=-1)
    >>> rate.verdict, round(rate.constant, 1), round(rate.correction_constant)
    ('confirmed', 1.0, 20)
    """
    options = FitOptions(tolerance, quantile, log_power, exact, confidence, correction)
    check_expected([expected], constant)
    curve = options.curve(as_replicates(n, "n")[:, None], as_replicates(values, "values"))
    (rate,), remarks = judge_curve(curve, [expected], constant, options)
    for note in curve.cautions() + remarks:
        warnings.warn(note, stacklevel=2)
    return rate


@dataclass(frozen=True)
class FitOptions:
    """How a curve is fitted and judged: the options of `fit_rate`, checked."""

    tolerance: float = 0.05
    quantile: float | None = None
    log_power: float = 0
    exact: bool = False
    confidence: float = 0.95
    correction: float | None = None

    def __post_init__(self) -> None:
        if as_number(self.tolerance, "tolerance") <= 0:
            raise ValueError(f"tolerance must be positive, not {self.tolerance}")
        as_probability(self.confidence, "confidence")
        as_quantile(self.quantile)
        as_number(self.log_power, "log_power")
        if self.correction is not None and abs(as_number(self.correction, "correction")) > 10:
            raise ValueError(
                f"correction is the exponent of the second term, within ±10, not {self.correction}"
            )

    def curve(self, n: Floats, values: Floats, least: int | None = None) -> Curve:
        """The estimates to be fitted, by default at more sizes than the law has parameters."""
        least = least or n.shape[1] + 2 + (self.correction is not None)
        curve = Curve.of(
            n,
            values,
            quantile=self.quantile,
            log_power=self.log_power,
            exact=self.exact,
            least=least,
        )
        factors = n.shape[1]
        if factors > 1 and np.linalg.matrix_rank(with_intercept(np.log(curve.sizes))) <= factors:
            raise ValueError(
                "a joint fit needs factors that vary independently, but one is constant or a "
                "power of the others; fit one factor, or cross their values in the grid"
            )
        return curve

    def law(self, curve: Curve, expected: Sequence[float | None]) -> FittedLaw:
        """The power law, or with a correction the two terms."""
        if self.correction is None:
            law = fit_power_law(curve, expected, self.confidence)
        else:
            law = fit_two_terms(curve, self.correction, expected[0], self.confidence)
        return replace(law, lack_of_fit=math.nan) if curve.too_few().any() else law


def check_expected(exponents: Sequence[float | None], constant: float | None) -> None:
    """Refuse an expectation that cannot be judged."""
    if constant is not None and as_number(constant, "constant") <= 0:
        raise ValueError(f"constant must be positive, not {constant}")
    stated = [as_number(exponent, "expected") for exponent in exponents if exponent is not None]
    if constant is not None and not stated:
        raise ValueError("a constant is judged at the expected exponent; give expected too")


def judge_curve(
    curve: Curve, expected: Sequence[float | None], constant: float | None, options: FitOptions
) -> tuple[list[Rate], list[str]]:
    """A rate for each factor of the curve, and remarks on the fit."""
    law = options.law(curve, expected)
    misfit = law.lack_of_fit
    constant_verdict, constant_needed = None, None
    if constant is not None:
        band = _around(constant, CONSTANT_TOLERANCE * constant)
        constant_verdict, constant_needed = _decide(curve, law, law.constant, band)
    rates = []
    for slope, exponent in zip(law.exponents, expected, strict=True):
        verdict, needed = None, None
        if exponent is not None:
            band = _around(exponent, options.tolerance)
            verdict, needed = _decide(curve, law, slope, band)
            if verdict == "confirmed" and _only_on_average(curve, band, misfit, options):
                verdict = "inconclusive"
        most = max(filter(None, [needed, constant_needed]), default=None)
        second = law.correction_constant
        rates.append(Rate(*slope, verdict, *law.constant, constant_verdict, most, second, misfit))
    return rates, _remarks(law, options.correction)


def _around(centre: float, margin: float) -> Band:
    return centre - margin, centre + margin


def _decide(
    curve: Curve, law: FittedLaw, interval: Interval, band: Band
) -> tuple[Verdict, int | None]:
    """The verdict and, if it is inconclusive, the replicates that would decide it."""
    verdict, too_few = verdict_on(interval.low, interval.high, band), curve.too_few().any()
    decided = verdict == "refuted" or (verdict == "confirmed" and not curve.cautions())
    if decided and law.identified and not too_few:
        return verdict, None
    if curve.reps.max() == 1 or not law.identified:
        return "inconclusive", None
    needed = reps_to_decide(float(curve.reps.mean()), *interval, band)
    return "inconclusive", max(needed or 0, FEWEST_REPS) if too_few else needed


def _only_on_average(curve: Curve, band: Band, misfit: float, options: FitOptions) -> bool:
    """Whether an exponent in the band is just the average slope of a curve that bends."""
    if options.correction is not None or curve.sizes.shape[1] > 1:
        return bends(misfit)
    (slope,) = options.law(curve.larger_half(), [None]).exponents
    return verdict_on(slope.low, slope.high, band) == "refuted"


def _remarks(law: FittedLaw, correction: float | None) -> list[str]:
    remarks = []
    if bends(misfit := law.lack_of_fit):
        fitted = "one power law" if correction is None else "these two terms"
        remarks.append(
            f"the curve bends away from {fitted} (lack of fit, p = {misfit:.2g}), so the exponent "
            f"is an average over these sizes; {BEND_ADVICE}"
        )
    if not law.identified:
        remarks.append(
            f"these sizes cannot tell the leading term from the correction n^{correction:g}, so "
            "every verdict is inconclusive; run a wider range of sizes, or more replicates"
        )
    return remarks
