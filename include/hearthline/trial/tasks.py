"""What the monthly DAG's tasks do when their run is a trial.

A trial is a build of a published month's stored delivery. The tasks from `build_graph` to
`validate_results` run unchanged, under the trial's settings. `_INSTEAD` lists the others.
"""

from collections.abc import Callable
from datetime import date
from pkgutil import resolve_name

import sqlalchemy as sa

from hearthline.errors import BadRequest, NothingToDo, Refusal
from hearthline.lifecycle import order
from hearthline.lifecycle.order import newest_expired
from hearthline.lifecycle.states import move, move_all
from hearthline.lifecycle.task import computing, log, overtaken
from hearthline.lifecycle.tidy import tidy
from hearthline.quality.differences import compare_builds
from hearthline.settings import Settings
from hearthline.settings.changes import TRIAL_KEYS, changed_settings, with_changes, with_stored
from hearthline.summaries.roster import store_numbers
from hearthline.summaries.staging import signed
from hearthline.tasks.open_month import Opened
from hearthline.trial.wording import describe
from hearthline.warehouse import builds, checks, deliveries, left_out
from hearthline.warehouse.builds import Build, c
from hearthline.warehouse.connection import Postgres, connect, month_order_lock
from hearthline.warehouse.migrations import grant_roles
from hearthline.warehouse.trial_views import define_trial_views


def trial_settings(pg: Postgres, settings: Settings, month: date, changes: list[str]) -> Settings:
    """The month's published settings with the changes made, or a refusal if it can't be tried."""
    published = builds.published(pg, month)
    tried = with_changes(with_stored(settings, published.settings), changes)
    if gone := newest_expired(pg, tried, published):
        raise BadRequest(
            f"{month:%Y-%m} cannot be tried: retention has dropped the events of {gone:%Y-%m}. "
            "Try a later month."
        )
    return tried


def open_trial(settings: Settings, month: date, run_id: str, changes: list[str]) -> Opened:
    """Start a trial in place of any unfinished one. If that is this run's own, it goes on."""
    with connect(settings) as pg:
        with month_order_lock(pg):
            tried = trial_settings(pg, settings, month, changes).of_results()
            build = _unfinished(pg, run_id) or _start(pg, month, run_id, tried)
        shards = deliveries.get(pg, build.delivery_id).shards
    asked = {change.partition("=")[0].strip() for change in changes}
    configured = changed_settings(tried, settings.of_results())
    if unused := [key for key in configured if key in TRIAL_KEYS and key not in asked]:
        log.warning(
            "A trial starts from the month's published settings, so it ignores your present %s.",
            ", ".join(unused),
        )
    return Opened(build.id, [0], list(range(shards)))


def run_task(settings: Settings, function: str, build: int, *part: int) -> None:
    """Run the task that is `module:function` of `hearthline` as a step of the trial."""
    with connect(settings) as pg:
        found = builds.where(pg, c.id == build, builds.IS_TRIAL)
    if not found:
        raise Refusal("A later trial has replaced this one, or its month was withdrawn.")
    step = _INSTEAD.get(function.partition(":")[2]) or resolve_name(f"hearthline.{function}")
    try:
        step(with_stored(settings, found[0].settings), build, *part)
    except NothingToDo:  # in an ordinary run this is no failure, but here it leaves no result
        raise Refusal("This trial was replaced or has ended. Start a new one.") from None
    if step is _keep:
        # Airflow announces the asset `PUBLISHED` whenever this task succeeds, so it is skipped.
        raise NothingToDo("The trial's tables are in the schema trial. Nothing was published.")


def _unfinished(pg: Postgres, run_id: str) -> Build | None:
    return next(iter(builds.where(pg, c.state == "trying", c.run_id == run_id)), None)


def _start(pg: Postgres, month: date, run_id: str, settings: dict[str, object]) -> Build:
    move_all(pg, "discard", c.state == "trying")
    build = builds.start(pg, month, run_id=run_id, trial=True)
    builds.update(pg, build, delivery_id=builds.published(pg, month).delivery_id)
    started = builds.get(pg, build)
    order.fix_inputs(pg, started, order.current_inputs(pg, started, settings))
    return started


def _nothing(settings: Settings, build: int, part: int) -> None:
    """The published delivery is loaded and summarised already."""


def _list_numbers(settings: Settings, build: int) -> None:
    """The delivery passed its checks when it was published."""
    with computing(settings, build, "validate") as task:
        store_numbers(task.work, task.sources, signed(left_out.keys(task.pg)))


def _log_differences(settings: Settings, build: int) -> None:
    with computing(settings, build, "report") as task:
        pg, month = task.pg, task.build.month
        published = builds.published(pg, month)
        found = compare_builds(pg, task.work, published, task.build)
        inputs = order.current_inputs(pg, published, published.settings)
        same_inputs = inputs.input_digest == published.input_digest
        for line in describe(month, found, checks.of_build(pg, build), same_inputs):
            log.info("%s", line)


def _keep(settings: Settings, build: int) -> None:
    """Show the build in the schema `trial`, in place of the trial before."""
    with connect(settings) as pg:
        # A retry finds it kept if the first try died just after that.
        if builds.get(pg, build).state != "tried":
            grant_roles(pg)
            define_trial_views(pg)
            _replace_last_trial(settings, build)
        tidy(pg)


def _replace_last_trial(settings: Settings, build: int) -> None:
    with computing(settings, build, "publish") as task, month_order_lock(task.pg):
        overtaken(task.pg, task.build)  # which refuses a trial whose inputs have changed
        checks.refuse_if_unchecked(task.pg, build, task.build.month, ["results"])
        move_all(task.pg, "discard", c.state == "tried")
        move(task.pg, "keep", build, published_at=sa.func.now())


_INSTEAD: dict[str, Callable[..., None]] = {
    "load": _nothing,
    "reduce": _nothing,
    "validate": _list_numbers,
    "report": _log_differences,
    "publish": _keep,
}
