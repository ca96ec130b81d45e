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
from hearthline.lifecycle.verdicts import profiles
from hearthline.privacy.opt_outs import read_opt_outs
from hearthline.privacy.stated_links import stated_lines
from hearthline.quality.delivery import check_delivery
from hearthline.settings import Settings
from hearthline.summaries.monthly import count_repeats, summarise_delivery
from hearthline.summaries.staging import Rejects, Stage, create_shared_tables, signed
from hearthline.summaries.workspace import workspace
from hearthline.warehouse import checks, left_out, partitions, passed_through
from hearthline.warehouse.connection import Postgres, advisory_lock, connect
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.partitioned import WHOLE, Owner


def check(
    settings: Settings, month: date, show: Callable[[Extract, FileFacts, Rejects], None]
) -> list[Outcome]:
    """What the checks would say."""
    folder = folder_of(settings, month)
    extracts = survey(folder, settings)
    with (
        connect(settings) as pg,
        _passing_delivery(pg, month) as delivery,
        postgres_store(settings) as store,
        workspace(settings, store) as work,
    ):
        before = left_out.listed_keys(pg)
        wishes = dict.fromkeys(before, False) | read_opt_outs(settings, month, before)
        listed = [key for key, lifted in wishes.items() if not lifted]
        barred = signed({*listed, *stated_lines(pg, settings, month, listed)})
        passed_through.add_to_subscribers(pg, settings.pass_through)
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
        files = [facts for facts, _ in read]
        profile, last = profiles(pg, work, delivery, files, key_check(settings))
        outcomes = check_delivery(profile, last, settings.checks, documents=False).outcomes
        return checks.with_acceptances(outcomes, checks.accepted(pg, month))


@contextmanager
def _passing_delivery(pg: Postgres, month: date) -> Iterator[Owner]:
    """A delivery that no build or view knows of. If this is killed, tidying drops its tables."""
    delivery = Owner(pg.execute(sa.select(months.ids.next_value())).scalar_one(), month)
    advisory_lock(pg, STORED_DATA, shared=True)
    advisory_lock(pg, in_use_lock(delivery.id))
    try:
        yield delivery
    finally:
        tables = partitions.of_owners(pg, [delivery.id])
        if not partitions.drop(pg, tables):
            partitions.empty(pg, tables)
