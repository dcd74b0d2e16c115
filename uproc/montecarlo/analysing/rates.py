"""Fitting and judging a rate. The method is in docs/rates.md."""

import math
import warnings
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from uproc._checks import as_number, as_probability
from uproc.montecarlo.analysing.curves import Curve, Interval
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.analysing.verdicts import Band, Verdict, reps_to_decide, verdict_on
from uproc.montecarlo.design import BySetting, as_label, setting_text
from uproc.montecarlo.storing.rows import table_of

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


_NO_RATE = Rate(math.nan, math.nan, math.nan, None, math.nan, math.nan, math.nan, None, None)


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
    options = FitOptions(tolerance, quantile, log_power, exact, confidence)
    _check_expected(expected, constant)
    curve = options.curve(n, values)
    for caution in curve.cautions():
        warnings.warn(caution, stacklevel=2)
    return _judge(curve, expected, constant, options)


@dataclass(frozen=True)
class FitOptions:
    """The options of `fit_rate` that are the same for every curve of a study."""

    tolerance: float = 0.05
    quantile: float | None = None
    log_power: float = 0
    exact: bool = False
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if as_number(self.tolerance, "tolerance") <= 0:
            raise ValueError(f"tolerance must be positive, not {self.tolerance}")
        as_probability(self.confidence, "confidence")

    def curve(self, n: ArrayLike, values: ArrayLike, least: int = 3) -> Curve:
        """The estimates to be fitted, at `least` sizes or more."""
        return Curve.of(n, values, self.quantile, self.log_power, self.exact, least)


def fit_rates(
    table: ReplicateTable,
    output: str,
    x: str,
    expected: BySetting | None,
    constant: BySetting | None,
    options: FitOptions,
    local: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of `Results.rates`, and its warnings."""
    slices, notes = table.slices(output, x, expected, constant), table.missing(output)
    strays = [name for name in table.expected if name not in table.frame]
    if strays and expected is None and output not in table.expected:
        notes.append(f"the study expects a rate of {strays[0]!r}, which is no output")
    rows, refusals = list[list[Any]](), list[str]()
    for one in slices:
        place = f"{output} at {setting_text(one.labels)}" if one.labels else output
        _check_expected(one.exponent, one.constant)
        try:
            curve = options.curve(one.sizes, one.values, least=2 if local else 3)
        except ValueError as error:
            refusals.append(f"{place}: {error}")
            rows += [] if local else [[*one.labels.values(), *vars(_NO_RATE).values()]]
            continue
        notes += [f"{place}: {caution}" for caution in curve.cautions()]
        for span in [curve[i : i + 2] for i in range(len(curve.sizes) - 1)] if local else [curve]:
            ends = [as_label(size, x) for size in span.sizes] if local else []
            rate = _judge(span, one.exponent, one.constant, options)
            rows.append([*one.labels.values(), *ends, *vars(rate).values()])
    if refusals and len(refusals) == len(slices):
        raise ValueError(refusals[0])
    columns = [f"{x}_from", f"{x}_to"] * local + [field.name for field in fields(Rate)]
    rates = table_of(rows, [factor for factor in table.factors if factor != x], columns)
    for name in ["verdict", "constant_verdict", "reps_needed"]:  # Keep None, as in `Rate`.
        rates[name] = pd.Series([row[list(rates).index(name)] for row in rows], dtype=object)
    return rates.astype({"reps_needed": "Int64"}), notes + refusals


def _check_expected(exponent: float | None, constant: float | None) -> None:
    if constant is not None and as_number(constant, "constant") <= 0:
        raise ValueError(f"constant must be positive, not {constant}")
    if exponent is not None:
        as_number(exponent, "expected")
    elif constant is not None:
        raise ValueError("a constant is judged at the expected exponent; give expected too")


def _judge(
    curve: Curve, exponent: float | None, constant: float | None, options: FitOptions
) -> Rate:
    """Fit the curve, and give the verdicts on the expected exponent and constant."""
    slope, intercept = curve.line(options.confidence)
    if exponent is None:
        with np.errstate(over="ignore"):
            fitted, low, high = np.exp(intercept).tolist()
        return Rate(*slope, None, fitted, low, high, None, None)
    larger = curve.larger_half()
    band = exponent - options.tolerance, exponent + options.tolerance
    verdict, needed = _decide(curve, slope, band)
    bends = verdict_on(*larger.line(options.confidence)[0][1:], band) == "refuted"
    if bends and verdict == "confirmed":
        verdict = "inconclusive"
    scale = larger.constant_at(exponent, options.confidence)
    scale_verdict, scale_needed = None, None
    if constant is not None:
        margin = CONSTANT_TOLERANCE * constant
        scale_verdict, scale_needed = _decide(curve, scale, (constant - margin, constant + margin))
    most = max(filter(None, [needed, scale_needed]), default=None)
    return Rate(*slope, verdict, *scale, scale_verdict, most)


def _decide(curve: Curve, interval: Interval, band: Band) -> tuple[Verdict, int | None]:
    verdict = verdict_on(*interval[1:], band)
    if verdict == "refuted" or (verdict == "confirmed" and not curve.cautions()):
        return verdict, None
    if curve.reps.max() == 1:
        return "inconclusive", None
    return "inconclusive", reps_to_decide(float(curve.reps.mean()), *interval, band)
