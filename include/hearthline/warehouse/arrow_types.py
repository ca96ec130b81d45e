"""The Arrow type of each of the warehouse's column types."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from hearthline.warehouse.tables.partitioned import Partitioned

_TYPES = {
    sa.BigInteger: pa.int64(),
    sa.Integer: pa.int32(),
    sa.SmallInteger: pa.int16(),
    sa.Double: pa.float64(),
    sa.Float: pa.float64(),
    sa.REAL: pa.float32(),
    sa.Boolean: pa.bool_(),
    sa.Text: pa.string(),
    sa.String: pa.string(),
    sa.LargeBinary: pa.large_binary(),
    sa.Date: pa.date32(),
    sa.DateTime: pa.timestamp("us"),
}


def arrow_types(columns: Iterable[sa.ColumnElement]) -> dict[str, pa.DataType]:
    """By name. An expression whose type SQLAlchemy does not know is left out."""
    return {c.name: _TYPES[type(c.type)] for c in columns if type(c.type) in _TYPES}


def as_bytes(values: np.ndarray) -> pa.Array:
    """Each row of a matrix as one binary value, without copying."""
    ends = np.arange(len(values) + 1) * values.shape[1] * values.itemsize
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(values.reshape(-1))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def as_words(column: pa.ChunkedArray, words: int) -> np.ndarray:
    """The reverse of `as_bytes`, for values of so many 64-bit words."""
    fixed = column.cast(pa.binary(8 * words))
    parts = [
        np.frombuffer(part.buffers()[1], np.uint64, words * len(part), 8 * words * part.offset)
        for part in fixed.chunks
        if len(part)
    ]
    return np.concatenate([np.empty(0, np.uint64), *parts]).reshape(-1, words)


def empty_rows(table: Partitioned) -> pa.Table:
    return pa.schema(arrow_types(table.columns)).empty_table()


def typed(table: Partitioned, rows: pa.Table) -> pa.Table:
    """The rows in the table's types. Binary COPY takes bytes as they are, whatever their type.

    Unsigned 64-bit keys and masks keep their bits. A column that settings have added is text.
    """
    types = arrow_types(table.columns)
    types |= {field.name: field.type for field in rows.schema if field.type == pa.large_string()}
    return pa.table(
        {
            name: column.cast(types.get(name, pa.string()), safe=column.type != pa.uint64())
            for name, column in zip(rows.column_names, rows.columns, strict=True)
        }
    )
