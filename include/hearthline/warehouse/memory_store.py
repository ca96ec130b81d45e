"""The warehouse's tables in a DuckDB in memory, for work that needs no Postgres."""

import pyarrow as pa
import sqlalchemy as sa

from hearthline.queries import Connection
from hearthline.warehouse.arrow_types import empty_rows, typed
from hearthline.warehouse.partitions import as_sql, quoted
from hearthline.warehouse.store import Store, by_shard
from hearthline.warehouse.tables import metadata
from hearthline.warehouse.tables.partitioned import Owner, Partitioned, Scan


class MemoryStore(Store):
    """A `Store` on DuckDB, whose SQL is close enough to Postgres's to run the same statements."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        db.execute(f"CREATE SCHEMA {metadata.schema}")

    def stream(self, query: sa.Select | Scan) -> pa.RecordBatchReader:
        rows = query.subquery().select() if isinstance(query, Scan) else query
        with self._db.cursor() as db:
            return db.sql(as_sql(rows)).to_arrow_table().to_reader()

    def create(self, table: Partitioned, owner: Owner) -> None:
        self.append(table, owner, empty_rows(table))

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        for shard, part in by_shard(table, owner, typed(table, rows)):
            self._insert(table, owner, part, shard)

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        with self._db.cursor() as db:
            db.execute(f"DROP TABLE IF EXISTS {quoted(table.partition(owner, shard))}")
        self._insert(table, owner, typed(table, rows), shard)

    def _insert(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int) -> None:
        name, known = quoted(table.partition(owner, shard)), table.parent.c
        with self._db.cursor() as db:
            db.register("shape", empty_rows(table))
            db.execute(
                f"CREATE TABLE IF NOT EXISTS {name} AS SELECT NULL::DATE AS month, * FROM shape"
            )
            for added in (column for column in rows.column_names if column not in known):
                db.execute(f'ALTER TABLE {name} ADD COLUMN IF NOT EXISTS "{added}" TEXT')
            db.register("written", rows)
            db.execute(
                f"INSERT INTO {name} BY NAME SELECT ?::DATE AS month, * FROM written", [owner.month]
            )
