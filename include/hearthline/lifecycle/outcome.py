"""How a run ended: recorded in the warehouse, and told to someone."""

import logging
import os
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.alerts import Alert, Kind, send
from hearthline.errors import Refusal, Unreachable
from hearthline.findings import Outcome
from hearthline.lifecycle import order
from hearthline.lifecycle.states import Event, State, move
from hearthline.settings import Settings
from hearthline.warehouse import builds, checks
from hearthline.warehouse.builds import c
from hearthline.warehouse.connection import Postgres, connect, month_order_lock, sqlstate
from hearthline.warehouse.tables.months import open_alerts, published

log = logging.getLogger("hearthline")

DISK_FULL_CODE = "53100"
DISK_FULL = "A disk is full. Free some space for Postgres and the home folder, and run it again."


def describe(error: BaseException | None) -> str:
    """What went wrong, without a library's own message, which can quote a row."""
    if error is None:
        return "It was stopped, killed for lack of memory, or lost its worker. Run it again."
    if isinstance(error, Refusal | Unreachable):
        return str(error)
    kind = type(error).__name__
    if sqlstate(error) == DISK_FULL_CODE or "No space left on device" in str(error):
        return DISK_FULL
    if isinstance(error, OSError) and error.errno:
        return f"{kind}: {os.strerror(error.errno)}. Mend that and run it again."
    if isinstance(error, MemoryError) or kind == "OutOfMemoryException":
        return "Memory ran out. Raise the setting memory_gb or shards, and run it again."
    if kind == "OperationalError":  # its name in every database driver
        return f"The database failed or went away ({kind}). Run it again once it is back."
    return f"An unexpected {kind} was raised. Its traceback is in the task's log."


def record_failure(
    settings: Settings,
    month: date | None,
    build: int | None,
    task: str,
    error: BaseException | None,
    run_id: str | None = None,
) -> None:
    """Mark the build and send its run's one alert, even if the warehouse is out of reach.

    A task that fails before it has named its build is given its run's, or else a new one.
    """
    refused = isinstance(error, Refusal)
    message = describe(error) if refused else f"The task {task} failed. {describe(error)}"
    outcomes: list[Outcome] = []
    served = None
    try:
        with connect(settings) as pg:
            served = _served(pg)
            if month:
                build = build or _running_build(pg, month, run_id) or builds.start(pg, month)
                if not _mark_failed(pg, build, "refuse" if refused else "crash", message):
                    return
                outcomes = checks.of_build(pg, build)
                _open_alert(pg, month, "failed")
    except Exception as second:
        log.warning("The failure could not be recorded. %s", describe(second))
    if any(outcome.blocks for outcome in outcomes):
        message = ""  # the alert words the checks itself
    send(
        settings.alerts, Alert("failed" if refused else "crashed", month, message, outcomes, served)
    )


def alert_once(pg: Postgres, settings: Settings, kind: Kind, month: date, message: str) -> None:
    if _open_alert(pg, month, kind):
        send(settings.alerts, Alert(kind, month, message, served=_served(pg)))


def report_success(pg: Postgres, settings: Settings, month: date, outcomes: list[Outcome]) -> None:
    """Alert if the month had been in trouble, or has warnings."""
    recovered = pg.execute(open_alerts.delete().filter_by(month=month)).rowcount
    if recovered or not all(outcome.passed for outcome in outcomes):
        kind: Kind = "recovered" if recovered else "warning"
        send(settings.alerts, Alert(kind, month, outcomes=outcomes, served=_served(pg)))


def unpublished(settings: Settings, month: date) -> str | None:
    """None if the month's latest run left it published. Otherwise the cause and the remedy."""
    with connect(settings) as pg:
        attempts = builds.where(pg, c.month == month, builds.is_attempt())
    if any(build.state == "published" for build in attempts):
        # A run that is still going is someone else's.
        attempts = [build for build in attempts if build.state != "running"]
    if not attempts:
        return f"{month:%Y-%m} is not published. Run it again."
    latest = attempts[-1]
    if latest.state == "published":
        return None
    return latest.message or f"{month:%Y-%m} is {latest.state}, and not published. Run it again."


def _running_build(pg: Postgres, month: date, run_id: str | None) -> int | None:
    found = builds.where(pg, c.month == month, c.run_id == run_id, c.state == "running")
    return found[-1].id if found and run_id else None


def _mark_failed(pg: Postgres, build: int, event: Event, message: str) -> bool:
    """False if another of the run's tasks has failed first, or the run had been overtaken."""
    with month_order_lock(pg):
        for found in builds.where(pg, c.id == build, c.state.in_(["running", "published"])):
            if found.state == "running":
                move(pg, event, build, message=message)
                replaced: list[State] = ["refused", "crashed"]
                if event == "refuse" and found.delivery_id and not found.inbox_seen:
                    replaced.append("waiting")  # the build that woke this one would fail alike
                order.give_up(pg, found, replaced)
            return True
    return False


def _open_alert(pg: Postgres, month: date, kind: str) -> bool:
    """False if the month's last alert was of this kind already."""
    changed = pg.execute(
        insert(open_alerts)
        .values(month=month, kind=kind)
        .on_conflict_do_update(
            index_elements=["month"], set_={"kind": kind}, where=open_alerts.c.kind != kind
        )
        .returning(open_alerts.c.month)
    )
    return changed.first() is not None


def _served(pg: Postgres) -> date | None:
    return pg.scalar(sa.select(sa.func.max(published.c.month)))
