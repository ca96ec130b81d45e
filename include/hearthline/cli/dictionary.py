"""`make dictionary`: rewrite the data dictionary at the end of a page from the views' comments."""

import sys
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from hearthline.local.postgres import warehouse
from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres, connect

MARKER = "<!-- `make dictionary` writes the rest of this page. -->\n"


def dictionary(pg: Postgres) -> str:
    columns = pg.execute(
        sa.text("""
        SELECT relname, obj_description(c.oid, 'pg_class') AS about, attname,
            format_type(atttypid, NULL) AS type, col_description(c.oid, attnum) AS meaning
        FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'analytics'::regnamespace AND relname NOT LIKE 'current%'
        ORDER BY c.oid, attnum
    """)
    )
    rows = []
    for (view, about), group in groupby(columns, lambda column: column[:2]):
        rows += ["", f"### {view}", "", about, "", "| column | type | meaning |", "|---|---|---|"]
        rows += [f"| `{column.attname}` | {column.type} | {column.meaning} |" for column in group]
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    page = Path(sys.argv[1])
    with (
        TemporaryDirectory() as home,
        warehouse(Settings(home=Path(home)).model_copy(update={"database_url": None})) as settings,
        connect(settings) as pg,
    ):
        page.write_text(page.read_text().partition(MARKER)[0] + MARKER + dictionary(pg))
