"""The one place that sets numba's options.

numba's cache misses a change in a callee that lies in another file, so a compiled function calls
only those of its own file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if compiled is not function:
        with suppress(RuntimeError):  # No writable cache folder: each process compiles anew.
            compiled.enable_caching()
    return cast(Function, compiled)


def jit(function: Function) -> Function:
    """Compile with strict floating point, a disk cache and the GIL released."""
    return _compiled(function)


def vector_jit(function: Function) -> Function:
    """Like `jit`, but sums may be reordered and fused, so that they vectorise."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inline_jit(function: Function) -> Function:
    """Like `jit`, for a small helper that a hot loop calls with arrays."""
    return _compiled(function, inline="always")


def uncached_jit(function: Function) -> Function:
    """Like `jit`, for one that takes a compiled function and so could never hit the cache."""
    return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))
