"""Check a loaded delivery, unless its month is unchanged or must wait for an earlier one."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

from hearthline.errors import NothingToDo
from hearthline.findings import Outcome
from hearthline.lifecycle import order, verdicts
from hearthline.lifecycle.inbox import inbox_state
from hearthline.lifecycle.outcome import alert_once, report_success
from hearthline.lifecycle.task import Task, loading, refuse_if_expired, refuse_if_inbox_changed
from hearthline.months import add_months
from hearthline.quality.delivery import STAGE, check_delivery
from hearthline.settings import Settings
from hearthline.summaries.monthly import count_repeats
from hearthline.summaries.roster import store_numbers
from hearthline.summaries.staging import signed
from hearthline.summaries.workspace import workspace
from hearthline.warehouse import acceptances, builds, checks, deliveries, left_out
from hearthline.warehouse.connection import Postgres, month_order_lock


def validate(settings: Settings, build: int) -> None:
    with loading(settings, build, "validate") as task:
        refuse_if_inbox_changed(task)
        checks.forget(task.pg, build, *checks.TASKS)
        _close_delivery(task)
        barred = _take_turn(task)
        # The checks keep one core busy, so the numbers are listed meanwhile, in another DuckDB.
        with workspace(settings, task.store) as work, ThreadPoolExecutor(1) as beside:
            listing = beside.submit(store_numbers, work, task.sources, signed(barred))
            verdict = check_delivery(task.pg, task.work, task.build, settings)
        verdict.outcomes.append(_gap(task.pg, task.build.month))
        verdicts.enforce(task, STAGE, verdict)
        listing.result()


def _close_delivery(task: Task) -> None:
    build = task.build
    delivery = deliveries.get(task.pg, build.delivery_id)
    if delivery.loaded:
        return
    deliveries.require_finished(task.pg, delivery.id, "reduce", range(delivery.shards))
    faults = {}
    if build.inbox_seen != inbox_state(task.settings, build.month):
        faults["file_growing"] = "it or another file of the folder changed while being read"
    deliveries.close(task.pg, delivery.id, count_repeats(task.store, delivery.owner), faults)


def _take_turn(task: Task) -> list[int]:
    """Record what the build reads, or end its run if the month is done or must wait.

    Returns the lines that are opted out or erased at that moment.
    """
    pg, build, settings = task.pg, task.build, task.settings
    with month_order_lock(pg):
        inputs = order.current_inputs(pg, builds.get(pg, build.id), settings.of_results())
        unchanged = order.supersede_if_unchanged(pg, build, inputs.input_digest)
        missing = order.awaited(pg, build.month)
        if missing and not unchanged:
            message = (
                f"{build.month:%Y-%m} is loaded, and waits for {missing:%Y-%m}, which is not "
                f"published. Run {missing:%Y-%m} and this month follows, or run this month with "
                f'--accept {order.GAP} --reason "WHY".'
            )
            order.wait(pg, build, message)
            unattended = not order.is_expected(pg, missing)
        elif not unchanged:
            order.fix_inputs(pg, build, inputs)
            barred = left_out.keys(pg)
    if unchanged:
        report_success(pg, settings, build.month, [])
        raise NothingToDo(
            f"{build.month:%Y-%m} is published already, from the same files and settings."
        )
    if missing:
        if unattended:
            alert_once(pg, settings, "waiting", build.month, message)
        raise NothingToDo(message)
    refuse_if_expired(task)
    return barred


def _gap(pg: Postgres, month: date) -> Outcome:
    """A gap only gets here if it was accepted, or opened after the month was published."""
    before, reason = add_months(month, -1), acceptances.reasons(pg, month).get(order.GAP)
    last = max((build.month for build in builds.published_before(pg, month)), default=None)
    passed = last in (None, before)
    return Outcome(
        name=order.GAP,
        severity="critical" if reason else "warning",
        passed=passed,
        observed=f"the last published month is {last:%Y-%m}" if last else "no earlier month",
        expected=f"{before:%Y-%m}, or no earlier month",
        remedy=f"Run {before:%Y-%m}.",
        accepted_because=None if passed else reason,
    )
