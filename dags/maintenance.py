"""### Check the months, withdraw one, erase lines or apply retention

- **check** runs by itself every hour. It alerts, once, when a run was killed or when a published
  month's files or settings have changed. It also indexes newly published months for erasure.
- **withdraw** unpublishes the month named in the form.
- **erase** removes people from everything stored. Airflow keeps whatever is typed into a form, so
  the lines don't go there. First, under *Admin, Variables*, add `hearthline_secret_lines_to_erase`
  with one line on each row. The task deletes that variable once every row is erased.
- **retention** drops what is older than the `retention_months` setting.
"""

from datetime import timedelta

from airflow.sdk import DAG, Param

from hearthline_operators.form import text_field
from hearthline_operators.maintenance import LINES_TO_ERASE, MaintenanceOperator

with DAG(
    "hearthline_maintenance",
    description="Check the months, withdraw one, erase lines or apply retention",
    doc_md=__doc__,
    tags={"hearthline"},
    schedule="@hourly",
    catchup=False,
    max_active_runs=1,
    params={
        "action": Param(
            "check",
            type="string",
            enum=["check", "withdraw", "erase", "retention"],
            title="Action",
            description=f"To erase, first list the lines in the variable {LINES_TO_ERASE}.",
        ),
        "month": text_field("Month to withdraw", "As YYYY-MM."),
        "force": Param(
            False,
            type="boolean",
            title="Force",
            description="Bar the listed lines even if nothing stored holds them, or withdraw a "
            "month even if retention has made that impossible to undo.",
        ),
    },
) as dag:
    MaintenanceOperator(
        task_id="maintain",
        owner="hearthline",
        pool="hearthline",
        retries=3,
        retry_delay=timedelta(seconds=30),
        execution_timeout=timedelta(hours=6),
    )
