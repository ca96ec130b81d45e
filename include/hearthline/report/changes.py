"""The report's two tables of changes: one counts homes, and the other lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from hearthline.report.data import Row
from hearthline.report.groups import people

MONTHS_SHOWN = 6

# Each row's name in a month's `changes`, its label, and what it means.
HOMES = (
    ("formed", "New IDs", "Homes whose household ID began this month."),
    ("succeeds", "of which successors", "The same home under a new ID, as its oldest line left."),
    ("split_from", "of which split off", "A new home, counted for each one that it broke from."),
    ("ended", "Ended IDs", "Household IDs of the month before that are no longer in use."),
    ("merged_into", "of which merged", "Its lines are now part of another home."),
    ("moved", "Moved house", "The home kept its ID, and now sleeps at another mast."),
    ("head_changed", "New head", "The home kept its ID, and has another oldest line, or head."),
)
LINES = (
    ("new_lines", "New", "Lines that were not subscribers before, or have a new holder."),
    ("cancelled_lines", "Cancelled", "Lines that left the network. A dropped second SIM is one."),
    ("renumbered", "Changed number", "The same person on a new number: neither new nor cancelled."),
    ("regrouped_lines", "Changed ID", "Lines that stayed, but in another home or under a new ID."),
)
NOTES = {
    "Homes": "The homes of the month before, plus new IDs, less ended IDs, give the month's homes.",
    "Lines": "New less cancelled lines may differ from the change in all lines. An opt-out is in "
    "neither row, and a person who changes number may hold both numbers for a month.",
}


@dataclass(frozen=True)
class Change:
    label: str
    meaning: str
    counts: list[str]  # by month, newest first


@dataclass(frozen=True)
class ChangeTable:
    unit: str
    months: list[str]
    totals: list[str]
    changes: list[Change]
    note: str


def tables(history: Sequence[Row]) -> list[ChangeTable]:
    """There are none for a first month. The newest month comes first, where a phone shows it."""
    if len(history) < 2:
        return []
    months = history[::-1][:MONTHS_SHOWN]

    def counts(name: str) -> list[str]:
        return [
            people(row["changes"].get(name, 0)) if row["households_before"] else "–"
            for row in months
        ]

    return [
        ChangeTable(
            unit,
            [f"{row['month']:%b %Y}" for row in months],
            [people(row[total]) for row in months],
            [Change(label, meaning, counts(name)) for name, label, meaning in rows],
            NOTES[unit],
        )
        for unit, total, rows in (("Homes", "households", HOMES), ("Lines", "lines", LINES))
    ]
