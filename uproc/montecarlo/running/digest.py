"""A digest of a Python value by its content, which is the same in every process.

It is a Merkle hash over what `pickle` would store, except that the user's own functions, classes
and modules count by their content and not by their names.
"""

import copyreg
import hashlib
import io
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from types import (
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from uproc._migrations import mend_scipy_pickles
from uproc.montecarlo.running import bytecode
from uproc.montecarlo.running.packages import is_installed, is_library

GENERATORS = np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random
ATOMS = frozenset({type(None), bool, int, float, complex, str, range, type(...)})

_LOCKS = type(threading.Lock()), type(threading.RLock())
# These reach objects that the bytecode does not name.
_LOOKUPS = {"eval", "exec", "globals", "__import__", "import_module"}
_BOOKKEEPING = {
    *("__annotations__", "__builtins__", "__cached__", "__dataclass_fields__", "__dict__"),
    *("__doc__", "__file__", "__firstlineno__", "__loader__", "__module__", "__name__"),
    *("__package__", "__path__", "__slotnames__", "__spec__", "__warningregistry__"),
    *("__weakref__", "__annotate__", "__annotate_func__", "_abc_impl"),
}


class Digest:
    """The digest of one value, and what was met on the way.

    Attributes
    ----------
    text : str
    complete : bool
        False if a part could not be read. Equal digests then prove nothing.
    modules : set of str
        The modules whose functions and classes it uses.
    lazy_libraries : set of str
        The libraries that its functions import when they are called.
    generator_states : list of bytes
        Kept apart from `text`, since an unseeded generator differs in every process.
    """

    def __init__(self, value: object, arrays: dict[int, Any] | None = None) -> None:
        self.complete, self.generator_states = True, list[bytes]()
        self.modules, self.lazy_libraries = set[str](), set[str]()
        self._seen: dict[int, tuple[bytes, object]] = {}  # Holding the object reserves its id.
        self._arrays = {} if arrays is None else arrays  # Shared, so that each is hashed once.
        self.text = hashlib.sha256(self._hash(value)).hexdigest()[:16]

    def _hash(self, value: Any) -> bytes:
        if type(value) is bytes:
            return hashlib.sha256(value).digest()
        if type(value) in ATOMS:
            return (hex(value) if type(value) is int else repr(value)).encode()
        seen = self._arrays if type(value) is np.ndarray and value.dtype != object else self._seen
        if id(value) not in seen:
            seen[id(value)] = b"cycle", value
            digest = hashlib.sha256()
            try:
                for part in map(self._hash, self.parts(value)):
                    digest.update(len(part).to_bytes(8) + part)
            except Exception:
                self.complete = False
            seen[id(value)] = digest.digest(), value
        return seen[id(value)][0]

    def parts(self, value: Any) -> list[Any]:
        """The values that together determine this one."""
        kind = type(value)
        if kind in (list, tuple):
            plain = set(map(type, value)) <= ATOMS
            return [kind.__name__, plain, *([repr(value)] if plain else value)]
        if kind in (dict, MappingProxyType):
            return ["dict", list(value), list(value.values())]
        if kind in (set, frozenset):  # Their order differs between processes.
            return ["set", *sorted(map(self._hash, value))]
        if kind in (np.ndarray, np.memmap):
            return _array_parts(value)
        if kind is CodeType:
            return ["code", bytecode.behaviour(value)]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__] if is_library(value) else ["module", _members(value)]
        if isinstance(value, type):
            if self._in_library(value):
                return [value.__module__, value.__qualname__]
            return ["class", value.__name__, kind, value.__bases__, _members(value)]
        return self._instance_parts(value)

    def _in_library(self, definition: Any) -> bool:
        self.modules.add(definition.__module__)
        return is_library(sys.modules.get(definition.__module__))

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        self.modules.add(function.__globals__.get("__name__", "__main__"))
        definition = [code, function.__defaults__, function.__kwdefaults__, closure_of(function)]
        if is_installed(code.co_filename):
            # Hash a library's function by name, and a nested one by its code too.
            name = [function.__globals__.get("__name__"), code.co_qualname]
            return name + definition if "<" in code.co_qualname else name
        if any(names[-1] in _LOOKUPS for names in bytecode.global_names(code)):
            self.complete = False
        imported = [self._imported(function, *statement) for statement in bytecode.imports(code)]
        used = globals_of(function, self.modules)
        return ["function", *definition, used, imported, _members(function)]

    def _imported(self, function: Any, name: str, taken: tuple[str, ...], dots: int) -> Any:
        """What an import inside a function gives. A library is not loaded to find out."""
        package = name.partition(".")[0]
        if not dots:
            if (spec := find_spec(package)) is None:
                return None
            if package in sys.stdlib_module_names or is_installed(spec.origin or "<namespace>"):
                self.lazy_libraries.add(package)
                return name
        return __import__(name, function.__globals__, None, taken, dots)

    def _instance_parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if isinstance(value, _LOCKS) or _only_prints(value):
            return ["no state"]
        if isinstance(value, GENERATORS):
            if value is not np.random.random.__self__:  # type: ignore[attr-defined]
                self.generator_states.append(self._hash(_pickled(value)))
            return [kind]
        if kind is MethodType:
            return ["method", value.__func__, value.__self__]
        if isinstance(value, MemberDescriptorType):  # A slot.
            return ["slot", value.__name__]
        if isinstance(value, property | cached_property):
            return ["property", *(getattr(value, name, None) for name in ("fget", "fset", "func"))]
        if self._in_library(kind) and hasattr(value, "__wrapped__"):  # Cached or compiled.
            options = getattr(value, "targetoptions", None), getattr(value, "otypes", None)
            return [kind, value.__wrapped__, *options]
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
            # Reading a frame may regroup its blocks, which is no change.
            return [kind, value.index, value.columns, *(part.array for _, part in value.items())]
        if value is os.environ:
            raise TypeError("it differs between jobs, and most of it does not matter")
        pickled = _pickled(value)
        if isinstance(pickled[0], str):  # A global of its module, such as a compiled function.
            return [sys.modules.get(getattr(value, "__module__", "")), *pickled]
        return pickled


def _pickled(value: Any) -> list[Any]:
    """What pickle would store, without the cached properties, which come and go."""
    mend_scipy_pickles()  # Now, or the digest would change once something else had done it.
    reduce = copyreg.dispatch_table.get(type(value))
    found: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(found, str):
        return [found]
    parts = [list(part) if isinstance(part, Iterator) else part for part in found]
    if len(parts) > 2 and type(state := parts[2]) is dict:
        parts[2] = {name: state[name] for name in state if not _is_cached(type(value), name)}
    return parts


def _is_cached(kind: type, name: object) -> bool:
    return isinstance(name, str) and isinstance(getattr(kind, name, None), cached_property)


def _only_prints(value: object) -> bool:
    if not isinstance(value, io.IOBase):
        return False
    return value in (sys.stdout, sys.stderr) or value.closed or not value.readable()


def _array_parts(array: Any) -> list[Any]:
    if array.dtype.kind in "OT" or array.dtype.hasobject:
        return ["array", array.shape, array.tolist()]
    content = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return ["array", str(array.dtype), array.shape, content.digest()]


def _members(owner: object) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in _BOOKKEEPING}


def closure_of(function: FunctionType) -> dict[str, Any]:
    """The variables that a function has from those around it, by name."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            found[name] = cell.cell_contents
    return found


def globals_of(function: FunctionType, modules: set[str]) -> dict[str, Any]:
    """The globals that a function reads, by name.

    Of a user's module it gives only the attributes that are read, and adds it to `modules`.
    """
    found = {}
    for name, *attributes in bytecode.global_names(function.__code__):
        if name not in function.__globals__:
            continue
        value = function.__globals__[name]
        for attribute in attributes:
            if type(value) is not ModuleType or is_library(value) or attribute not in vars(value):
                break
            modules.add(value.__name__)
            name, value = f"{name}.{attribute}", vars(value)[attribute]
        found[name] = value
    return found
