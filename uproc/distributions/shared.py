"""Results that are computed once on a machine, and shared by its processes through files.

A result is a *record*: a dict whose values are numeric arrays, or anything that JSON can hold. Its
file is a checksum followed by an ``.npz`` archive, which is read without unpickling. The checksum
covers the contents, the key and uproc's own source, so a file that is damaged, misnamed or written
by other code is ignored, and the record is computed again.
"""

import hashlib
import io
import json
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import first_caller_outside

Record: TypeAlias = dict[str, Any]
MOST_BYTES = 2 * 10**9
_CHECKSUM_BYTES = 32
# The member of the archive that holds every value that is not an array.
_JSON = "__json__"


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
