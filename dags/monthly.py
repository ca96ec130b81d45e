"""### One month, from extracts to published households and incomes

Loads `INBOX/YYYY-MM/`, checks it, finds households, carries their IDs forward, infers income and
publishes everything at once to the `analytics` schema. Until `publish`, readers see no change.

- **Which month?** The one in the form, or else the month of the logical date. With *Last month*,
  each run starts the next. A scheduled run starts when its month ends, and waits for the delivery.
- **A task is red.** Its log gives the cause and the remedy. Mend the file and clear the task.
  To publish despite a failed check, trigger the month again, naming the check and a reason.
- **Tasks are skipped.** The month is published already, or waits for an earlier one and will be
  woken. Backfill in any order.
- **Other settings.** Turn on *Try without publishing*, and give the *Settings to try*. The log of
  `report` shows how the month would change, and the schema `trial` has the tables.
- **Results.** *Browse, Hearthline months* lists each month with its report and Data Docs.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Param, chain

from hearthline_operators import (
    BuildGraphOperator,
    CarryIdsOperator,
    DetectHouseholdsOperator,
    InferIncomeOperator,
    ListShardsOperator,
    LoadOperator,
    MonthlyTimetable,
    OpenMonthOperator,
    PublishOperator,
    ReduceOperator,
    ReportOperator,
    ValidateOperator,
    ValidateResultsOperator,
    WaitForExtractsSensor,
    WakeNextMonthOperator,
    record_kill,
)
from hearthline_operators.form import rows_field, text_field

with DAG(
    "hearthline_monthly",
    description="Load a month's extracts and publish its households and income categories",
    doc_md=__doc__,
    tags={"hearthline"},
    schedule=MonthlyTimetable(),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),  # how far back a backfill may reach
    catchup=False,
    on_failure_callback=record_kill,
    params={
        "month": text_field("Month", "As YYYY-MM. Leave it empty in a backfill."),
        "last_month": text_field("Last month", "To run every month from Month to this one."),
        "accept": rows_field(
            "Accepted checks", "Failed checks that shall not stop this month, one name on each row."
        ),
        "reason": text_field("Reason", "Why they are accepted. It is published beside them."),
        "try": Param(
            False,
            "Compute a published month again into the schema trial. The log of the task report "
            "shows the differences.",
            type=["boolean", "null"],
            title="Try without publishing",
        ),
        "set": rows_field(
            "Settings to try", "One KEY=VALUE on each row, such as households.method=ties."
        ),
    },
    default_args={
        "owner": "hearthline",
        "pool": "hearthline",
        "retries": 3,
        "retry_delay": timedelta(seconds=30),
        "retry_exponential_backoff": 2,
        "execution_timeout": timedelta(hours=6),
    },
) as dag:
    wait = WaitForExtractsSensor(
        task_id="wait_for_extracts",
        mode="reschedule",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(days=60),
        pool="default_pool",
    )
    opened = OpenMonthOperator(task_id="open_month")
    build = opened.build
    load = LoadOperator.partial(task_id="load", build=build).expand(batch=opened.output)
    shards = ListShardsOperator(task_id="list_shards", shards=opened.shards, pool="default_pool")
    reduce = ReduceOperator.partial(task_id="reduce", build=build).expand(shard=shards.output)
    chain(
        wait,
        # Airflow clears setup tasks along with any later one, so mended files are loaded afresh.
        *(task.as_setup() for task in (opened, load, shards, reduce)),
        ValidateOperator(task_id="validate", build=build),
        BuildGraphOperator.partial(task_id="build_graph", build=build).expand(shard=shards.output),
        DetectHouseholdsOperator(task_id="detect_households", build=build),
        CarryIdsOperator(task_id="carry_ids", build=build),
        InferIncomeOperator(task_id="infer_income", build=build),
        ValidateResultsOperator(task_id="validate_results", build=build),
        ReportOperator(task_id="report", build=build),
        PublishOperator(task_id="publish", build=build),
        WakeNextMonthOperator(task_id="wake_next_month", pool="default_pool"),
    )
