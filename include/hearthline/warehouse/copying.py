"""Move Arrow tables to and from Postgres with COPY, on one connection."""

import io
from collections.abc import Iterator
from contextlib import closing
from types import SimpleNamespace

import pyarrow as pa
import sqlalchemy as sa
from pgpq import ArrowToPostgresBinaryEncoder
from pyarrow import csv

from hearthline.warehouse.arrow_types import arrow_types
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.partitions import as_sql, quoted

ROWS_AT_ONCE = 8_192  # a chosen batch size; each is encoded while Postgres reads the last


def copy_in(pg: Postgres, partition: sa.TableClause, rows: pa.Table, is_new: bool) -> None:
    """Append rows by binary COPY.

    `is_new` says that this transaction created the table. COPY can then freeze the rows, so that no
    later vacuum has to.
    """
    chunks = filter(None, _encoded(rows))  # an empty one would end the COPY
    columns = ", ".join(f'"{name}"' for name in rows.column_names)
    with closing(pg.connection.cursor()) as cursor:
        cursor.copy_expert(
            f"COPY {quoted(partition)} ({columns}) FROM STDIN (FORMAT binary, FREEZE {is_new})",
            SimpleNamespace(read=lambda _: next(chunks, b""), readline=None),
        )


def _encoded(rows: pa.Table) -> Iterator[bytes]:
    encoder = ArrowToPostgresBinaryEncoder(rows.schema)
    yield encoder.write_header()
    yield from map(encoder.write_batch, rows.to_batches(ROWS_AT_ONCE))
    yield encoder.finish()


def copy_out(pg: Postgres, query: str, options: str) -> memoryview:
    content = io.BytesIO()
    with closing(pg.connection.cursor()) as cursor:
        cursor.copy_expert(f"COPY ({query}) TO STDOUT ({options})", content)
    return content.getbuffer()


def read_query(pg: Postgres, query: sa.Select) -> pa.Table:
    """Any query's rows, by way of CSV. For millions of rows, `scans` is twice as fast."""
    types = arrow_types(query.selected_columns)
    return csv.read_csv(
        pa.BufferReader(copy_out(pg, as_sql(query), "FORMAT csv, HEADER")),
        parse_options=csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        convert_options=csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
