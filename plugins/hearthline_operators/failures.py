"""Callbacks that mark a failed run's build and send its one alert."""

from contextlib import suppress

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from hearthline.errors import Refusal
from hearthline_operators.base import build_of, call, month_of

RECORDED = "failure_recorded"


def record_failure(context: Context) -> None:
    """For a task whose last try raised, on its worker."""
    error = context.get("exception")
    if isinstance(error, AirflowFailException):
        _record(context, Refusal(str(error)))
    elif isinstance(error, BaseException):
        _record(context, error.__context__ or error)
    else:
        return
    context["ti"].xcom_push(RECORDED, True)


def record_kill(context: Context) -> None:
    """For the run, with its failed task: Airflow calls nothing for a last try that was killed."""
    task = context["ti"]
    if not task.xcom_pull(task.task_id, key=RECORDED, map_indexes=task.map_index):
        _record(context, None)


def _record(context: Context, error: BaseException | None) -> None:
    month = None
    with suppress(Refusal):
        month = month_of(context)
    call("lifecycle.outcome:record_failure", month, build_of(context), context["ti"].task_id, error)
