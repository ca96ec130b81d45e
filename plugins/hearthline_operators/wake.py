"""The operator that starts the next month's run."""

from hashlib import sha256
from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Context

from hearthline.months import add_months
from hearthline_operators.base import as_task, call
from hearthline_operators.failures import MonthOperator, Stopped, build_of
from hearthline_operators.form import WOKEN, form, is_trial, last_month_of, month_field, month_of


class WakeNextMonthOperator(MonthOperator, TriggerDagRunOperator):
    """Run this DAG for the next month of the form's range, or else for one that is due.

    A month is due if it is stale, or was waiting for one that is now published.
    """

    operator_extra_links = []  # noqa: RUF012 (most runs start none, and would link to nothing)

    def __init__(self, **kwargs: Any) -> None:
        defaults = {
            "trigger_dag_id": "{{ dag.dag_id }}",
            "logical_date": None,
            "skip_when_already_exists": True,
            "durable": False,  # the run's ID is enough to keep a retry from starting a second
        }
        super().__init__(**defaults | kwargs)
        # A teardown runs after a skipped setup task, and clearing it opens no new build.
        self.as_teardown(on_failure_fail_dagrun=True)
        self.trigger_rule = "none_failed"  # type: ignore[assignment]

    def execute(self, context: Context) -> None:
        with as_task(context):
            was_stopped = self._was_stopped(context)
            wakes = not (was_stopped or is_trial(context))
            run = (_next_in_range(context) or _next_due()) if wakes else None
        if was_stopped:
            raise Stopped("This run was stopped before its end. Trigger the month again.")
        if run:
            self.trigger_run_id, self.conf = run
            super().execute(context)

    def _was_stopped(self, context: Context) -> bool:
        """When someone marks a run as failed, Airflow skips to its teardown, which decides."""
        if build := build_of(context):
            return call("tasks.wake_next_month:is_unfinished", build["id"])
        failed = context["ti"].get_ti_count(
            dag_id=self.dag_id,
            task_ids=list(self.get_flat_relative_ids(upstream=True)),
            run_ids=[context["run_id"]],
            states=["failed"],
        )
        return failed > 0


def _next_in_range(context: Context) -> tuple[str, dict[str, Any]] | None:
    if not (build_of(context) and month_field(context, "last_month")):
        return None
    month = month_of(context)
    if month == last_month_of(context, month):
        return None
    following = f"{add_months(month, 1):%Y-%m}"
    token = sha256(context["run_id"].encode()).hexdigest()[:8]
    return f"range__{following}__{token}", form(context) | {"month": following}


def _next_due() -> tuple[str, dict[str, Any]] | None:
    wake = call("tasks.wake_next_month:next_wake")
    if not wake:
        return None
    month = f"{wake.month:%Y-%m}"
    return f"woken__{month}__{wake.token}", {"month": month, WOKEN: True}
