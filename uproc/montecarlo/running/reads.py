"""The files and environment variables that a trial reads while it runs.

Files are seen through Python's audit events, and variables through `os.environ`. What compiled code
or another program reads cannot be seen, which is why `resume` always runs some replicates again.
"""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from uproc.montecarlo.running.packages import is_installed, local_modules

VARIABLE = "$"  # Begins the name of an environment variable. Any other name is a file's path.
_LARGEST_HASHED_BYTES = 2**28  # A larger file counts by its size and its time of last change.
# These open files for their own purposes: source code, and caches.
_IGNORED_READERS = ("importlib._bootstrap", "zipimport", "linecache", "numba.", "uproc.")
_CALLS_THE_TRIAL = "uproc.montecarlo.running.replicates"
_LOOKUPS = {"get", "getenv", "__contains__", "expandvars"}  # These ask on behalf of their caller.

_thread = threading.local()


class Read(NamedTuple):
    """The state of a file or a variable after a trial has read it."""

    digest: str
    recent: bool = False  # The file was made or changed after the run began.
    written: bool = False  # The trial itself did that.


class Recorder:
    """Notes what one thread reads. Files in the folder `home` are named relative to it."""

    def __init__(self, home: Path) -> None:
        self.home, self._started = home, time.time()
        self._opened, self._written, self._variables = set[str](), set[str](), set[str]()
        self._environment: dict[str, str] | None = None

    @contextmanager
    def recording(self) -> Iterator[dict[str, Read]]:
        """Give a dict that holds, once the block has ended, what was read in it."""
        _install_hooks()
        if self._environment is None:  # Not before, since a worker may have its own.
            self._environment = dict(os.environ)
        reads: dict[str, Read] = {}
        outer, _thread.recorder = getattr(_thread, "recorder", None), self
        try:
            yield reads
        finally:
            _thread.recorder = outer
            reads |= self._files()
            for name in self._variables:
                reads[VARIABLE + name] = Read(_text_digest(self._environment.get(name)))
            self._opened, self._written, self._variables = set(), set(), set()

    def note_file(self, path: str, frame: FrameType | None, *, reads: bool, writes: bool) -> None:
        """Note a file that the code in `frame` is about to open."""
        if writes:
            self._written.add(path)
        if reads and path not in self._opened and _called_from_trial(frame):
            self._opened.add(path)

    def note_variable(self, name: str, frame: FrameType) -> None:
        """Note a variable if the user's code asks for it. Libraries look up many of their own."""
        while frame.f_back and frame.f_code.co_name in _LOOKUPS and not _is_users(frame):
            frame = frame.f_back
        if _is_users(frame):
            self._variables.add(name)

    def _files(self) -> Iterator[tuple[str, Read]]:
        for path in self._opened:
            if path.startswith(("/proc/", "/sys/")) or not (digest := _file_digest(path)):
                continue
            if not is_installed(path):
                file = Path(path)
                recent = self._started < file.stat().st_mtime <= time.time()
                name = file.relative_to(self.home) if file.is_relative_to(self.home) else file
                yield name.as_posix(), Read(digest, recent, recent and path in self._written)


class ReadInputs:
    """The digests of the files and variables on which a folder's replicates depend, by name."""

    def __init__(self, digests: Mapping[str, str]) -> None:
        self.digests = dict(digests)
        self.written: set[str] = set()

    def add(self, reads: Mapping[str, Read]) -> list[str]:
        """Take in what a batch read, and give the names that were known with other contents.

        A file that is made during the run, or that the trial rewrites, is its output or its cache.
        """
        changed = []
        for name, read in reads.items():
            if read.written:
                self.written.add(name)
                self.digests.pop(name, None)
            elif name in self.digests or not read.recent:
                if self.digests.get(name, read.digest) != read.digest:
                    changed.append(name)
                self.digests[name] = read.digest
        return changed


def present_digest(name: str, home: Path) -> str | None:
    """The digest that a file or a variable has now, in this process. None if the file is gone."""
    if name.startswith(VARIABLE):
        return _text_digest(os.environ.get(name.removeprefix(VARIABLE)))
    return _file_digest(str(home / name))


def _text_digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]


def _file_digest(path: str) -> str | None:
    try:
        if not os.path.isfile(path):
            return None
        status = os.stat(path)
        if status.st_size > _LARGEST_HASHED_BYTES:
            return _text_digest(f"{status.st_size} {status.st_mtime_ns}")
        return _content_digest(path, status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _content_digest(path: str, *state: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _called_from_trial(frame: FrameType | None) -> bool:
    """Whether a chain of calls leads back to the trial, as that of `np.loadtxt` does."""
    while frame:
        module = frame.f_globals.get("__name__") or ""
        if _is_users(frame) or module == _CALLS_THE_TRIAL:
            return True
        if module.startswith(_IGNORED_READERS):
            return False
        frame = frame.f_back
    return False


def _is_users(frame: FrameType) -> bool:
    return _is_users_code(frame.f_code.co_filename, frame.f_globals.get("__name__") or "")


@cache
def _is_users_code(file: str, module: str) -> bool:
    """Whether code is the user's own, which includes a package installed from a path or git."""
    recorder, _thread.recorder = _thread.recorder, None  # Finding out opens files too.
    try:
        package = module.partition(".")[0]
        if not is_installed(file):
            return True
        return package not in {"uproc", *sys.stdlib_module_names} and package in local_modules()
    finally:
        _thread.recorder = recorder


class _ListedName(str):
    """A name that came from a loop over all variables, such as a copy for another program."""


class _RecordedEnvironment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, name: str) -> Any:
        if (recorder := getattr(_thread, "recorder", None)) and type(name) is not _ListedName:
            recorder.note_variable(name, sys._getframe(1))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        names = super().__iter__()
        return map(_ListedName, names) if getattr(_thread, "recorder", None) else names


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, access = arguments[0], arguments[2] & (os.O_WRONLY | os.O_RDWR)
    elif event == "os.rename":
        path, access = arguments[1], os.O_WRONLY
    elif event == "sqlite3.connect":
        path, access = arguments[0], os.O_RDWR
    else:
        return
    if (recorder := getattr(_thread, "recorder", None)) and not isinstance(path, int):
        path, frame = os.path.abspath(os.fsdecode(path)), sys._getframe().f_back
        recorder.note_file(path, frame, reads=access != os.O_WRONLY, writes=access != os.O_RDONLY)


@cache
def _install_hooks() -> None:
    """They stay for the life of the process, and do nothing in a thread that is not recording."""
    sys.addaudithook(_audit)
    os.environ.__class__ = _RecordedEnvironment
