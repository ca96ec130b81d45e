"""What all tasks share: their month, and the way a step's ending becomes a task's state."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pkgutil import resolve_name
from typing import Any

from airflow.sdk import Context, Param
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from hearthline.errors import NothingToDo, Refusal
from hearthline.months import parse_month

log = logging.getLogger("hearthline.tasks")


def month_field(title: str, description: str) -> Param:
    pattern = r"^\d{4}-(0[1-9]|1[0-2])$"
    return Param(None, description, type=["null", "string"], pattern=pattern, title=title)


def form(context: Context) -> dict[str, Any]:
    """What the run was asked. It is never rendered as a template, so a user's text stays text."""
    return {**context["params"], **(context["dag_run"].conf or {})}


def month_of(context: Context) -> date:
    """The form's month if it has one, else the month of the logical date."""
    if text := form(context).get("month"):
        return parse_month(text)
    if moment := context["dag_run"].logical_date:
        return date(moment.year, moment.month, 1)
    raise Refusal("This run names no month. Trigger it again with a month, for example 2026-01.")


def build_of(context: Context) -> int | None:
    return context["ti"].xcom_pull(task_ids="open_month", key="build")


def call(step: str, *arguments: Any) -> Any:
    """Call `module:function` of `hearthline`, imported only now so that parsing is cheap."""
    from hearthline_operators.secrets import airflow_settings

    return resolve_name(f"hearthline.{step}")(airflow_settings(), *arguments)


@contextmanager
def as_task(context: Context) -> Iterator[None]:
    """Log the time taken. A refusal fails the task at once; any other fault is retried."""
    task = context["ti"]
    part = task.map_index or 0
    name = task.task_id + (f" {part + 1}" if part > 0 else "")
    started = time.monotonic()
    try:
        yield
    except NothingToDo as ending:
        log.info("%s", ending)
        raise AirflowSkipException(str(ending)) from None
    except Refusal as refusal:
        log.error("%s", refusal)
        raise AirflowFailException(str(refusal)) from None
    except Exception as error:
        from hearthline.lifecycle.outcome import describe

        log.warning("%s", describe(error))
        # A library's message can quote a row, so only the frames of the original are kept.
        raise AirflowException(describe(error)).with_traceback(error.__traceback__) from None
    finally:
        log.info("%-20s %6.1f s", name, time.monotonic() - started)
