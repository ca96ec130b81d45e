"""Tell whether a published month's files or settings have changed since it was published."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.errors import Refusal
from hearthline.feeds.listing import checksum_of, listing
from hearthline.lifecycle import order
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.liveness import record_lost_runs
from hearthline.lifecycle.outcome import alert
from hearthline.settings import Settings
from hearthline.settings.changes import changed_settings
from hearthline.warehouse import builds, deliveries
from hearthline.warehouse.builds import Build, c
from hearthline.warehouse.connection import Postgres, connect, is_read_only
from hearthline.warehouse.tables.months import reported_changes

# This says only how long a run waits, so it changes no result.
_OF_WAITING = {"settle_seconds"}


def changes_since_publication(pg: Postgres, settings: Settings, build: Build) -> str:
    """For example "Changed since it was published: the files of bank." Empty if nothing has."""
    changed = list(_changed_files(pg, settings, build))
    # New settings can't apply to a month whose events are dropped, so they are no news there.
    if not order.newest_expired(pg, settings, build):
        keys = changed_settings(build.settings, settings.of_results())
        changed += [f"the setting {key}" for key in keys if key not in _OF_WAITING]
    return f"Changed since it was published: {', '.join(changed)}." if changed else ""


def check_months(settings: Settings) -> str:
    """Record the runs that were killed, and send one alert for the changes that are new."""
    record_lost_runs(settings)
    with connect(settings) as pg:
        found, new = {}, []
        for build in builds.where(pg, builds.IS_PUBLISHED):
            if changes := changes_since_publication(pg, settings, build):
                found[build.month] = f"{build.month:%Y-%m}: {changes}"
            if not _is_being_corrected(pg, build) and _is_news(pg, build, changes):
                new.append(build.month)
        if new:
            alert(pg, settings, "changed", new[0], "\n".join(found[month] for month in new))
    return "\n".join(found.values()) or "No published month's files or settings have changed."


def _is_being_corrected(pg: Postgres, build: Build) -> bool:
    under_way = c.state.in_(["running", "waiting"])
    return bool(builds.where(pg, c.month == build.month, c.request > build.request, under_way))


def _is_news(pg: Postgres, build: Build, changes: str) -> bool:
    """Note the changes as reported. False if there are none, or they were reported before."""
    if not changes:
        pg.execute(reported_changes.delete().filter_by(build_id=build.id))
        return False
    new = insert(reported_changes).values(build_id=build.id, changes=changes)
    noted = new.on_conflict_do_update(
        index_elements=["build_id"],
        set_={"changes": changes},
        where=reported_changes.c.changes != changes,
    )
    return pg.execute(noted.returning(sa.true())).first() is not None


def _changed_files(pg: Postgres, settings: Settings, build: Build) -> Iterator[str]:
    """Names feeds and not files, whose names can hold a line."""
    folder = folder_of(settings, build.month)
    if not folder.is_dir():  # the run may have been given another inbox than this command
        folder = Path(deliveries.get(pg, build.delivery_id).folder or folder)
    try:
        stored = list(deliveries.file_rows(pg, build.delivery_id).values())
        gone, others = _without_unchanged(pg, folder, stored)
        feeds = set()
        if others:
            from hearthline.feeds.survey import feeds_in  # slow to import, and seldom needed

            feeds = feeds_in(folder, settings, others)
    except (Refusal, OSError):
        yield "a file that cannot be read (`hearthline check` says why)"
        return
    if feeds or len(gone) < len(stored):  # clearing a published month's folder is no change
        feeds |= {file["feed"] for file in gone}
    yield from (f"the files of {feed}" for feed in sorted(feeds))


def _without_unchanged(
    pg: Postgres, folder: Path, stored: list[dict[str, Any]]
) -> tuple[list[dict[str, Any]], list[tuple[str, int, int]]]:
    """The stored files that the folder no longer has, and the folder's files that aren't stored.

    Only a file that has a stored one's size and another time is read, to compare its checksum.
    """
    listed = listing(folder)
    present = {(size, modified) for _, size, modified in listed}
    known = {(file["size"], file["modified_ns"]) for file in stored}
    gone = [file for file in stored if (file["size"], file["modified_ns"]) not in present]
    sizes, others = {file["size"] for file in gone}, []
    copied: dict[str, int] = {}  # the new time of change, by checksum
    checksums = {file["checksum"] for file in gone}
    for name, size, modified in listed:
        if (size, modified) in known:
            continue
        if size in sizes and (checksum := checksum_of(folder / name)) in checksums:
            copied[checksum] = modified
        else:
            others.append((name, size, modified))
    if copied and not is_read_only(pg):  # so that they are read only once
        deliveries.note_times(pg, stored[0]["delivery_id"], copied)
    return [file for file in gone if file["checksum"] not in copied], others
