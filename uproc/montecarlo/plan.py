"""What a study asks for, and how one run of it is to go."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uproc._checks import Ints, as_count, as_number, as_probability
from uproc.montecarlo.design import Design, Trial
from uproc.montecarlo.seeds import setting_digest

MAX_REPLICATES = 10**8
MAX_JOBS = 1024
UNSHARDED = (0, 1)


@dataclass(frozen=True)
class Plan:
    """The arguments of a `Study`, after they have been checked."""

    trial: Trial
    source: str | None
    design: Design
    reps: int | dict[str, int]  # For all settings, or by their keys.
    seed: int
    expected: dict[str, dict[str, float]]

    def __post_init__(self) -> None:
        as_count(sum(self.counts().values()), "reps times settings", most=MAX_REPLICATES)

    def counts(self) -> dict[str, int]:
        """The number of replicates of each setting."""
        reps = self.reps
        return reps if isinstance(reps, dict) else dict.fromkeys(self.design.settings, reps)

    def wanted(self, shard: tuple[int, int]) -> dict[str, Ints]:
        """The replicates of each setting in one shard."""
        return {key: in_shard(key, reps, shard) for key, reps in self.counts().items()}


def in_shard(key: str, reps: int, shard: tuple[int, int]) -> Ints:
    """Those of a setting's first `reps` replicates that fall to a shard, whatever the grid."""
    index, count = shard
    return np.arange((index + int.from_bytes(setting_digest(0, key))) % count, reps, count)


@dataclass(frozen=True)
class Options:
    """The options of `Study.run`, checked. With no `processes` the trial runs in this one."""

    out: str | os.PathLike[str] | None = None
    processes: int = 0
    progress: bool = True
    shard: tuple[int, int] = UNSHARDED
    client: Any = None
    retry_failed: bool = False
    force: bool = False
    precision: dict[str, float] = field(default_factory=dict)
    timeout: float = math.inf


def as_processes(n_jobs: object) -> int:
    """A number of workers. As in joblib, -1 is one for each core, and -2 is one fewer."""
    from joblib import cpu_count

    jobs = as_count(n_jobs, "the number of jobs", least=-MAX_JOBS, most=MAX_JOBS)
    if jobs == 0:
        raise ValueError("the number of jobs cannot be 0; give -1 for one on each core")
    return jobs if jobs > 0 else max(int(cpu_count()) + 1 + jobs, 1)


def as_shard(shard: object) -> tuple[int, int]:
    """The index and the number of shards."""
    if shard is None:
        return UNSHARDED
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (i, N), not {shard!r}")
    count = as_count(shard[1], "the number of shards", most=MAX_REPLICATES)
    index = as_count(shard[0], "the shard's index", least=0)
    if index >= count:
        raise ValueError(f"shards count from 0: of {count}, the last is {count - 1}, not {index}")
    return index, count


def as_precision(precision: object) -> dict[str, float]:
    """The relative Monte Carlo error that is wanted of each output's mean."""
    if precision is None:
        return {}
    if not isinstance(precision, Mapping):
        raise TypeError(f"precision must be a dict, such as {{'error': 0.02}}, not {precision!r}")
    return {
        name: as_probability(error, f"the precision of {name!r}, a relative error,")
        for name, error in precision.items()
    }


def as_timeout(timeout: object) -> float:
    """The seconds that a replicate may take."""
    if timeout is None:
        return math.inf
    if (seconds := as_number(timeout, "timeout")) <= 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    return seconds
