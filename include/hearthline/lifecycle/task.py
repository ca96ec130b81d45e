"""What every task of a build begins with: its locks, its connections and its build's state."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hearthline.errors import NothingToDo, Refusal
from hearthline.lifecycle import order
from hearthline.lifecycle.inbox import inbox_state
from hearthline.lifecycle.liveness import at_work
from hearthline.lifecycle.states import move
from hearthline.settings import Settings
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace, workspace
from hearthline.warehouse import builds, checks, deliveries
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, advisory_lock, connect, month_order_lock
from hearthline.warehouse.store import PostgresStore, postgres_store
from hearthline.warehouse.tables.partitioned import Owner

log = logging.getLogger("hearthline")

# Tasks share this lock. Erasure and retention, which change what tasks read, take it alone.
STORED_DATA = "stored data"
# These may start after another task of their run has failed, which must not undo the failure.
_SIDE_BY_SIDE = ("load", "reduce", "build_graph")


@dataclass(frozen=True)
class Task:
    settings: Settings
    pg: Postgres
    store: PostgresStore
    work: Workspace
    build: Build

    @property
    def sources(self) -> Sources:
        return sources_of(self.pg, builds.get(self.pg, self.build.id))


@contextmanager
def loading(settings: Settings, build: int, name: str) -> Iterator[Task]:
    """Begin a task. One try of it runs at a time, and its tables are stored when it ends."""
    with connect(settings) as pg, at_work(pg, builds.get(pg, build).run_id, name):
        advisory_lock(pg, STORED_DATA, shared=True)
        advisory_lock(pg, f"{build} {name}")
        found = _resume(pg, build, revive=not name.startswith(_SIDE_BY_SIDE))
        try:
            with postgres_store(settings) as store, workspace(settings, store) as work:
                yield Task(settings, pg, store, work, found)
        except Refusal:
            builds.get(pg, build)  # if it was superseded meanwhile, that is why its tables are gone
            raise


@contextmanager
def computing(settings: Settings, build: int, name: str) -> Iterator[Task]:
    """Begin a task after `validate`, provided that what the build reads is still current."""
    with loading(settings, build, name) as task:
        refuse_if_inbox_changed(task)
        if task.build.input_digest and task.build.settings != settings.of_results():
            raise Refusal(
                f"The settings of {task.build.month:%Y-%m} changed after `validate`. "
                "Run the month again, or clear its tasks from `validate` on."
            )
        with month_order_lock(task.pg):
            ending = overtaken(task.pg, task.build)
        if ending:
            raise ending
        refuse_if_expired(task)  # retention may have run since the task before
        if name not in ("report", "publish"):  # the rest change the results, or judge them anew
            checks.forget(task.pg, build, "results")
        # Marking a failed task as a success in Airflow does not get a month past its checks.
        if not task.build.is_trial:
            checks.refuse_if_blocked(task.build.month, checks.of_build(task.pg, build))
        yield task


def overtaken(pg: Postgres, build: Build) -> NothingToDo | None:
    """If another run changed what this one reads, end it: it is woken anew if still needed."""
    build = builds.get(pg, build.id)
    inputs = order.current_inputs(pg, build, build.settings)
    current = (inputs.input_digest, inputs.replaces_id) == (build.input_digest, build.replaces_id)
    if build.is_trial:  # which is neither woken nor held up by another month
        if current:
            return None
        raise Refusal(f"What the trial of {build.month:%Y-%m} read has changed. Start a new one.")
    if order.supersede_if_unchanged(pg, build, inputs.input_digest):
        return NothingToDo(f"Another run has published {build.month:%Y-%m}.")
    if current and not order.awaited(pg, build.month):
        return None
    message = f"What {build.month:%Y-%m} read has changed meanwhile, so it starts again."
    order.wait(pg, build, message)
    return NothingToDo(message)


def sources_of(pg: Postgres, build: Build) -> Sources:
    read = deliveries.where(pg, deliveries.c.id.in_(builds.inputs(build.id)))
    earlier = builds.where(pg, builds.c.id == build.previous_id)
    return Sources(
        build=Owner(build.id, build.month, read[-1].shards),
        deliveries=[delivery.owner for delivery in read],
        previous=earlier[0].owner if earlier else None,
    )


def refuse_if_inbox_changed(task: Task) -> None:
    """For a task that was cleared alone after its files were mended, so that none were loaded."""
    build = task.build
    seen = build.inbox_seen if build.resumed else None
    if seen and seen != inbox_state(task.settings, build.month):
        raise Refusal(
            f"The files or settings of {build.month:%Y-%m} changed after they were loaded. "
            "Run the month again, or clear this task together with its downstream tasks."
        )


def refuse_if_expired(task: Task) -> None:
    month = task.build.month
    if gone := order.newest_expired(task.pg, task.settings, task.build):
        raise Refusal(
            f"{month:%Y-%m} cannot be computed any more: retention has dropped the events of "
            f"{gone:%Y-%m}. What is published stands."
        )


def _resume(pg: Postgres, build: int, revive: bool) -> Build:
    with month_order_lock(pg):
        found = builds.get(pg, build)
        if found.state in ("published", "withdrawn", "tried"):
            raise NothingToDo(f"This run of {found.month:%Y-%m} is over. Trigger a new one.")
        if found.state not in ("running", "trying"):
            builds.update(pg, build, resumed=True)
            if revive:
                move(pg, "resume", build, message=None)
        return builds.get(pg, build)
