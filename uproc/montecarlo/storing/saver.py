"""Saving a run as it goes, in few files."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from uproc.montecarlo.design import Setting, setting_key
from uproc.montecarlo.plan import Plan
from uproc.montecarlo.storing import store
from uproc.montecarlo.storing.rows import Rows, join, label_type, to_part
from uproc.montecarlo.storing.store import Folder, UnusablePart, read_part

_MERGED_AT_ONCE = 8
_LARGEST_MERGE_BYTES = 2**26


class Saver:
    """Writes the rows that it is given every few seconds, even while the caller is in a trial.

    It merges its own parts as a log-structured merge tree does: eight of one level become one of
    the next, so a row is rewritten a logarithmic number of times. At the end it merges the rest.
    """

    def __init__(self, folder: Folder, plan: Plan, origin: Callable[[Setting], str]) -> None:
        self._folder, self._plan, self._origin = folder, plan, origin
        self._fractional = [
            factor for factor, levels in plan.design.levels.items() if float in map(type, levels)
        ]
        self._waiting: list[Rows] = []
        # The level and the file of each part, newest last, by the types of its factors' columns.
        self._parts: dict[tuple[type, ...], list[tuple[int, Path]]] = defaultdict(list)
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, daemon=True)
        self._thread.start()

    def add(self, pieces: list[Rows]) -> None:
        """Queue rows. Any thread may."""
        self._waiting += pieces

    def check(self) -> None:
        """Raise if a write has failed."""
        if self._error:
            raise self._error

    def close(self) -> None:
        """Write what is left."""
        self._closing.set()
        self._thread.join()
        self.check()

    def _keep_saving(self) -> None:
        try:
            while not self._closing.wait(store.SAVE_SECONDS):
                self._save()
            self._save()
            for parts in self._parts.values():
                self._merge(parts, len(parts))
        except Exception as error:
            self._error = error

    def _save(self) -> None:
        pieces = self._waiting[:]
        del self._waiting[: len(pieces)]
        by_types = defaultdict(list)
        for piece in pieces:
            by_types[tuple(map(label_type, piece.settings[0].values()))].append(piece)
        for types, alike in by_types.items():
            parts = self._parts[types]
            parts.append((0, self._write(alike)))
            while len(parts) >= _MERGED_AT_ONCE and parts[-_MERGED_AT_ONCE][0] == parts[-1][0]:
                self._merge(parts, _MERGED_AT_ONCE)

    def _write(self, pieces: list[Rows]) -> Path:
        rows, settings = join(pieces), self._plan.design.settings
        origins = {key: self._origin(settings[key]) for key in map(setting_key, rows.settings)}
        return self._folder.write_part(to_part(rows, self._fractional), self._plan.seed, origins)

    def _merge(self, parts: list[tuple[int, Path]], count: int) -> None:
        """Replace the newest parts by one. If that cannot be done, they stay as they are."""
        if count < 2:
            return
        level, files = parts[-1][0] + 1, [file for _, file in parts[-count:]]
        del parts[-count:]
        with suppress(OSError, UnusablePart):
            if sum(file.stat().st_size for file in files) <= _LARGEST_MERGE_BYTES:
                seed, factors = self._plan.seed, self._plan.design.factors
                parts.append((level, self._write([read_part(one, seed, factors) for one in files])))
                for file in files:  # Only now, so that neither a reader nor a kill sees a loss.
                    file.unlink()
