"""Read and check a delivery as a run would, in tables that are dropped afterwards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date

import sqlalchemy as sa

from hearthline.feeds.extract import Extract
from hearthline.feeds.pseudonyms import key_check
from hearthline.feeds.survey import survey
from hearthline.findings import FileFacts, Outcome
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.task import STORED_DATA
from hearthline.lifecycle.tidy import in_use_lock
from hearthline.privacy.opt_outs import read_opt_outs
from hearthline.privacy.stated_links import stated_lines
from hearthline.quality.delivery import check_delivery
from hearthline.quality.user_suites import read_user_checks
from hearthline.settings import Settings
from hearthline.summaries.monthly import count_repeats, summarise_delivery
from hearthline.summaries.staging import Rejects, Stage, create_shared_tables, signed
from hearthline.summaries.workspace import workspace
from hearthline.warehouse import (
    acceptances,
    builds,
    deliveries,
    left_out,
    partitions,
    passed_through,
)
from hearthline.warehouse.connection import Postgres, advisory_lock, connect, rolled_back
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.partitioned import WHOLE, Owner


def check(
    settings: Settings, month: date, show: Callable[[Extract, FileFacts, Rejects], None]
) -> list[Outcome]:
    """Load the month into temporary partitions, and return the outcomes of the delivery's checks.

    `show` is called for each file, with its row counts and its rejected rows.
    """
    folder = folder_of(settings, month)
    read_user_checks(settings.suites_folder)  # so that a broken suite is refused before the load
    extracts = survey(folder, settings)
    with (
        connect(settings) as pg,
        _passing_delivery(pg, month) as delivery,
        postgres_store(settings) as store,
        workspace(settings, store) as work,
    ):
        before = left_out.listed_keys(pg)
        delivered = read_opt_outs(settings, month, before)
        wishes = dict.fromkeys(before, False) | delivered
        listed = [key for key, lifted in wishes.items() if not lifted]
        barred = signed({*listed, *stated_lines(pg, settings, month, listed)})
        passed_through.add_to_subscribers(pg, settings)
        create_shared_tables(store, delivery)
        stage = Stage(store, delivery, folder, barred, settings)
        read = [stage.add(number, extract) for number, extract in enumerate(extracts)]
        store.commit()
        summarise_delivery(work, delivery, WHOLE, settings)
        store.commit()
        repeats = count_repeats(store, delivery)
        for number, (facts, rejects) in enumerate(read):
            facts.repeated = repeats.get(number, 0)
            facts.stored -= facts.repeated
            show(extracts[number], facts, rejects)
        with rolled_back(pg):  # the rows that a run would have written by now
            files = [(0, extract.model_dump(mode="json")) for extract in extracts]
            deliveries.register(pg, month, "", 1, key_check(settings), files, delivery.id)
            for number, (facts, rejects) in enumerate(read):
                deliveries.record_file(pg, delivery.id, number, facts, rejects)
            deliveries.close(pg, delivery.id, repeats, {})
            left_out.record_opt_outs(pg, month, delivered)
            left_out.record_matches(pg, stage.matched)
            build = builds.start(pg, month)
            builds.update(pg, build, delivery_id=delivery.id)
            verdict = check_delivery(pg, work, builds.get(pg, build), settings)
        return acceptances.apply(pg, month, verdict.outcomes)


@contextmanager
def _passing_delivery(pg: Postgres, month: date) -> Iterator[Owner]:
    """A temporary delivery that no build or view refers to. Its tables are dropped on exit.

    If the process is killed, `lifecycle.tidy` drops them later.
    """
    delivery = Owner(pg.execute(sa.select(months.ids.next_value())).scalar_one(), month)
    advisory_lock(pg, STORED_DATA, shared=True)
    advisory_lock(pg, in_use_lock(delivery.id))
    try:
        yield delivery
    finally:
        partitions.discard(pg, partitions.of_owners(pg, [delivery.id]))
