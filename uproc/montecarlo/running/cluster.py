"""Running batches on a Dask cluster."""

import ctypes
import math
import queue
import threading
import time
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from dataclasses import astuple
from typing import Any

from distributed import Event, KilledWorker, get_worker

from uproc._threads import on_one_thread
from uproc.montecarlo.running.journal import Journal, Progress
from uproc.montecarlo.running.replicates import Batch, Job, Outcome, timed_out
from uproc.montecarlo.running.shipping import pack, unpack
from uproc.montecarlo.running.workers import POLL_SECONDS, STALL_SECONDS, Workers

_RECOUNT_SECONDS = 2.0
# An adaptive cluster asks for one thread for every 5 seconds of waiting work, so it grows only if
# each thread, and one more, has over ten batches before it.
_BACKLOG = 12
_JOBS_KEPT = 4  # Several studies may share the workers of a cluster.
_LOST = "the connection to the Dask scheduler was lost; run again to go on from what was saved"

# In a worker: by run, the copies of its job that no thread is using.
_idle_jobs: dict[str, list[Job]] = defaultdict(list)
_jobs_lock = threading.Lock()


class Cluster(Workers):
    """Runs batches on the threads of a cluster. Results come back here to be saved."""

    batch_seconds = 0.5

    def __init__(self, job: Job, client: Any) -> None:
        self._client, self._token = client, f"uproc-{uuid.uuid4().hex}"
        # A task, unlike scattered data, outlives the worker that holds it.
        self._packed = client.submit(bytes, pack(job, neighbours=True), pure=False)
        self._busy: dict[str, tuple[Any, Batch]] = {}
        self._stalled: dict[str, Progress] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._counted_at = 1, -_RECOUNT_SECONDS
        client.subscribe_topic(self._token, self._note_stall)

    def count(self) -> int:
        if self._client.status != "running":
            raise ConnectionError(_LOST)
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:  # Workers come and go.
            threads = sum(self._client.nthreads().values())
            if self._threads and not threads:
                warnings.warn("the Dask cluster has no workers; waiting for one", stacklevel=2)
            self._threads, self._counted_at = threads, time.monotonic()
        return max(self._threads, 1)

    def capacity(self) -> int:
        return _BACKLOG * (self.count() + 1)

    def submit(self, batch: Batch) -> None:
        key = f"replicates-{uuid.uuid4().hex}"
        future = self._client.submit(_run, self._token, key, self._packed, batch, key=key)
        self._busy[key] = future, batch
        future.add_done_callback(self._finished.put)

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        try:
            future = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        _, batch = self._busy.pop(future.key)
        self._stalled.pop(future.key, None)
        try:
            return future.result() or (batch, None)
        except KilledWorker:
            return batch, None
        except CancelledError:
            raise ConnectionError(_LOST) from None

    def progress(self, at_least: float) -> list[tuple[Batch, Progress]]:
        busy, stalled = dict(self._busy), dict(self._stalled)
        return [
            (busy[key][1], found)
            for key, found in stalled.items()
            if key in busy and found.seconds >= at_least
        ]

    def close(self) -> None:
        if self._client.status == "running":
            self._client.unsubscribe_topic(self._token)
            self._client.cancel([self._packed, *(future for future, _ in self._busy.values())])

    def _note_stall(self, event: tuple[float, Any]) -> None:
        key, *progress = event[1]
        self._stalled[key] = Progress(*progress)


def _run(token: str, key: str, packed: bytes, batch: Batch) -> tuple[Batch, Outcome] | None:
    """Run a batch in a worker. None if an earlier try died, so that Dask's retries kill no more."""
    begun = Event(key)  # It lives on the scheduler.
    try:
        if begun.is_set():
            return None
        begun.set()
        return _supervised(token, key, packed, batch)
    finally:
        begun.clear()


def _supervised(token: str, key: str, packed: bytes, batch: Batch) -> tuple[Batch, Outcome]:
    worker, journal, outcome = get_worker(), Journal(), Future[Outcome]()

    def work() -> None:
        try:
            job = _take_job(token, packed)  # One for each thread, since a trial may change it.
            found = on_one_thread(lambda: job.run(batch, journal))
            with _jobs_lock:
                _idle_jobs[token].append(job)
            outcome.set_result(found)
        except BaseException as error:
            outcome.set_exception(error)

    def watch() -> Progress | None:
        """Report a stall now and then, until the batch ends or a replicate is out of time."""
        report_after = STALL_SECONDS
        while not wait([outcome], POLL_SECONDS).done:
            if late := journal.read(batch.timeout):
                return late
            if stalled := journal.read(report_after):
                worker.log_event(token, (key, *astuple(stalled)))
                report_after = 1.3 * stalled.seconds
        return None

    if batch.timeout == math.inf:  # The trial keeps Dask's thread, where `get_worker` works.
        _in_thread(watch)
        work()
        return batch, outcome.result()
    thread = _in_thread(work)
    if late := watch():
        # A thread cannot be killed. This ends it at its next line of Python, if it reaches one.
        stop = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(*stop)
        return timed_out(batch, late.finished)
    return batch, outcome.result()


def _in_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _take_job(token: str, packed: bytes) -> Job:
    with _jobs_lock:
        idle = _idle_jobs[token]
        for old in [other for other in _idle_jobs if other != token][: 1 - _JOBS_KEPT]:
            del _idle_jobs[old]
        return idle.pop() if idle else unpack(packed)
