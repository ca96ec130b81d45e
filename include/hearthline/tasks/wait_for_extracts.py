"""Tell a scheduled run whether its month's extracts have arrived."""

import logging
import time
from datetime import UTC, date, datetime

from hearthline.errors import BadRequest, Refusal
from hearthline.feeds.listing import listing
from hearthline.feeds.survey import feeds_in
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.outcome import alert_once
from hearthline.months import add_months, month_range
from hearthline.quality.due import feeds_due
from hearthline.settings import Settings
from hearthline.warehouse import builds, deliveries
from hearthline.warehouse.connection import Postgres, connect

log = logging.getLogger("hearthline")


def require_folders(settings: Settings, first: date, last: date) -> None:
    """Refuse months that someone asked for by name, if one of them has no folder."""
    for month in month_range(first, last):
        if not (folder := folder_of(settings, month)).is_dir():
            raise BadRequest(f"There is no folder {folder}. Put the month's extracts there.")


def has_arrived(settings: Settings, month: date) -> bool:
    """True once the feeds that are due are there, and no file has changed for `settle_minutes`.

    After `due_day` any feed will do, and the checks say what is missing.
    """
    folder, arrived = folder_of(settings, month), set()
    if files := listing(folder):
        # A copy may keep its original's time, but the folder's own moves when a file is added.
        changed = max(folder.stat().st_mtime_ns, *(modified for _, _, modified in files))
        if time.time() - changed / 1e9 < settings.settle_minutes * 60:
            return False
        try:
            arrived = feeds_in(folder, settings, files)
        except Refusal:
            return True  # waiting won't mend a file, and `open_month` says what is wrong with it
    due = add_months(month, 1).replace(day=settings.alerts.due_day)
    is_late = datetime.now(UTC).date() > due
    if arrived and is_late:
        return True
    if not (arrived or is_late):
        return False
    with connect(settings) as pg:
        if is_late:
            _alert_if_expected(pg, settings, month, f"{folder} was due by {due}.")
            return False
        delivered = deliveries.newest_month_of_feeds(pg, before=month)
    missing = feeds_due(settings, month, delivered) - arrived
    if missing:
        log.info("Waiting for %s, until %s.", " and ".join(sorted(missing)), due)
    return not missing


def _alert_if_expected(pg: Postgres, settings: Settings, month: date, message: str) -> None:
    """Nothing is due before the first delivery, nor for a month that came another way."""
    known = {build.month for build in builds.where(pg, builds.is_attempt())}
    if add_months(month, -1) in known and month not in known:
        alert_once(pg, settings, "overdue", month, message)
