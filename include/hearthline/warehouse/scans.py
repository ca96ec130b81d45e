"""Read a large partition a range of pages at a time, and each range a column at a time.

Sending a row costs Postgres and the driver more than reading it does. So Postgres joins each
column's values into one byte string, which NumPy takes as it is. That takes about half the CPU
time of a binary COPY of the rows, and ranges can be read side by side.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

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


class _Binary(NamedTuple):
    """How the values of one type are sent."""

    function: str  # Postgres's, for the binary form
    dtype: str  # that form, for NumPy
    null: str  # a value that no table holds, which is sent in place of NULL
    null_sent: float  # what that value arrives as
    year_1970: int = 0


_BINARY = {
    pa.int64(): _Binary("int8send", ">i8", f"'{1 - 2**63}'::int8", 1 - 2**63),
    pa.int32(): _Binary("int4send", ">i4", f"'{1 - 2**31}'::int4", 1 - 2**31),
    pa.int16(): _Binary("int2send", ">i2", f"'{1 - 2**15}'::int2", 1 - 2**15),
    pa.uint32(): _Binary("int8send", ">i8", "-1", -1),
    pa.float64(): _Binary("float8send", ">f8", "'-infinity'", -np.inf),
    pa.float32(): _Binary("float4send", ">f4", "'-infinity'", -np.inf),
    pa.date32(): _Binary("date_send", ">i4", "'-infinity'", -(2**31), -10_957),
    pa.timestamp("us"): _Binary(
        "timestamp_send", ">i8", "'-infinity'", -(2**63), -10_957 * 86_400 * 10**6
    ),
}
_NULL_BYTE = b"\xff"  # never in UTF-8
_COPY_HEADER_BYTES = 21  # with the first row's count of fields
_ATTRIBUTES = sa.table("pg_attribute", *map(sa.column, ("attrelid", "attname", "attnotnull")))


@dataclass(frozen=True)
class PageRange:
    query: str  # of one row, with a count and the columns' byte strings
    schema: pa.Schema

    def read(self, pg: Postgres) -> pa.RecordBatch:
        fields = _fields(copy_out(pg, self.query, "FORMAT binary"))
        (rows,) = struct.unpack(">q", next(fields))
        columns: dict[str, pa.Array] = {}
        for twins in _twins(self.schema):
            for field, half in zip(twins, _unpacked(next(fields), twins[0].type), strict=True):
                columns[field.name] = _as_arrow(half, field)
        for field in (field for field in self.schema if field.name not in columns):
            columns[field.name] = _decoded(next(fields), field, rows)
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
    for twins in _twins(schema):
        high, low = (_filled(columns.pop(field.name), field) for field in twins)
        strings.append(_joined(sa.func.int8send(_packed(high, low, twins[0].type))))
    strings += [_encoded(column, schema.field(name)) for name, column in columns.items()]
    # Compiled once, since that takes a tenth as long as reading a range.
    joined = as_sql(query.with_only_columns(sa.func.count(), *strings).where(sa.text("1 = 1")))
    return [
        PageRange(f"{joined} AND ctid >= '({at},0)' AND ctid < '({at + PAGES_AT_ONCE},0)'", schema)
        for at in range(0, int(pages), PAGES_AT_ONCE)
    ]


def _twins(schema: pa.Schema) -> Iterator[tuple[pa.Field, pa.Field]]:
    """32-bit columns travel two to a word, since Postgres's cost is per value and not per byte."""
    signed = [field for field in schema if field.type == pa.int32()]
    masks = [field for field in schema if field.type == pa.uint32() and not field.nullable]
    for fields in (signed, masks):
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


def _filled(column: sa.ColumnElement, field: pa.Field) -> sa.ColumnElement:
    """A number, date or time, with the stand-in for NULL."""
    if not field.nullable:
        return column
    return sa.func.coalesce(column, sa.literal_column(_BINARY[field.type].null))


def _encoded(column: sa.ColumnElement, field: pa.Field) -> sa.ColumnElement:
    if field.type == pa.string():  # Postgres's text never holds a zero byte
        return _joined(sa.func.coalesce(sa.func.textsend(column), _constant(_NULL_BYTE)), b"\0")
    if field.type == pa.bool_():
        flags = (~column, _constant(b"\0")), (column, _constant(b"\1"))
        return _joined(sa.case(*flags, else_=_constant(_NULL_BYTE)))
    return _joined(getattr(sa.func, _BINARY[field.type].function)(_filled(column, field)))


def _decoded(content: memoryview, field: pa.Field, rows: int) -> pa.Array:
    if field.type == pa.string():
        texts = pc.split_pattern(pa.array([bytes(content)]), b"\0").flatten()[:rows]
        if field.nullable:
            texts = pc.if_else(pc.equal(texts, _NULL_BYTE), None, texts)
        return texts.cast(pa.string())
    if field.type == pa.bool_():
        flags = np.frombuffer(content, np.uint8)
        return pa.array(flags == 1, mask=flags == ord(_NULL_BYTE))
    return _as_arrow(np.frombuffer(content, _BINARY[field.type].dtype), field)


def _as_arrow(sent: np.ndarray, field: pa.Field) -> pa.Array:
    form = _BINARY[field.type]
    values = sent.astype(f"{sent.dtype.kind}{field.type.byte_width}")
    if form.year_1970:
        values -= form.year_1970
    return pa.array(values, mask=sent == form.null_sent if field.nullable else None).view(
        field.type
    )


def _fields(row: memoryview) -> Iterator[memoryview]:
    """Each field of a binary COPY of one row. NULL, the join of no values, is empty."""
    at = _COPY_HEADER_BYTES
    while True:
        size = max(0, *struct.unpack_from(">i", row, at))
        yield row[at + 4 : at + 4 + size]
        at += 4 + size


def _constant(content: bytes) -> sa.ColumnElement:
    return sa.literal_column(f"decode('{content.hex()}', 'hex')")
