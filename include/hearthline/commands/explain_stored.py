"""What `explain` says of a line that has no published household, such as a bank client's."""

from collections import defaultdict
from datetime import date

from hearthline.errors import Refusal
from hearthline.privacy import search
from hearthline.privacy.descriptions import TABLES, describe
from hearthline.privacy.export import ERASED, listed_rows
from hearthline.privacy.lookup import identify_everywhere
from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import months


def what_is_held(pg: Postgres, settings: Settings, typed: str) -> list[str]:
    """Each kind of thing that is stored about the line, with its months but none of its values."""
    lines = identify_everywhere(pg, settings, typed)
    stored: dict[str, set[date]] = defaultdict(set)
    for name, rows in listed_rows(pg, list(lines)).items():
        stored[name] |= {row["month"] for row in rows if "month" in row}
    for each in search.find_rows(pg, search.naming(lines)):
        stored[each.table.name] |= {row["month"] for row in each.rows}
    if set(stored) == {months.erased.name}:
        raise Refusal(ERASED)
    if not stored:
        return []
    kinds = [
        f"  {describe(name)[0]}{_span(stored[name])}."
        for name in {**TABLES, **stored}
        if name in stored
    ]
    return ["This is stored about it:", *kinds, "`hearthline export` writes all of it to a file."]


def _span(stored_for: set[date]) -> str:
    if not stored_for:
        return ""
    ends = sorted({min(stored_for), max(stored_for)})
    return ": " + " to ".join(f"{month:%Y-%m}" for month in ends)
