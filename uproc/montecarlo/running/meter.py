"""Showing how far a run has come."""

import sys
import time
from datetime import timedelta
from typing import Self

from uproc.montecarlo.running.schedule import Schedule
from uproc.report.progress import progress_bar

_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 30.0


class Meter:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, schedule: Schedule, done_before: int, *, show: bool) -> None:
        self.failed = 0
        self._schedule, self._before, self._show = schedule, done_before, show
        self._bar = progress_bar(show)
        self._task = self._bar.add_task("replicates", total=1.0, detail="")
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
            share = (now - self._start) / (now - self._start + left)  # Of time: settings differ.
            detail += f", about {timedelta(seconds=round(left))} left"
        self._bar.update(self._task, completed=share, detail=detail)
        if self._bar.disable:
            print(f"replicates: {detail}", file=sys.stderr, flush=True)
