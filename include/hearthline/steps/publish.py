"""Show the build to analysts: all its tables at once, by moving the month's pointer."""

from hearthline.settings import Settings
from hearthline.steps.judging import refuse_if_blocked
from hearthline.steps.outcome import report_success
from hearthline.steps.retention import apply_retention
from hearthline.steps.task import computing, log, overtaken
from hearthline.warehouse import builds, checks, order, results
from hearthline.warehouse.connection import connect, in_turn
from hearthline.warehouse.migrations import grant_roles
from hearthline.warehouse.tidy import tidy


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
        # Marking a failed task as a success in Airflow does not get a month past its checks.
        refuse_if_blocked(task.build.month, checks.of_build(task.pg, build))
        with in_turn(task.pg):
            ending = overtaken(task.pg, task.build)
            if not ending:
                results.attach(task.pg, task.build)
                order.serve(task.pg, task.build)
        if ending:
            raise ending
