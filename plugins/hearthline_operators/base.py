"""What all tasks share: calling the library, and the way its ending becomes a task's state."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, TypedDict

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from hearthline.errors import NothingToDo, Refusal
from hearthline_operators.form import FROM_TERMINAL, for_the_ui, form

log = logging.getLogger("hearthline.tasks")


class BuildXCom(TypedDict):
    """One attempt at a month, as tasks pass it on. `id` is its row in `hearthline.builds`."""

    id: int
    month: str
    files: str  # a digest of the delivery's contents


def run_name(context: Context) -> str:
    """A run's ID is unique only in its DAG."""
    return f"{context['ti'].dag_id}/{context['ti'].run_id}"


def call(function: str, *arguments: Any, **options: Any) -> Any:
    """Call `module:function` of `hearthline`, imported only now so that parsing is cheap."""
    from hearthline_operators.secrets import airflow_settings

    return resolve_name(f"hearthline.{function}")(airflow_settings(), *arguments, **options)


@contextmanager
def as_task(context: Context) -> Iterator[None]:
    """Log the time taken. A refusal fails the task at once; any other fault is retried."""
    reword = str if form(context).get(FROM_TERMINAL) else for_the_ui
    try:
        with _timed(context):
            yield
    except NothingToDo as ending:
        log.info("%s", reword(str(ending)))
        raise AirflowSkipException(reword(str(ending))) from None
    except Refusal as refusal:
        log.error("%s", reword(str(refusal)))
        # Airflow logs a traceback next, which this folds away in the UI.
        logging.getLogger("airflow.task").info("::group::Traceback")
        raise AirflowFailException(reword(str(refusal))) from None
    except Exception as error:
        from hearthline.lifecycle.causes import describe

        cause = describe(error)
        log.warning("%s", cause)
        # A library's message can quote a row, so only the frames of the original are kept.
        raise AirflowException(cause).with_traceback(error.__traceback__) from None


@contextmanager
def _timed(context: Context) -> Iterator[None]:
    task = context["ti"]
    part = task.map_index or 0
    name = task.task_id + (f" {part + 1}" if part > 0 else "")
    started = time.monotonic()
    try:
        yield
    finally:
        log.info("%-20s %6.1f s", name, time.monotonic() - started)
