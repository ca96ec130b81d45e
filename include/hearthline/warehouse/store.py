"""Move whole tables between Arrow and the warehouse, by binary COPY."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Protocol

import adbc_driver_postgresql.dbapi as adbc
import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.settings import Settings
from hearthline.warehouse.connection import libpq_url, sqlstate
from hearthline.warehouse.partitions import as_sql, creation, quoted
from hearthline.warehouse.tables import metadata
from hearthline.warehouse.tables.partitioned import Owner, Partitioned, shard_of

UNDEFINED_TABLE = "42P01"
WRITERS = 3  # tables filled at once
QUEUED_APPENDS = 4  # batches held in memory while an earlier one is written
_ARROW_TYPES = {
    sa.BigInteger: pa.int64(),
    sa.Integer: pa.int32(),
    sa.SmallInteger: pa.int16(),
    sa.Double: pa.float64(),
    sa.REAL: pa.float32(),
    sa.Boolean: pa.bool_(),
    sa.Text: pa.string(),
    sa.Date: pa.date32(),
    sa.DateTime: pa.timestamp("us"),
}


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Store(Protocol):
    """Where tables are kept: the warehouse or, for work that stores nothing, memory.

    Writes may finish later. They are all done, and can be read, once the store's block has ended.
    """

    def read(self, query: sa.Select) -> pa.Table: ...

    def stream(self, query: sa.Select) -> AbstractContextManager[ArrowStream]:
        """The rows in batches, for a reader that need not hold them all."""

    def create(self, table: Partitioned, owner: Owner) -> None:
        """Make the owner's partitions, empty, for tasks to `append` to."""

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        """Add rows, each to its own shard."""

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        """Write one whole partition, in place of what an earlier try left."""


def empty_rows(table: Partitioned) -> pa.Table:
    return pa.schema({c.name: _ARROW_TYPES[type(c.type)] for c in table.columns}).empty_table()


def typed(table: Partitioned, rows: pa.Table) -> pa.Table:
    """The rows in the table's types. ADBC copies bytes as they are, whatever the column's type.

    Unsigned 64-bit keys and masks keep their bits. A column that settings have added is text.
    """
    types = {column.name: _ARROW_TYPES[type(column.type)] for column in table.columns}
    return pa.table(
        {
            name: column.cast(types.get(name, pa.string()), safe=column.type != pa.uint64())
            for name, column in zip(rows.column_names, rows.columns, strict=True)
        }
    )


def by_shard(table: Partitioned, owner: Owner, rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Split the rows in one pass, so that the cost does not grow with the number of shards."""
    if len(table.shards(owner)) == 1:
        yield 0, rows
        return
    keys = [rows[name].to_numpy() for name in table.shard_by]
    shard = shard_of(keys, owner.shards).astype(np.uint8)
    rows, sizes = rows.take(np.argsort(shard, stable=True)), np.bincount(shard)
    for number, (end, size) in enumerate(zip(np.cumsum(sizes), sizes, strict=True)):
        if size:
            yield number, rows.slice(end - size, size)


class PostgresStore:
    """Rows are written on other threads, while the task goes on computing.

    Each replaced partition has a transaction of its own, so it is whole or absent. All appends
    share one, which commits last.
    """

    def __init__(self, url: str, stack: ExitStack) -> None:
        self._url, self._stack = url, stack
        self._idle: SimpleQueue[adbc.Connection] = SimpleQueue()
        self._appending: adbc.Connection | None = None
        self._appends: list[Future[None]] = []
        self._replacements: list[Future[None]] = []
        self._appender, self._replacers = ThreadPoolExecutor(1), ThreadPoolExecutor(WRITERS)

    def read(self, query: sa.Select) -> pa.Table:
        with self.stream(query) as rows:
            return pa.table(rows)

    @contextmanager
    def stream(self, query: sa.Select) -> Iterator[ArrowStream]:
        with self._transaction() as cursor:
            try:
                cursor.execute(as_sql(query))
            except adbc.ProgrammingError as error:
                if sqlstate(error) != UNDEFINED_TABLE:
                    raise
                raise Refusal(
                    "A table that an earlier task writes is missing. If a task was marked as a "
                    "success without finishing, clear it. Otherwise run the month again."
                ) from None
            yield cursor.fetch_arrow()

    def create(self, table: Partitioned, owner: Owner) -> None:
        with self._transaction() as cursor:
            for shard in table.shards(owner):
                if not _exists(cursor, table.partition(owner, shard)):
                    statements, attach = creation(table, owner, shard)
                    for statement in (*statements, attach):
                        cursor.execute(statement)

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        def write(cursor: adbc.Cursor) -> None:
            for shard, part in by_shard(table, owner, typed(table, rows)):
                _copy(cursor, table.partition(owner, shard), part)

        self._with_appends(write)

    def with_appends(self, statement: sa.Insert) -> None:
        """Run a statement in the transaction of the appended rows."""
        self._with_appends(lambda cursor: cursor.execute(as_sql(statement)))

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        self._replacements.append(self._replacers.submit(self._replace, table, owner, rows, shard))

    def commit(self) -> None:
        """Wait for every write, and raise whatever stopped one."""
        while self._replacements or self._appends:
            (self._replacements or self._appends).pop(0).result()
        if self._appending:
            self._appending.commit()

    def stop(self) -> None:
        for pool in (self._appender, self._replacers):
            pool.shutdown(cancel_futures=True)

    def _replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int) -> None:
        partition = table.partition(owner, shard)
        with self._transaction() as cursor:
            before, after = [as_sql(partition.delete())], []
            if not _exists(cursor, partition):
                before, attach = creation(table, owner, shard)
                after = [attach]
            for statement in before:
                cursor.execute(statement)
            _copy(cursor, partition, typed(table, rows))
            cursor.execute("SET LOCAL default_statistics_target = 10")
            for statement in (f"ANALYZE {quoted(partition)}", *after):
                cursor.execute(statement)

    def _with_appends(self, write: Callable[[adbc.Cursor], object]) -> None:
        connection = self._appending = self._appending or self._connect()

        def run() -> None:
            with connection.cursor() as cursor:
                write(cursor)

        self._appends.append(self._appender.submit(run))
        while len(self._appends) > QUEUED_APPENDS:
            self._appends.pop(0).result()

    @contextmanager
    def _transaction(self) -> Iterator[adbc.Cursor]:
        """A connection whose statement failed is not used again."""
        try:
            connection = self._idle.get_nowait()
        except Empty:
            connection = self._connect()
        with connection.cursor() as cursor:
            yield cursor
        connection.commit()
        self._idle.put(connection)

    def _connect(self) -> adbc.Connection:
        return self._stack.enter_context(adbc.connect(self._url))


@contextmanager
def postgres_store(settings: Settings) -> Iterator[PostgresStore]:
    with ExitStack() as connections:
        store = PostgresStore(libpq_url(settings), connections)
        try:
            yield store
            store.commit()
        finally:
            store.stop()


def _exists(cursor: adbc.Cursor, partition: sa.TableClause) -> bool:
    cursor.execute(as_sql(sa.select(sa.func.to_regclass(quoted(partition)).is_not(None))))
    return bool(cursor.fetchall()[0][0])


def _copy(cursor: adbc.Cursor, partition: sa.TableClause, rows: pa.Table) -> None:
    if len(rows):
        cursor.adbc_ingest(partition.name, rows, "append", db_schema_name=metadata.schema)
