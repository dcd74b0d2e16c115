"""How many replicates a setting needs for a given relative error of an output's mean.

With c² the output's variance over its squared mean, an error e takes c²/e² replicates. A small
pilot often underestimates c², badly so for skewed outputs and rare events. So the count doubles
until c² is known well, goes to what an upper estimate of c² asks for, and is then checked again.

Each step depends only on the replicates before it, so every shard and every resumed run agrees.
"""

import math
from typing import NamedTuple

import numpy as np

from uproc._checks import Floats
from uproc.montecarlo.design import setting_text
from uproc.montecarlo.plan import MAX_REPLICATES
from uproc.montecarlo.storing.rows import Replicates

_WELL_KNOWN = 0.1  # The relative standard error of c² from which it is trusted.
_STANDARD_ERRORS = 2.0  # Added to c² for its upper estimate.
# The rule of three: a value that n replicates have not shown may still have probability 3/n.
_UNSEEN = 3.0
_LEAST_GROWTH = 1.1
_ENOUGH_TO_TELL_ZERO = 2000  # Replicates.


class Stage(NamedTuple):
    """The replicates that a setting needs next."""

    reps: int
    divisible: bool  # Whether shards may divide them, since no more are likely to be needed.


def next_stages(
    precision: dict[str, float], pilot: dict[str, int], stored: Replicates
) -> dict[str, Stage]:
    """For each setting, the first stage that is not wholly stored, or else the last one."""
    columns = {
        name: stored.table[name].cast("f8", safe=False).to_numpy()
        for name in stored.outputs()
        if name in precision and stored.table[name].type != "string"
    }
    stages = {}
    for key, reps in pilot.items():
        rows, stage, divided = stored.positions(key), Stage(reps, False), False
        while stage.reps <= len(rows) and stored.reps[rows[stage.reps - 1]] == stage.reps - 1:
            _check_names(precision, stored)
            setting = setting_text(stored.settings[key]) or "the one setting"
            needs = [
                _needed(columns[name][rows[: stage.reps]], error, f"{name!r} at {setting}")
                for name, error in precision.items()
            ]
            needed = max(need.reps for need in needs)
            if needed <= stage.reps:
                break
            known = all(need.divisible for need in needs if need.reps > stage.reps)
            needed = max(needed, math.ceil(_LEAST_GROWTH * stage.reps))
            stage, divided = Stage(needed, known and not divided), divided or known
        stages[key] = stage
    if (total := sum(stage.reps for stage in stages.values())) > MAX_REPLICATES:
        most = max(stages, key=lambda key: stages[key].reps)
        raise ValueError(
            f"that precision needs {total:,} replicates, above the limit of {MAX_REPLICATES:,}, "
            f"most of all at {setting_text(stored.settings[most])}; ask for less"
        )
    return stages


def _check_names(precision: dict[str, float], stored: Replicates) -> None:
    numeric = [name for name in stored.outputs() if stored.table[name].type != "string"]
    for name in precision:
        if name not in numeric:
            raise ValueError(
                f"precision names {name!r}, which is no numeric output; there are {numeric}"
            )


def _needed(values: Floats, error: float, place: str) -> Stage:
    """The stage that follows these values of one output. Failed replicates are NaN."""
    reps, values = len(values), values[~np.isnan(values)]
    if (count := len(values)) < 2 or not np.isfinite(values).all():
        raise ValueError(
            f"precision needs two or more values of {place}, all finite, and the pilot has "
            f"{count}; raise reps, or leave that output out"
        )
    # Exactly rounded sums, so that every machine comes to the same number.
    mean = math.fsum(values / count)
    gaps = values / (mean or 1) - 1
    spread = math.fsum(gaps * gaps) / (count - 1)
    sign_in_doubt = values.min() < 0 < values.max() and 3 * math.sqrt(spread / count) > 1
    if not mean or sign_in_doubt:
        if count < _ENOUGH_TO_TELL_ZERO:
            return Stage(2 * reps, False)
        raise ValueError(
            f"the mean of {place} cannot be told from zero after {count:,} replicates, so it has "
            "no useful relative error; leave that output out of precision, or raise reps"
        )
    influence = gaps * gaps - spread - 2 * spread * gaps  # On c², for the delta method.
    stderr = math.sqrt(math.fsum(influence * influence)) / count
    margin = _STANDARD_ERRORS * stderr + _UNSEEN / count
    needed = math.ceil((spread + margin) / error**2 * reps / count)
    if margin <= _STANDARD_ERRORS * _WELL_KNOWN * spread:
        return Stage(needed, True)
    return Stage(min(needed, 2 * reps), False)
