"""Results that are computed once on a machine, and shared by its processes through files."""

import hashlib
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from uproc import __version__
from uproc._checks import first_caller_outside

Answer = TypeVar("Answer")
MOST_BYTES = 2 * 10**9


def cache_folder() -> Path:
    """``UPROC_CACHE``, or the user's cache folder. Deleting it loses only time."""
    import platformdirs

    return Path(os.environ.get("UPROC_CACHE") or platformdirs.user_cache_dir("uproc"))


def stored(key: str) -> Any:
    """What some process has computed for this key, or None. Its arrays are read-only."""
    import joblib

    path = _path(key)
    try:
        answer = joblib.load(path, mmap_mode="r")
    except Exception:  # Missing, or damaged in any way: it is computed again.
        return None
    with suppress(OSError):
        os.utime(path)
    return answer


def computed_once(key: str, compute: Callable[[], Answer]) -> Answer:
    """The answer for this key. While one process computes it, the others wait."""
    import filelock

    path = _path(key)
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            held.enter_context(filelock.FileLock(path.with_suffix(".lock")))
        except (OSError, NotImplementedError) as error:
            _warn_unshared(error)
            return compute()
        answer: Answer = stored(key)
        if answer is None:
            answer = compute()
            _save(path, answer)
        return answer


def _path(key: str) -> Path:
    digest = hashlib.sha256(f"{__version__} {key}".encode()).hexdigest()
    return cache_folder() / f"truth-{digest[:32]}.joblib"


def _save(path: Path, answer: object) -> None:
    import joblib

    draft = path.with_suffix(".draft")
    try:
        joblib.dump(answer, draft)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        _warn_unshared(error)
    with suppress(OSError):  # Another process may be pruning too.
        _prune(path.parent)


def _prune(folder: Path) -> None:
    """Keep the most recently used files, up to `MOST_BYTES`."""
    total = 0
    for path in sorted(folder.glob("truth-*.joblib"), key=os.path.getmtime, reverse=True):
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
