"""Keeping two different studies from writing to one folder at the same time.

Each run keeps a small file there, with digests of its inputs, and touches it twice a second. File
locks would be simpler, but the file systems of clusters often lack them.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uproc.montecarlo.storing.store import RUNNING, Folder

BEAT_SECONDS = 0.5
_SILENT_BEATS = 8  # After which a run counts as killed.


@contextmanager
def lease(folder: Folder, inputs: dict[str, str], *, force: bool) -> Iterator[None]:
    """Hold a place in the folder. Refuse if a live run there has other values of these inputs."""
    mine = folder.path / f"{RUNNING}{time.time_ns()}-{uuid.uuid4().hex}"
    with suppress(OSError):  # A finished run may be opened where nothing can be written.
        folder.write(mine, json.dumps(inputs).encode())
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                os.utime(mine)

    threading.Thread(target=beat, daemon=True).start()
    try:
        if not force and (names := _live_conflict(mine, inputs)):
            raise ValueError(
                f"another study is now writing to {folder.name}, and it differs from this one "
                f"in {', '.join(names)}; use another folder, or wait until it has ended"
            )
        yield
    finally:
        ended.set()
        with suppress(OSError):
            mine.unlink()


def _live_conflict(mine: Path, inputs: dict[str, str]) -> list[str]:
    """The inputs in which a live run differs. Of two that start together, the later gives way."""
    rivals = {}
    for file in mine.parent.glob(f"{RUNNING}*"):
        with suppress(FileNotFoundError):
            theirs = json.loads(file.read_bytes())
            if names := [name for name in inputs if theirs.get(name, inputs[name]) != inputs[name]]:
                rivals[file] = names, _last_beat(file)
    alive: list[Path] = []
    for _ in range(_SILENT_BEATS if rivals else 0):
        time.sleep(BEAT_SECONDS)
        beats = {file: _last_beat(file) for file in rivals}
        alive = [file for file, (_, first) in rivals.items() if beats[file] not in (first, None)]
        if any(file.name < mine.name for file in alive) or not any(beats.values()):
            break
    else:
        for file in rivals.keys() - set(alive):
            with suppress(OSError):
                file.unlink()
    return rivals[alive[0]][0] if alive else []


def _last_beat(file: Path) -> int | None:
    """Opening the file makes a network file system fetch its time anew."""
    try:
        with file.open("rb") as opened:
            return os.fstat(opened.fileno()).st_mtime_ns
    except FileNotFoundError:
        return None
