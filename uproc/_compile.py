"""The one place that sets numba's options.

numba's cache misses a change in a callee that lies in another file, so a compiled function calls
only those of its own file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

from uproc._interrupts import was_interrupted

Function = TypeVar("Function", bound=Callable[..., Any])


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache that a full disk or a quota cannot turn into an error."""

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            with suppress(OSError):  # The index may now point to a file of older code.
                self.flush()


class _Interruptible(CPUDispatcher):  # type: ignore[misc]
    """A compiled function from which Ctrl-C comes as `KeyboardInterrupt`."""

    def __call__(self, *args: object, **kwargs: object) -> object:
        try:
            return _call(self, *args, **kwargs)
        except SystemError as error:
            if was_interrupted(error):
                raise KeyboardInterrupt from None
            raise


_call = CPUDispatcher.__call__


def _compiled(function: Function, *, cached: bool = True, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if compiled is not function:
        compiled.__class__ = _Interruptible
        if cached:
            with suppress(RuntimeError):  # No writable cache folder: each process compiles anew.
                compiled._cache = _OptionalCache(function)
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
    return _compiled(function, cached=False)
