"""New replicates from old ones, without bias: the worst case, and control variates.

Both estimate something on some of the replicates, and apply it only to the others.
"""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from uproc._checks import Floats, check_choice
from uproc.montecarlo.analysing.estimates import margins
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, check_output_names, setting_key, setting_text

_BADNESS = {"high": np.positive, "low": np.negative, "far": np.abs}
_FOLDS = 9
_FEWEST_TO_CONTROL = 30  # With fewer replicates, a fitted coefficient can add more than it removes.
_FALSE_REFUSALS = 1e-6  # The nominal chance of refusing a control whose mean is zero.


def worst_case(table: ReplicateTable, output: str, over: str, bad: str | None) -> ReplicateTable:
    """The replicates of `Results.worst`.

    The largest of several noisy means is too large. Sample splitting removes that bias: in each
    setting, the first, third, ... replicate numbers choose, and the others are kept.
    """
    values, others = table.values(output), table.others([over], "over")
    if bad is None and (table.is_event(output) or (values < 0).any()):
        kind = "is a boolean" if table.is_event(output) else "has negative values"
        raise ValueError(
            f"{output!r} {kind}, so say which end is bad: bad='high' as for a loss, bad='low' as "
            "for a coverage, or bad='far' (from zero) as for a bias"
        )
    bad = "high" if bad is None else bad
    check_choice(bad, "bad", _BADNESS)
    check_output_names([name := f"worst_{over}"], others)
    levels, reps = pd.factorize(table.frame[over])[0], table.frame["rep"].to_numpy()
    kept = [np.empty(0, np.intp)]
    for labels, rows in table.groups(others):
        chooses = np.unique(reps[rows], return_inverse=True)[1] % 2 == 0
        means = pd.Series(values[rows[chooses]]).groupby(levels[rows[chooses]]).mean().dropna()
        if set(means.index) != set(levels[rows]) or set(levels[rows[~chooses]]) != set(means.index):
            place = f" at {setting_text(labels)}" if labels else ""
            raise ValueError(
                f"the worst {over!r}{place} cannot be told: a level lacks {output!r} in one half "
                "of the replicates; run more of them, or leave that level out"
            )
        level = means.index[int(np.argmax(_BADNESS[bad](means)))]
        kept.append(rows[~chooses & (levels[rows] == level)])
    frame = table.frame.iloc[np.concatenate(kept)].reset_index(drop=True)
    frame.insert(frame.shape[1] - 1, name, frame[over].astype("category"))
    worst = ReplicateTable.sorted(frame.drop(columns=over), others, _expected_without(table, over))
    return replace(worst, controlled=table.controlled)


def _expected_without(table: ReplicateTable, over: str) -> dict[str, dict[str, float]]:
    """An expected exponent still holds where every level has the same one."""
    if over == SIZE:
        return {}
    expected = {}
    for output, exponents in table.expected.items():
        found = defaultdict[str, list[float]](list)
        for key, exponent in exponents.items():
            rest = {factor: label for factor, label in json.loads(key).items() if factor != over}
            found[setting_key(rest)].append(exponent)
        expected[output] = {key: same[0] for key, same in found.items() if len(set(same)) == 1}
    return expected


def with_control(table: ReplicateTable, output: str, by: str) -> tuple[ReplicateTable, list[str]]:
    """The replicates of `Results.controlled`, and its warnings."""
    values, controls = table.values(output), table.values(by)
    if output == by:
        raise ValueError(f"by must name a control, an output other than {output!r}")
    if output in table.controlled or by in table.controlled:
        raise ValueError("an output can be controlled only once, and a control not at all")
    if np.isinf(values).any() or np.isinf(controls).any():
        raise ValueError(f"{output!r} or {by!r} has infinite values, so no multiple can be fitted")
    adjusted = np.where(np.isnan(controls), np.nan, values)
    settings, too_small = table.groups(table.factors), 0
    for labels, positions in settings:
        rows = positions[~np.isnan(adjusted[positions])]
        place = f" at {setting_text(labels)}" if labels else ""
        if len(rows) < _FEWEST_TO_CONTROL:
            too_small += 1
            continue
        if _clearly_off_zero(controls[rows], _FALSE_REFUSALS / len(settings)):
            raise ValueError(
                f"a control must have mean zero, but {by!r} has mean {controls[rows].mean():.3g}"
                f"{place}, too far off to be chance; subtract its known mean"
            )
        adjusted[rows] -= _coefficients(values[rows], controls[rows]) * controls[rows]
    notes = table.missing(output) + table.missing(by)
    if too_small:
        notes.append(
            f"a control needs {_FEWEST_TO_CONTROL} replicates a setting, so {output!r} is left as "
            f"it was in {too_small} of {len(settings)} settings"
        )
    frame = table.frame.assign(**{output: adjusted})
    return replace(table, frame=frame, controlled=table.controlled | {output}), notes


def _clearly_off_zero(controls: Floats, chance: float) -> bool:
    """Student's test of the mean, with `margins`' allowance for however slight a skewness."""
    if not np.ptp(controls):
        return bool(controls[0])
    count, controls = len(controls), controls / np.ptp(controls)
    standard = (controls - controls.mean()) / controls.std(ddof=1)
    below, above = margins(count - 1, np.mean(standard**3) / count**0.5, 1 - chance, harmless=0)
    return not -above <= controls.mean() / controls.std(ddof=1) * count**0.5 <= below


def _coefficients(values: Floats, controls: Floats) -> Floats:
    """For each replicate, the least-squares slope of values on controls among other replicates.

    The folds stand in a circle, and each takes its slope from the half that follows it. No
    replicate enters its own slope, so the adjusted values are unbiased. Of any two, at most one
    enters the other's, so they are also uncorrelated, and the usual standard error holds.
    """
    folds, slopes = np.arange(len(values)) % _FOLDS, np.zeros(_FOLDS)
    for fold in range(_FOLDS):
        following = (folds - fold - 1) % _FOLDS < _FOLDS // 2
        x, y = controls[following], values[following]
        if spread := np.ptp(x):
            x = (x - x.mean()) / spread
            slopes[fold] = x @ (y - y.mean()) / (x @ x) / spread
    return slopes[folds]
