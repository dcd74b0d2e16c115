"""The file formats."""

import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from json import JSONDecodeError
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from uproc.readers.numerals import is_number
from uproc.readers.tables import Column, Sheet, Table, check_size, collect, trimmed
from uproc.readers.text import read_text

MAX_BYTES = 3 * 10**9


def read_table(path: Path, decimal: str | None, lay_out: Callable[[Sheet], Table]) -> Table:
    """A file, whose first bytes tell its format. `lay_out` finds a header where none is stored."""
    data = _contents(path)
    if data.startswith(b"\x93NUMPY"):
        return _read_npy(data)
    if data.startswith(b"PAR1\x15"):
        return _read_parquet(data)
    return lay_out((_read_workbook if data.startswith(b"PK\x03\x04") else read_text)(data, decimal))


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


def _read_npy(data: bytes) -> Table:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read the .npy file ({error}): save an array of numbers") from None
    names = list(array.dtype.names or ())
    if array.ndim not in ((1,) if names else (1, 2)) or array.size == 0:
        raise ValueError(f"the array has shape {array.shape}: save one of shape (n,) or (n, d)")
    columns = [array[name] for name in names] if names else array.reshape(len(array), -1).T
    check_size(len(array) * len(columns), len(columns))
    if any(column.dtype.kind not in "fiubUSM" or column.ndim > 1 for column in columns[:1000]):
        raise ValueError(f"the array holds {array.dtype}: save an array of real numbers")

    def column(position: int) -> Column:
        values = columns[position]
        if values.dtype.kind in "fb":
            return pa.array(values.astype(np.float64))
        return _typed(pa.array(values.astype(values.dtype.newbyteorder("="))))

    return Table(names or None, len(columns), column, lines=np.arange(len(array)) + 1)


def _read_parquet(data: bytes) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, file.metadata.num_columns)
        stored = file.read()
        index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, OSError, JSONDecodeError) as error:
        raise ValueError(f"the Parquet file is damaged or cut short ({error})") from None
    if not stored.num_rows:
        raise ValueError("the file has a header and no rows")
    # pandas stores the index last; it is first in every other format.
    names = stored.column_names
    order = sorted(range(len(names)), key=lambda position: names[position] not in index)
    header = ["" if names[j].startswith("__index_level_") else names[j].strip() for j in order]

    def column(position: int) -> Column:
        return _typed(stored.column(order[position]).combine_chunks())

    return Table(header, len(header), column, lines=np.arange(1, stored.num_rows + 1))


def _typed(column: Column) -> Column:
    """Numbers as they are, and all else as text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.float64())
    if not pa.types.is_duration(column.type):  # Its cast would be a bare count of some unit.
        with suppress(pa.ArrowException):  # Lists, structs and raw bytes have no cast.
            return trimmed(column.cast(pa.large_string()).fill_null(""))
    values = column.to_pylist()
    return pa.array(["" if value is None else str(value) for value in values], pa.large_string())


def _read_workbook(data: bytes, decimal: str | None) -> Sheet:
    """The first visible worksheet that holds numbers."""
    import openpyxl

    def text(value: object) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        # With a fourth decimal, a stored 1.125 cannot pass for 1125.
        digits = re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
        return digits.replace(".", ",") if decimal == "comma" else digits

    def has_numbers(tab: Any) -> bool:
        return any(is_number(text(value).strip()) for row in tab.values for value in row)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
            for tab in tabs:
                tab.reset_dimensions()  # Some programs store a wrong size.
            tab = next(filter(has_numbers, tabs), None)
            if tab is None:
                raise ValueError("no sheet of the workbook holds numbers")
            rows = enumerate(tab.values, 1)
            sheet = collect(((line, [*map(text, row)]) for line, row in rows), None)
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, ParseError):
        raise ValueError(
            "the file is a zip archive, but no readable .xlsx workbook: "
            "unpack it, or save it as .xlsx or CSV"
        ) from None
    if len(tabs) > 1:
        sheet.notes.append(f"Read the sheet {tab.title!r}, of {len(tabs)} in the file.")
    return sheet
