"""What a claim gives: judged statements, and the table behind its figure."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import pandas as pd

import uproc

# A value is judged within this share of theory, as `uproc.fit_rate` judges a constant.
BAND = 0.1
# "Picks" means with a probability above this.
PICKS = 0.9
QQ_LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99])

# Where a statement's value comes from: the manual derives it, a paper prints it, or we saw it.
Basis = Literal["theory", "published", "observed"]


@dataclass(frozen=True)
class Statement:
    """A row of claims.csv. A control is false, and comes out right when it is refuted."""

    statement: str
    theory: float
    estimate: float
    low: float
    high: float
    verdict: str
    control: bool = False
    basis: Basis = "theory"

    def holds(self, *, quick: bool = False) -> bool:
        """Whether it came out as theory says. A quick run may also leave it undecided."""
        wanted = "refuted" if self.control else "confirmed"
        return self.verdict == wanted or (quick and self.verdict == "inconclusive")


@dataclass
class Findings:
    """Collects a claim's statements, and a table with a row for each point of its figure.

    State only what a wrong implementation or a wrong theory could refute.
    """

    basis: Basis = "theory"
    statements: list[Statement] = field(default_factory=list)
    parts: list[pd.DataFrame] = field(default_factory=list)

    def table(self) -> pd.DataFrame:
        """All the series."""
        return pd.concat(self.parts, ignore_index=True)

    def add(self, panel: str, series: str, **columns: Any) -> None:
        """Add a series to the table."""
        self.parts.append(pd.DataFrame({"panel": panel, "series": series} | columns))

    def add_estimates(self, panel: str, series: str, summary: pd.DataFrame, **more: Any) -> None:
        """Add rows of a `Results.summary`."""
        kept = {name: summary[name].to_numpy() for name in ["n", "estimate", "low", "high", "reps"]}
        self.add(panel, series, **kept, **more)

    def add_law(self, panel: str, series: str, summary: pd.DataFrame, law: uproc.Law) -> None:
        """Add estimates, with their law and its 1/n term."""
        n = summary["n"].to_numpy(float)
        self.add_estimates(panel, series, summary, theory=law(n), first_term=first_term(law) / n)

    def add_quantiles(self, values: Any, theory: Callable[[Any], Any]) -> None:
        """Add the points of a Q-Q plot. `theory` gives the quantiles of an array of levels."""
        found = [uproc.judge(values, at_least=0, quantile=level) for level in QQ_LEVELS]
        ends = {name: [getattr(one, name) for one in found] for name in ["estimate", "low", "high"]}
        self.add("quantiles", "simulation", level=QQ_LEVELS, theory=theory(QQ_LEVELS), **ends)

    def exponent(
        self,
        results: uproc.Results,
        output: str,
        subject: str,
        exponent: Fraction,
        *,
        tolerance: float,
        control: bool,
    ) -> None:
        """State one more exponent of a mean whose series has been added."""
        rows, power = results.frame, float(exponent)
        rate = _fit_rate(rows["n"], rows[output], expected=power, tolerance=tolerance)
        slope = rate.exponent, rate.low, rate.high
        self._state(f"{subject} has exponent {exponent}", power, slope, rate.verdict, control)

    def rate(
        self,
        results: uproc.Results,
        output: str,
        subject: str,
        exponent: Fraction,
        constant: float | None = None,
        *,
        control: bool = False,
        tolerance: float = 0.05,
        **where: object,
    ) -> None:
        """State that the mean of `output` is `constant` · n^`exponent`, and add its series."""
        rows, power = select(results.frame, **where), float(exponent)
        free = _fit_rate(rows["n"], rows[output])
        rate = _fit_rate(
            rows["n"], rows[output], expected=power, constant=constant, tolerance=tolerance
        )
        slope = rate.exponent, rate.low, rate.high
        self._state(f"{subject} has exponent {exponent}", power, slope, rate.verdict, control)
        if constant is not None:
            scale = rate.constant, rate.constant_low, rate.constant_high
            text = f"{subject} has constant {constant:.6g}"
            self._state(text, constant, scale, rate.constant_verdict)
        points = select(results.summary(), output=output, **where)
        n = points["n"].to_numpy(float)
        self.add_estimates(
            "rate",
            subject,
            points,
            fitted=free.constant * n**free.exponent,
            theory=(constant or np.nan) * n**power,
            exponent=rate.exponent,
            lack_of_fit=rate.lack_of_fit,
            exponent_low=rate.low,
            exponent_high=rate.high,
            stated_exponent=power,
            constant=rate.constant,
            constant_low=rate.constant_low,
            constant_high=rate.constant_high,
        )

    def at_least(self, text: str, values: Any, least: float, *, control: bool = False) -> None:
        """State that a mean, or the probability of an event, is at least `least`."""
        found = uproc.judge(values, at_least=least)
        self._state(text, least, (found.estimate, found.low, found.high), found.verdict, control)

    def at_most(self, text: str, values: Any, most: float, *, control: bool = False) -> None:
        """State that a mean is at most `most`."""
        found = uproc.judge(values, at_most=most)
        self._state(text, most, (found.estimate, found.low, found.high), found.verdict, control)

    def near(
        self,
        text: str,
        values: Any,
        theory: float,
        *,
        quantile: float | None = None,
        control: bool = False,
    ) -> None:
        """State that a mean, or this quantile, is within 10% of `theory`."""
        low, high = (1 - BAND) * theory, (1 + BAND) * theory
        found = uproc.judge(values, at_least=low, at_most=high, quantile=quantile)
        self._state(text, theory, (found.estimate, found.low, found.high), found.verdict, control)

    def matches(self, text: str, values: Any, formula: float, **options: Any) -> None:
        """State that the values over their positive `formula` are `near` 1. The row holds that."""
        self.near(text, np.asarray(values) / formula, 1, **options)

    def equals(self, text: str, value: float, theory: float, *, decimals: int = 0) -> None:
        """State that a value with no Monte Carlo error rounds to `theory`."""
        verdict = "confirmed" if round(value, decimals) == theory else "refuted"
        self._state(text, theory, (value, value, value), verdict)

    def _state(
        self,
        text: str,
        theory: float,
        interval: tuple[float, float, float],
        verdict: str | None,
        control: bool = False,
    ) -> None:
        statement = Statement(text, theory, *interval, str(verdict), control, self.basis)
        self.statements.append(statement)


def _fit_rate(n: Any, values: Any, **options: Any) -> uproc.Rate:
    """`uproc.fit_rate`. A bend is marked in the claim's table and figure, not as a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the curve bends")
        return uproc.fit_rate(n, values, **options)


def first_term(law: uproc.Law) -> float:
    """The constant of a law's 1/n term, or 0 if it has none."""
    return float(select(law.terms, exponent=-1)["constant"].sum())


def select(frame: pd.DataFrame, **where: object) -> pd.DataFrame:
    """The rows that have these values."""
    for column, value in where.items():
        frame = frame[frame[column] == value]
    return frame
