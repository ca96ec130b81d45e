"""Answer a subject access request: all that is stored about one line, as one JSON document."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from hearthline.errors import Refusal
from hearthline.lifecycle.task import STORED_DATA
from hearthline.privacy import descriptions, search
from hearthline.privacy.holders import NumberHistory
from hearthline.privacy.lookup import identify_everywhere
from hearthline.privacy.redaction import Redactor
from hearthline.privacy.search import Found, Row, rows_of
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.connection import Postgres, advisory_lock, connect
from hearthline.warehouse.tables import PARTITIONED, graph, metadata, months, records, results
from hearthline.warehouse.tables.columns import Holds
from hearthline.warehouse.tables.partitioned import Partitioned

# The small tables that list lines by key, such as the opt-outs.
LISTS = [
    table
    for table in metadata.tables.values()
    if table.name not in PARTITIONED and any(c.info.get("holds") is Holds.KEY for c in table.c)
]
ERASED = "That line was erased. Only its digest is stored, on the list that keeps it out."
_NOTHING = "Nothing is stored about that line. Check how it is written."
_OF_HOUSEHOLDS = (results.households, results.household_income, results.household_events)


@dataclass(frozen=True)
class Export:
    document: dict[str, Any]
    cautions: list[str]  # for whoever sends the file. They hold no line and no amount.

    @property
    def rows(self) -> int:
        return sum(len(table["rows"]) for table in self.document["tables"].values())

    def as_json(self) -> str:
        return json.dumps(self.document, indent=2, ensure_ascii=False, default=date.isoformat)


def export(settings: Settings, line: str, held_on: date | None = None) -> Export:
    """Collect the line's rows from every table, delivery and build, and redact them.

    If the number has changed hands, they are those of its holder on `held_on`, or of its latest.
    """
    with connect(settings) as pg:
        lines = identify_everywhere(pg, settings, line)
        advisory_lock(pg, STORED_DATA, shared=True)  # so that no erasure is under way
        named = search.naming(lines)
        found, listed = search.find_rows(pg, named), listed_rows(pg, list(lines))
        erased = listed.pop(months.erased.name, None)
        if not (found or listed):
            raise Refusal(ERASED if erased else _NOTHING)
        holders = NumberHistory.of(rows_of(found, graph.numbers))
        activated = holders.since_activation(found, named)
        has_earlier_rows = activated != found
        theirs = holders.rows_of_one(activated, named, held_on)
        theirs += _household_rows(pg, theirs, named)
        redactor = Redactor(pg, settings, lines, theirs)
        states = _states(pg)

    tables = {name: [redactor.listed(row) for row in rows] for name, rows in listed.items()}
    for each in theirs:
        state = states.get(each.partition.owner, "not published")
        tables.setdefault(each.table.name, []).extend(
            {"month": f"{row['month']:%Y-%m}", "state": state} | redactor.row(each.table, row)
            for row in each.rows
        )
    about = descriptions.ABOUT + [descriptions.OTHER_HOLDERS] * holders.are_several
    document = {
        "line": redactor.line,
        "about": about + [descriptions.BEFORE_ACTIVATION] * has_earlier_rows,
        "tables": {name: _section(name, tables[name]) for name in _in_reading_order(tables)},
    }
    return Export(document, _cautions(holders, has_earlier_rows, theirs))


def listed_rows(pg: Postgres, keys: list[int]) -> dict[str, list[Row]]:
    """The lines' rows in each of `LISTS` that has any."""
    queries = {table.name: table.select().where(table.c.key.in_(keys)) for table in LISTS}
    found = {name: list[Row](pg.execute(query).mappings()) for name, query in queries.items()}
    return {name: rows for name, rows in found.items() if rows}


def _household_rows(pg: Postgres, found: list[Found], named: search.Wanted) -> list[Found]:
    """What is stored about the line's households as wholes, in the months that it was in them."""

    def homes(rows: list[Row]) -> set[tuple[int, str]]:
        own = (row for row in rows if row["line"] in named[Holds.LINE])
        return {(row["build_id"], row["household_id"]) for row in own}

    lived_in = homes(rows_of(found, results.household_members))
    joined_or_left = homes(rows_of(found, results.household_events))
    ids = {household for _, household in lived_in | joined_or_left}
    whole = search.find_rows(pg, {Holds.HOUSEHOLD_ID: ids}, _OF_HOUSEHOLDS)
    sizes = {
        (row["build_id"], row["household_id"]): row["size"]
        for row in rows_of(whole, results.households)
    }

    def is_theirs(table: Partitioned, row: Row) -> bool:
        home = row["build_id"], row["household_id"]
        if table is results.household_events:
            return row["line"] is None and home in lived_in | joined_or_left
        # A household's income is that of its best-off member, who may be someone else.
        return home in lived_in and (table is results.households or sizes.get(home) == 1)

    return search.filtered(whole, is_theirs)


def _states(pg: Postgres) -> dict[int, str]:
    """The state of each delivery and build that is published, and of the trial."""
    published = builds.where(pg, builds.IS_PUBLISHED)
    states = {owner: "published" for build in published for owner in (build.id, build.delivery_id)}
    return states | {build.id: "trial" for build in builds.where(pg) if build.is_trial}


def _in_reading_order(tables: dict[str, Any]) -> list[str]:
    return [name for name in {**descriptions.TABLES, **tables} if name in tables]


def _section(name: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    title, meaning = descriptions.describe(name)
    in_time = sorted(rows, key=lambda row: [str(row.get(c)) for c in (*descriptions.ORDER, *row)])
    return {"title": title, "meaning": meaning, "rows": in_time}


def _cautions(holders: NumberHistory, has_earlier_rows: bool, found: list[Found]) -> list[str]:
    cautions = []
    if holders.are_several:
        days = ", ".join(map(str, holders.changes))
        cautions.append(
            f"The number passed to a new holder on {days}, and the file holds one holder's "
            "records. Use --held-on YYYY-MM-DD to choose which. The default is the latest."
        )
    if has_earlier_rows:
        cautions.append(
            f"The line was activated on {holders.first_activated}. Rows that cover earlier days "
            "are left out, since they may be those of an earlier holder of the number."
        )
    if len({row["client"] for row in rows_of(found, records.bank)} - {None}) > 1:
        cautions.append(
            "The bank has several clients on this line. Before you send the file, take out the "
            "rows of `bank` that are not the requester's."
        )
    return cautions
