"""Callbacks that mark a failed run's build and send its one alert."""

from contextlib import suppress
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from hearthline.errors import BadRequest, Refusal
from hearthline.months import parse_month
from hearthline_operators.base import BuildXCom, run_name
from hearthline_operators.form import is_trial, month_of

BUILD = "build"
RECORDED = "failure_recorded"


class Stopped(AirflowFailException):
    """Someone marked the run as failed or successful before it had ended."""


class MonthOperator(BaseOperator):
    """The base of a month's tasks. It records a failure in any DAG, besides the DAG's callbacks."""

    opens_build = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_failure_callback = [record_failure, *self.on_failure_callback]


def record_failure(context: Context) -> None:
    """For a task whose last try raised, on its worker."""
    error = context.get("exception")
    if not isinstance(error, BaseException):
        return
    cause = error.__context__ or error  # what `as_task` caught
    if isinstance(error, Stopped):
        if build_of(context):
            _record(context, None)
    elif not isinstance(cause, BadRequest):
        _record(context, cause)
    context["ti"].xcom_push(RECORDED, True)


def record_kill(context: Context) -> None:
    """A DAG's `on_failure_callback`: Airflow calls nothing for a last try that was killed."""
    task = context["ti"]
    if not task.xcom_pull(task.task_id, key=RECORDED, map_indexes=task.map_index):
        _record(context, None)


def build_of(context: Context) -> BuildXCom | None:
    """The build that was opened upstream of the task. A killed task's arguments are lost."""
    task = context["dag"].get_task(context["ti"].task_id)
    for upstream in task.get_flat_relatives(upstream=True):
        if getattr(upstream, "opens_build", False):
            return context["ti"].xcom_pull(task_ids=upstream.task_id, key=BUILD)
    return None


def _record(context: Context, error: BaseException | None) -> None:
    from hearthline.lifecycle import outcome
    from hearthline_operators.secrets import settings_for_alerts

    if is_trial(context):  # its failure is not the month's, and whoever tried it is watching
        return
    build, month = build_of(context), None
    with suppress(Refusal):
        default = getattr(context.get("task"), "month", None)
        month = parse_month(build["month"]) if build else month_of(context, default)
    outcome.record_failure(
        settings_for_alerts(),
        month,
        build["id"] if build else None,
        context["ti"].task_id,
        error,
        run_name(context),
    )
