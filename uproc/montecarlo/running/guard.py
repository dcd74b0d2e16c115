"""Making sure that every replicate sees an object of the grid as it was given.

A digest shows whether replicates changed it. If they did, a snapshot puts it back in place after
each of them, so that the object keeps its identity and the user's copy is left as it was.
"""

import inspect
import io
import sys
from collections import deque
from contextlib import suppress
from functools import partial
from types import MethodType, SimpleNamespace
from typing import Any

import numpy as np

from uproc.montecarlo.running.digest import ATOMS, GENERATORS, Digest
from uproc.montecarlo.running.packages import is_library

_SEQUENCES = list, deque, bytearray


def is_watched(value: Any) -> bool:
    """Whether a value has state that a trial might change, and that should be put back."""
    if isinstance(value, tuple | frozenset):
        return any(map(is_watched, value))
    if isinstance(value, np.ndarray):
        return value.flags.writeable and not isinstance(value, np.memmap)
    if isinstance(value, MethodType):
        return is_watched(value.__self__)
    # Restoring a random generator would make every replicate draw the same numbers from it.
    if type(value) in ATOMS or isinstance(value, (*GENERATORS, io.IOBase, np.generic, np.ufunc)):
        return False
    if inspect.isfunction(value) or inspect.isclass(value) or inspect.ismodule(value):
        return False
    if inspect.isbuiltin(value) or hasattr(value, "__wrapped__"):
        return False
    return _package_of(value) != "uproc"  # Our own objects change only their caches.


def _package_of(value: object) -> str | None:
    module = type(value).__module__
    return module.partition(".")[0] if is_library(sys.modules.get(module)) else None


class _State(Digest):
    """A digest of only those parts of an object that a trial might change."""

    def parts(self, value: Any) -> list[Any]:
        if isinstance(value, tuple) or is_watched(value):
            return super().parts(value)
        if isinstance(value, np.ndarray) and not isinstance(value, np.memmap):
            return super().parts(value)  # Perhaps a read-only view of an array that can change.
        return [type(value).__name__, getattr(value, "__qualname__", None)]


class Guard:
    """Watches one object. Once it has been changed, `restoring` is True."""

    def __init__(self, factor: str, value: object) -> None:
        self.restoring = False
        self._factor, self._value, self._digest = factor, value, _State(value).text
        self._snapshot = _snapshot(value)

    def restore(self) -> None:
        """Put back the contents of every array, container and instance that the object holds."""
        for holder, contents in self._snapshot:
            if isinstance(holder, np.ndarray):
                with suppress(ValueError):  # Its shape has changed, and `undo_change` will refuse.
                    np.copyto(holder, contents)
            else:
                holder.clear()
                (holder.extend if isinstance(holder, _SEQUENCES) else holder.update)(contents)

    def undo_change(self) -> bool:
        """Tell whether the object had changed. If so, restore it, or raise if that fails."""
        if _State(self._value).text == self._digest:
            return False
        self.restoring = True
        self.restore()
        if _State(self._value).text != self._digest:
            raise ValueError(
                f"the trial changed the {type(self._value).__name__} that it got for the factor "
                f"{self._factor!r}, which cannot be undone, so later replicates would not see it "
                f"as it was given; begin the trial with {self._factor} = "
                f"copy.deepcopy({self._factor})"
            )
        return True


def _snapshot(root: object) -> list[tuple[Any, Any]]:
    """Each array and container within an object, with a shallow copy of its contents."""
    snapshot, seen, waiting = list[tuple[Any, Any]](), dict[int, object](), list[Any]([root])
    while waiting:
        value = waiting.pop()
        if id(value) in seen or not is_watched(value):
            continue
        seen[id(value)] = value
        if isinstance(value, np.ndarray):
            snapshot.append((np.asarray(value), np.array(value)))
        elif isinstance(value, dict):
            snapshot.append((value, dict(value)))
            waiting += value.values()
        elif isinstance(value, (*_SEQUENCES, set)):
            snapshot.append((value, list(value)))
            waiting += value
        elif isinstance(value, tuple):
            waiting += value
        elif isinstance(value, partial):
            waiting += value.func, value.args, value.keywords
        elif isinstance(value, MethodType):
            waiting.append(value.__self__)
            continue
        # Loggers, queues and the like lead to state that is not the grid's.
        foreign = _package_of(value) in sys.stdlib_module_names
        if hasattr(value, "__dict__") and (not foreign or isinstance(value, SimpleNamespace)):
            waiting.append(vars(value))
    return snapshot
