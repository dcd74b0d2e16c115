"""Running a batch of replicates. This is all that a worker does."""

import math
import os
import pickle
import random
import sys
import traceback
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, Self

import numpy as np

from uproc._interrupts import was_interrupted
from uproc.montecarlo.design import Setting, SettingLabels, Trial, check_output_names, setting_text
from uproc.montecarlo.running.guard import Guard, is_watched
from uproc.montecarlo.running.journal import Journal
from uproc.montecarlo.running.outputs import (
    Result,
    difference,
    exception_text,
    plain_outputs,
    trial_traceback,
)
from uproc.montecarlo.running.packages import is_library
from uproc.montecarlo.running.reads import Read, Recorder
from uproc.montecarlo.seeds import generator, setting_digest

DIED, TIMED_OUT = "WorkerDied", "Timeout"  # Failures that the trial did not raise.
EARLY_FAILURES = 20

# How often a replicate is repeated, and for how many seconds. One repeat shows nothing where the
# outputs are discrete, and more are worth it if the trial seems to draw on another generator.
_REPEATS = {"continuous": (1, 0.0), "discrete": (10, 0.2), "suspect": (200, 1.0)}
_CACHE_TRIES = 100


class BrokenTrial(RuntimeError):
    """The first replicates of a study all failed."""

    def __init__(self, traceback: str, rep: int, labels: SettingLabels) -> None:
        super().__init__(traceback, rep, labels)
        self.traceback, self.rep, self.labels = traceback, rep, labels

    def __str__(self) -> str:
        return (
            f"the first {EARLY_FAILURES} replicates all failed, so the study stopped. "
            f"Replicate {self.rep} of {setting_text(self.labels)}:\n{self.traceback}"
        )


@dataclass(frozen=True)
class Batch:
    """Replicates of the setting at a position in the job, to run for about `seconds` at most."""

    setting: int
    reps: list[int]
    seconds: float = math.inf
    timeout: float = math.inf  # For each replicate.
    repeat_within: float = 0.0  # Repeat its one replicate as a check, if it took less than this.
    deaths: int = 0  # Of workers that ran these replicates.


@dataclass
class Outcome:
    """What came of the first ``len(exceptions)`` replicates of a batch."""

    exceptions: list[str | None] = field(default_factory=list)
    outputs: dict[str, list[Any]] = field(default_factory=dict)  # None: left out.
    traceback: str = ""  # Of the first that raised.
    seconds: float = 0.0
    first_seconds: float | None = None  # Of the first, if the setting was new to this process.
    guard_seconds: float = 0.0  # Spent on checking the grid's objects.
    lengths: dict[str, int] = field(default_factory=dict)  # Of the curves.
    imported: set[str] = field(default_factory=set)  # The libraries that the trial loaded.
    reads: dict[str, Read] = field(default_factory=dict)  # Files and environment variables.
    unrepeatable: str | None = None  # How a repeat differed.

    @classmethod
    def of(cls, results: list[Result], traceback: str = "") -> Self:
        """The results as columns."""
        rows = [{} if isinstance(result, str) else result for result in results]
        names = {name: None for row in rows for name in row}
        exceptions = [result if isinstance(result, str) else None for result in results]
        return cls(exceptions, {name: [row.get(name) for row in rows] for name in names}, traceback)

    def result(self, at: int) -> Result:
        """The result of one replicate."""
        return self.exceptions[at] or {name: values[at] for name, values in self.outputs.items()}


def timeout_text(seconds: float) -> str:
    """The failure that is stored for a replicate that took too long."""
    return f"{TIMED_OUT}: it ran for longer than the timeout of {seconds:g} s"


def timed_out(batch: Batch, at: int) -> tuple[Batch, Outcome]:
    """The outcome of a batch that was stopped in replicate `at`. The others must run again."""
    text, reps = timeout_text(batch.timeout), list(batch.reps)
    reps.insert(0, reps.pop(min(at, len(reps) - 1)))
    return replace(batch, reps=reps), Outcome.of([text], text)


class Job:
    """All that a worker needs to run any replicate of a study. It serves one thread."""

    def __init__(
        self, trial: Trial, seed: int, settings: list[Setting], recorder: Recorder | None = None
    ) -> None:
        self.trial, self._seed, self._settings, self._recorder = trial, seed, settings, recorder
        self._guards: dict[int, Guard] = {}  # By the id of the object.
        self._guards_by_setting: dict[int, list[Guard]] = {}  # Of those that have run here.
        self._lengths: dict[str, int] = {}

    def run(self, batch: Batch, journal: Journal) -> Outcome:
        """Run the replicates in order until time is up. A trial's exception is a result."""
        if batch.timeout < math.inf:
            import numba  # noqa: F401  # So that the journal sees even the first compilation.
        loaded, first_batch = len(sys.modules), batch.setting not in self._guards_by_setting
        if first_batch:
            guards = self._guards_of(self._settings[batch.setting])
            self._guards_by_setting[batch.setting] = guards
            if guards:  # Check after one replicate: two changes could cancel.
                batch = replace(batch, reps=batch.reps[:1])
        with ExitStack() as stack:
            reads = stack.enter_context(self._recorder.recording()) if self._recorder else {}
            outcome = self._guarded(batch, journal)
        outcome.reads = reads
        if not first_batch:
            outcome.first_seconds = None
        if outcome.seconds < batch.repeat_within and not outcome.exceptions[0]:
            outcome.unrepeatable = self._repeat(batch, outcome.result(0), journal)
        outcome.lengths = self._lengths
        if len(sys.modules) > loaded:
            new = list(sys.modules.items())[loaded:]
            outcome.imported = {name for name, one in new if "." not in name and is_library(one)}
        return outcome

    def _guards_of(self, setting: Setting) -> list[Guard]:
        watched = {name: value for name, value in setting.arguments.items() if is_watched(value)}
        for factor, value in watched.items():
            if id(value) not in self._guards:
                self._guards[id(value)] = Guard(factor, value)
        return [self._guards[id(value)] for value in watched.values()]

    def _guarded(self, batch: Batch, journal: Journal) -> Outcome:
        """Run a batch. If it changed an object of the grid, keep only its first replicate."""
        guards = self._guards_by_setting[batch.setting]
        try:
            results, trace, seconds, first_seconds = self._replicates(batch, guards, journal)
        finally:
            stopped = monotonic()
            changed = [guard for guard in guards if guard.undo_change()]
        guard_seconds = monotonic() - stopped
        outcome = Outcome.of(results[:1] if changed else results, trace)
        outcome.seconds = first_seconds if changed else seconds
        outcome.first_seconds, outcome.guard_seconds = first_seconds, guard_seconds
        return outcome

    def _replicates(
        self, batch: Batch, guards: list[Guard], journal: Journal
    ) -> tuple[list[Result], str, float, float]:
        """The results, the first traceback, and the seconds of all and of the first."""
        trial, setting, lengths = self.trial, self._settings[batch.setting], self._lengths
        digest, arguments = setting_digest(self._seed, setting.key), setting.arguments
        restoring = [guard for guard in guards if guard.restoring]
        results, trace, first_seconds, cache_tries = list[Result](), "", 0.0, 0
        names: Collection[str] = ()
        result: Result
        start = now = monotonic()
        journal.begin(keep_results=not guards)  # Guarded results may yet be discarded.
        while len(results) < len(batch.reps) and now - start <= batch.seconds:
            self._rng = generator(digest, batch.reps[len(results)])
            try:
                returned = trial(self._rng, **arguments)
            except (Exception, SystemExit) as error:
                if was_interrupted(error):
                    raise KeyboardInterrupt from None
                if _in_numba_cache(error) and (cache_tries := cache_tries + 1) < _CACHE_TRIES:
                    continue  # The function was compiled all the same, so the next try succeeds.
                result, trace = exception_text(error), trace or trial_traceback(error)
            else:
                result = plain_outputs(returned, lengths)
                if result.keys() != names:
                    check_output_names(names := result.keys(), arguments)
            finally:
                for guard in restoring:
                    guard.restore()
            now = monotonic()
            if now - journal.started > batch.timeout:
                result = timeout_text(batch.timeout)
                trace = trace or result
            results.append(result)
            journal.add(result, now)
            first_seconds = first_seconds or now - start
        journal.pause()
        return results, trace, now - start, first_seconds

    def _repeat(self, batch: Batch, first: Result, journal: Journal) -> str | None:
        """Run the batch's replicate again on the same stream, and tell how it differs."""
        setting, tries, start = self._settings[batch.setting], 0, monotonic()
        unused = generator(setting_digest(self._seed, setting.key), batch.reps[0])
        continuous = isinstance(first, dict) and any(map(_is_fraction, first.values()))
        while True:
            before = _global_states()
            again = self._guarded(replace(batch, reps=batch.reps[:1]), journal).result(0)
            if isinstance(again, str) and again.startswith(TIMED_OUT):
                return None
            if found := difference(first, again):
                return found
            untouched = self._rng.bit_generator.state == unused.bit_generator.state
            suspect = untouched or before != _global_states()
            kind = "continuous" if continuous else "suspect" if suspect else "discrete"
            most, seconds = _REPEATS[kind]
            if (tries := tries + 1) >= most or monotonic() - start > seconds:
                return None


def _is_fraction(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value) and not value.is_integer()


def _global_states() -> tuple[object, ...]:
    return pickle.dumps(np.random.get_state(legacy=False)), random.getstate()  # noqa: NPY002


def _in_numba_cache(error: BaseException) -> bool:
    """Whether numba failed to write the cache of one of the user's own functions."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    caching = os.path.join("numba", "core", "caching.py")
    return isinstance(error, OSError) and any(file.endswith(caching) for file in files)
