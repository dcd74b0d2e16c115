"""Following a run as it goes: its progress, and the batches that stall."""

import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Self

from uproc.montecarlo.design import Setting, setting_text
from uproc.montecarlo.running.journal import Progress
from uproc.montecarlo.running.replicates import Batch, Outcome
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import POLL_SECONDS, STALL_SECONDS, Workers
from uproc.report.progress import progress_bar

SLOW_SECONDS = 5.0
# A slow replicate takes this many times the mean, and the first one, which also compiles.
_TIMES_THE_MEAN, _TIMES_A_FIRST = 100, 2
_MOST_WARNINGS = 5
_REDRAW_SECONDS, _LOG_SECONDS = 0.25, 30.0


class Meter:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, schedule: Schedule, done_before: int, title: str, *, show: bool) -> None:
        self.failed, self._title = 0, title
        self._schedule, self._before, self._show = schedule, done_before, show
        self._bar = progress_bar(show)
        self._task = self._bar.add_task(title, total=1.0, detail="")
        self._start = time.monotonic()
        self._interval = _LOG_SECONDS if self._bar.disable else _REDRAW_SECONDS
        self._due = self._start + self._interval

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.stop()

    def update(self, workers: int) -> None:
        """Show the state of the schedule, if it is time to."""
        now, schedule = time.monotonic(), self._schedule
        if not self._show or now < self._due:
            return
        self._due = now + self._interval
        detail = f"{self._before + schedule.done:,} of {self._before + schedule.total:,}"
        if self.failed:
            detail += f", {self.failed:,} failed"
        share, work = 0.0, schedule.seconds_of_work_left()
        if work is not None:
            left = work / max(min(workers, schedule.total - schedule.done), 1)
            share = (now - self._start) / (now - self._start + left)  # Of the time, not the count.
            detail += f", about {timedelta(seconds=round(left))} left"
        self._bar.update(self._task, completed=share, detail=detail)
        if self._bar.disable:
            print(f"{self._title}: {detail}", file=sys.stderr, flush=True)


class StallWatch:
    """Saves the finished replicates of a batch that stalls, and warns of the slow one.

    It has a thread of its own, since the run's thread may be the one that is in the trial.
    """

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
        self._warned: set[tuple[int, int]] = set()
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
                self._save_finished(batch, progress)
            for batch, progress in running:
                self._warn_if_slow(batch, progress, interrupted=True)

    def _keep_watching(self) -> None:
        while not self._ended.wait(2 * POLL_SECONDS):
            for batch, progress in self._workers.progress(STALL_SECONDS):
                self._save_finished(batch, progress)
                self._warn_if_slow(batch, progress, interrupted=False)

    def _save_finished(self, batch: Batch, progress: Progress) -> None:
        """Save the replicates that ran. Failures wait, as none is kept if the first 20 fail."""
        key, results = (batch.setting, batch.reps[0]), progress.results
        new = range(self._saved.get(key, 0), len(results))
        if ran := [at for at in new if not isinstance(results[at], str)]:
            self._saved[key] = len(results)
            outcome = Outcome.of([results[at] for at in ran])
            self._save(replace(batch, reps=[batch.reps[at] for at in ran]), outcome)

    def _warn_if_slow(self, batch: Batch, progress: Progress, *, interrupted: bool) -> None:
        if progress.seconds < SLOW_SECONDS or progress.finished >= len(batch.reps):
            return
        rep, usual = batch.reps[progress.finished], self._schedule.usual_seconds(batch.setting)
        if usual:
            mean, first = usual
            slow = progress.seconds > max(_TIMES_THE_MEAN * mean, _TIMES_A_FIRST * first)
            peers = f"others there take {mean:.2g} s"
        else:
            slow, peers = interrupted, "none there has ended yet"
        if slow and (batch.setting, rep) not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add((batch.setting, rep))
            warnings.warn(
                f"replicate {rep} of {setting_text(self._settings[batch.setting].labels)} has run "
                f"for {progress.seconds:.0f} s, and {peers}; timeout (--timeout) stores such a "
                "replicate as failed",
                stacklevel=1,
            )
