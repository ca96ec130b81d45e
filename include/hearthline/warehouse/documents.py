"""Reports and Data Docs, kept with the build that they describe."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.warehouse.builds import is_attempt
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import builds, documents, served

REPORT = "report.html"
_REMOVED = (
    '<p role="note"><strong>Some of this month’s lines have been erased or have opted out since '
    "this report was drawn, so the tables may hold fewer than it counts.</strong></p>"
)


@dataclass(frozen=True)
class Document:
    """A stored page, and what has become of the build that made it."""

    content: bytes
    state: str
    started_at: datetime
    is_stale: bool
    has_later_run: bool


def save(pg: Postgres, build: int, pages: dict[str, bytes]) -> None:
    for path, content in pages.items():
        new = insert(documents).values(build_id=build, path=path, content=content)
        pg.execute(
            new.on_conflict_do_update(
                index_elements=documents.primary_key, set_={"content": new.excluded.content}
            )
        )


def note_removed_lines(pg: Postgres, of_builds: list[int] | sa.Select) -> None:
    """Add a note, once, under each report's title, that lines were removed after it was drawn."""
    page = sa.func.convert_from(documents.c.content, "UTF8")
    noted = sa.func.convert_to(sa.func.replace(page, "</h1>", f"</h1>{_REMOVED}"), "UTF8")
    reports = documents.update().where(documents.c.build_id.in_(of_builds)).filter_by(path=REPORT)
    pg.execute(reports.where(sa.func.strpos(page, _REMOVED) == 0).values(content=noted))


def of_build(pg: Postgres, build: int) -> dict[str, bytes]:
    return {
        row.path: row.content for row in pg.execute(documents.select().filter_by(build_id=build))
    }


def latest(pg: Postgres, month: date, path: str) -> Document | None:
    """The document from the month's latest build that has it, published or not."""
    build, later = builds.c, builds.alias("later").c
    is_stale = sa.exists().where(served.c.build_id == build.id, served.c.is_stale)
    has_later_run = sa.exists().where(
        later.month == month, later.id > build.id, is_attempt(later.state)
    )
    query = _current(documents.c.content, build.state, build.started_at, is_stale, has_later_run)
    query = query.where(build.month == month, documents.c.path == path)
    row = pg.execute(query.order_by(build.id.desc()).limit(1)).first()
    return Document(*row) if row else None


def listed(pg: Postgres) -> set[tuple[date, str]]:
    """The month and path of each document that `latest` would find."""
    return {(month, path) for month, path in pg.execute(_current(builds.c.month, documents.c.path))}


def _current(*columns: sa.ColumnElement[Any]) -> sa.Select:
    return sa.select(*columns).where(
        builds.c.id == documents.c.build_id, builds.c.state != "superseded"
    )
