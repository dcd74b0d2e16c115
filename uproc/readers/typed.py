"""NumPy's .npy and Parquet, which store the names and the types of their columns."""

import io
from contextlib import suppress
from json import JSONDecodeError

import numpy as np
import pyarrow as pa

from uproc.readers.tables import Column, Table, check_size, trimmed


def read_npy(data: bytes) -> Table:
    """An array of one or two axes, or one of records."""
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read the .npy file ({error}): save an array of numbers") from None
    names = list(array.dtype.names or ())
    if array.ndim not in ((1,) if names else (1, 2)) or array.size == 0:
        raise ValueError(f"the array has shape {array.shape}: save one of shape (n,) or (n, d)")
    columns = [array[name] for name in names] if names else array.reshape(len(array), -1).T
    check_size(len(array) * len(columns), len(columns))
    if any(column.dtype.kind not in "fiubUSMm" or column.ndim > 1 for column in columns[:1000]):
        raise ValueError(f"the array holds {array.dtype}: save an array of real numbers")
    text = {j for j, column in enumerate(columns) if column.dtype.kind in "USMm"}

    def column(position: int) -> Column:
        values = columns[position]
        if values.dtype.kind in "fb":
            return pa.array(values.astype(np.float64))
        if values.dtype.kind in "Mm":
            return _typed(pa.array(values.astype(str), mask=np.isnat(values)))
        return _typed(pa.array(values.astype(values.dtype.newbyteorder("="))))

    return Table(names or None, len(columns), column, text, lines=np.arange(len(array)) + 1)


def read_parquet(data: bytes) -> Table:
    """The columns, after any index that pandas stored."""
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, file.metadata.num_columns)
        stored = file.read()
        from_pandas = stored.schema.pandas_metadata or {}
    except (pa.ArrowException, OSError, JSONDecodeError) as error:
        raise ValueError(f"the Parquet file is damaged or cut short ({error})") from None
    if not stored.num_rows:
        raise ValueError("the file has a header and no rows")
    # pandas stores the index last, where every other format has it first.
    names, index = stored.column_names, from_pandas.get("index_columns", [])
    stored = stored.select(sorted(range(len(names)), key=lambda j: names[j] not in index))
    fields = list(stored.schema)
    # Parquet stores a categorical of numbers as plain numbers, so only pandas' record tells.
    categorical = [
        column.get("field_name")
        for column in from_pandas.get("columns", [])
        if column.get("pandas_type") == "categorical"
    ]

    def column(position: int) -> Column:
        # An extension type, such as a period, may be stored as integers that only pandas can read.
        if _is_extension(fields[position]):
            import pandas as pd

            name = fields[position].name
            values = pd.read_parquet(io.BytesIO(data), columns=[name]).reset_index()[name]
            return _typed(pa.array(values.astype("string").to_numpy(na_value=None), pa.string()))
        return _typed(stored.column(position).combine_chunks())

    return Table(
        ["" if field.name.startswith("__index_level_") else field.name.strip() for field in fields],
        len(fields),
        column,
        declared_text={
            j
            for j, field in enumerate(fields)
            if field.name in index + categorical or _is_extension(field) or not _is_real(field.type)
        },
        index={j for j, field in enumerate(fields) if field.name in index},
        declares_missing=True,
        lines=np.arange(1, stored.num_rows + 1),
    )


def _is_real(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _is_extension(field: Column) -> bool:
    unknown = b"ARROW:extension:name" in (field.metadata or {})
    return unknown or isinstance(field.type, pa.BaseExtensionType)


def _typed(column: Column) -> Column:
    """Numbers as they are, and all else as text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if _is_real(column.type):
        return column if pa.types.is_integer(column.type) else column.cast(pa.float64())
    if not pa.types.is_duration(column.type):  # Its cast would be a bare count of some unit.
        with suppress(pa.ArrowException):  # Lists, structs and raw bytes have no cast.
            return trimmed(column.cast(pa.large_string()).fill_null(""))
    values = column.to_pylist()
    return pa.array(["" if value is None else str(value) for value in values], pa.large_string())
