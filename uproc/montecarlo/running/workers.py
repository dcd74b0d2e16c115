"""What runs batches, and the simplest such thing: the calling thread."""

from typing import Protocol

from uproc._threads import on_one_thread
from uproc.montecarlo.running.journal import Journal, Progress
from uproc.montecarlo.running.replicates import Batch, Job, Outcome

POLL_SECONDS = 0.25
STALL_SECONDS = 1.0  # After which the finished part of a batch is worth saving.


class Workers(Protocol):
    """Something that runs batches."""

    batch_seconds: float  # Long enough to hide the cost of sending one.

    def count(self) -> int:
        """How many batches can run at once."""

    def capacity(self) -> int:
        """How many batches should be out at once."""
        return self.count()

    def submit(self, batch: Batch) -> None:
        """Start a batch."""

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        """A finished batch, with no outcome if its worker died; None after a short wait."""

    def progress(self, at_least: float) -> list[tuple[Batch, Progress]]:
        """The batches whose present replicate has run that many seconds. Any thread may ask."""

    def close(self) -> None:
        """Stop whatever still runs."""


class InProcess(Workers):
    """Runs each batch in the calling thread."""

    batch_seconds = 0.1

    def __init__(self, job: Job) -> None:
        self._job = job
        self._running: list[tuple[Batch, Journal]] = []

    def count(self) -> int:
        return 1

    def submit(self, batch: Batch) -> None:
        self._running = [(batch, Journal())]

    def collect(self) -> tuple[Batch, Outcome]:
        ((batch, journal),) = self._running
        outcome = on_one_thread(lambda: self._job.run(batch, journal))
        self._running = []
        return batch, outcome

    def progress(self, at_least: float) -> list[tuple[Batch, Progress]]:
        return [(batch, found) for batch, one in self._running if (found := one.read(at_least))]

    def close(self) -> None:
        self._running = []
