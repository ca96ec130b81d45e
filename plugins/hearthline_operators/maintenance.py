"""The operator that withdraws a month, erases lines or applies retention."""

from airflow.sdk import BaseOperator, Context, Variable

from hearthline.errors import Refusal
from hearthline.months import parse_month
from hearthline_operators.base import as_task, call, form, log

# What is typed into a trigger form stays in the run and in the audit log. A variable is encrypted,
# is left out of the audit log, and can be deleted.
LINES_TO_ERASE = "hearthline_secret_lines_to_erase"


class MaintenanceOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        asked = form(context)
        with as_task(context):
            match asked["action"]:
                case "withdraw":
                    log.info(call("lifecycle.withdraw:withdraw", parse_month(asked["month"] or "")))
                case "erase":
                    _erase()
                case "retention":
                    log.info(call("lifecycle.retention:apply_retention"))
                case _:
                    raise Refusal("No action was chosen. Trigger the DAG again and choose one.")


def _erase() -> None:
    lines = _listed()
    if not lines:
        raise Refusal(
            f"No line is listed. Under Admin, Variables, add {LINES_TO_ERASE} with one line "
            "on each row, and clear this task."
        )
    while lines:  # someone may add a row meanwhile
        for line in lines:
            log.info(call("privacy.erase:erase", line))
        listed = _listed()
        lines = [] if listed == lines else listed
    Variable.delete(LINES_TO_ERASE)


def _listed() -> list[str]:
    rows = Variable.get(LINES_TO_ERASE, default="").splitlines()
    return [row.strip() for row in rows if row.strip()]
