"""The pipeline's own code on a folder, with nothing stored: for `check`, benchmarks and tests."""

import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

import pyarrow as pa

from hearthline.feeds.pseudonyms import key_check
from hearthline.feeds.survey import Extract, survey
from hearthline.findings import FileFacts, Outcome
from hearthline.graph.gather import Evidence, gather
from hearthline.graph.recount import recount
from hearthline.graph.sources import Sources
from hearthline.graph.summaries import summarise_delivery
from hearthline.months import add_months, month_range
from hearthline.quality.delivery import check_delivery
from hearthline.settings import Settings
from hearthline.steps.judging import profiles
from hearthline.steps.open_month import read_opt_outs
from hearthline.steps.staging import Stage, count_repeats, key_table
from hearthline.steps.task import folder_of
from hearthline.warehouse import checks, left_out
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.frames import Frames
from hearthline.workspace import WHOLE, FolderShelf, scratch_folder, workspace

TRIAL = 0  # no stored delivery or build has this ID

Rejects = list[tuple[int, str]]


def check(
    settings: Settings,
    pg: Postgres | None,
    month: date,
    show: Callable[[Extract, FileFacts, Rejects], None],
) -> list[Outcome]:
    """What the checks would say. Without `pg` there is no month before to compare with."""
    wishes = dict.fromkeys(left_out.keys(pg) if pg else [], False) | read_opt_outs(settings, month)
    skipped = key_table([key for key, lifted in wishes.items() if not lifted])
    with scratch_folder(settings) as kept:
        shelf = FolderShelf(kept, Frames(pg) if pg else None)
        with workspace(settings, shelf) as work:
            read = _load(Stage(work, TRIAL, month, 1, settings), skipped)
        for file in read:
            show(*file)
        files = [facts for _, facts, _ in read]
        with workspace(settings, shelf) as work:
            profile, last = profiles(pg, work, TRIAL, month, files, key_check(settings))
    outcomes = check_delivery(profile, last, settings.checks, documents=False).outcomes
    return checks.with_acceptances(outcomes, checks.accepted(pg, month) if pg else {})


def read_window(inbox: Path, month: date, settings: Settings | None = None) -> Evidence:
    """A month's evidence, from whichever of its window's deliveries the inbox holds."""
    with tempfile.TemporaryDirectory() as home:
        settings = (settings or Settings()).model_copy(update={"home": Path(home), "inbox": inbox})
        shelf, nobody = FolderShelf(Path(home)), key_table([])
        months = month_range(add_months(month, 1 - settings.window.bank_months), month)
        deliveries = {m: n for n, m in enumerate(months, 1) if folder_of(settings, m).is_dir()}
        for delivered, delivery in deliveries.items():
            with workspace(settings, shelf) as work:
                _load(Stage(work, delivery, delivered, 1, settings), nobody)
        sources = Sources(TRIAL, month, deliveries, None)
        with workspace(settings, shelf) as work:
            work.write("left_out", TRIAL, nobody)
            recount(work, sources, WHOLE, settings)
        with workspace(settings, shelf) as work:
            return gather(work, sources, settings)


def _load(stage: Stage, skipped: pa.Table) -> list[tuple[Extract, FileFacts, Rejects]]:
    folder = folder_of(stage.settings, stage.month)
    extracts = survey(folder, stage.settings)
    stage.begin()
    read = [(e, *stage.add(folder, number, e, skipped)) for number, e in enumerate(extracts)]
    summarise_delivery(stage.work, stage.delivery, stage.month, WHOLE, stage.settings)
    repeats = count_repeats(stage.work, stage.delivery)
    for number, (_, facts, _) in enumerate(read):
        facts.repeated = repeats.get(number, 0)
        facts.stored -= facts.repeated
    return read
