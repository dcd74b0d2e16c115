"""A saved run: ``study.json`` and ``parts/*.parquet``. The format is in docs/studies.md."""

import hashlib
import json
import os
import re
import threading
import time
import uuid
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from uproc.montecarlo.design import OWN_COLUMNS, Design
from uproc.montecarlo.storing.rows import Replicates, Rows, from_part, join, label_type, to_part

Manifest: TypeAlias = dict[str, Any]

FORMAT = 1
SAVE_SECONDS = 2.0
_FIELDS = {"seed", "factors", "cells", "reps", "expected", "trial", "inputs", "versions", "changes"}
_UNFINISHED = ".unfinished-"
_ABANDONED_SECONDS = 3600


class Folder:
    """Reads and writes one saved run. Several processes may do so at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()  # A trial may change directory.
        self.name = os.fspath(path)
        self._damaged: list[Path] = []

    def manifest(self) -> Manifest:
        """The contents of ``study.json``."""
        file = self.path / "study.json"
        if not file.is_file():
            raise FileNotFoundError(f"{self.name} is not a saved run: it has no study.json")
        try:
            manifest = json.loads(file.read_bytes())
        except ValueError:
            manifest = None
        version = manifest.get("format") if isinstance(manifest, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise ValueError(
                f"{self.name} has format {version}, and this uproc reads format {FORMAT}; "
                "upgrade uproc"
            )
        if version != FORMAT or not manifest.keys() >= _FIELDS:
            raise ValueError(
                f"{file} is damaged, or was not written by uproc; restore it or use another folder"
            )
        return dict(manifest)

    def manifest_if_started(self) -> Manifest | None:
        """The manifest; None where a run can start; a refusal where other files are in the way."""
        if not self.path.exists():
            return None
        if not self.path.is_dir():
            raise ValueError(f"{self.name} is a file, not a folder; choose another place")
        others = sorted(name for name in os.listdir(self.path) if not name.startswith("."))
        if not others:
            return None
        if not (self.path / "study.json").exists():
            raise ValueError(
                f"{self.name} is not a saved run, and holds other files ({others[0]}); "
                "choose a new or empty folder"
            )
        return self.manifest()

    def read(self, manifest: Manifest) -> list[Rows]:
        """The rows of every sound part. Any other is named in a warning."""
        pieces = []
        for file in sorted((self.path / "parts").glob("[!.]*.parquet")):
            try:
                pieces.append(_parse(file, manifest))
            except FileNotFoundError:  # Another run has just set it aside.
                continue
            except _Unsound as fault:
                self._damaged.append(file)
                warnings.warn(
                    f"{file} {fault} and is left out; a run sets it aside and computes what is "
                    "missing",
                    stacklevel=2,
                )
        return pieces

    def replicates(self, manifest: Manifest) -> Replicates:
        """Every stored replicate."""
        return Replicates(self.read(manifest), manifest["factors"])

    def tidy(self) -> None:
        """Set aside the parts that `read` found unsound, and remove what a killed run left."""
        for file in self._damaged:
            (self.path / "set-aside").mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                file.replace(self.path / "set-aside" / f"{file.name}.damaged")
        for file in self.path.glob(f"{_UNFINISHED}*"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    file.unlink()

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace ``study.json`` in one step."""
        self._write(self.path / "study.json", (json.dumps(manifest, indent=1) + "\n").encode())

    def write_part(self, table: pa.Table, seed: int) -> None:
        """Add a part in one step."""
        sink = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata({"seed": str(seed)}), sink)
        content, now = sink.getvalue().to_pybytes(), time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        self._write(self.path / "parts" / f"{now}-{_checksum(content)}.parquet", content)

    def _write(self, target: Path, content: bytes) -> None:
        unfinished = self.path / f"{_UNFINISHED}{uuid.uuid4().hex}"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(target)
        except OSError as error:
            advice = f"{error.strerror}; what was saved is safe, so mend that and run again"
            raise OSError(error.errno, advice, str(target)) from None
        finally:
            with suppress(OSError):
                unfinished.unlink()


class _Unsound(Exception):
    """A part cannot be used. The message says why."""


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _parse(file: Path, manifest: Manifest) -> Rows:
    content = file.read_bytes()
    named = re.fullmatch(r"\d{8}T\d{6}-([0-9a-f]{16})", file.stem)
    if named and named[1] != _checksum(content):
        raise _Unsound("is damaged")
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    except (pa.ArrowException, OSError, ValueError):
        raise _Unsound("is damaged") from None
    seed = (table.schema.metadata or {}).get(b"seed", b"").decode(errors="replace")
    columns = table.column_names
    factors = columns[: columns.index("rep")] if set(OWN_COLUMNS) <= set(columns) else [None]
    if seed != str(manifest["seed"]) or set(factors) != set(manifest["factors"]):
        raise _Unsound("belongs to another study")
    return from_part(table, manifest["factors"])


class Saver:
    """Writes the rows that it is given every few seconds, even while the caller is in a trial."""

    def __init__(self, folder: Folder, design: Design, seed: int) -> None:
        self._folder, self._seed = folder, seed
        self._fractional = [
            factor for factor, levels in design.levels.items() if float in map(type, levels)
        ]
        self._waiting: list[Rows] = []
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, daemon=True)
        self._thread.start()

    def add(self, pieces: list[Rows]) -> None:
        """Queue rows, and raise if an earlier write failed."""
        self._waiting += pieces
        if self._error:
            raise self._error

    def close(self) -> None:
        """Write what is left."""
        self._closing.set()
        self._thread.join()
        self.add([])

    def _keep_saving(self) -> None:
        try:
            while not self._closing.wait(SAVE_SECONDS):
                self._save()
            self._save()
        except Exception as error:
            self._error = error

    def _save(self) -> None:
        pieces = self._waiting[:]
        del self._waiting[: len(pieces)]
        by_types = defaultdict(list)
        for piece in pieces:
            by_types[tuple(map(label_type, piece.settings[0].values()))].append(piece)
        for alike in by_types.values():
            self._folder.write_part(to_part(join(alike), self._fractional), self._seed)
