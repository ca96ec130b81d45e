"""Drop what was delivered longer ago than `retention_months`. Published tables stay."""

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.lifecycle.task import STORED_DATA
from hearthline.months import add_months
from hearthline.settings import Settings
from hearthline.warehouse import builds, deliveries, partitions
from hearthline.warehouse.connection import advisory_lock, connect, transaction
from hearthline.warehouse.tables import graph, months, records

EVENT_TABLES = (
    records.cdr, records.locations, records.monthly_pairs, records.monthly_places,
    records.stray_calls, records.stray_sightings, records.subscribers, *graph.WINDOW_GRAPH,
)  # fmt: skip
BANK_TABLES = (records.bank, records.duplicates)


def apply_retention(settings: Settings) -> str:
    if not settings.retention_months:
        raise Refusal("Retention is off. Set retention_months to the number of months to keep.")
    with connect(settings) as pg:
        advisory_lock(pg, STORED_DATA)
        # Counted from the newest month that needs no recomputing, so that none is stranded.
        served = months.served.c
        newest = pg.scalar(sa.select(sa.func.max(served.month)).where(~served.is_stale))
        if not newest:
            return "Nothing is published, so nothing is old."
        first = add_months(newest, 1 - settings.retention_months)
        first_bank = add_months(first, min(0, settings.window.months - settings.window.bank_months))
        with transaction(pg):
            pg.execute(
                months.deliveries.update().where(deliveries.c.month < first).values(expired=True)
            )
            for before, tables in ((first, EVENT_TABLES), (first_bank, BANK_TABLES)):
                old = {each.id for each in deliveries.where(pg, deliveries.c.month < before)}
                old |= {each.id for each in builds.where(pg, builds.c.month < before)}
                # Emptied and not dropped: the next window looks there for late records.
                partitions.empty(pg, partitions.of_owners(pg, old, tables))
    return f"Events before {first:%Y-%m} and incomes before {first_bank:%Y-%m} are dropped."
