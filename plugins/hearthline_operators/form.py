"""What a run was asked in its trigger form, and how advice is worded for those who use it."""

import re
from datetime import UTC, date, datetime
from typing import Any

from airflow.sdk import Context, Param

from hearthline.errors import BadRequest, Refusal
from hearthline.months import parse_month

# Keys that hearthline itself adds to a run's configuration.
WOKEN = "woken"
FROM_TERMINAL = "from_terminal"
# The form's switch that makes a run a trial.
TRY = "try"


def text_field(title: str, description: str) -> Param:
    """It has no pattern, since Airflow answers a mismatch by quoting the regular expression."""
    return Param(None, description, type=["null", "string"], title=title)


def rows_field(title: str, description: str) -> Param:
    return Param(None, description, type=["null", "array"], title=title)


def form(context: Context) -> dict[str, Any]:
    """What the run was asked. It is never rendered as a template, so a user's text stays text."""
    return {**context["params"], **(context["dag_run"].conf or {})}


def month_field(context: Context, name: str) -> date | None:
    text = str(form(context).get(name) or "").strip()
    try:
        return parse_month(text) if text else None
    except Refusal as refusal:
        raise BadRequest(str(refusal)) from None


def month_of(context: Context, default: str | None = None) -> date:
    """The form's month, else the operator's `default`, else the month of the logical date."""
    if month := month_field(context, "month"):
        return month
    if default:
        return parse_month(default)
    moment = context["dag_run"].logical_date
    # The form offers the present moment as the logical date, which is nobody's choice of a month.
    if moment and moment.date() < datetime.now(UTC).date().replace(day=1):
        return moment.date().replace(day=1)
    raise BadRequest("This run names no month. Trigger it again with a Month, such as 2026-01.")


def last_month_of(context: Context, first: date) -> date:
    """The end of the form's range of months."""
    last = month_field(context, "last_month") or first
    if last < first:
        raise BadRequest(f"{last:%Y-%m} comes before {first:%Y-%m}. Give the earlier month first.")
    return last


def accepted_checks(context: Context) -> list[str]:
    return _rows(context, "accept")


def is_trial(context: Context) -> bool:
    return bool(form(context).get(TRY))


def trial_changes(context: Context) -> list[str]:
    """The form's settings, as KEY=VALUE. Refuses fields that don't go with the switch as it is."""
    changes = _rows(context, "set")
    if changes and not is_trial(context):
        raise BadRequest(
            "Settings to try are only for a trial. Turn on Try without publishing, or empty them."
        )
    if is_trial(context) and month_field(context, "last_month") not in (
        None,
        month_field(context, "month"),
    ):
        raise BadRequest("A trial is of one month. Leave Last month empty.")
    if is_trial(context) and accepted_checks(context):
        raise BadRequest("No check stops a trial. Leave Accepted checks empty until you publish.")
    return changes


def _rows(context: Context, name: str) -> list[str]:
    rows = (str(row or "").strip() for row in form(context).get(name) or [])
    return [row for row in rows if row]


def for_the_ui(message: str) -> str:
    """The library's messages name command-line options. In Airflow, name the form's fields."""
    fields = r"\1 under Accepted checks, and a Reason, in the trigger form"
    reworded = re.sub(r'--accept (\S+) --reason "WHY"', fields, message)
    reworded = reworded.replace("with `hearthline try`", "with Try without publishing")
    return reworded.replace("with CHECK under", "with the check's name under")
