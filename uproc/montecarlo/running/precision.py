"""How many replicates each setting needs, from a pilot: Stein's two-stage rule (1945)."""

import math
import statistics

import numpy as np

from uproc.montecarlo.design import setting_text
from uproc.montecarlo.plan import MAX_REPLICATES, Plan
from uproc.montecarlo.storing.rows import Replicates


def counts_for(precision: dict[str, float], pilot: Plan, stored: Replicates) -> dict[str, int]:
    """The replicates of each setting that bring each mean's standard error to its share of it.

    They depend on the pilot's replicates alone, so every shard and every resumed run agrees.
    """
    counts = dict(pilot.counts())
    numeric = [name for name in stored.outputs() if stored.table[name].type != "string"]
    for output, error in precision.items():
        if output not in numeric:
            raise ValueError(
                f"precision names {output!r}, which is no numeric output; there are {numeric}"
            )
        column = stored.table[output].cast("f8", safe=False).to_numpy()
        for key, reps in pilot.counts().items():
            rows = stored.positions(key)
            values = column[rows[stored.reps[rows] < reps]]
            place = f"{output!r} at {setting_text(stored.settings[key]) or 'the one setting'}"
            needed = _needed(values[~np.isnan(values)].tolist(), reps, error, place)
            counts[key] = max(counts[key], needed)
    if (total := sum(counts.values())) > MAX_REPLICATES:
        most = max(counts, key=counts.__getitem__)
        raise ValueError(
            f"that precision needs {total:,} replicates, above the limit of {MAX_REPLICATES:,}, "
            f"most of all at {setting_text(stored.settings[most])}; ask for less. A mean near "
            "zero, such as a bias, has no useful relative error"
        )
    return counts


def _needed(values: list[float], reps: int, error: float, place: str) -> int:
    if len(values) < 2 or not all(map(math.isfinite, values)):
        raise ValueError(
            f"precision needs two or more values of {place}, all finite, and the pilot has "
            f"{len(values)}; raise reps, or leave that output out"
        )
    if not (mean := statistics.fmean(values)):
        raise ValueError(
            f"the pilot's mean of {place} is zero, so it has no relative error; raise reps, or "
            "leave that output out of precision"
        )
    # Sums are rounded once, so that no machine comes to another number. Some replicates will fail.
    spread = math.fsum((value - mean) / mean * (value - mean) / mean for value in values)
    return math.ceil(min(spread / (len(values) - 1) / error**2 * reps / len(values), 1e18))
