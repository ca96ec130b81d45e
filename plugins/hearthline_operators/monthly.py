"""The operators of a month. Each calls the function of `hearthline.tasks` named like its task."""

from typing import Any

from airflow.sdk import Asset, BaseOperator, BaseSensorOperator, Context
from airflow.sdk.exceptions import (
    AirflowSensorTimeout,
    AirflowSkipException,
    DagRunTriggerException,
)

from hearthline_operators.base import as_task, build_of, call, form, month_of
from hearthline_operators.links import DataDocsLink, ReportLink

PUBLISHED = Asset("hearthline_analytics")


class WaitForExtractsSensor(BaseSensorOperator):
    """A scheduled run waits for its delivery. Any other was asked for now, and goes straight on."""

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowSensorTimeout:
            # If the month was due, the alert went out long ago.
            raise AirflowSkipException("Nothing came. Trigger the month when it does.") from None

    def poke(self, context: Context) -> bool:
        with as_task(context):
            return context["dag_run"].run_type != "scheduled" or call(
                "tasks.wait_for_extracts:has_arrived", month_of(context)
            )


class OpenMonthOperator(BaseOperator):
    """Start a build, and return its batches of files."""

    def execute(self, context: Context) -> list[int]:
        asked = form(context)
        with as_task(context):
            opened = call(
                "tasks.open_month:open_month",
                month_of(context),
                context["run_id"],
                bool(asked.get("woken")),
                asked["accept"] or [],
                asked["reason"] or "",
            )
        context["ti"].xcom_push("build", opened.build)
        context["ti"].xcom_push("shards", opened.shards)
        return opened.batches


class ListShardsOperator(BaseOperator):
    """Airflow maps only over what a task returns, and `open_month` returns the batches."""

    def execute(self, context: Context) -> list[int]:
        with as_task(context):
            return context["ti"].xcom_pull(task_ids="open_month", key="shards")


class StepOperator(BaseOperator):
    """Work on the run's build, or on one `part` of it: a batch or a shard."""

    def __init__(self, *, part: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.part = part

    def execute(self, context: Context) -> None:
        parts = [] if self.part is None else [self.part]
        with as_task(context):
            call(f"tasks.{self.task_id}:{self.task_id}", build_of(context), *parts)


class ValidateOperator(StepOperator):
    operator_extra_links = (DataDocsLink(),)


class ReportOperator(StepOperator):
    operator_extra_links = (ReportLink(), DataDocsLink())


class PublishOperator(ReportOperator):
    def execute(self, context: Context) -> None:
        super().execute(context)
        context["outlet_events"][PUBLISHED].extra = {"month": f"{month_of(context):%Y-%m}"}


class WakeNextMonthOperator(BaseOperator):
    """Start a run for the earliest month that was waiting for this one, or is stale."""

    def execute(self, context: Context) -> None:
        with as_task(context):
            wake = call("tasks.wake_next_month:next_wake")
        if wake:
            raise DagRunTriggerException(
                trigger_dag_id=self.dag_id,
                dag_run_id=f"woken__{wake.month:%Y-%m}__{wake.token}",
                conf={"month": f"{wake.month:%Y-%m}", "woken": True},
                reset_dag_run=False,
                skip_when_already_exists=True,
                wait_for_completion=False,
                allowed_states=[],
                failed_states=[],
                poke_interval=0,
                deferrable=False,
            )
