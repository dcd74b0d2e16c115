"""From a file to a `Table`, by the reader of its format."""

import gzip
import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uproc.readers.arff import is_arff, read_arff
from uproc.readers.numerals import is_word, marked_missing
from uproc.readers.phylip import read_phylip
from uproc.readers.tables import Sheet, Table
from uproc.readers.text import Text, read_text
from uproc.readers.typed import read_npy, read_parquet

MAX_BYTES = 3 * 10**9


@dataclass(frozen=True)
class Hints:
    """The command's options for what a file does not say about itself."""

    decimal: str | None = None  # "point" or "comma".
    sep: str | None = None  # One character. A space stands for any run of spaces and tabs.
    skip: int = 0  # Lines, or rows of a worksheet, above the header.
    na: Sequence[str] = ()  # More ways to write a missing value.

    def refuse(self, kind: str, *options: str) -> None:
        """Refuse any of the `options` that was given, since it does not apply to this `kind`."""
        for option in options:
            if getattr(self, option):
                raise ValueError(f"--{option} does not apply to {kind}: do without it")


NO_HINTS = Hints()


def read_table(
    path: Path, hints: Hints, find_header: Callable[[Sheet], Table], *, is_matrix: bool = False
) -> Table:
    """Read a file in the format that its first bytes show.

    `find_header` finds the header of a text file or a worksheet; the other formats declare theirs.
    """
    found = _read(_contents(path), hints, is_matrix)
    if isinstance(found, Sheet):
        # Replace words such as "?" first, or a row of them would be taken for the header.
        found = find_header(found.replaced(list(filter(is_word, hints.na)), "NA"))
    if not hints.na:
        return found
    column = found.column
    return replace(found, column=lambda j: marked_missing(column(j), hints.na, hints.decimal))


def _read(data: bytes, hints: Hints, is_matrix: bool) -> Sheet | Table:
    if data.startswith(b"\x93NUMPY"):
        hints.refuse("a .npy file", "sep", "skip")
        return read_npy(data)
    if data.startswith(b"PAR1\x15"):
        hints.refuse("a Parquet file", "sep", "skip")
        return read_parquet(data)
    if data.startswith(b"PK\x03\x04"):
        from uproc.readers.workbook import read_workbook

        hints.refuse("a workbook", "sep")
        return read_workbook(data, hints.skip, hints.decimal)
    text = Text(data, hints.skip)
    if is_arff(text):
        hints.refuse("an ARFF file", "sep")
        return read_arff(text)
    if is_matrix and hints.sep in (None, " ", "\t") and (table := read_phylip(text)) is not None:
        return table
    return read_text(text, hints.sep, hints.decimal)


def _contents(path: Path) -> bytes:
    """The bytes of a file, unpacked if it is gzipped."""
    size, unpacked = path.stat().st_size, io.BytesIO()
    data = path.read_bytes() if size <= MAX_BYTES else b""
    if data.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(io.BytesIO(data)) as packed:
                while unpacked.tell() <= MAX_BYTES and (block := packed.read(1 << 24)):
                    unpacked.write(block)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"the gzip file is damaged or cut short ({error})") from None
        data = unpacked.getvalue()
    if max(size, len(data)) > MAX_BYTES:
        raise ValueError(
            f"the file holds more than the limit of {MAX_BYTES / 1e9:g} GB: "
            "save fewer rows or columns"
        )
    return data
