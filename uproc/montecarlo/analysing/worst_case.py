"""The worst level of a factor, chosen on some replicates and estimated on the others."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd

from uproc._checks import check_choice
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, check_output_names, setting_key, setting_text

_BADNESS = {"high": np.positive, "low": np.negative, "far": np.abs}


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
        kept.append(rows[~chooses & (levels[rows] == means.index[np.argmax(_BADNESS[bad](means))])])
    frame = table.frame.iloc[np.concatenate(kept)].reset_index(drop=True)
    frame.insert(frame.shape[1] - 1, name, frame[over].astype("category"))
    return ReplicateTable.sorted(frame.drop(columns=over), others, _expected_without(table, over))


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
