"""Erase a line from the stored names of delivered files, such as `calls_447700900123.csv`.

Names are now stored with their lines hidden, but the first release stored them as they were.
"""

import re

import sqlalchemy as sa

from hearthline.feeds.names import hide_lines
from hearthline.feeds.phone_numbers import digits_of
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import (
    acceptances,
    builds,
    checks,
    documents,
    file_faults,
    files,
)

SUBSCRIBER_DIGITS = 8  # a number ends in these however it is dialled


def erase_file_names(pg: Postgres, spellings: list[str]) -> bool:
    """Take the line out of every name that holds it, wherever that is quoted. False if none did."""
    whole_words = (rf"(?<![^\W_]){re.escape(text)}(?![^\W_])" for text in spellings)
    return _hide(pg, "|".join(whole_words), spellings)


def erase_number_from_file_names(pg: Postgres, typed: str) -> None:
    """A name may hold the phone number itself, with any prefix, where tables hold its hash."""
    if digits := digits_of(typed):
        _hide(pg, rf"{digits[-SUBSCRIBER_DIGITS:]}(?!\d)".lstrip("+"), [])


def _hide(pg: Postgres, pattern: str, spellings: list[str]) -> bool:
    names = [n for n in pg.scalars(sa.select(files.c.name).distinct()) if re.search(pattern, n)]
    for name in names:
        hidden = hide_lines(name, "(erased)", spellings)
        pg.execute(files.update().filter_by(name=name).values(name=hidden, checksum=""))
        findings = (checks.c.observed, acceptances.c.finding, file_faults.c.observed)
        for text in (*findings, builds.c.message):
            pg.execute(text.table.update().values({text: sa.func.replace(text, name, hidden)}))
        page = sa.func.replace(sa.func.convert_from(documents.c.content, "UTF8"), name, hidden)
        pages = documents.update().where(documents.c.path.endswith(".html"))
        pg.execute(pages.values(content=sa.func.convert_to(page, "UTF8")))
    return bool(names)
