"""Running a batch of replicates. This is all that a worker does."""

import math
import sys
import threading
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral, Real
from time import perf_counter
from typing import Any

import numpy as np

from uproc._threads import limit_threads
from uproc.montecarlo.design import Setting, Trial, check_output_names
from uproc.montecarlo.seeds import generator, setting_digest

_PLAIN_TYPES = frozenset({float, bool})
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Batch:
    """Replicates of the setting at a position in the job, to run for about `seconds` at most."""

    setting: int
    reps: list[int]
    seconds: float = math.inf


@dataclass
class Outcome:
    """What came of the first ``len(exceptions)`` replicates of a batch."""

    exceptions: list[str | None] = field(default_factory=list)
    outputs: dict[str, list[Any]] = field(default_factory=dict)  # None: left out.
    traceback: str = ""  # Of the first that raised.
    seconds: float = 0.0
    first_seconds: float | None = None  # Of the first, if the setting was new to this process.


@dataclass
class Job:
    """All that a worker needs to run any replicate of a study."""

    trial: Trial
    seed: int
    settings: list[Setting]
    warm: set[int] = field(default_factory=set)

    def run(self, batch: Batch) -> Outcome:
        """Run the replicates in order until time is up. Only a malformed result raises."""
        trial, setting = self.trial, self.settings[batch.setting]
        digest, arguments = setting_digest(self.seed, setting.key), setting.arguments
        outcome, rows, start = Outcome(), list[dict[str, Any]](), perf_counter()
        names: Collection[str] = ()
        cold = batch.setting not in self.warm
        for rep in batch.reps:
            try:
                result = trial(generator(digest, rep), **arguments)
            except (Exception, SystemExit) as error:
                outcome.exceptions.append(exception_text(error))
                outcome.traceback = outcome.traceback or trial_traceback(error)
                rows.append({})
            else:
                row = plain_outputs(result)
                if row.keys() != names:
                    check_output_names(names := row.keys(), arguments)
                outcome.exceptions.append(None)
                rows.append(row)
            outcome.seconds = perf_counter() - start
            if cold:
                outcome.first_seconds, cold = outcome.seconds, False
            if outcome.seconds > batch.seconds:
                break
        self.warm.add(batch.setting)
        every_name = {name: None for row in rows for name in row}
        outcome.outputs = {name: [row.get(name) for row in rows] for name in every_name}
        return outcome


def plain_outputs(result: object) -> dict[str, Any]:
    """A trial's result as a new dict of Python scalars."""
    if type(result) is not dict and not isinstance(result, Mapping):
        raise TypeError(
            f"the trial must return a dict, such as {{'error': 0.1}}, not {type(result).__name__}"
        )
    return {
        name: value if type(value) in _PLAIN_TYPES else _scalar(value, name)
        for name, value in result.items()
    }


def _scalar(value: object, name: str) -> float | int | bool | str:
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item() if value.dtype.kind in "biufU" else value
    if value is None:
        return math.nan
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _storable(value)
    if isinstance(value, int | Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError(f"output {name!r} does not fit 64 bits; return a float or a string")
        return int(value)
    if isinstance(value, Real):
        return float(value)
    found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else None
    raise TypeError(
        f"output {name!r} must be one number, boolean or string, not "
        f"{found or type(value).__name__}; return each value under a name of its own"
    )


def exception_text(error: BaseException) -> str:
    """The type and message of an exception, as they are stored."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return _storable(text[:_LONGEST_MESSAGE])


def trial_traceback(error: BaseException) -> str:
    """The traceback of an exception, without the frame that caught it."""
    below = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(type(error), error, below)).rstrip()


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()  # Parquet has no lone surrogates.


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold our kernels, BLAS and OpenMP to one thread.

    Replicates are the unit of parallel work, and the last bits of BLAS depend on its threads.
    """
    pools = _thread_pools(len(sys.modules))
    with limit_threads(1), pools.select(user_api="openmp").limit(limits=1), _blas.held(pools):
        yield


class _SharedLimit:
    """BLAS has one limit a process, so only the last thread to leave may lift it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, pools: Any) -> Iterator[None]:
        with self._lock:
            self._holders += 1
        try:
            with self._lock:
                blas = pools.select(user_api="blas")
                if any(pool["num_threads"] != 1 for pool in blas.info()):
                    self._limits.enter_context(blas.limit(limits=1))
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


_blas = _SharedLimit()


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the libraries is slow, and only an import brings a new one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
