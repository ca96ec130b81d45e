"""### One month, from extracts to published households and incomes

Loads `INBOX/YYYY-MM/`, checks it, finds households, carries their IDs forward, infers income and
publishes everything at once to the `analytics` schema. Until `publish`, readers see no change.

- **Which month?** The one in the form, or else the month of the logical date. A scheduled run
  starts when its month has ended, and waits for the delivery.
- **A task is red.** Its log gives the cause and the remedy. Mend the file and clear the task.
  To publish despite a failed check, trigger the month again, naming the check and a reason.
- **Tasks are skipped.** The month is published already, or waits for an earlier one and will be
  woken. Backfill in any order.
- **Results.** *Browse, Hearthline months* lists each month with its report and Data Docs.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, CronDataIntervalTimetable, Param, chain

from hearthline_operators.base import month_field
from hearthline_operators.failures import record_failure, record_kill
from hearthline_operators.monthly import (
    PUBLISHED,
    ListShardsOperator,
    OpenMonthOperator,
    PublishOperator,
    ReportOperator,
    StepOperator,
    ValidateOperator,
    WaitForExtractsSensor,
    WakeNextMonthOperator,
)

with DAG(
    "hearthline_monthly",
    description="Load a month's extracts and publish its households and income categories",
    doc_md=__doc__,
    tags={"hearthline"},
    schedule=CronDataIntervalTimetable("0 0 1 * *", timezone="UTC"),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),  # how far back a backfill may reach
    catchup=False,
    on_failure_callback=record_kill,
    params={
        "month": month_field("Month", "As YYYY-MM. Leave it empty in a backfill."),
        "accept": Param(
            None,
            type=["null", "array"],
            title="Accepted checks",
            description="Failed checks that shall not stop this month, one name on each row.",
        ),
        "reason": Param(
            None,
            type=["null", "string"],
            title="Reason",
            description="Why they are accepted. It is published beside them.",
        ),
    },
    default_args={
        "owner": "hearthline",
        "pool": "hearthline",
        "retries": 3,
        "retry_delay": timedelta(seconds=30),
        "retry_exponential_backoff": 2,
        "execution_timeout": timedelta(hours=6),
        "on_failure_callback": record_failure,
    },
) as dag:
    wait = WaitForExtractsSensor(
        task_id="wait_for_extracts",
        mode="reschedule",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(days=60),
        pool="default_pool",
    )
    batches = OpenMonthOperator(task_id="open_month")
    shards = ListShardsOperator(task_id="list_shards", pool="default_pool")
    # Airflow clears setup tasks along with any later one, so mended files are loaded afresh.
    chain(
        wait,
        batches.as_setup(),
        StepOperator.partial(task_id="load").expand(part=batches.output).as_setup(),
        shards.as_setup(),
        StepOperator.partial(task_id="reduce").expand(part=shards.output).as_setup(),
        ValidateOperator(task_id="validate"),
        StepOperator.partial(task_id="build_graph").expand(part=shards.output),
        StepOperator(task_id="detect_households"),
        StepOperator(task_id="carry_ids"),
        StepOperator(task_id="infer_income"),
        ValidateOperator(task_id="validate_results"),
        ReportOperator(task_id="report"),
        PublishOperator(task_id="publish", outlets=[PUBLISHED]),
        WakeNextMonthOperator(
            task_id="wake_next_month", trigger_rule="none_failed", pool="default_pool"
        ),
    )
