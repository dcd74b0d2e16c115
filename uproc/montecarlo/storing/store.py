"""A saved run: ``study.json`` and ``parts/*.parquet``. The format is in docs/saved_runs.md."""

import hashlib
import json
import os
import re
import time
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from uproc.montecarlo.design import OWN_COLUMNS, setting_key, setting_text
from uproc.montecarlo.storing.provenance import Manifest, unchecked_settings
from uproc.montecarlo.storing.rows import Replicates, Rows, from_part

Value = TypeVar("Value")

FORMAT = 1
SAVE_SECONDS = 2.0
_FIELDS = {"seed", "factors", "cells", "reps", "expected", "trial", "inputs", "versions", "changes"}
RUNNING = ".running-"
_UNFINISHED = ".unfinished-"
_PAUSES = [0.01 * 2**k for k in range(9)] if os.name == "nt" else []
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
            manifest = json.loads(_with_retries(file.read_bytes))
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
        """The rows of every usable part. Any other is named in a warning.

        A run may merge parts meanwhile. It writes the new one before it removes the old, so the
        folder is listed again until no part has gone from under the reader.
        """
        pieces, seen, listings = [], set[Path](), 2
        while listings:
            listings -= 1
            for file in sorted(set((self.path / "parts").glob("[!.]*.parquet")) - seen):
                seen.add(file)
                try:
                    pieces.append(read_part(file, manifest["seed"], manifest["factors"]))
                except FileNotFoundError:
                    listings = max(listings, 1)
                except UnusablePart as fault:
                    self._damaged.append(file)
                    warnings.warn(
                        f"{file} {fault} and is left out; a run sets it aside and computes what "
                        "is missing",
                        stacklevel=2,
                    )
        return pieces

    def replicates(self, manifest: Manifest) -> Replicates:
        """Every stored replicate, with a warning if they may not be of one version of the code."""
        stored = Replicates(self.read(manifest), manifest["factors"])
        if unchecked := unchecked_settings(stored, manifest):
            warnings.warn(
                f"in {self.name}, {len(unchecked):,} of {len(stored.settings):,} settings (the "
                f"first is {setting_text(stored.settings[unchecked[0]])}) hold replicates from "
                "other code or libraries than the latest run's, and have not been checked against "
                "it; run the study on a grid that holds them",
                stacklevel=3,
            )
        return stored

    def tidy(self) -> None:
        """Set aside the parts that `read` could not use, and remove what a killed run left."""
        for file in self._damaged:
            (self.path / "set-aside").mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                file.replace(self.path / "set-aside" / f"{file.name}.damaged")
        for file in [*self.path.glob(f"{_UNFINISHED}*"), *self.path.glob(f"{RUNNING}*")]:
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    file.unlink()

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace ``study.json`` in one step."""
        self.write(self.path / "study.json", (json.dumps(manifest, indent=1) + "\n").encode())

    def write_part(self, table: pa.Table, seed: int, origins: dict[str, str]) -> Path:
        """Add a part in one step. `origins` has the origin of each of its settings, by key."""
        sink = pa.BufferOutputStream()
        metadata = {"seed": str(seed), "origins": json.dumps(origins)}
        pq.write_table(table.replace_schema_metadata(metadata), sink)
        content, now = sink.getvalue().to_pybytes(), time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        self.write(file := self.path / "parts" / f"{now}-{_checksum(content)}.parquet", content)
        return file

    def write(self, target: Path, content: bytes) -> None:
        """Write a file of the folder, so that a reader sees all of it or none."""
        unfinished = self.path / f"{_UNFINISHED}{uuid.uuid4().hex}"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _with_retries(lambda: unfinished.replace(target))
        except OSError as error:
            advice = f"{error.strerror}; what was saved is safe, so mend that and run again"
            raise OSError(error.errno, advice, str(target)) from None
        finally:
            with suppress(OSError):
                unfinished.unlink()


class UnusablePart(Exception):
    """A part cannot be used. The message says why."""


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _with_retries(action: Callable[[], Value]) -> Value:
    """Windows refuses to replace or open a file for the moment in which another process has it."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def read_part(file: Path, seed: int, factors: list[str]) -> Rows:
    """The rows of one part of the run that has this seed and these factors."""
    content = _with_retries(file.read_bytes)
    named = re.fullmatch(r"\d{8}T\d{6}-([0-9a-f]{16})", file.stem)
    if named and named[1] != _checksum(content):
        raise UnusablePart("is damaged")
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    except (pa.ArrowException, OSError, ValueError):
        raise UnusablePart("is damaged") from None
    metadata, columns = table.schema.metadata or {}, table.column_names
    leading = columns[: columns.index("rep")] if set(OWN_COLUMNS) <= set(columns) else [None]
    if metadata.get(b"seed") != str(seed).encode() or set(leading) != set(factors):
        raise UnusablePart("belongs to another study")
    rows, origins = from_part(table, factors), json.loads(metadata.get(b"origins", "{}"))
    return replace(rows, origins=[origins.get(setting_key(one), "") for one in rows.settings])
