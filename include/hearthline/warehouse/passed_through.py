"""Give the tables and views the subscriber columns that `pass_through` names."""

import sqlalchemy as sa

from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.schema_changes import change_schema
from hearthline.warehouse.tables.records import passed_column
from hearthline.warehouse.trial_views import follow_analytics

_ATTRIBUTES = sa.table("pg_attribute", *map(sa.column, ("attrelid", "attname")))


def add_to_subscribers(pg: Postgres, names: list[str]) -> None:
    for name in names:
        _add(pg, "subscribers", passed_column(name), "hearthline.add_subscriber_column", name)


def add_to_members(pg: Postgres, names: list[str]) -> None:
    for name in names:
        _add(pg, "household_members", name, "hearthline.add_member_column", name)


def _add(pg: Postgres, table: str, column: str, procedure: str, name: str) -> None:
    """The procedures, which are in the migrations, extend the table's views too."""
    call = sa.text(f"CALL {procedure}(:name)").bindparams(name=name)

    def change() -> None:
        pg.execute(call)
        follow_analytics(pg)

    change_schema(
        pg,
        f"Adding the pass_through column {name}",
        is_done=lambda: _has_column(pg, table, column),
        change=change,
        table=f"hearthline.{table}",
    )


def _has_column(pg: Postgres, table: str, column: str) -> bool:
    found = sa.exists().where(
        _ATTRIBUTES.c.attrelid == sa.func.to_regclass(f"hearthline.{table}"),
        _ATTRIBUTES.c.attname == column,
    )
    return bool(pg.scalar(sa.select(found)))
