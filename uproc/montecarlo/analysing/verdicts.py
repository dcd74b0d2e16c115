"""Verdicts: whether an interval lies inside a band, outside it, or across its edge."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, as_floats, as_number, as_probability
from uproc._migrations import public
from uproc.montecarlo.analysing.estimates import FEWEST_REPS, as_quantile, is_event, summarise

Verdict: TypeAlias = Literal["confirmed", "refuted", "inconclusive"]
Band: TypeAlias = tuple[float, float]

# Twice the replicates at which the interval would just clear the edge gives a power near 80%.
_POWER_FACTOR = 2


def verdict_on(low: float, high: float, band: Band) -> Verdict:
    """The verdict on the statement that a quantity in [low, high] lies in the band."""
    if band[0] <= low and high <= band[1]:
        return "confirmed"
    return "refuted" if high < band[0] or low > band[1] else "inconclusive"


def reps_to_decide(reps: float, estimate: float, low: float, high: float, band: Band) -> int | None:
    """Roughly the replicates at which the interval would clear the band's edges."""
    too_wide = 1.0  # The factor by which the interval must shrink.
    for edge in band:
        if low <= edge <= high and math.isfinite(edge):
            reach = high - estimate if edge > estimate else estimate - low
            too_wide = max(too_wide, reach / abs(edge - estimate) if edge != estimate else math.inf)
    needed = _POWER_FACTOR * reps * too_wide**2
    if not needed < 1e15:
        return None
    step = 10 ** max(math.floor(math.log10(needed)) - 1, 0)
    return int(math.ceil(needed / step) * step)


def as_replicates(values: ArrayLike, name: str) -> Floats:
    """One finite number for each replicate."""
    numbers = as_floats(values, name)
    if numbers.ndim != 1:
        raise ValueError(
            f"{name} must have one entry for each replicate, not shape {numbers.shape}"
        )
    return numbers


@public("uproc")
@dataclass(frozen=True)
class Judgement:
    """The result of `judge`.

    Attributes
    ----------
    estimate, low, high : float
        The mean, proportion or quantile, and its interval.
    verdict : {"confirmed", "refuted", "inconclusive"}
        Whether the interval lies within the limits, wholly outside them, or neither.
    reps_needed : int or None
        If inconclusive, roughly how many replicates would decide. None where that cannot be told.

    Examples
    --------
    >>> import uproc
    >>> found = uproc.judge([True] * 96 + [False] * 4, at_least=0.95)
    >>> found.estimate, found.verdict, found.reps_needed
    (0.96, 'inconclusive', 7100)
    """

    estimate: float
    low: float
    high: float
    verdict: Verdict
    reps_needed: int | None


def judge(
    values: ArrayLike,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    quantile: float | None = None,
    confidence: float = 0.95,
) -> Judgement:
    """Judge the statement that a mean, a probability or a quantile lies within limits.

    One limit states an inequality, and two state a value within a band. To compare two outputs
    of the same replicates, judge their difference.

    Parameters
    ----------
    values : array_like of shape (reps,)
        One value for each independent replicate. Booleans, or zeros and ones, give a probability,
        with the Clopper–Pearson interval. Other numbers give a mean, with Student's interval, which
        is lengthened on the side of a long tail. Fewer than ten such numbers decide nothing.
    at_least, at_most : float, optional
        The limits. Give one or both.
    quantile : float, optional
        Judge this quantile instead of the mean, with an interval between order statistics.
    confidence : float
        The level of the two-sided interval.

    Returns
    -------
    Judgement

    Examples
    --------
    >>> import uproc
    >>> covered = [True] * 980 + [False] * 20
    >>> uproc.judge(covered, at_least=0.95).verdict
    'confirmed'
    >>> uproc.judge([1.9, 2.0, 2.1, 2.2] * 5, at_least=0.9, at_most=1.1).verdict
    'refuted'
    """
    if at_least is None and at_most is None:
        raise ValueError("give at_least, at_most or both: they are the statement to be judged")
    band = (
        -math.inf if at_least is None else as_number(at_least, "at_least"),
        math.inf if at_most is None else as_number(at_most, "at_most"),
    )
    if band[0] > band[1]:
        raise ValueError(f"at_least is {at_least}, above at_most, which is {at_most}")
    numbers = as_replicates(values, "values")
    if len(numbers) < 2:
        raise ValueError(f"values needs at least 2 replicates, but has {len(numbers)}")
    quantile, level = as_quantile(quantile), as_probability(confidence, "confidence")
    event = is_event(numbers)
    found = summarise(numbers, boolean=event, quantile=quantile, level=level)
    interval = found.estimate, found.low, found.high
    verdict = verdict_on(found.low, found.high, band)
    needed = reps_to_decide(len(numbers), *interval, band) if verdict == "inconclusive" else None
    if event or quantile is not None:
        return Judgement(*interval, verdict, needed)
    if np.ptp(numbers) == 0:
        warnings.warn(
            f"all {len(numbers):,} values are {numbers[0]:g}, so the interval has no width and "
            "overlooks rare outcomes: to judge a probability, pass booleans",
            stacklevel=2,
        )
    elif len(numbers) < FEWEST_REPS:
        warnings.warn(
            f"{len(numbers)} replicates are too few to trust their error, so the verdict is "
            f"inconclusive; run at least {FEWEST_REPS}",
            stacklevel=2,
        )
        verdict, needed = "inconclusive", max(needed or 0, FEWEST_REPS)
    return Judgement(*interval, verdict, needed)
