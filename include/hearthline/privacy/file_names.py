"""The first release stored files' names as they were, and a name can hold a line."""

import re

import sqlalchemy as sa

from hearthline.feeds.names import hide_lines
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import (
    acceptances,
    builds,
    checks,
    documents,
    file_faults,
    files,
)


def erase_file_names(pg: Postgres, spellings: list[str]) -> bool:
    """Take the line out of every name that holds it, wherever that is quoted. False if none did."""
    found = False
    holds_it = sa.or_(*(files.c.name.contains(text, autoescape=True) for text in spellings))
    for name in pg.scalars(sa.select(files.c.name).where(holds_it).distinct()).all():
        if not any(
            re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", name) for text in spellings
        ):
            continue  # a short line, within a longer word
        hidden = hide_lines(name, "(erased)", spellings)
        found = True
        pg.execute(files.update().filter_by(name=name).values(name=hidden, checksum=""))
        findings = (checks.c.observed, acceptances.c.finding, file_faults.c.observed)
        for text in (*findings, builds.c.message):
            pg.execute(text.table.update().values({text: sa.func.replace(text, name, hidden)}))
        page = sa.func.replace(sa.func.convert_from(documents.c.content, "UTF8"), name, hidden)
        pages = documents.update().where(documents.c.path.endswith(".html"))
        pg.execute(pages.values(content=sa.func.convert_to(page, "UTF8")))
    return found
