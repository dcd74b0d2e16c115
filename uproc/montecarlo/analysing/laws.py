"""Replicates against a law: a theory of how an output depends on the sample size n."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from uproc._checks import Floats, as_number
from uproc.montecarlo.analysing.estimates import FEWEST_REPS, summarise
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.analysing.verdicts import verdict_on
from uproc.montecarlo.design import SIZE, SettingLabels, call_with_factors, setting_text
from uproc.montecarlo.storing.rows import table_of

# The probabilities of a Q-Q plot: from 1% to 99%, and closer together in the tails.
_PROBABILITIES = special.expit(np.linspace(-4.6, 4.6, 31))


class LawLike(Protocol):
    """What the harness needs of a law. For quantiles, it also needs ``quantile(n, q)``."""

    @property
    def terms(self) -> Any:
        """A frame with the ``exponent`` and the ``constant`` of each power of n."""

    def __call__(self, n: Any, /) -> Any:
        """The mean at size n."""


LawBySetting: TypeAlias = LawLike | Callable[..., LawLike | None]


def is_law(value: object) -> bool:
    """Whether the value is a law, and not an exponent or a function of the factors."""
    return callable(value) and hasattr(value, "terms")


def resolved(expected: Any, labels: SettingLabels, name: str) -> Any:
    """What was expected at these labels: the value itself, or what a function of them returns."""
    if callable(expected) and not is_law(expected):
        return call_with_factors(expected, labels, name)
    return expected


def prediction(law: Any, n: Any, quantile: float | None = None) -> float:
    """The law's mean at size n, or its quantile."""
    if quantile is None:
        return as_number(np.asarray(law(n)).item(), f"the law's mean at n={n}")
    if not hasattr(law, "quantile"):
        raise TypeError("this law gives only the mean; quantiles need a method quantile(n, q)")
    return as_number(np.asarray(law.quantile(n, quantile)).item(), f"the law's quantile at n={n}")


def _with_laws(
    table: ReplicateTable, output: str, law: LawBySetting
) -> list[tuple[SettingLabels, Any, Floats]]:
    """The labels, the law and the output's values of each setting that has a law."""
    if SIZE not in table.factors or not pd.api.types.is_numeric_dtype(table.frame[SIZE]):
        raise ValueError(f"a law needs a numeric factor {SIZE!r}; the factors are {table.factors}")
    values, found = table.values(output), []
    for labels, rows in table.groups(table.factors):
        own = resolved(law, {f: label for f, label in labels.items() if f != SIZE}, "law")
        if own is not None and not is_law(own):
            raise TypeError(
                "law must be a law, such as uproc.Law({-1: 0.25}), or a function of the other "
                f"factors that returns one, not {type(own).__name__}"
            )
        if own is not None:
            found.append((labels, own, values[rows]))
    if not found:
        raise ValueError("no setting has a law")
    return found


def ratio_table(
    table: ReplicateTable, output: str, law: LawBySetting, tolerance: float
) -> tuple[pd.DataFrame, list[str]]:
    """The table of `Results.against`, and its warnings."""
    if as_number(tolerance, "tolerance") <= 0:
        raise ValueError(f"tolerance must be positive, not {tolerance}")
    rows, doubtful, event = [], [], table.is_event(output)
    for labels, own, values in _with_laws(table, output, law):
        predicted, known = prediction(own, labels[SIZE]), values[~np.isnan(values)]
        if predicted == 0:
            raise ValueError(f"the law's mean is 0 at {setting_text(labels)}, so there is no ratio")
        mean = summarise(known, boolean=event, quantile=None)
        low, high = sorted([mean.low / predicted, mean.high / predicted])
        verdict = verdict_on(low, high, (1 - tolerance, 1 + tolerance))
        if len(known) < FEWEST_REPS and not event:
            verdict = "inconclusive"
            doubtful.append(setting_text(labels))
        ratio, failed = mean.estimate / predicted, len(values) - len(known)
        rows.append([*labels.values(), predicted, ratio, low, high, verdict, failed])
    notes = table.missing(output)
    if doubtful:
        notes.append(
            f"{doubtful[0]} has too few replicates to trust their error, so its verdict is "
            f"inconclusive; run at least {FEWEST_REPS} a setting"
        )
    columns = ["predicted", "ratio", "low", "high", "verdict", "failed"]
    frame = table_of(rows, table.factors, columns)
    return frame if frame["failed"].any() else frame.drop(columns="failed"), notes


def quantile_pairs(
    table: ReplicateTable, output: str, law: LawBySetting
) -> list[tuple[SettingLabels, float, pd.DataFrame]]:
    """For each setting, its labels, the law's mean, and the points of its Q-Q plot.

    If the law is right, its distribution function at the k-th smallest of m replicates has the
    distribution Beta(k, m + 1 − k). The median of that gives the `predicted` quantile, and its
    central 95% give the band from `low` to `high`.
    """
    table.check_uncontrolled([output], "quantiles")
    settings = []
    for labels, own, values in _with_laws(table, output, law):
        ordered, n = np.sort(values[~np.isnan(values)]), labels[SIZE]
        if not (count := len(ordered)):
            continue
        ranks = np.unique(np.ceil(_PROBABILITIES * count).astype(int))
        points = {"observed": ordered[ranks - 1]}
        for name, level in {"predicted": 0.5, "low": 0.025, "high": 0.975}.items():
            probabilities = special.betaincinv(ranks, count + 1 - ranks, level).tolist()
            points[name] = np.array([prediction(own, n, q) for q in probabilities])
        settings.append((labels, prediction(own, n), pd.DataFrame(points)))
    if not settings:
        raise ValueError(f"no replicate has a value of {output!r}")
    return settings
