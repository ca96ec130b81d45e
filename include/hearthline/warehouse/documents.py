"""Reports and Data Docs, kept with the build that they describe."""

from datetime import date

from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres, connect

REPORT = "report.html"


def save(pg: Postgres, build: int, documents: dict[str, bytes]) -> None:
    pg.cursor().executemany(
        "INSERT INTO hearthline.documents VALUES (%s, %s, %b) "
        "ON CONFLICT (build_id, path) DO UPDATE SET content = excluded.content",
        [(build, path, content) for path, content in documents.items()],
    )


def of_build(pg: Postgres, build: int) -> dict[str, bytes]:
    rows = pg.execute("SELECT path, content FROM hearthline.documents WHERE build_id = %s", [build])
    return dict(rows.fetchall())


def read(settings: Settings, month: date, path: str) -> bytes | None:
    """The document from the month's latest build that has it, published or not."""
    with connect(settings) as pg:
        row = pg.execute(
            "SELECT content FROM hearthline.documents JOIN hearthline.builds ON id = build_id "
            "WHERE month = %s AND path = %s AND state <> 'superseded' ORDER BY id DESC LIMIT 1",
            [month, path],
            binary=True,
        ).fetchone()
    return row.content if row else None
