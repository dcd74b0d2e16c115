"""Looking after batches that stall: their finished replicates are saved, and the slow one named."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from uproc.montecarlo.design import Setting, setting_text
from uproc.montecarlo.running.journal import Progress
from uproc.montecarlo.running.replicates import Batch, Outcome
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import POLL_SECONDS, STALL_SECONDS, Workers

SLOW_SECONDS = 5.0
_TIMES_THE_MEAN, _TIMES_A_FIRST = 100, 2  # A first replicate also loads and compiles.
_MOST_NAMED = 5


class Watch:
    """A thread beside the run, since the run's own thread may be the one in the trial."""

    def __init__(
        self,
        workers: Workers,
        schedule: Schedule,
        settings: list[Setting],
        save: Callable[[Batch, Outcome], None],
    ) -> None:
        self._workers, self._schedule, self._settings = workers, schedule, settings
        self._save = save
        self._saved: dict[tuple[int, int], int] = {}  # Results, by setting and first replicate.
        self._named: set[tuple[int, int]] = set()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_watching, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        if kind is KeyboardInterrupt:
            running = self._workers.progress(0)
            for batch, progress in running:
                self._rescue(batch, progress)
            for batch, progress in running:
                self._name(batch, progress, interrupted=True)

    def _keep_watching(self) -> None:
        while not self._ended.wait(2 * POLL_SECONDS):
            for batch, progress in self._workers.progress(STALL_SECONDS):
                self._rescue(batch, progress)
                self._name(batch, progress, interrupted=False)

    def _rescue(self, batch: Batch, progress: Progress) -> None:
        """Save the replicates that ran. Failures wait, as the start may yet be aborted."""
        key, results = (batch.setting, batch.reps[0]), progress.results
        new = range(self._saved.get(key, 0), len(results))
        if ran := [at for at in new if not isinstance(results[at], str)]:
            self._saved[key] = len(results)
            outcome = Outcome.of([results[at] for at in ran])
            self._save(replace(batch, reps=[batch.reps[at] for at in ran]), outcome)

    def _name(self, batch: Batch, progress: Progress, *, interrupted: bool) -> None:
        if progress.seconds < SLOW_SECONDS or progress.finished >= len(batch.reps):
            return
        rep, usual = batch.reps[progress.finished], self._schedule.usual_seconds(batch.setting)
        if usual:
            mean, first = usual
            slow = progress.seconds > max(_TIMES_THE_MEAN * mean, _TIMES_A_FIRST * first)
            peers = f"others there take {mean:.2g} s"
        else:
            slow, peers = interrupted, "none there has ended yet"
        if slow and (batch.setting, rep) not in self._named and len(self._named) < _MOST_NAMED:
            self._named.add((batch.setting, rep))
            warnings.warn(
                f"replicate {rep} of {setting_text(self._settings[batch.setting].labels)} has run "
                f"for {progress.seconds:.0f} s, and {peers}; timeout (--timeout) stores such a "
                "replicate as failed",
                stacklevel=1,
            )
