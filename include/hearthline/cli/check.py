"""`hearthline check`: a dry run of loading and checking a delivery."""

from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hearthline.cli.options import Home, Inbox, Month
from hearthline.months import parse_month

if TYPE_CHECKING:
    from hearthline.feeds.survey import Extract
    from hearthline.findings import FileFacts
    from hearthline.settings import Settings

SHOWN_REJECTS = 5


def check(month: Month, inbox: Inbox = None, home: Home = None) -> None:
    """Say how each file of a delivery is read and what the checks would say. Stores nothing."""
    from hearthline.cli.session import has_warehouse
    from hearthline.commands import check as command
    from hearthline.feeds.survey import ignored
    from hearthline.lifecycle.inbox import folder_of
    from hearthline.local.postgres import warehouse
    from hearthline.settings import load_settings
    from hearthline.warehouse.checks import refuse_if_blocked

    day, settings = parse_month(month), load_settings()
    _show_unread(settings, day)
    with ExitStack() as stack:
        if not (has_warehouse(settings) and settings.home.is_dir()):
            elsewhere = Path(stack.enter_context(TemporaryDirectory()))
            (elsewhere / settings.suites_folder.name).symlink_to(settings.suites_folder)
            settings = settings.model_copy(update={"home": elsewhere})
        settings = stack.enter_context(warehouse(settings))
        outcomes = command.check(settings, day, partial(_show, settings, day))
    for name in ignored(folder_of(settings, day), settings):
        print(f"{name}: not read")
    failed = [outcome for outcome in outcomes if not outcome.passed]
    print(f"\n{len(outcomes) - len(failed)} of {len(outcomes)} checks pass.")
    for outcome in failed:
        if not outcome.blocks:
            label = "Accepted" if outcome.accepted_because else "Warning"
            print(f"{label}: {outcome.name}: {outcome.observed}; expected {outcome.expected}.")
    refuse_if_blocked(day, outcomes)


def _show_unread(settings: "Settings", month: date) -> None:
    """List the files that no layout reads, with a layout to start from for each."""
    from hearthline.feeds.survey import survey, unread_files
    from hearthline.lifecycle.inbox import folder_of
    from hearthline.onboarding.starter import starter_layouts

    folder = folder_of(settings, month)
    files = unread_files(folder, settings)
    if layouts := starter_layouts(folder, files, month, settings):
        print("No layout reads these files:", *(f"  {file.shown}" for file in files), sep="\n")
        print(
            "\nThese layouts are guessed from their headers and values. Check each line, and add "
            f"those that you need to the end of {settings.home / 'hearthline.toml'}:\n"
        )
        print(layouts, end="\n\n", flush=True)
    if any(file.problem for file in files):
        survey(folder, settings)  # it refuses them, before a database is started


def _show(
    settings: "Settings",
    month: date,
    extract: "Extract",
    facts: "FileFacts",
    rejects: list[tuple[int, str]],
) -> None:
    from hearthline.feeds.reader import Reader
    from hearthline.lifecycle.inbox import folder_of

    how = Reader(folder_of(settings, month), extract, month, settings).describe()
    print(f"{facts.name}: {facts.feed}, in the layout {extract.layout}\n  {how}")
    print(
        f"  {facts.rows_read:,} rows read = {facts.stored:,} stored + "
        f"{facts.repeated:,} repeated + {facts.rejected:,} rejected + "
        f"{facts.filtered:,} filtered + {facts.opted_out:,} opted out"
    )
    for line_number, reason in rejects[:SHOWN_REJECTS]:
        print(f"  line {line_number}: {reason}")
