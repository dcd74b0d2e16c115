"""Running batches in joblib's worker processes, on this machine."""

import atexit
import ctypes
import gc
import math
import mmap
import multiprocessing
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from uproc._threads import allow_worker_renewal
from uproc.montecarlo.running.journal import JOURNAL_BYTES, Journal, Progress
from uproc.montecarlo.running.packages import is_own
from uproc.montecarlo.running.replicates import Batch, Job, Outcome, timed_out
from uproc.montecarlo.running.shipping import pack, unpack
from uproc.montecarlo.running.workers import POLL_SECONDS, Workers

_STARTED = time.time()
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

# Idle workers of earlier studies, each with the `_surroundings` in which it started.
_spare: list[tuple[object, Any]] = []
_loaded: list[tuple[Job, Journal]] = []  # In a worker: the job that it serves.


class _Worker:
    """An executor of one process, and the journal that it shares with this one."""

    def __init__(self, executor: Any) -> None:
        self.executor, self.has_job = executor, False
        handle, self.file = tempfile.mkstemp(prefix="uproc-journal-")
        try:
            os.write(handle, bytes(JOURNAL_BYTES))  # A limit on file sizes only shortens it.
            self.journal = Journal(mmap.mmap(handle, 0))
        finally:
            os.close(handle)

    def release(self) -> Any:
        """Give up the journal, and return the executor."""
        with suppress(OSError):
            os.unlink(self.file)
        return self.executor


class Processes(Workers):
    """Runs batches in `count` processes.

    Each has an executor of its own, so that a crash affects one batch, and we know which.
    """

    def __init__(self, job: Job, count: int) -> None:
        self.batch_seconds = min(max(0.1, 0.005 * count), 1.0)
        self._count, self._packed = count, pack(job, neighbours=False)
        self._surroundings = _surroundings()
        self._taken: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._busy: dict[Any, tuple[_Worker, Batch]] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._lock = threading.Lock()  # A journal must not pass to a new batch while it is read.
        self._timeout = math.inf
        _allow_open_files(256 + 16 * count)
        allow_worker_renewal()

    def count(self) -> int:
        return self._count

    def submit(self, batch: Batch) -> None:
        worker = self._idle.pop() if self._idle else _Worker(self._executor())
        self._taken.add(worker)
        self._timeout = batch.timeout
        job = None if worker.has_job else (self._packed, worker.file)
        try:
            with _interrupts_held(), self._lock:
                worker.journal.clear()
                future = worker.executor.submit(_run, job, batch)
                self._busy[future], worker.has_job = (worker, batch), True
        except BrokenProcessPool:  # It died while idle.
            self._dismiss(worker)
            self.submit(batch)
        else:
            future.add_done_callback(self._finished.put)

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        if self._timeout < math.inf and (late := self._stop_timed_out()):
            return late
        try:
            future = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        if future not in self._busy:  # It was stopped.
            return None
        worker, batch = self._busy.pop(future)
        if isinstance(future.exception(), BrokenProcessPool):
            self._dismiss(worker)
            return batch, None
        if future.exception() is None and future.result() is None:
            self._dismiss(worker)  # loky has renewed the process, as it does when memory grows.
            self.submit(batch)
            return None
        self._idle.append(worker)
        return batch, future.result()

    def progress(self, at_least: float) -> list[tuple[Batch, Progress]]:
        with self._lock:
            busy = list(self._busy.values())
            return [(batch, found) for one, batch in busy if (found := one.journal.read(at_least))]

    def close(self) -> None:
        for worker in self._taken.difference(self._idle):  # Busy, or interrupted in `submit`.
            self._dismiss(worker)
        for worker in self._idle:
            if multiprocessing.parent_process():  # Such a process waits for its children at exit.
                worker.release().shutdown(wait=False)
            else:
                _spare.append((self._surroundings, worker.release()))

    def _stop_timed_out(self) -> tuple[Batch, Outcome] | None:
        for future, (worker, batch) in self._busy.items():
            if found := worker.journal.read(batch.timeout):
                del self._busy[future]
                self._dismiss(worker)
                return timed_out(batch, found.finished)
        return None

    def _dismiss(self, worker: _Worker) -> None:
        self._taken.remove(worker)
        worker.release().shutdown(kill_workers=True)

    def _executor(self) -> Any:
        """A spare executor if its process is as good as new, else a new one."""
        while _spare:
            surroundings, worker = _spare.pop()
            with suppress(BrokenProcessPool):
                if surroundings == self._surroundings and worker.submit(_is_fresh).result():
                    return worker
            worker.shutdown(wait=False)
        return _new_executor()


def start_early(count: int) -> None:
    """Start spare workers, which import the library while this process still loads its own part."""
    if _spare or multiprocessing.parent_process():
        return
    modules = [name for name in ("uproc.distributions", "uproc.families") if name in sys.modules]
    _allow_open_files(256 + 16 * count)
    for _ in range(count):
        with _interrupts_held():
            (executor := _new_executor()).submit(_import, modules)
        _spare.append((_surroundings(), executor))


def _import(modules: list[str]) -> None:
    for name in modules:
        import_module(name)


def _surroundings() -> object:
    """What a worker inherits when it starts. It is reused only while these stay the same."""
    return os.getcwd(), list(sys.path), dict(os.environ)


def _new_executor() -> Any:
    env = _ONE_THREAD | {name: os.environ.get(name, size) for name, size in _KEEP_MEMORY.items()}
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
    """Block SIGINT. A new worker inherits the mask, so Ctrl-C cannot break its start."""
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
    if sys.platform == "linux":  # That thread cannot act while a trial holds the GIL.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if lifeline.poll():  # The parent ended before that could take effect.
            os._exit(1)


def _run(new_job: tuple[bytes, str] | None, batch: Batch) -> Outcome | None:
    """Run a batch in a worker. The first of a run brings the job and the journal's file."""
    if new_job:
        packed, file = new_job
        with open(file, "r+b") as opened:
            journal = Journal(mmap.mmap(opened.fileno(), 0))
        with suppress(OSError):  # So that a killed run leaves no file. Windows does not allow it.
            os.unlink(file)
        _loaded[:] = [(unpack(packed), journal)]
    if not _loaded:
        return None
    job, journal = _loaded[0]
    outcome = job.run(batch, journal)
    _freeze_imports()
    return outcome


@cache
def _freeze_imports() -> None:
    """Keep what has been imported out of the garbage collections that loky runs every second."""
    gc.freeze()


def _is_fresh() -> bool:
    """Whether this worker holds none of the user's modules, and no library that has changed."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    files = filter(None, (vars(module).get("__file__") for module in modules))
    return not any(map(is_own, modules)) and not any(map(_changed_since_start, files))


def _changed_since_start(file: str) -> bool:
    # The status changes even where an installer keeps a file's time of modification.
    return os.path.exists(file) and max(os.path.getctime(file), os.path.getmtime(file)) > _STARTED
