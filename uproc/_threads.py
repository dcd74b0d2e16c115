"""Threads for compiled code, which releases the GIL, and limits on those of other libraries.

A pool lives for one call, so a fork inherits none and several callers never share one.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("uproc_thread_limit", default=None)


def thread_count() -> int:
    """The innermost `limit_threads`, else ``NUMBA_NUM_THREADS``, else the usable cores."""
    chosen = _limit.get() or int(os.environ.get("NUMBA_NUM_THREADS") or 0)
    if chosen:
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Hold the compiled code that this thread calls to `count` threads."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def map_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], *, parallel: bool = True
) -> list[Result]:
    """``[work(task) for task in tasks]``, on threads when `parallel` says that they would pay.

    Tasks must not depend on the number of threads: then neither do the results.
    """
    threads = min(thread_count(), len(tasks)) if parallel else 1
    if threads <= 1:
        return [work(task) for task in tasks]
    pool = ThreadPoolExecutor(threads, initializer=_limit.set, initargs=(1,))
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


class _SharedLimit:
    """BLAS has one limit a process, so only the last thread to leave may lift it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._holders += 1
        try:
            with self._lock:
                blas = _thread_pools(len(sys.modules)).select(user_api="blas")
                if any(pool["num_threads"] != 1 for pool in blas.info()):
                    self._limits.enter_context(blas.limit(limits=1))
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


#: Holds BLAS to one thread, since the last bits of its results depend on their number.
one_blas_thread = _SharedLimit().held


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """The loaded libraries that have threads. Finding them is slow, and only imports add any."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def on_one_thread(work: Callable[[], Result]) -> Result:
    """Call `work` with our compiled code, BLAS, OpenMP and numba's parallel loops on one thread.

    A trial runs so, because the last bits of a parallel sum depend on the number of threads.
    """
    openmp, numba = _thread_pools(len(sys.modules)).select(user_api="openmp"), _numba_if_parallel()
    with limit_threads(1), openmp.limit(limits=1), one_blas_thread(), ExitStack() as stack:
        if numba:
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        value = work()
    # Setting a limit would start numba's pool, and make forks unsafe. So an unstarted pool has no
    # limit, and if `work` started it, the work must be done again.
    return on_one_thread(work) if not numba and _numba_if_parallel() else value


def _numba_if_parallel() -> Any:
    """The module `numba`, if its parallel loops have started more than one thread."""
    if not (numba := sys.modules.get("numba")) or numba.config.NUMBA_NUM_THREADS == 1:
        return None
    try:
        numba.threading_layer()
    except ValueError:  # No parallel loop has run.
        return None
    return numba


def allow_worker_renewal() -> None:
    """Silence joblib's warning when it replaces a worker whose memory grew, as by compiling."""
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")
