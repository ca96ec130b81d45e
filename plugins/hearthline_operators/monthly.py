"""The operators of a month. Each calls one function of `hearthline.tasks`."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from airflow.sdk import Asset, BaseSensorOperator, Context, XComArg
from airflow.sdk.exceptions import AirflowSensorTimeout, AirflowSkipException

from hearthline.errors import Refusal
from hearthline_operators.base import BuildXCom, as_task, call, log, run_name
from hearthline_operators.failures import BUILD, MonthOperator
from hearthline_operators.form import (
    FROM_TERMINAL,
    WOKEN,
    accepted_checks,
    form,
    is_trial,
    last_month_of,
    month_field,
    month_of,
    trial_changes,
)
from hearthline_operators.links import DataDocsLink, ReportLink

PUBLISHED = Asset("hearthline_analytics")


class WaitForExtractsSensor(MonthOperator, BaseSensorOperator):
    """In a scheduled run, wait for the feeds that are due. Any other run goes straight on.

    :param month: As for `OpenMonthOperator`.
    """

    template_fields: Sequence[str] = ("month",)

    def __init__(self, *, month: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.month = month

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowSensorTimeout:
            # If the month was due, the alert went out long ago.
            raise AirflowSkipException("Nothing came. Trigger the month when it does.") from None

    def poke(self, context: Context) -> bool:
        with as_task(context):
            return context["dag_run"].run_type != "scheduled" or call(
                "tasks.wait_for_extracts:has_arrived", month_of(context, self.month)
            )


class OpenMonthOperator(MonthOperator):
    """Start a build of the month, or resume this run's. Returns the batches of files to load.

    :param month: As YYYY-MM (templated). A `month` in the run's configuration comes first, and
        without either it is the month of the logical date.
    """

    template_fields: Sequence[str] = ("month",)
    opens_build = True

    def __init__(self, *, month: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.month = month

    @property
    def build(self) -> XComArg:
        """The `build` argument of the later tasks."""
        return XComArg(self, BUILD)

    @property
    def shards(self) -> XComArg:
        """The `shards` argument of `ListShardsOperator`."""
        return XComArg(self, "shards")

    def execute(self, context: Context) -> list[int]:
        with as_task(context):
            month, changes = month_of(context, self.month), trial_changes(context)
            if not form(context).get(FROM_TERMINAL):
                log.info("This run is for %s.", f"{month:%Y-%m}")
            if is_trial(context):
                opened = call("trial.tasks:open_trial", month, run_name(context), changes)
            else:
                opened = self._open(context, month)
        build = BuildXCom(id=opened.build, month=f"{month:%Y-%m}", files=opened.files)
        context["ti"].xcom_push(BUILD, build)
        context["ti"].xcom_push("shards", opened.shards)
        return opened.batches

    def _open(self, context: Context, month: date) -> Any:
        asked, last = form(context), last_month_of(context, month)
        woken = bool(asked.get(WOKEN))
        if month_field(context, "month") and not woken:
            call("tasks.wait_for_extracts:require_folders", month, last)
        return call(
            "tasks.open_month:open_month",
            month,
            run_name(context),
            woken,
            accepted_checks(context),
            asked.get("reason") or "",
        )


class ListShardsOperator(MonthOperator):
    """Return the build's shards, because Airflow maps only over what a task returns.

    :param shards: `OpenMonthOperator.shards`.
    """

    template_fields: Sequence[str] = ("shards",)

    def __init__(self, *, shards: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shards = shards

    def execute(self, context: Context) -> list[int]:
        with as_task(context):
            return self.shards


class BuildOperator(MonthOperator):
    """The base of the tasks that work on a build.

    :param build: `OpenMonthOperator.build`.
    """

    template_fields: Sequence[str] = ("build",)
    function: str  # as `module:function` of `hearthline`

    def __init__(self, *, build: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.build = build

    def execute(self, context: Context) -> None:
        self.call(context)

    def call(self, context: Context, *arguments: int) -> None:
        with as_task(context):
            if not isinstance(self.build, dict):
                raise Refusal(f"Give {self.task_id} the `build` of an OpenMonthOperator.")
            if is_trial(context):
                call("trial.tasks:run_task", self.function, self.build["id"], *arguments)
            else:
                call(self.function, self.build["id"], *arguments)


class ShardOperator(BuildOperator):
    """The base of the tasks that are mapped over shards.

    :param shard: An item of what `ListShardsOperator` returns.
    """

    def __init__(self, *, shard: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shard = shard

    def execute(self, context: Context) -> None:
        self.call(context, self.shard)


class LoadOperator(BuildOperator):
    """Read one batch of the delivery's files into the feeds' tables.

    :param batch: An item of what `OpenMonthOperator` returns.
    """

    function = "tasks.load:load"

    def __init__(self, *, batch: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.batch = batch

    def execute(self, context: Context) -> None:
        self.call(context, self.batch)


class ReduceOperator(ShardOperator):
    """Find one shard's repeated records, and summarise its month."""

    function = "tasks.reduce:reduce"


class ValidateOperator(BuildOperator):
    """Check the delivery. Skips if the month is published already, or waits for an earlier one."""

    function = "tasks.validate:validate"
    operator_extra_links = (DataDocsLink(),)


class BuildGraphOperator(ShardOperator):
    """Add up one shard of the window's summaries, and store it as the relationship graph."""

    function = "tasks.build_graph:build_graph"


class DetectHouseholdsOperator(BuildOperator):
    """Group the graph's lines into households."""

    function = "tasks.detect_households:detect_households"


class CarryIdsOperator(BuildOperator):
    """Give the households last month's IDs or new ones, and list what changed."""

    function = "tasks.carry_ids:carry_ids"


class InferIncomeOperator(BuildOperator):
    """Estimate the income category of each line and household."""

    function = "tasks.infer_income:infer_income"


class ValidateResultsOperator(BuildOperator):
    """Check the households and incomes before anyone sees them."""

    function = "tasks.validate_results:validate_results"
    operator_extra_links = (DataDocsLink(),)


class ReportOperator(BuildOperator):
    """Draw the month's report. In a trial, log how it differs from the published month."""

    function = "tasks.report:report"
    operator_extra_links = (ReportLink(), DataDocsLink())


class PublishOperator(BuildOperator):
    """Show the build to analysts, all its tables at once, and update the asset `PUBLISHED`.

    In a trial, show it in the schema `trial` instead, and end as skipped.
    """

    function = "tasks.publish:publish"
    operator_extra_links = (ReportLink(), DataDocsLink())

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if PUBLISHED not in self.outlets:
            self.outlets = [*self.outlets, PUBLISHED]

    def execute(self, context: Context) -> None:
        super().execute(context)
        context["outlet_events"][PUBLISHED].extra = {"month": self.build["month"]}
