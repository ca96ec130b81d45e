"""Record how a run ended, and send its alert."""

import logging
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.alerts import Alert, Kind, send
from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.lifecycle import order
from hearthline.lifecycle.causes import describe
from hearthline.lifecycle.states import Event, State, move
from hearthline.settings import Settings
from hearthline.warehouse import builds, checks, deliveries
from hearthline.warehouse.builds import c
from hearthline.warehouse.connection import Postgres, connect, month_order_lock
from hearthline.warehouse.tables.months import open_alerts, published

log = logging.getLogger("hearthline")


def record_failure(
    settings: Settings,
    month: date | None,
    build: int | None,
    task: str | None,
    error: BaseException | None,
    run_id: str | None = None,
) -> None:
    """Mark the build and send its run's one alert, even if the warehouse is out of reach.

    A task that fails before it has named its build is given its run's, or else a new one.
    """
    refused = isinstance(error, Refusal)
    message = describe(error, settings.home)
    if task and not refused:
        message = f"The task {task} failed. {message}"
    outcomes: list[Outcome] = []
    served = None
    try:
        with connect(settings) as pg:
            served = _served(pg)
            if month:
                with month_order_lock(pg):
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


def alert(pg: Postgres, settings: Settings, kind: Kind, month: date, message: str) -> None:
    send(settings.alerts, Alert(kind, month, message, served=_served(pg)))


def alert_once(pg: Postgres, settings: Settings, kind: Kind, month: date, message: str) -> None:
    if _open_alert(pg, month, kind):
        alert(pg, settings, kind, month, message)


def report_success(pg: Postgres, settings: Settings, month: date, outcomes: list[Outcome]) -> None:
    """Alert if the month had been in trouble, or has warnings."""
    recovered = pg.execute(open_alerts.delete().filter_by(month=month)).rowcount
    if recovered or not all(outcome.passed for outcome in outcomes):
        kind: Kind = "recovered" if recovered else "warning"
        send(settings.alerts, Alert(kind, month, outcomes=outcomes, served=_served(pg)))


def unpublished(settings: Settings, month: date, files: str | None = None) -> str | None:
    """None if the month's latest run left it published. Otherwise the cause and the remedy.

    `files` is the digest of the files that the asking run loaded. It fails if others are published.
    """
    with connect(settings) as pg:
        served = builds.where(pg, c.month == month, builds.IS_PUBLISHED)
        has_lost = any(deliveries.contents_digest(pg, b.delivery_id) != files for b in served)
        attempts = builds.where(pg, c.month == month, builds.is_attempt())
    if any(build.state == "published" for build in attempts):
        # A run that is still going is someone else's.
        attempts = [build for build in attempts if build.state != "running"]
    if not attempts:
        return f"{month:%Y-%m} is not published. Run it again."
    latest = attempts[-1]
    if latest.state == "published" and files and has_lost:
        return (
            f"Another run has published {month:%Y-%m} from other files, so this run's files are "
            "not published. If they are the right ones, run the month again."
        )
    if latest.state == "published":
        return None
    return latest.message or f"{month:%Y-%m} is {latest.state}, and not published. Run it again."


def _running_build(pg: Postgres, month: date, run_id: str | None) -> int | None:
    found = builds.where(pg, c.month == month, c.run_id == run_id, c.state == "running")
    return found[-1].id if found and run_id else None


def _mark_failed(pg: Postgres, build: int, event: Event, message: str) -> bool:
    """False if another of the run's tasks has failed first, or the run had been overtaken."""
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
