"""The operator that checks the months, withdraws one, erases lines or applies retention."""

import re

from airflow.sdk import BaseOperator, Context, Variable

from hearthline.errors import Refusal
from hearthline_operators.base import as_task, call, log
from hearthline_operators.form import form, month_field

# What is typed into a trigger form stays in the run and in the audit log. A variable is encrypted,
# is left out of the audit log, and can be deleted.
LINES_TO_ERASE = "hearthline_secret_lines_to_erase"
# A separator, or two words that are each longer than a group of a phone number's digits.
_SEVERAL_LINES = re.compile(r"[,;\t]|\S{9,}\s.*\S{9,}")


class MaintenanceOperator(BaseOperator):
    """Do the form's `action`: `check`, `withdraw` its `month`, `erase`, or apply `retention`."""

    def execute(self, context: Context) -> None:
        asked = form(context)
        force = asked.get("force") is True
        with as_task(context):
            match asked.get("action"):
                case "check":
                    log.info(call("lifecycle.changes:check_months"))
                    log.info(call("privacy.indexes:index_lines"))
                case "withdraw":
                    if not (month := month_field(context, "month")):
                        raise Refusal("No month was given. Trigger the DAG again with one.")
                    log.info(call("lifecycle.withdraw:withdraw", month, force))
                case "erase":
                    _erase_listed(force)
                case "retention":
                    log.info(call("lifecycle.retention:apply_retention"))
                case _:
                    raise Refusal("No action was chosen. Trigger the DAG again and choose one.")


def _erase_listed(force: bool) -> None:
    rows = _listed()
    if not rows:
        raise Refusal(
            f"No line is listed. Under Admin, Variables, add {LINES_TO_ERASE} with one line "
            "on each row, and clear this task."
        )
    while rows:  # someone may add a row meanwhile
        _erase_rows(rows, force)
        listed = _listed()
        rows = {} if listed == rows else listed
    Variable.delete(LINES_TO_ERASE)


def _erase_rows(rows: dict[int, str], force: bool) -> None:
    """Erase every row that can be, and then refuse if any is left."""
    faults = []
    for number, row in rows.items():
        try:
            done = call("privacy.erase:erase", _one_line(row), force=force)
            log.info("Row %s: %s", number, done)
        except Refusal as refusal:
            faults.append(f"Row {number} is not erased. {refusal}")
    if faults:
        remedy = (
            f"Any other row is erased, and the list is kept. Replace the whole value of "
            f"{LINES_TO_ERASE} with the mended rows, and clear this task."
        )
        raise Refusal("\n".join([*faults, remedy]))


def _one_line(row: str) -> str:
    """Forced or not, erasing such a row would bar nobody."""
    if "***" in row:
        raise Refusal(
            "It holds ***, which Airflow shows in place of a secret. Saving that has lost the "
            "lines that were listed before, so type them again."
        )
    if _SEVERAL_LINES.search(row):
        raise Refusal("It seems to hold several lines. Give each a row of its own.")
    return row


def _listed() -> dict[int, str]:
    """The rows that aren't blank, by their number."""
    rows = Variable.get(LINES_TO_ERASE, default="").splitlines()
    return {number: row.strip() for number, row in enumerate(rows, 1) if row.strip()}
