"""Builds: each one attempt at a month."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from psycopg.rows import class_row

from hearthline.errors import NothingToDo, Refusal
from hearthline.warehouse.connection import Postgres, as_json


@dataclass(frozen=True)
class Build:
    """A row of `hearthline.builds`, where the columns are described."""

    id: int
    month: date
    request: int
    state: str
    message: str | None
    resumed: bool
    delivery_id: int
    inbox_seen: str | None
    recipe: str | None
    previous_id: int | None
    replaces_id: int | None
    deliveries: dict[str, int]
    settings: dict[str, Any]
    figures: dict[str, Any]
    revision: int


def where(pg: Postgres, condition: str, *values: object) -> list[Build]:
    """The builds that meet a condition, by month and then oldest first."""
    columns = ", ".join(field.name for field in fields(Build))
    cursor = pg.cursor(row_factory=class_row(Build))
    query = f"SELECT {columns} FROM hearthline.builds WHERE {condition} ORDER BY month, id"
    return cursor.execute(query, values).fetchall()


def get(pg: Postgres, build: int) -> Build:
    found = where(pg, "id = %s AND state <> 'superseded'", build)
    if not found:
        raise NothingToDo("A later run of this month has taken this one's place.")
    return found[0]


def published(pg: Postgres, month: date | None = None) -> Build:
    """The build that analysts see for the month, or for the newest month."""
    found = where(pg, "state = 'published' AND month = coalesce(%s, month)", month)
    if not found:
        subject = f"{month:%Y-%m} is not" if month else "No month is"
        raise Refusal(f"{subject} published. `hearthline status` shows what is.")
    return found[-1]


def published_before(pg: Postgres, month: date) -> list[Build]:
    """The builds that analysts see for the earlier months, oldest first."""
    return where(pg, "state = 'published' AND month < %s", month)


def start(pg: Postgres, month: date, request: int | None = None) -> int:
    return pg.execute(
        "INSERT INTO hearthline.builds (month, request) "
        "VALUES (%s, coalesce(%s, nextval('hearthline.ids'))) RETURNING id",
        [month, request],
    ).fetchall()[0][0]


def update(pg: Postgres, build: int, **values: Any) -> None:
    assignments = ", ".join(f"{column} = %s" for column in values)
    bound = [as_json(value) if isinstance(value, dict) else value for value in values.values()]
    pg.execute(f"UPDATE hearthline.builds SET {assignments} WHERE id = %s", [*bound, build])


def add_figures(pg: Postgres, build: int, **figures: Any) -> None:
    pg.execute(
        "UPDATE hearthline.builds SET figures = figures || %s WHERE id = %s",
        [as_json(figures), build],
    )
