"""What a study asks for, and how one run of it is to go."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from uproc._checks import Ints, as_count
from uproc.montecarlo.design import Design, Trial
from uproc.montecarlo.seeds import setting_digest

MAX_REPLICATES = 10**8
MAX_JOBS = 1024


@dataclass(frozen=True)
class Plan:
    """A study, checked."""

    trial: Trial
    source: str | None
    design: Design
    reps: int
    seed: int
    expected: dict[str, dict[str, float]]

    def __post_init__(self) -> None:
        as_count(self.reps * len(self.design.settings), "reps times cells", most=MAX_REPLICATES)

    def wanted(self, shard: tuple[int, int]) -> dict[str, Ints]:
        """The replicates of each setting in one shard. They depend on no other setting."""
        index, count = shard
        offsets = {key: int.from_bytes(setting_digest(0, key)) for key in self.design.settings}
        return {
            key: np.arange((index + at) % count, self.reps, count) for key, at in offsets.items()
        }


@dataclass(frozen=True)
class Options:
    """The options of `Study.run`, checked. With no `processes` the trial runs in this one."""

    out: str | os.PathLike[str] | None
    processes: int
    progress: bool
    shard: tuple[int, int]
    client: Any
    retry_failed: bool
    force: bool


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
        return 0, 1
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (i, N), not {shard!r}")
    count = as_count(shard[1], "the number of shards", most=MAX_REPLICATES)
    index = as_count(shard[0], "the shard's index", least=0)
    if index >= count:
        raise ValueError(f"shards count from 0: of {count}, the last is {count - 1}, not {index}")
    return index, count
