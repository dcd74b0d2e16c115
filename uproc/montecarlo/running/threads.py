"""Holding a trial to one thread.

Replicates are the unit of parallel work, and the last bits of a parallel sum depend on its threads.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from uproc._threads import limit_threads, one_blas_thread, thread_pools

Value = TypeVar("Value")


def on_one_thread(work: Callable[[], Value]) -> Value:
    """Call `work` with our compiled code, BLAS, OpenMP and numba's parallel loops on one thread."""
    pools, numba = thread_pools(len(sys.modules)), _numba_if_parallel()
    with ExitStack() as stack:
        stack.enter_context(limit_threads(1))
        stack.enter_context(pools.select(user_api="openmp").limit(limits=1))
        stack.enter_context(one_blas_thread())
        if numba:
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        value = work()
    # Limiting numba's pool would start it, which makes forks unsafe. If `work` did, do it again.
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
