"""Where tasks read tables from and write them to, as Arrow."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Protocol

import numpy as np
import psycopg2
import pyarrow as pa
import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.graph.threads import thread_count
from hearthline.settings import Settings
from hearthline.warehouse import partitions
from hearthline.warehouse.arrow_types import arrow_types, empty_rows, typed
from hearthline.warehouse.connection import Postgres, engine, libpq_url, sqlstate
from hearthline.warehouse.copying import copy_in, read_query
from hearthline.warehouse.scans import PageRange, page_ranges
from hearthline.warehouse.tables.partitioned import Owner, Partitioned, Scan, shard_of

__all__ = ["PostgresStore", "Store", "by_shard", "empty_rows", "postgres_store"]

UNDEFINED_TABLE = "42P01"
WRITERS = 3  # tables filled at once
MOST_READERS = 4  # ranges of pages read at once
QUEUED_APPENDS = 4  # batches held in memory while an earlier one is written


class Store(Protocol):
    """The warehouse or, for work that stores nothing, memory.

    Writes may finish later. They are all done, and can be read, once the store's block has ended.
    """

    def stream(self, query: sa.Select | Scan) -> pa.RecordBatchReader:
        """The rows in batches. Those of a `Scan` are fetched only as they are asked for."""

    def read(self, query: sa.Select | Scan) -> pa.Table:
        return self.stream(query).read_all()

    def create(self, table: Partitioned, owner: Owner) -> None:
        """Make the owner's partitions, empty, for several tasks to `append` to."""

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        """Add rows, each to its own shard. A table's only writer need not `create` it."""

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        """Write one whole partition, in place of what an earlier try left."""


def by_shard(table: Partitioned, owner: Owner, rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Split the rows in one pass, so that the cost does not grow with the number of shards."""
    if len(table.shards(owner)) == 1:
        yield 0, rows
        return
    keys = [rows[name].to_numpy() for name in table.shard_by]
    shard = shard_of(keys, owner.shards).astype(np.uint8)
    rows = rows.take(np.argsort(shard, stable=True))
    sizes = np.bincount(shard, minlength=owner.shards)
    for number, (end, size) in enumerate(zip(np.cumsum(sizes), sizes, strict=True)):
        yield number, rows.slice(end - size, size)


class _Writing:
    """One transaction's writes. The partitions that it makes are attached as it commits."""

    def __init__(self, pg: Postgres) -> None:
        self.pg = pg
        self._attachments: dict[str, str] = {}
        self._filled: set[str] = set()
        pg.exec_driver_sql("BEGIN; SET LOCAL default_statistics_target = 10")

    def ensure(self, table: Partitioned, owner: Owner, shard: int) -> bool:
        """Make the partition if it is absent, and say whether this transaction made it."""
        name = partitions.quoted(table.partition(owner, shard))
        if self.pg.scalar(sa.select(sa.func.to_regclass(name))) is None:
            statements, attach = partitions.creation(table, owner, shard)
            self.pg.exec_driver_sql(";".join(statements))
            self._attachments[name] = attach
        return name in self._attachments

    def add(self, table: Partitioned, owner: Owner, shard: int, rows: pa.Table) -> None:
        is_new = self.ensure(table, owner, shard)
        if len(rows):
            copy_in(self.pg, table.partition(owner, shard), rows, is_new)
            self._filled.add(partitions.quoted(table.partition(owner, shard)))

    def commit(self) -> None:
        """In the order of their names, so that two transactions can't wait for each other."""
        for name in self._filled.intersection(self._attachments):
            # Its rows are frozen and won't change, so autovacuum would only repeat this.
            self.pg.exec_driver_sql(
                f"ANALYZE {name}; ALTER TABLE {name} SET (autovacuum_enabled = off)"
            )
        for name in sorted(self._attachments):
            self.pg.exec_driver_sql(self._attachments[name])
        self.pg.exec_driver_sql("COMMIT")


class PostgresStore(Store):
    """Rows are read and written on other threads, while the task goes on computing.

    Each replaced partition has a transaction of its own, so it is whole or absent. All appends
    share one, which commits last.
    """

    def __init__(self, url: str, stack: ExitStack) -> None:
        self._url, self._stack = url, stack
        self._idle: SimpleQueue[Postgres] = SimpleQueue()
        self._appending: _Writing | None = None
        self._appends: deque[Future[object]] = deque()
        self._replacements: deque[Future[None]] = deque()
        self._appender, self._replacers = ThreadPoolExecutor(1), ThreadPoolExecutor(WRITERS)
        self._readers = ThreadPoolExecutor(min(thread_count(), MOST_READERS))

    def stream(self, query: sa.Select | Scan) -> pa.RecordBatchReader:
        with self._connection() as pg, _refusing_missing_tables():
            if not isinstance(query, Scan):
                return read_query(pg, query).to_reader()
            ranges = [each for part in query.parts for each in page_ranges(pg, part)]
        schema = pa.schema(arrow_types(query.parts[0].selected_columns))
        return pa.RecordBatchReader.from_batches(schema, self._read_ahead(ranges))

    def create(self, table: Partitioned, owner: Owner) -> None:
        with self._transaction() as writing:
            for shard in table.shards(owner):
                writing.ensure(table, owner, shard)

    def append(self, table: Partitioned, owner: Owner, rows: pa.Table) -> None:
        def write(writing: _Writing) -> None:
            for shard, part in by_shard(table, owner, typed(table, rows)):
                writing.add(table, owner, shard, part)

        self._with_appends(write)

    def with_appends(self, statement: sa.Executable) -> None:
        """Run a statement in the transaction of the appended rows."""
        self._with_appends(lambda writing: writing.pg.execute(statement))

    def replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int = 0) -> None:
        self._replacements.append(self._replacers.submit(self._replace, table, owner, rows, shard))

    def commit(self) -> None:
        """Wait for every write, and raise whatever stopped one."""
        while self._replacements or self._appends:
            (self._replacements or self._appends).popleft().result()
        if self._appending:
            self._appending.commit()
            self._appending = None

    def stop(self) -> None:
        for pool in (self._appender, self._replacers, self._readers):
            pool.shutdown(cancel_futures=True)

    def _read_ahead(self, ranges: list[PageRange]) -> Iterator[pa.RecordBatch]:
        def read(pages: PageRange) -> pa.RecordBatch:
            with self._connection() as pg:
                return pages.read(pg)

        under_way: deque[Future[pa.RecordBatch]] = deque()
        for pages in ranges:
            under_way.append(self._readers.submit(read, pages))
            if len(under_way) > 2 * MOST_READERS:
                yield under_way.popleft().result()
        yield from (batch.result() for batch in under_way)

    def _replace(self, table: Partitioned, owner: Owner, rows: pa.Table, shard: int) -> None:
        with self._transaction() as writing:
            if not writing.ensure(table, owner, shard):
                writing.pg.execute(table.partition(owner, shard).delete())
            writing.add(table, owner, shard, typed(table, rows))

    def _with_appends(self, write: Callable[[_Writing], object]) -> None:
        self._appending = self._appending or _Writing(self._connect())
        self._appends.append(self._appender.submit(write, self._appending))
        while len(self._appends) > QUEUED_APPENDS:
            self._appends.popleft().result()

    @contextmanager
    def _transaction(self) -> Iterator[_Writing]:
        with self._connection() as pg:
            writing = _Writing(pg)
            yield writing
            writing.commit()

    @contextmanager
    def _connection(self) -> Iterator[Postgres]:
        """One whose statement failed is closed, which undoes its transaction."""
        try:
            pg = self._idle.get_nowait()
        except Empty:
            pg = self._connect()
        try:
            yield pg
        except BaseException:
            pg.invalidate()
            raise
        self._idle.put(pg)

    def _connect(self) -> Postgres:
        pg = self._stack.enter_context(engine(self._url).connect())
        pg.exec_driver_sql("SET max_parallel_workers_per_gather = 0")  # our own threads do that
        # No table here is stored in order, and sorting one takes thrice as long as a hash join.
        pg.exec_driver_sql("SET enable_mergejoin = off")
        return pg


@contextmanager
def postgres_store(settings: Settings) -> Iterator[PostgresStore]:
    with ExitStack() as connections:
        store = PostgresStore(libpq_url(settings), connections)
        try:
            yield store
            store.commit()
        finally:
            store.stop()


@contextmanager
def _refusing_missing_tables() -> Iterator[None]:
    try:
        yield
    except (psycopg2.Error, sa.exc.DBAPIError) as error:
        if sqlstate(error) != UNDEFINED_TABLE:
            raise
        raise Refusal(
            "A table that an earlier task writes is missing. If a task was marked as a success "
            "without finishing, clear it. Otherwise run the month again."
        ) from None
