"""Whether a scheduled run's delivery is there."""

import time
from datetime import UTC, date, datetime

from hearthline.feeds.listing import listing
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.outcome import alert_once
from hearthline.months import add_months
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect


def has_arrived(settings: Settings, month: date) -> bool:
    """True once the month's folder holds files and none has changed for `settle_minutes`."""
    folder = folder_of(settings, month)
    if files := listing(folder):
        # A copy may keep its original's time, but the folder's own moves when a file is added.
        changed = max(folder.stat().st_mtime_ns, *(modified for _, _, modified in files))
        return time.time() - changed / 1e9 >= settings.settle_minutes * 60
    due = add_months(month, 1).replace(day=settings.alerts.due_day)
    if datetime.now(UTC).date() > due:
        with connect(settings) as pg:
            known = {build.month for build in builds.where(pg, builds.c.state != "superseded")}
            # Nothing is due before the first delivery, nor for a month that came another way.
            if add_months(month, -1) in known and month not in known:
                alert_once(pg, settings, "overdue", month, f"{folder} was due by {due}.")
    return False
