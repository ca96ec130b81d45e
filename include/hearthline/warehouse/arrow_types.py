"""The Arrow type of each of the warehouse's column types."""

from collections.abc import Iterable

import pyarrow as pa
import sqlalchemy as sa

from hearthline.warehouse.tables.columns import DayMask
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
    DayMask: pa.uint32(),
    sa.Date: pa.date32(),
    sa.DateTime: pa.timestamp("us"),
}


def arrow_types(columns: Iterable[sa.ColumnElement]) -> dict[str, pa.DataType]:
    """Map column names to Arrow types, leaving out expressions whose type is unknown."""
    return {c.name: _TYPES[type(c.type)] for c in columns if type(c.type) in _TYPES}


def empty_rows(table: Partitioned) -> pa.Table:
    return pa.schema(arrow_types(table.columns)).empty_table()


def typed(table: Partitioned, rows: pa.Table) -> pa.Table:
    """Cast the rows to the table's types, since binary COPY does not convert values.

    Unsigned 64-bit keys keep their bits. A column that settings have added is text.
    """
    types = arrow_types(table.columns)
    types |= {field.name: field.type for field in rows.schema if field.type == pa.large_string()}
    return pa.table(
        {
            name: column.cast(types.get(name, pa.string()), safe=column.type != pa.uint64())
            for name, column in zip(rows.column_names, rows.columns, strict=True)
        }
    )
