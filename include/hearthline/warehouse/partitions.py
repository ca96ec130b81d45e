"""Make, find, empty and drop the partitions of deliveries and builds."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from hearthline.warehouse.connection import Postgres, unless_in_use
from hearthline.warehouse.tables import PARTITIONED, metadata
from hearthline.warehouse.tables.partitioned import Owner, Partitioned

_DIALECT = postgresql.dialect(paramstyle="named")
_CLASSES = sa.table("pg_class", sa.column("oid"), sa.column("relpartbound"))
_STATS = sa.table("pg_stats", sa.column("schemaname"), sa.column("tablename"))
_TABLES = sa.table("pg_tables", sa.column("schemaname"), sa.column("tablename"))


@dataclass(frozen=True)
class Partition:
    name: str
    table: Partitioned
    owner: int

    @property
    def clause(self) -> sa.TableClause:
        return sa.table(self.name, schema=metadata.schema)


def as_sql(statement: sa.ClauseElement) -> str:
    """A statement with its values written out, for COPY or for DuckDB."""
    return str(statement.compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True}))


def quoted(table: sa.TableClause) -> str:
    return _DIALECT.identifier_preparer.format_table(table)


def creation(table: Partitioned, owner: Owner, shard: int) -> tuple[list[str], str]:
    """The statements that make a partition as a table of its own, and the one that attaches it.

    Attaching blocks no reader, builds the parent's indexes, and the CHECK spares it a scan.
    """
    name, parent = quoted(table.partition(owner, shard)), quoted(table.parent)
    bounds: dict[str, str | int] = {"month": f"'{owner.month}'", table.owned_by: owner.id}
    bounds |= {"shard": shard} if table.sharded else {}
    *leading, last = bounds.values()
    check = " AND ".join(f"{column} = {value}" for column, value in bounds.items())
    defaults = ", ".join(f"ALTER {column} SET DEFAULT {value}" for column, value in bounds.items())
    low, high = (", ".join(map(str, [*leading, int(last) + step])) for step in (0, 1))
    return [
        f"CREATE TABLE {name} (LIKE {parent}, CHECK ({check}))",
        f"ALTER TABLE {name} {defaults}, REPLICA IDENTITY FULL",
    ], f"ALTER TABLE {parent} ATTACH PARTITION {name} FOR VALUES FROM ({low}) TO ({high})"


def existing(pg: Postgres) -> list[Partition]:
    names = pg.scalars(sa.select(_TABLES.c.tablename).filter_by(schemaname=metadata.schema))
    found = (re.fullmatch(r"([a-z_]+)_(\d+)(_\d+)?", name) for name in sorted(names))
    return [
        Partition(match[0], PARTITIONED[match[1]], int(match[2]))
        for match in found
        if match and match[1] in PARTITIONED
    ]


def of_owners(
    pg: Postgres, owners: Collection[int], tables: Collection[Partitioned] = PARTITIONED.values()
) -> list[Partition]:
    return [each for each in existing(pg) if each.owner in owners and each.table in tables]


def has_rows(pg: Postgres, partition: Partition) -> bool:
    return bool(pg.scalar(sa.select(sa.exists().select_from(partition.clause))))


def emptied_since_sampled(pg: Postgres) -> list[Partition]:
    """The partitions that have no rows, but whose old values are still in `pg_stats`."""
    sampled = set(pg.scalars(sa.select(_STATS.c.tablename).filter_by(schemaname=metadata.schema)))
    return [each for each in existing(pg) if each.name in sampled and not has_rows(pg, each)]


def drop(pg: Postgres, partitions: Collection[Partition]) -> bool:
    """Drop them all or, if a query is using one of their tables, none."""
    names = ", ".join(quoted(each.clause) for each in partitions)
    return not partitions or unless_in_use(pg, sa.DDL(f"DROP TABLE IF EXISTS {names}"))


def discard(pg: Postgres, partitions: Collection[Partition]) -> None:
    """Drop them or, while a query or a backup is reading them, at least remove their rows."""
    if not drop(pg, partitions):
        for each in partitions:
            pg.execute(each.clause.delete())


def empty(pg: Postgres, partition: Partition) -> None:
    """Replace the partition with an empty one.

    TRUNCATE is not enough, because it keeps the planner's statistics, which quote rows' values.
    """
    name, parent = quoted(partition.clause), quoted(partition.table.parent)
    bounds = sa.func.pg_get_expr(_CLASSES.c.relpartbound, _CLASSES.c.oid)
    values = pg.scalar(sa.select(bounds).where(_CLASSES.c.oid == sa.func.to_regclass(name)))
    anew = (
        f"DROP TABLE {name}; CREATE TABLE {name} PARTITION OF {parent} {values}; "
        f"ALTER TABLE {name} REPLICA IDENTITY FULL"
    )
    if not unless_in_use(pg, sa.DDL(anew)):
        pg.execute(partition.clause.delete())


def index_by_range(pg: Postgres, partition: sa.TableClause, column: str) -> None:
    """A BRIN index: tiny, and of use where rows are stored roughly in the column's order."""
    name = f"{partition.name}_{column}"
    pg.execute(
        sa.DDL(f"CREATE INDEX IF NOT EXISTS {name} ON {quoted(partition)} USING brin ({column})")
    )
