"""A build's result tables: filled aside, attached when it is published, dropped when unseen."""

import time
from concurrent.futures import ThreadPoolExecutor

import adbc_driver_postgresql.dbapi as adbc
import psycopg
import pyarrow as pa
from psycopg.sql import SQL, Composable, Identifier, Literal

from hearthline.settings import Settings
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect, libpq_url

TABLES = (
    "household_members", "households", "household_ties", "household_events", "id_changes",
    "line_income", "household_income",
)  # fmt: skip
# Postgres queues readers behind anyone who waits to change a table, so we wait only this long.
BRIEFLY = "SET LOCAL lock_timeout = '200ms'"


def partition(table: str, build: int) -> Identifier:
    return Identifier("hearthline", f"{table}_{build}")


def fill(settings: Settings, build: Build, tables: dict[str, pa.Table]) -> None:
    """Store the build's rows, several tables at a time."""
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda table: _fill(settings, build, table, tables[table]), tables))


def _fill(settings: Settings, build: Build, table: str, rows: pa.Table) -> None:
    parent, target = Identifier("hearthline", table), partition(table, build.id)
    names = {"parent": parent, "table": target, "month": build.month, "build": build.id}
    create = """
        DROP TABLE IF EXISTS {table};
        CREATE TABLE {table} (LIKE {parent}, CHECK (month = {month} AND build_id = {build}));
        ALTER TABLE {table} ALTER month SET DEFAULT {month}, ALTER build_id SET DEFAULT {build}"""
    with connect(settings) as pg:
        indexes = pg.execute(
            "SELECT substring(indexdef FROM 'USING .*') FROM pg_indexes "
            "WHERE schemaname = 'hearthline' AND tablename = %s",
            [table],
        ).fetchall()
    # One transaction, so that a table is whole or absent. Indexing after the rows is faster.
    with adbc.connect(libpq_url(settings)) as bulk, bulk.cursor() as cursor:

        def run(statement: Composable) -> None:
            for part in statement.as_string().split(";"):
                cursor.execute(part)

        run(SQL(create).format(**names))
        # ADBC copies bytes as they are, whatever the column's type.
        types = bulk.adbc_get_table_schema(table, db_schema_filter="hearthline")
        typed = rows.cast(pa.schema([types.field(name) for name in rows.column_names]))
        cursor.adbc_ingest(f"{table}_{build.id}", typed, "append", db_schema_name="hearthline")
        for (definition,) in indexes:
            run(SQL("CREATE INDEX ON {} {}").format(target, SQL(definition)))
        run(SQL("SET default_statistics_target = 10; ANALYZE {}").format(target))
        bulk.commit()


def count(pg: Postgres, table: str, build: int) -> int:
    query = SQL("SELECT count(*) FROM {}").format(partition(table, build))
    return pg.execute(query).fetchall()[0][0]


def builds_with_tables(pg: Postgres) -> set[int]:
    rows = pg.execute(
        r"SELECT substring(tablename FROM '_(\d+)$')::bigint FROM pg_tables "
        r"WHERE schemaname = 'hearthline' AND tablename ~ '_\d+$'"
    )
    return {build for (build,) in rows}


def attach(pg: Postgres, build: Build) -> None:
    """Make the build's tables partitions. This scans nothing and blocks no reader."""
    for table in TABLES:
        pg.execute(
            SQL("ALTER TABLE {} ATTACH PARTITION {} FOR VALUES FROM ({}, {}) TO ({}, {})").format(
                Identifier("hearthline", table), partition(table, build.id),
                build.month, build.id, build.month, build.id + 1,
            )
        )  # fmt: skip


def drop(pg: Postgres, build: int) -> bool:
    """Drop the build's tables, unless a query is using them."""
    tables = SQL(", ").join(partition(table, build) for table in TABLES)
    try:
        with pg.transaction():
            pg.execute(BRIEFLY)
            pg.execute(SQL("DROP TABLE IF EXISTS {}").format(tables))
    except psycopg.errors.LockNotAvailable:
        return False
    return True


def add_member_columns(pg: Postgres, names: list[str]) -> None:
    """Give `household_members` the passed-through columns that it lacks."""
    while missing := [name for name in names if name not in _member_columns(pg)]:
        try:
            with pg.transaction():
                pg.execute(BRIEFLY)
                pg.execute("LOCK analytics.current_household_members")  # and all that it reads
                _add_member_column(pg, missing[0])
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DuplicateColumn):
            time.sleep(1)


def _add_member_column(pg: Postgres, name: str) -> None:
    pg.execute(
        SQL("""
            ALTER TABLE hearthline.household_members ADD {column} text;
            CREATE OR REPLACE VIEW analytics.household_members AS SELECT {columns}, {column}
                FROM hearthline.household_members JOIN hearthline.published USING (month, build_id);
            CREATE OR REPLACE VIEW analytics.current_household_members AS
                SELECT * FROM analytics.household_members
                WHERE month = (SELECT max(month) FROM hearthline.published);
            COMMENT ON COLUMN analytics.household_members.{column} IS {comment};
            COMMENT ON COLUMN analytics.current_household_members.{column} IS {comment}
        """).format(
            column=Identifier(name),
            columns=SQL(", ").join(map(Identifier, _member_columns(pg))),
            comment=Literal("Passed through from the subscribers feed."),
        )
    )


def _member_columns(pg: Postgres) -> list[str]:
    rows = pg.execute(
        "SELECT attname FROM pg_attribute "
        "WHERE attrelid = 'analytics.household_members'::regclass ORDER BY attnum"
    )
    return [name for (name,) in rows]
