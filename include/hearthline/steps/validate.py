"""Close the delivery, take the month's turn, fix what the build reads, and run the checks."""

from dataclasses import asdict
from datetime import date

from hearthline.errors import NothingToDo, Refusal
from hearthline.findings import Outcome
from hearthline.months import add_months
from hearthline.quality.delivery import check_delivery
from hearthline.settings import Settings
from hearthline.steps import judging
from hearthline.steps.load import load
from hearthline.steps.open_month import receive
from hearthline.steps.outcome import alert_once, report_success
from hearthline.steps.reduce import reduce
from hearthline.steps.staging import count_repeats, key_table
from hearthline.steps.task import Task, inbox_state, is_mended, loading, log
from hearthline.warehouse import builds, checks, deliveries, left_out, order
from hearthline.warehouse.connection import in_turn


def validate(settings: Settings, build: int) -> None:
    _reload_if_mended(settings, build)
    with loading(settings, build, "validate") as task:
        _close_delivery(task)
        _take_turn(task)
        pg, month = task.pg, task.build.month
        delivery = deliveries.get(pg, task.build.delivery_id)
        files = deliveries.files(pg, delivery.id)
        profile, last = judging.profiles(
            pg, task.work, delivery.id, month, files, delivery.key_check
        )
        builds.add_figures(pg, build, profile=profile.model_dump(mode="json"))
        checks.forget(pg, build)
        verdict = check_delivery(profile, last, settings.checks)
        verdict.outcomes.append(
            _gap(month, last.month if last else None, checks.accepted(pg, month))
        )
        judging.enforce(task, verdict)


def _reload_if_mended(settings: Settings, build: int) -> None:
    """Clearing a failed task doesn't clear the loading before it, so the new files load here."""
    with loading(settings, build, "validate") as task:
        if not task.build.resumed:
            return
        pg, shards = task.pg, deliveries.get(task.pg, task.build.delivery_id).shards
        if is_mended(task):
            log.info("The files or their settings have changed, so they are loaded again.")
            receive(pg, settings, task.build.month, shards, build)
        batches = deliveries.batches(pg, builds.get(pg, build).delivery_id)
    for batch in batches:
        load(settings, build, batch)
    for shard in range(shards):
        reduce(settings, build, shard)


def _close_delivery(task: Task) -> None:
    build = task.build
    if deliveries.get(task.pg, build.delivery_id).loaded:
        return
    faults = {}
    if build.inbox_seen != inbox_state(task.settings, build.month):
        faults["file_growing"] = "it or another file of the folder changed while being read"
    deliveries.finish(
        task.pg, build.delivery_id, count_repeats(task.work, build.delivery_id), faults
    )


def _take_turn(task: Task) -> None:
    """Record what the build reads, or end its run if the month is done or must wait."""
    pg, build, settings = task.pg, task.build, task.settings
    with in_turn(pg):
        plan = order.plan(pg, builds.get(pg, build.id), settings.of_results())
        needless = order.is_needless(pg, build, plan.recipe)
        missing = order.awaited(pg, build.month)
        if missing and not needless:
            message = (
                f"{build.month:%Y-%m} is loaded, and waits for {missing:%Y-%m}, which is not "
                f"published. Run {missing:%Y-%m} and this month follows, or run this month with "
                f'--accept {order.GAP} --reason "WHY".'
            )
            order.wait(pg, build, message)
            unattended = not order.is_expected(pg, missing)
        elif not needless:
            builds.update(pg, build.id, **asdict(plan))
            skipped = left_out.keys(pg)
    if needless:
        report_success(pg, settings, build.month, [])
        raise NothingToDo(
            f"{build.month:%Y-%m} is published already, from the same files and settings."
        )
    if missing:
        if unattended:
            alert_once(pg, settings, "waiting", build.month, message)
        raise NothingToDo(message)
    _refuse_if_expired(task)
    task.start_afresh()
    task.work.write("left_out", build.id, key_table(skipped))


def _refuse_if_expired(task: Task) -> None:
    """The months after this one would have to follow, so their events count too."""
    month = task.build.month
    if gone := deliveries.where(
        task.pg,
        "expired AND month >= %s AND id IN "
        "(SELECT delivery_id FROM hearthline.builds WHERE state = 'published' OR id = %s)",
        add_months(month, 1 - task.settings.window.months),
        task.build.id,
    ):
        raise Refusal(
            f"{month:%Y-%m} cannot be computed any more: retention has dropped the events of "
            f"{gone[-1].month:%Y-%m}. What is published stands."
        )


def _gap(month: date, last: date | None, accepted: dict[str, str]) -> Outcome:
    """A gap only gets here if it was accepted, or opened after the month was published."""
    before = add_months(month, -1)
    return Outcome(
        name=order.GAP,
        severity="critical" if order.GAP in accepted else "warning",
        passed=last in (None, before),
        observed=f"the last published month is {last:%Y-%m}" if last else "no earlier month",
        expected=f"{before:%Y-%m}, or no earlier month",
        remedy=f"Run {before:%Y-%m}.",
    )
