"""Give the tables and views the subscriber columns that `pass_through` names, with their types.

The tables hold every such column as text, and the views convert it. So changing a column's type
rewrites no month and loses nothing. The procedures called here are in the migrations.
"""

from typing import Any, NamedTuple, cast

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres, sqlstate
from hearthline.warehouse.schema_changes import change_schema
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables.months import passed_types
from hearthline.warehouse.tables.partitioned import Owner
from hearthline.warehouse.tables.records import passed_column
from hearthline.warehouse.tables.results import household_members
from hearthline.warehouse.trial_views import follow_analytics

DEPENDENT_OBJECTS = "2BP01"
_ATTRIBUTES = sa.table("pg_attribute", *map(sa.column, ("attrelid", "attname")))


class _Shown(NamedTuple):
    """How the views convert a column: see `tables.months.passed_types`."""

    type: str = "text"
    decimal_mark: str | None = None


def add_to_subscribers(pg: Postgres, settings: Settings) -> None:
    for name in settings.pass_through:
        _provide(pg, "subscribers", passed_column(name), name, _wanted(settings, name))


def add_to_members(pg: Postgres, settings: Settings) -> None:
    for name in settings.pass_through:
        _provide(pg, "household_members", name, name, _wanted(settings, name))


def as_numbers(
    store: Store, build: Owner, name: str, texts: pa.ChunkedArray, settings: Settings
) -> pa.ChunkedArray:
    """The `texts` of a column of the build's members, read as its views read them.

    A month that was loaded while the column was text may hold anything. What is no number is null.
    """
    stored = household_members.select(build, only=[name]).distinct().subquery().c[name]
    number = sa.func.hearthline.as_number(
        stored, _wanted(settings, name).decimal_mark, type_=sa.Double
    )
    read = store.read(sa.select(stored.label("text"), number.label("number")))
    return read["number"].take(pc.index_in(texts, read["text"]))


def _wanted(settings: Settings, name: str) -> _Shown:
    kind = settings.pass_through_types.get(name, "text")
    layouts = [
        layout
        for layout_name, layout in settings.layouts.items()
        if (layout.feed or layout_name) == "subscribers"
    ]
    marks = {each.decimal for each in (settings.feeds.get("subscribers"), *layouts) if each}
    marks -= {None}
    return _Shown(kind, marks.pop() if kind == "number" and len(marks) == 1 else None)


def _provide(pg: Postgres, table: str, column: str, name: str, wanted: _Shown) -> None:
    """`column` is what the table calls it, and `name` what its views do."""
    which = {"table_name": table, "column_name": column}

    def shown() -> _Shown:
        query = sa.select(*passed_types.c["type", "decimal_mark"]).filter_by(**which)
        return _Shown(*(pg.execute(query).first() or ()))

    def change() -> None:
        pg.execute(passed_types.delete().filter_by(**which))
        pg.execute(passed_types.insert().values(which | wanted._asdict()))
        if _has_column(pg, table, column):
            _retype(pg, table, name)
        else:
            adding = "add_subscriber_column" if table == "subscribers" else "add_member_column"
            pg.execute(sa.text(f"CALL hearthline.{adding}(:name)"), {"name": name})
        follow_analytics(pg)

    verb = "Changing the type of" if _has_column(pg, table, column) else "Adding"
    change_schema(
        pg,
        f"{verb} the pass_through column {name}",
        is_done=lambda: _has_column(pg, table, column) and shown() == wanted,
        change=change,
        table=f"hearthline.{table}",
    )


def _retype(pg: Postgres, table: str, name: str) -> None:
    try:
        if table == "household_members":  # `follow_analytics` makes these copies again
            pg.exec_driver_sql(
                "DROP VIEW IF EXISTS trial.current_household_members, trial.household_members"
            )
        pg.execute(sa.text("CALL hearthline.retype_views(:table)"), {"table": table})
    except sa.exc.DBAPIError as error:
        if sqlstate(error) != DEPENDENT_OBJECTS:
            raise
        dependants = "; ".join(cast(Any, error.orig).diag.message_detail.splitlines())
        raise Refusal(
            f"Postgres cannot change the type of {name} while other objects are built on its "
            f"views: {dependants}. Drop those, run the month again and create them anew, or put "
            "the type back in `pass_through`."
        ) from None


def _has_column(pg: Postgres, table: str, column: str) -> bool:
    found = sa.exists().where(
        _ATTRIBUTES.c.attrelid == sa.func.to_regclass(f"hearthline.{table}"),
        _ATTRIBUTES.c.attname == column,
    )
    return bool(pg.scalar(sa.select(found)))
