"""A batch's progress, in memory that another thread or process can read while the trial runs.

So a replicate that never returns can be named or stopped, and those before it can be saved, even
if it holds the GIL.
"""

import marshal
import math
import mmap
import struct
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache
from io import BytesIO

from uproc.montecarlo.running.outputs import Result

JOURNAL_BYTES = 2**20
_HEADER = struct.Struct("qqd")  # Replicates finished, end of their results, start of the next.
_HEADER_BYTES = _HEADER.size
_thread = threading.local()


@dataclass(frozen=True)
class Progress:
    """`finished` replicates are done, and the next has run for `seconds`."""

    finished: int
    seconds: float
    results: list[Result]  # Of the first few: memory may run out, and guarded ones are left out.


class Journal:
    """Written by the thread that runs a batch. Time spent compiling is not counted."""

    def __init__(self, memory: mmap.mmap | None = None) -> None:
        self._memory = bytearray(JOURNAL_BYTES) if memory is None else memory
        self.clear()

    def clear(self) -> None:
        """Say that nothing has run."""
        self._finished, self._end, self._room, self._pause = 0, _HEADER_BYTES, 0, 0.0
        self.started = math.inf
        self._publish()

    def begin(self, *, keep_results: bool) -> None:
        """Start the clock of a batch's first replicate."""
        self.clear()
        _thread.journal, _thread.compiling = self, 0
        if "numba" in sys.modules:
            _pause_while_compiling()
        self._room, self.started = len(self._memory) if keep_results else 0, time.monotonic()
        self._publish()

    def add(self, result: Result, now: float) -> None:
        """Note a finished replicate, and start the clock of the next."""
        if self._room:
            record = marshal.dumps(result)
            end = self._end + len(record)
            if end <= self._room:
                self._memory[self._end : end], self._end = record, end
            else:
                self._room = 0
        self._finished, self.started = self._finished + 1, now
        _HEADER.pack_into(self._memory, 0, self._finished, self._end, now)

    def pause(self) -> None:
        """Stop the clock."""
        self._pause, self.started = time.monotonic() - self.started, math.inf
        self._publish()

    def resume(self) -> None:
        """Start the clock from where `pause` stopped it."""
        self.started = time.monotonic() - self._pause
        self._publish()

    def _publish(self) -> None:
        _HEADER.pack_into(self._memory, 0, self._finished, self._end, self.started)

    def read(self, at_least: float) -> Progress | None:
        """The progress, if the present replicate has run for `at_least` seconds."""
        header = self._memory[:_HEADER_BYTES]
        finished, end, started = _HEADER.unpack(header)
        seconds = max(time.monotonic() - started, 0.0)
        if seconds < at_least:
            return None
        records, results = BytesIO(self._memory[_HEADER_BYTES:end]), []
        # A header that is being written reads as zeros, and must not pass for a long wait.
        if not started or (at_least and header != self._memory[:_HEADER_BYTES]):
            return None
        while records.tell() < end - _HEADER_BYTES:
            results.append(marshal.load(records))
        return Progress(finished, seconds, results)


@cache
def _pause_while_compiling() -> None:
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if hasattr(_thread, "journal"):
                _thread.compiling += 1
                if _thread.compiling == 1:
                    _thread.journal.pause()

        def on_end(self, _: object) -> None:
            if hasattr(_thread, "journal"):
                _thread.compiling -= 1
                if _thread.compiling == 0:
                    _thread.journal.resume()

    event.register("numba:compiler_lock", Listener())
