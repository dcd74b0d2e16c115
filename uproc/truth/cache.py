"""The truth's cache. Results are kept by the value of their arguments, as trials build those anew.

`remembered` keeps a result in this process. `computed_once` shares a *record* between the processes
of a machine: a dict whose values are numeric arrays, or anything that JSON can hold. Its file is a
checksum followed by an ``.npz`` archive, which is read without unpickling. The checksum covers the
contents, the key and uproc's own source, so a file that is damaged, misnamed or written by other
code is ignored, and the record is computed again.
"""

import hashlib
import io
import json
import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba.extending import is_jitted

from uproc._checks import first_caller_outside
from uproc.pairs.metrics import Metric

Record: TypeAlias = dict[str, Any]
MOST_BYTES = 2 * 10**9
_CHECKSUM_BYTES = 32
# The member of the archive that holds every value that is not an array.
_JSON = "__json__"
# The process keeps this many bytes, and always its latest results. A small result counts as 256 kB.
_MOST_IN_MEMORY, _ALWAYS_KEPT, _LEAST_BYTES = 2**28, 16, 2**18
Result = TypeVar("Result")


class _Memory:
    """The most recently used results, each with its size."""

    def __init__(self) -> None:
        self.results: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self.bytes, self.lock = 0, threading.Lock()


_memory = _Memory()


def remembered(key: tuple[Hashable, ...], compute: Callable[[], Result]) -> Result:
    """The result for this key, computed only if it is not kept. A key that holds None never is."""
    if None in key:
        return compute()
    with _memory.lock:
        if key in _memory.results:
            _memory.results.move_to_end(key)
            return _memory.results[key][0]  # type: ignore[no-any-return]
    result = compute()
    with _memory.lock:
        if key not in _memory.results:
            _memory.results[key] = result, (size := max(_size(result), _LEAST_BYTES))
            _memory.bytes += size
        while _memory.bytes > _MOST_IN_MEMORY and len(_memory.results) > _ALWAYS_KEPT:
            _memory.bytes -= _memory.results.popitem(last=False)[1][1]
    return result


def _size(result: object) -> int:
    if isinstance(result, dict | tuple):
        return sum(map(_size, result.values() if isinstance(result, dict) else result))
    return result.nbytes if isinstance(result, np.ndarray) else 0


def metric_key(metric: Metric) -> Hashable | None:
    """A cache key; None for a plain function, which may read variables that change."""
    return metric.spec if is_jitted(metric.spec) else metric.name


def digest_of(*arrays: np.ndarray) -> str:
    """Equal for arrays of equal shapes and values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode() + np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


def cache_folder() -> Path:
    """``UPROC_CACHE``, or the user's cache folder. Deleting it loses only time."""
    import platformdirs

    return Path(os.environ.get("UPROC_CACHE") or platformdirs.user_cache_dir("uproc"))


def stored(key: str) -> Record | None:
    """The record that some process has computed for this key, or None."""
    path = _path(key)
    try:
        with path.open("rb") as file:
            checksum, archive = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if checksum != _checksum(path, archive):
        return None
    with suppress(OSError):
        os.utime(path)
    try:
        return _decode(archive)
    except Exception:  # Not an archive of ours, whatever its checksum: it may hold a pickle.
        return None


def computed_once(key: str, compute: Callable[[], Record]) -> Record:
    """The record for this key. While one process computes it, the others wait.

    The key must name everything that the record depends on, except uproc's code. The record is
    always returned as it reads back from its file: tuples become lists, and arrays are read-only.
    """
    import filelock

    path = _path(key)
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            held.enter_context(filelock.FileLock(path.with_suffix(".lock")))
        except (OSError, NotImplementedError) as error:
            _warn_unshared(error)
            return _decode(_encode(compute()))
        if (record := stored(key)) is not None:
            return record
        archive = _encode(compute())
        _save(path, archive)
        return _decode(archive)


@cache
def code_digest() -> str:
    """A digest of uproc's source, and of the versions of the libraries that compute for it."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256(str([version(name) for name in ("numpy", "scipy", "numba")]).encode())
    for path in sorted(root.rglob("*.py")):
        digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _path(key: str) -> Path:
    digest = hashlib.sha256(f"{code_digest()} {key}".encode()).hexdigest()
    return cache_folder() / f"truth-{digest[:32]}.record"


def _checksum(path: Path, archive: bytes) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    digest.update(archive)
    return digest.digest()


def _encode(record: Record) -> bytes:
    arrays: Record = {name: each for name, each in record.items() if isinstance(each, np.ndarray)}
    if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
        raise TypeError(f"a record holds only numeric arrays, but {objects[0]!r} holds objects")
    text = json.dumps({name: each for name, each in record.items() if name not in arrays})
    arrays[_JSON] = np.frombuffer(text.encode(), np.uint8)
    np.savez(archive := io.BytesIO(), **arrays)
    return archive.getvalue()


def _decode(archive: bytes) -> Record:
    with np.load(io.BytesIO(archive), allow_pickle=False) as members:
        arrays = dict(members)
    record: Record = json.loads(arrays.pop(_JSON).tobytes())
    for array in arrays.values():
        array.flags.writeable = False
    return record | arrays


def _save(path: Path, archive: bytes) -> None:
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            file.writelines([_checksum(path, archive), archive])
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        _warn_unshared(error)
    with suppress(OSError):  # Another process may be pruning too.
        _prune(path.parent)


def _prune(folder: Path) -> None:
    """Keep the most recently used files, up to `MOST_BYTES`."""
    files = (path for path in folder.glob("truth-*") if path.suffix not in (".lock", ".draft"))
    total = 0
    for path in sorted(files, key=os.path.getmtime, reverse=True):
        total += path.stat().st_size
        if total > MOST_BYTES:
            path.unlink()
            path.with_suffix(".lock").unlink(missing_ok=True)


def _warn_unshared(error: Exception) -> None:
    warnings.warn(
        f"the set-up of the truth cannot be kept in {cache_folder()} "
        f"({getattr(error, 'strerror', None) or error}), so each process repeats it: set "
        "UPROC_CACHE to a folder on a local disk",
        stacklevel=first_caller_outside(),
    )
