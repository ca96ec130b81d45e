"""The warehouse's tables in a DuckDB in memory, for work that needs no Postgres."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import sqlalchemy as sa

from hearthline.queries import Connection
from hearthline.warehouse.partitions import as_sql, quoted
from hearthline.warehouse.store import ArrowStream, by_shard, empty_rows, typed
from hearthline.warehouse.tables import metadata
from hearthline.warehouse.tables.partitioned import Owner, Partitioned


class MemoryStore:
    """A `Store`. DuckDB speaks enough of Postgres's SQL to run the same statements."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        db.execute(f"CREATE SCHEMA {metadata.schema}")

    def read(self, query: sa.Select) -> pa.Table:
        with self._db.cursor() as db:
            return db.sql(as_sql(query)).to_arrow_table()

    @contextmanager
    def stream(self, query: sa.Select) -> Iterator[ArrowStream]:
        yield self.read(query)

    def create(self, table: Partitioned, owner: Owner) -> None:
        for shard in table.shards(owner):
            self.replace(table, owner, empty_rows(table), shard)

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        for shard, part in by_shard(table, owner, typed(table, rows)):
            self._insert(table, owner, part, shard)

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        with self._db.cursor() as db:
            db.register("shape", empty_rows(table))
            name = quoted(table.partition(owner, shard))
            db.execute(
                f"CREATE OR REPLACE TABLE {name} AS SELECT NULL::DATE AS month, * FROM shape"
            )
        self._insert(table, owner, typed(table, rows), shard)

    def _insert(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int) -> None:
        name, known = quoted(table.partition(owner, shard)), table.parent.c
        with self._db.cursor() as db:
            for added in (column for column in rows.column_names if column not in known):
                db.execute(f'ALTER TABLE {name} ADD COLUMN IF NOT EXISTS "{added}" TEXT')
            db.register("written", rows)
            db.execute(
                f"INSERT INTO {name} BY NAME SELECT ?::DATE AS month, * FROM written", [owner.month]
            )
