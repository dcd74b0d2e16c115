"""Sharing tasks between this process and a few workers."""

import atexit
import gc
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NamedTuple

from uproc._threads import allow_worker_renewal, limit_threads, thread_count

_MOST_WORKERS = 3  # Each holds a matrix, and the most cells set the time anyway.


class Workers(NamedTuple):
    """An executor, and the number of its processes."""

    executor: Any
    processes: int


@contextmanager
def started_workers(wanted: bool) -> Iterator[Workers | None]:
    """Workers for the other cores, which import their code while this process reads the file."""
    if not wanted or not (count := min(thread_count() - 1, _MOST_WORKERS)):
        yield None
        return
    from joblib.externals.loky import ProcessPoolExecutor

    allow_worker_renewal()
    executor = ProcessPoolExecutor(count, env={"NUMBA_NUM_THREADS": "1"}, initializer=_prepare)
    try:
        executor.submit(int)  # The processes start with the first task.
        yield Workers(executor, count)
    finally:
        executor.shutdown(kill_workers=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    collect_rarely()
    import_module("uproc.selection")
    import_module("uproc.analysis.cell_counts")


def collect_rarely() -> None:
    """Spare this process the second that Python spends in looking for garbage among its modules."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def shared_out(
    tasks: Sequence[Callable[[], Any]],
    workers: Workers | None,
    starting: Callable[[int, int], None],
) -> list[Any]:
    """The result of each task. `starting` gets the index of each run here, and how many are done.

    This process works from the front of the list, and the workers from the back. So on a first
    run, tasks of two kinds compile their code side by side.
    """
    waiting, results = deque(range(len(tasks))), dict[int, Any]()

    def taken(take: Callable[[], int]) -> Iterator[int]:
        with suppress(IndexError):
            while True:
                yield take()

    def work_here() -> None:
        for index in taken(waiting.popleft):
            starting(index, len(results))
            results[index] = tasks[index]()

    def feed(executor: Any) -> None:
        for index in taken(waiting.pop):
            results[index] = executor.submit(tasks[index]).result()

    if workers is None:
        work_here()
    else:
        feeders = ThreadPoolExecutor(workers.processes)
        try:
            fed = [feeders.submit(feed, workers.executor) for _ in range(workers.processes)]
            with limit_threads(1):
                work_here()
            for each in fed:
                each.result()
        finally:
            waiting.clear()
            feeders.shutdown(wait=False)
    return [results[index] for index in range(len(tasks))]
