"""Where batches run on this machine: in this process, or in joblib's worker processes."""

import atexit
import ctypes
import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Protocol

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from uproc.montecarlo.running.replicates import Batch, Job, Outcome, one_thread
from uproc.montecarlo.running.shipping import is_own, pack, unpack

POLL_SECONDS = 0.25
_IDLE_SECONDS = 120
_SET_PARENT_DEATH_SIGNAL = 1
_ONE_THREAD = dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ["OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR"]]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)
# A trial frees and takes the same arrays again and again. Left alone, glibc hands them back to the
# system each time, which can triple the cost of a replicate.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


class Workers(Protocol):
    """Something that runs batches."""

    batch_seconds: float  # Long enough to hide the cost of sending one.

    def count(self) -> int:
        """How many batches can run at once."""

    def submit(self, batch: Batch) -> None:
        """Start a batch."""

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        """A finished batch, with no outcome if its worker died; None after a short wait."""

    def close(self) -> None:
        """Stop whatever still runs."""


class InProcess:
    """Runs each batch in the calling thread."""

    batch_seconds = 0.1

    def __init__(self, job: Job) -> None:
        self._job = job
        self._waiting: list[Batch] = []

    def count(self) -> int:
        return 1

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> tuple[Batch, Outcome]:
        batch = self._waiting.pop()
        with one_thread():
            return batch, self._job.run(batch)

    def close(self) -> None:
        self._waiting.clear()


# Workers that an earlier study left, under the surroundings in which they started.
_spare: list[tuple[object, Any]] = []


class Processes:
    """Runs batches in `count` processes.

    Each has an executor of its own, so that a death names its batch and spares the others.
    """

    def __init__(self, job: Job, count: int) -> None:
        self.batch_seconds = min(max(0.1, 0.005 * count), 1.0)
        self._count, self._token = count, uuid.uuid4().hex
        self._packed = pack(job, neighbours=False)
        self._surroundings = (os.getcwd(), list(sys.path), dict(os.environ))
        self._taken: set[Any] = set()
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, Batch]] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        _allow_open_files(256 + 16 * count)

    def count(self) -> int:
        return self._count

    def submit(self, batch: Batch) -> None:
        if self._idle:
            self._send(self._idle.pop(), batch, None)
        else:
            self._send(self._worker(), batch, self._packed)

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        try:
            future = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        worker, batch = self._busy.pop(future)
        if isinstance(future.exception(), BrokenProcessPool):
            self._taken.remove(worker)
            worker.shutdown(wait=False)
            return batch, None
        self._idle.append(worker)
        outcome = future.result()
        if outcome is None:  # loky has renewed the process, as it does when memory grows.
            self._send(self._idle.pop(), batch, self._packed)
            return None
        return batch, outcome

    def close(self) -> None:
        for worker in self._taken.difference(self._idle):  # Also one that Ctrl-C caught midway.
            worker.shutdown(kill_workers=True)
        for worker in self._idle:
            if multiprocessing.parent_process():  # Such a process waits for its children at exit.
                worker.shutdown(wait=False)
            else:
                _spare.append((self._surroundings, worker))

    def _send(self, worker: Any, batch: Batch, packed: bytes | None) -> None:
        self._taken.add(worker)
        try:
            with _interrupts_held():
                future = worker.submit(_run, self._token, packed, batch)
                self._busy[future] = worker, batch
        except BrokenProcessPool:  # It died while idle.
            self._send(self._worker(), batch, self._packed)
        else:
            future.add_done_callback(self._finished.put)

    def _worker(self) -> Any:
        """A spare worker if it is as good as new, else a new one."""
        while _spare:
            surroundings, worker = _spare.pop()
            with suppress(BrokenProcessPool):
                if surroundings == self._surroundings and worker.submit(_is_fresh).result():
                    return worker
            worker.shutdown(wait=False)
        env = _ONE_THREAD | {
            name: os.environ.get(name, size) for name, size in _KEEP_MEMORY.items()
        }
        return ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, env=env, initializer=_start, initargs=_lifeline()[:1]
        )


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that closes when this process ends, however it ends."""
    return multiprocessing.Pipe(duplex=False)


@atexit.register
def _dismiss_spares() -> None:
    """An executor that lasts until modules are torn down prints errors as it goes."""
    while _spare:
        _spare.pop()[1].shutdown(wait=False)


def _disown_workers() -> None:
    """A forked child must neither use its parent's workers nor keep them alive."""
    _spare.clear()
    _lifeline.cache_clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_workers)


def _allow_open_files(count: int) -> None:
    """Each executor holds several pipes, and a large machine would pass the usual soft limit."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < count else count, hard))


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started in here inherits the mask, so Ctrl-C cannot reach it while it starts."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(lifeline: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=end_with_parent, daemon=True).start()
    if sys.platform == "linux":  # That thread must wait for a trial that holds the GIL.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if lifeline.poll():  # The parent ended before that could take effect.
            os._exit(1)


def _run(token: str, packed: bytes | None, batch: Batch) -> Outcome | None:
    job = unpack(token, packed, keep=1)
    if job is None:
        return None
    outcome = job.run(batch)
    _freeze_imports()
    return outcome


@cache
def _freeze_imports() -> None:
    """Keep what has been imported out of the garbage collections that loky runs every second."""
    gc.freeze()


def _is_fresh() -> bool:
    """A worker that has imported the user's own modules might hold an old version of them."""
    return not any(map(is_own, list(sys.modules.values())))
