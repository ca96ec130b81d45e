"""Reports and Data Docs, kept with the build that they describe."""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres, connect
from hearthline.warehouse.tables.months import builds, documents

REPORT = "report.html"


def save(pg: Postgres, build: int, pages: dict[str, bytes]) -> None:
    for path, content in pages.items():
        new = insert(documents).values(build_id=build, path=path, content=content)
        pg.execute(
            new.on_conflict_do_update(
                index_elements=documents.primary_key, set_={"content": new.excluded.content}
            )
        )


def of_build(pg: Postgres, build: int) -> dict[str, bytes]:
    return {
        row.path: row.content for row in pg.execute(documents.select().filter_by(build_id=build))
    }


def read(settings: Settings, month: date, path: str) -> bytes | None:
    """The document from the month's latest build that has it, published or not."""
    with connect(settings) as pg:
        return pg.scalar(
            sa.select(documents.c.content)
            .join(builds, builds.c.id == documents.c.build_id)
            .where(builds.c.month == month, documents.c.path == path)
            .where(builds.c.state != "superseded")
            .order_by(builds.c.id.desc())
            .limit(1)
        )
