"""Find every stored row that holds some lines, names or IDs. Erasure and export both start here.

The tables to look in are those of `warehouse.tables`, by what their columns are declared to hold.
Each partition is read once, several at a time, and through its indexes if it has them.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

import sqlalchemy as sa

from hearthline.graph.threads import thread_count
from hearthline.households.identity import ids_founded_by
from hearthline.warehouse import partitions
from hearthline.warehouse.connection import Postgres, sqlstate
from hearthline.warehouse.partitions import Partition
from hearthline.warehouse.store import UNDEFINED_TABLE
from hearthline.warehouse.tables import PARTITIONED, months, records
from hearthline.warehouse.tables.columns import Holds
from hearthline.warehouse.tables.partitioned import Partitioned

# One for each core, within limits that were chosen: two keep a core busy while the other waits for
# the disk, and eight leave most of a server's connections to others.
LEAST_CONNECTIONS, MOST_CONNECTIONS = 2, 8
# The planner takes a Bloom filter index to be useless, so it is told to prefer any index.
_SESSION = "SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0"

Wanted = Mapping[Holds, Collection[Any]]  # the values to look for in each kind of column
Row = Mapping[Any, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Found:
    """The rows found in one partition. Each has all of its columns, and its address in `ctid`."""

    partition: Partition
    rows: list[Row]

    @property
    def table(self) -> Partitioned:
        return self.partition.table


def naming(lines: Mapping[int, list[str]]) -> dict[Holds, Collection[Any]]:
    """What to look for to find some lines, given each one's key and spellings."""
    texts = {text for spellings in lines.values() for text in spellings}
    return {Holds.KEY: set(lines), Holds.LINE: texts, Holds.MENTION: texts, Holds.NAME: texts}


def is_about(table: Partitioned, row: Row, wanted: Wanted) -> bool:
    """Whether the row is a wanted line's own, and not another's that only names it."""
    kinds = (Holds.KEY, Holds.LINE)
    return any(row[name] in wanted[kind] for kind in kinds for name in table.holding(kind))


def declared(table: Partitioned, row: Row) -> Row:
    """The row without its passed-through columns, whose names may be those of other tables'."""
    return {name: value for name, value in row.items() if name in table.parent.c}


def passed_through(table: Partitioned, row: Row) -> Row:
    """The row's passed-through columns, under the names that the operator gave them."""
    prefix = records.passed_column("") if table is records.subscribers else ""
    return {
        name.removeprefix(prefix): value
        for name, value in row.items()
        if name not in table.parent.c and name != "ctid"
    }


def households_founded(pg: Postgres, keys: Iterable[int]) -> set[str]:
    """Every household ID that the lines could have founded, which is at most one in each build."""
    numbered = sa.table(months.ids.name, sa.column("last_value"), schema=months.ids.schema)
    builds_ever = pg.execute(sa.select(numbered)).scalar_one()
    return {each for key in keys for each in ids_founded_by(key % 2**64)[:builds_ever]}


def find_rows(
    pg: Postgres, wanted: Wanted, tables: Collection[Partitioned] = PARTITIONED.values()
) -> list[Found]:
    """The rows of every delivery and build, published or not. It sees only what is committed."""
    searched = [table for table in tables if _columns(table, wanted)]
    stored = [each for each in partitions.existing(pg) if each.table in searched]
    in_order = largest_first(sizes(pg, stored))
    found = side_by_side(pg, lambda own, each: _read(own, each, wanted), in_order)
    return sorted((each for each in found if each.rows), key=lambda each: each.partition.name)


def rows_of(found: Iterable[Found], table: Partitioned) -> list[Row]:
    return [row for each in found if each.table is table for row in each.rows]


def filtered(found: Iterable[Found], keep: Callable[[Partitioned, Row], bool]) -> list[Found]:
    """The rows that `keep` accepts, and no partition that is left without any."""
    kept = (Found(f.partition, [row for row in f.rows if keep(f.table, row)]) for f in found)
    return [each for each in kept if each.rows]


def sizes(pg: Postgres, stored: list[Partition]) -> dict[Partition, int]:
    """In bytes."""
    named = {partitions.quoted(each.clause): each for each in stored}
    name = sa.func.unnest(sa.cast(list(named), sa.ARRAY(sa.Text))).column_valued("name")
    size = sa.func.coalesce(sa.func.pg_relation_size(sa.func.to_regclass(name)), 0)
    return {named[row[0]]: row[1] for row in pg.execute(sa.select(name, size))}


def largest_first(size: dict[Partition, int]) -> list[Partition]:
    """In this order, connections that work side by side end at about the same time."""
    return sorted(size, key=lambda each: -size[each])


def side_by_side(
    pg: Postgres, work: Callable[[Postgres, Item], Result], items: list[Item]
) -> list[Result]:
    """Call `work` with each item, on a few more connections to the same database."""
    count = min(max(thread_count(), LEAST_CONNECTIONS), MOST_CONNECTIONS)
    idle: SimpleQueue[Postgres] = SimpleQueue()

    def connect() -> Postgres:
        own = pg.engine.connect()
        own.exec_driver_sql(_SESSION)
        return own

    def take_turn(item: Item) -> Result:
        own = idle.get()
        try:
            return work(own, item)
        finally:
            idle.put(own)

    try:
        for _ in items[:count]:
            idle.put(connect())
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(take_turn, items))
    finally:
        while not idle.empty():
            idle.get().close()


def searched_columns(table: Partitioned) -> dict[str, Holds]:
    """A table that has a line's key beside its text is searched by the key, which is quicker."""
    kinds = [kind for kind in Holds if kind is not Holds.LINE or not table.holding(Holds.KEY)]
    return {name: kind for kind in kinds for name in table.holding(kind)}


def holds_any(table: Partitioned, wanted: Wanted) -> sa.ColumnElement[bool]:
    columns = _columns(table, wanted).items()
    return sa.or_(sa.false(), *(sa.column(name).in_(sorted(values)) for name, values in columns))


def _columns(table: Partitioned, wanted: Wanted) -> dict[str, Collection[Any]]:
    columns = searched_columns(table).items()
    return {name: wanted[kind] for name, kind in columns if wanted.get(kind)}


def _read(pg: Postgres, partition: Partition, wanted: Wanted) -> Found:
    query: sa.Select = sa.select(sa.column("ctid"), sa.text("*")).select_from(partition.clause)
    query = query.where(holds_any(partition.table, wanted))
    try:
        return Found(partition, list(pg.execute(query).mappings()))
    except sa.exc.DBAPIError as error:
        if sqlstate(error) != UNDEFINED_TABLE:
            raise
        return Found(partition, [])  # it was dropped after it was listed
