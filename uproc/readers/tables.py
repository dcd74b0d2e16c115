"""The fields of a file: a `Sheet` until its header is known, and then a `Table`."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uproc._checks import Bools, Ints

MAX_VALUES = 120_000_000
MAX_COLUMNS = 20_000
# A remark, the line that tells Excel the separator, or the fence of a Markdown code block.
COMMENT = re.compile(r"#+( |$)|sep=.?$|```\w*$")
SEP_ADVICE = "name the separator with --sep (--sep space takes any run of spaces and tabs)"
_BATCH = 200_000  # Fields are converted from Python's strings this many at a time.
_PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"

Column: TypeAlias = Any  # A pyarrow array, of text or of numbers.


def check_size(values: int, columns: int) -> None:
    """Refuse a file past the limits."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"the file has {columns:,} columns, above the limit of {MAX_COLUMNS:,}")
    if values > MAX_VALUES:
        raise ValueError(
            f"the file holds more than the limit of {MAX_VALUES:,} cells: "
            "save fewer rows or columns"
        )


def flags(booleans: Column) -> Bools:
    """A pyarrow array of booleans for numpy."""
    return np.asarray(booleans.to_numpy(zero_copy_only=False), dtype=np.bool_)


def trimmed(text: Column) -> Column:
    """Text without the padding around it."""
    return pc.utf8_trim(text, characters=_PADDING)


@dataclass(frozen=True, kw_only=True)
class _Rows:
    """Where some rows stand in their file."""

    lines: Ints  # From 1.
    separator: str | None = None  # None unless the file is text.
    notes: list[str] = field(default_factory=list)  # Each step of reading adds its own.

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def unit(self) -> str:
        """The word for a row in messages."""
        return "row" if self.separator is None else "line"

    def place(self, row: int) -> str:
        """A row as the user's editor or spreadsheet numbers it."""
        return f"{self.unit} {self.lines[row]}"


@dataclass(frozen=True)
class Sheet(_Rows):
    """The rows of a text file or a worksheet that hold anything. They may differ in length."""

    fields: Column  # Row after row.
    starts: Ints
    lengths: Ints
    extents: Ints  # Each row's length without the empty fields at its end.
    empty_lines: Ints

    def row(self, index: int) -> list[str]:
        """The fields of one row."""
        return list(self.fields.slice(self.starts[index], self.lengths[index]).to_pylist())

    def column(self, position: int, first: int) -> Column:
        """One column from row `first` on. It is empty where a row is too short."""
        absent = self.lengths[first:] <= position
        return self.fields.take(pa.array(self.starts[first:] + position, mask=absent)).fill_null("")

    def replaced(self, old: Sequence[str], new: str) -> "Sheet":
        """The same rows, with `new` in each field that is one of `old`."""
        found = pc.is_in(self.fields, pa.array(old, self.fields.type))
        if not found.true_count:
            return self
        return replace(self, fields=pc.if_else(found, new, self.fields))

    def without(self, rows: Ints, kind: str) -> "Sheet":
        """The other rows, with a note that these were skipped as a `kind`."""
        if not len(rows):
            return self
        start = quoted(" ".join(self.row(rows[0])).strip())
        note = f"Skipped {with_noun(self.unit, self.lines[rows].tolist())} as {kind}: {start}."
        arrays = ("starts", "lengths", "extents", "lines")
        kept: dict[str, Any] = {name: np.delete(getattr(self, name), rows) for name in arrays}
        return replace(self, **kept, notes=[*self.notes, note])


def collect(
    rows: Iterable[tuple[int, Sequence[str]]],
    separator: str | None,
    if_empty: str = "the file is empty",
) -> Sheet:
    """Gather numbered rows into arrays, which take a third of the memory of Python's strings."""
    lines, lengths = [], []

    def every_field() -> Iterator[str]:
        for line, row in rows:
            lines.append(line)
            lengths.append(len(row) or 1)
            yield from row or [""]

    stream, chunks = every_field(), []
    while batch := list(islice(stream, _BATCH)):
        chunks.append(trimmed(pa.array(batch, pa.large_string())))
        check_size(sum(map(len, chunks)), 0)
    check_size(0, max(lengths, default=0))
    fields = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
    chunks.clear()
    filled = flags(pc.not_equal(fields, ""))
    if not filled.any():
        raise ValueError(if_empty)
    sizes, at = np.array(lengths, dtype=np.intp), np.array(lines)
    starts = np.cumsum(sizes) - sizes
    after_last_filled = np.arange(1, len(fields) + 1, dtype=np.int32) * filled
    extents = np.maximum.reduceat(after_last_filled, starts) - starts
    kept = extents > 0
    arrays = starts[kept], sizes[kept], extents[kept]
    return Sheet(fields, *arrays, empty_lines=at[~kept], lines=at[kept], separator=separator)


@dataclass(frozen=True)
class Table(_Rows):
    """Columns of one length, under their header."""

    header: list[str] | None  # None if the file has none. An unnamed column has "".
    width: int
    column: Callable[[int], Column]
    declared_text: Container[int] = ()  # Columns that the file declares not to be numbers.
    index: Container[int] = ()  # Columns that the file declares to be the index of its rows.
    declares_missing: bool = False  # The format has its own missing value, so "NA" is a label.

    def show(self, row: int, position: int) -> str:
        """One field, quoted for a message."""
        return quoted(str(self.column(position)[row].as_py()))

    def text(self, position: int) -> Column:
        """A column as text, even if the file stores numbers."""
        return self.column(position).cast(pa.large_string()).fill_null("")


def texts(column: Column) -> list[str]:
    """Text as strings, with accents as one character: macOS stores them as two."""
    return [unicodedata.normalize("NFC", text) for text in column.to_pylist()]


def quoted(text: str) -> str:
    """A user's text for a message: in quotes, short, and with no control character."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def comma_list(items: Sequence[object], most: int = 12) -> str:
    """The first few of `items`, and how many more there are."""
    shown = [str(item) if str(item).isprintable() else quoted(str(item)) for item in items[:most]]
    return ", ".join(shown) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def with_noun(noun: str, items: Sequence[object]) -> str:
    """The items after their noun, as in ``line 4`` or ``lines 4, 9``."""
    return f"{noun}s {comma_list(items)}" if len(items) > 1 else f"{noun} {comma_list(items)}"
