"""Show the build to analysts: all its tables at once, by moving the month's pointer."""

from hearthline.errors import Refusal
from hearthline.lifecycle import order
from hearthline.lifecycle.outcome import report_success
from hearthline.lifecycle.retention import apply_retention
from hearthline.lifecycle.task import computing, log, overtaken
from hearthline.lifecycle.tidy import tidy
from hearthline.settings import Settings
from hearthline.warehouse import builds, checks, partitions
from hearthline.warehouse.connection import connect, month_order_lock
from hearthline.warehouse.migrations import grant_roles
from hearthline.warehouse.tables import results


def publish(settings: Settings, build: int) -> None:
    with connect(settings) as pg:
        # A retry finds the pointer moved if the first try died just after moving it.
        if builds.get(pg, build).state != "published":
            _move_pointer(settings, build)
        found = builds.get(pg, build)
        log.info("Published %s, revision %s.", f"{found.month:%Y-%m}", found.revision)
        report_success(pg, settings, found.month, checks.of_build(pg, build))
        grant_roles(pg)
        tidy(pg)
    if settings.retention_months:
        log.info(apply_retention(settings))


def _move_pointer(settings: Settings, build: int) -> None:
    with computing(settings, build, "publish") as task:
        if len(partitions.of_owners(task.pg, [build], results.ALL)) < len(results.ALL):
            raise Refusal(
                f"{task.build.month:%Y-%m} lacks some of its tables. If a task was marked as a "
                "success without finishing, clear it. Otherwise run the month again."
            )
        checks.refuse_if_unchecked(task.pg, build, task.build.month)
        with month_order_lock(task.pg):
            ending = overtaken(task.pg, task.build)
            if not ending:
                order.serve(task.pg, task.build)
        if ending:
            raise ending
