"""Drop what was delivered longer ago than `retention_months`. Published tables stay."""

from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.lifecycle import order
from hearthline.lifecycle.task import STORED_DATA
from hearthline.months import add_months
from hearthline.settings import Settings
from hearthline.warehouse import builds, deliveries, partitions
from hearthline.warehouse.connection import Postgres, advisory_lock, connect
from hearthline.warehouse.partitions import Partition
from hearthline.warehouse.tables import graph, months, records

EVENT_TABLES = (
    records.cdr, records.locations, records.monthly_pairs, records.monthly_places,
    records.stray_calls, records.stray_sightings, records.subscribers, *graph.WINDOW_GRAPH,
)  # fmt: skip
BANK_TABLES = (records.bank, records.duplicates)


class FirstKept(NamedTuple):
    events: date
    bank: date


def apply_retention(settings: Settings) -> str:
    if not settings.retention_months:
        raise Refusal("Retention is off. Set retention_months to the number of months to keep.")
    with connect(settings) as pg:
        # The lock waits for every running task, so it is taken only when there is work.
        if (kept := _first_kept(pg, settings)) and _holding_rows(pg, kept):
            advisory_lock(pg, STORED_DATA)
            if kept := _first_kept(pg, settings):
                _expire(pg, kept)
    if not kept:
        return "Nothing is published, so nothing is old."
    return f"Events before {kept.events:%Y-%m} and incomes before {kept.bank:%Y-%m} are dropped."


def _first_kept(pg: Postgres, settings: Settings) -> FirstKept | None:
    """Counted from the newest month, but a month that is about to be woken keeps its window."""
    assert settings.retention_months
    newest = pg.scalar(sa.select(sa.func.max(months.published.c.month)))
    if not newest:
        return None
    first, window = add_months(newest, 1 - settings.retention_months), settings.window
    if (due := order.next_due(pg)) and not order.newest_expired(pg, settings, due):
        first = min(first, add_months(due.month, 1 - window.months))
    return FirstKept(first, add_months(first, min(0, window.months - window.bank_months)))


def _holding_rows(pg: Postgres, kept: FirstKept) -> list[Partition]:
    found = []
    for first, tables in ((kept.events, EVENT_TABLES), (kept.bank, BANK_TABLES)):
        old = {each.id for each in deliveries.where(pg, deliveries.c.month < first)}
        old |= {each.id for each in builds.where(pg, builds.c.month < first)}
        found += partitions.of_owners(pg, old, tables)
    return [each for each in found if partitions.has_rows(pg, each)]


def _expire(pg: Postgres, kept: FirstKept) -> None:
    old = deliveries.c.month < kept.events
    pg.execute(months.deliveries.update().where(old).values(expired=True))
    for partition in _holding_rows(pg, kept):
        partitions.empty(pg, partition)  # the next window still looks there for late records
