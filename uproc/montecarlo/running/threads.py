"""Holding a trial to one thread.

Replicates are the unit of parallel work, and the last bits of a parallel sum depend on its threads.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from uproc._threads import limit_threads

Value = TypeVar("Value")


def on_one_thread(work: Callable[[], Value]) -> Value:
    """Call `work` with our compiled code, BLAS, OpenMP and numba's parallel loops on one thread."""
    pools, numba = _thread_pools(len(sys.modules)), _numba_pool()
    with ExitStack() as stack:
        stack.enter_context(limit_threads(1))
        stack.enter_context(pools.select(user_api="openmp").limit(limits=1))
        stack.enter_context(_blas.held(pools))
        if numba:
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        value = work()
    # Limiting numba's pool would start it, which makes forks unsafe. If `work` did, do it again.
    return on_one_thread(work) if not numba and _numba_pool() else value


def _numba_pool() -> Any:
    """Numba's module of parallel loops, if it has started more than one thread."""
    pool: Any = sys.modules.get("numba.np.ufunc.parallel")
    return pool if getattr(pool, "_is_initialized", False) and pool.NUM_THREADS > 1 else None


class _SharedLimit:
    """BLAS has one limit a process, so only the last thread to leave may lift it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, pools: Any) -> Iterator[None]:
        with self._lock:
            self._holders += 1
        try:
            with self._lock:
                blas = pools.select(user_api="blas")
                if any(pool["num_threads"] != 1 for pool in blas.info()):
                    self._limits.enter_context(blas.limit(limits=1))
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


_blas = _SharedLimit()


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the libraries is slow, and only an import brings a new one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
