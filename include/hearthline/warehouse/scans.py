"""Read a large partition a range of pages at a time, and each range a column at a time.

Sending a row costs Postgres and the driver more than reading it does. So Postgres joins each
column's values into one byte string, which NumPy takes as it is. That takes about half the CPU
time of a binary COPY of the rows, and ranges can be read side by side.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import REGCLASS

from hearthline.warehouse.arrow_types import arrow_types
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.copying import copy_out
from hearthline.warehouse.partitions import as_sql, quoted

PAGES_AT_ONCE = 256  # 2 MB of the table; larger ranges make Postgres ask the system for memory
# Postgres's function for each type's binary form, that form for NumPy, and where 1970 stands in it.
_BINARY = {
    pa.int64(): ("int8send", ">i8", 0),
    pa.int32(): ("int4send", ">i4", 0),
    pa.uint32(): ("int8send", ">i8", 0),
    pa.int16(): ("int2send", ">i2", 0),
    pa.float64(): ("float8send", ">f8", 0),
    pa.float32(): ("float4send", ">f4", 0),
    pa.date32(): ("date_send", ">i4", -10_957),
    pa.timestamp("us"): ("timestamp_send", ">i8", -10_957 * 86_400 * 10**6),
}
_NULL_TEXT = b"\xff"  # never in UTF-8
_COPY_HEADER_BYTES = 21  # with the first row's count of fields
_ATTRIBUTES = sa.table("pg_attribute", *map(sa.column, ("attrelid", "attname", "attnotnull")))


@dataclass(frozen=True)
class PageRange:
    query: str  # of one row, with a count and the columns' byte strings
    schema: pa.Schema

    def read(self, pg: Postgres) -> pa.RecordBatch:
        fields = _fields(copy_out(pg, self.query, "FORMAT binary"))
        (rows,) = struct.unpack(">q", next(fields))
        columns: dict[str, np.ndarray | pa.Array] = {}
        for high, low in _twins(self.schema):
            columns[high.name], columns[low.name] = _unpacked(next(fields), high.type)
        for field in (field for field in self.schema if field.name not in columns):
            columns[field.name] = _decoded(field, fields, rows)
        return pa.record_batch(columns).select(self.schema.names)


def page_ranges(pg: Postgres, query: sa.Select) -> list[PageRange]:
    """`query` takes plain columns from one partition, and may have a WHERE clause."""
    (partition,) = query.get_final_froms()
    assert isinstance(partition, sa.TableClause)
    relation = sa.cast(quoted(partition), REGCLASS)
    required = set(
        pg.scalars(sa.select(_ATTRIBUTES.c.attname).filter_by(attrelid=relation, attnotnull=True))
    )
    block_size = sa.cast(sa.func.current_setting("block_size"), sa.Integer)
    pages = pg.execute(sa.select(sa.func.pg_relation_size(relation) // block_size)).scalar_one()
    types = arrow_types(query.selected_columns)
    schema = pa.schema(pa.field(name, kind, name not in required) for name, kind in types.items())
    columns, strings = dict(query.selected_columns.items()), []
    for high, low in _twins(schema):
        word = _packed(columns.pop(high.name), columns.pop(low.name), high.type)
        strings.append(_joined(sa.func.int8send(word)))
    for name, column in columns.items():
        strings += _encoded(column, schema.field(name))
    # Compiled once, since that takes a tenth as long as reading a range.
    joined = as_sql(query.with_only_columns(sa.func.count(), *strings).where(sa.text("1 = 1")))
    return [
        PageRange(f"{joined} AND ctid >= '({at},0)' AND ctid < '({at + PAGES_AT_ONCE},0)'", schema)
        for at in range(0, int(pages), PAGES_AT_ONCE)
    ]


def _twins(schema: pa.Schema) -> Iterator[tuple[pa.Field, pa.Field]]:
    """32-bit columns travel two to a word, since Postgres's cost is per value and not per byte."""
    for kind in (pa.int32(), pa.uint32()):
        fields = [field for field in schema if field.type == kind and not field.nullable]
        yield from zip(fields[::2], fields[1::2], strict=False)


def _packed(high: sa.ColumnElement, low: sa.ColumnElement, kind: pa.DataType) -> sa.ColumnElement:
    """Two operators, with no cast, since each costs a tenth of what sending the word does."""
    return (high.bitwise_lshift(32) if kind == pa.uint32() else high * 2**32) + low


def _unpacked(content: memoryview, kind: pa.DataType) -> tuple[np.ndarray, np.ndarray]:
    dtype = np.dtype(kind.to_pandas_dtype())
    both = np.frombuffer(content, dtype.newbyteorder(">")).reshape(-1, 2)
    low = both[:, 1].astype(dtype)
    return both[:, 0] + (low < 0), low  # a negative low half has borrowed one from the high half


def _joined(value: sa.ColumnElement, between: bytes = b"") -> sa.ColumnElement:
    return sa.func.string_agg(value, _constant(between))


def _encoded(column: sa.ColumnElement, field: pa.Field) -> Iterator[sa.ColumnElement]:
    """The values that are not NULL and, if some may be, a byte for each row that says which."""

    def flags(condition: sa.ColumnElement) -> sa.ColumnElement:
        return _joined(sa.case((condition, _constant(b"\1")), else_=_constant(b"\0")))

    if field.type == pa.string():  # Postgres's text never holds a zero byte
        yield _joined(sa.func.coalesce(sa.func.textsend(column), _constant(_NULL_TEXT)), b"\0")
        return
    if field.type == pa.bool_():
        yield flags(column)
    else:
        yield _joined(getattr(sa.func, _BINARY[field.type][0])(column))
    if field.nullable:
        yield flags(column.is_(None))


def _decoded(field: pa.Field, fields: Iterator[memoryview], rows: int) -> pa.Array:
    content = next(fields)
    if field.type == pa.string():
        texts = pc.split_pattern(pa.array([bytes(content)]), b"\0").flatten()[:rows]
        return pc.if_else(pc.equal(texts, _NULL_TEXT), None, texts).cast(pa.string())
    absent = np.frombuffer(next(fields), bool) if field.nullable else None
    if field.type == pa.bool_():
        return pa.array(np.frombuffer(content, bool), mask=absent)
    _, form, year_1970 = _BINARY[field.type]
    values = np.frombuffer(content, form).astype(f"{form[1]}{field.type.byte_width}")
    if year_1970:
        values -= year_1970
    if absent is not None:
        values, present = np.zeros(rows, values.dtype), values
        values[~absent] = present
    return pa.array(values, mask=absent).view(field.type)


def _fields(row: memoryview) -> Iterator[memoryview]:
    """Each field of a binary COPY of one row. NULL, the join of no values, is empty."""
    at = _COPY_HEADER_BYTES
    while True:
        size = max(0, *struct.unpack_from(">i", row, at))
        yield row[at + 4 : at + 4 + size]
        at += 4 + size


def _constant(content: bytes) -> sa.ColumnElement:
    return sa.literal_column(f"decode('{content.hex()}', 'hex')")
