"""What every step of a build begins with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from hearthline.errors import NothingToDo, Refusal
from hearthline.feeds.listing import listing
from hearthline.graph.sources import Sources
from hearthline.settings import Settings
from hearthline.warehouse import builds, order
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect, hold, in_turn
from hearthline.warehouse.frames import Frames
from hearthline.workspace import Workspace, workspace

log = logging.getLogger("hearthline")

# Steps share this lock. Erasure and retention, which change what steps read, take it alone.
STORED_DATA = "stored data"
# These may start after another task of their run has failed, which must not undo the failure.
_SIDE_BY_SIDE = ("load", "reduce", "build_graph")


@dataclass(frozen=True)
class Task:
    settings: Settings
    pg: Postgres
    work: Workspace
    build: Build
    frames: Frames

    def start_afresh(self) -> None:
        """Remove the frames that an earlier try of this task left."""
        self.frames.forget()

    @property
    def sources(self) -> Sources:
        return sources_of(self.build)


@contextmanager
def loading(settings: Settings, build: int, name: str) -> Iterator[Task]:
    """Begin a step. One try of a task runs at a time."""
    with connect(settings) as pg:
        hold(pg, STORED_DATA, shared=True)
        hold(pg, f"{build} {name}")
        found = _resume(pg, build, revive=not name.startswith(_SIDE_BY_SIDE))
        frames = Frames(pg, f"{build} {name} {found.delivery_id}")
        with workspace(settings, frames) as work:
            yield Task(settings, pg, work, found, frames)


@contextmanager
def computing(settings: Settings, build: int, name: str) -> Iterator[Task]:
    """Begin a step after `validate`, provided that what the build reads is still current."""
    with loading(settings, build, name) as task:
        if is_mended(task) or (task.build.recipe and task.build.settings != settings.of_results()):
            raise Refusal(
                f"The files or settings of {task.build.month:%Y-%m} changed after `validate`. "
                "Run the month again, or clear its tasks from `validate` on."
            )
        with in_turn(task.pg):
            ending = overtaken(task.pg, task.build)
        if ending:
            raise ending
        task.start_afresh()
        yield task


def overtaken(pg: Postgres, build: Build) -> NothingToDo | None:
    """If another run changed what this one reads, end it: it is woken anew if still needed."""
    build = builds.get(pg, build.id)
    plan = order.plan(pg, build, build.settings)
    if order.is_needless(pg, build, plan.recipe):
        return NothingToDo(f"Another run has published {build.month:%Y-%m}.")
    current = (plan.recipe, plan.replaces_id) == (build.recipe, build.replaces_id)
    if current and not order.awaited(pg, build.month):
        return None
    message = f"What {build.month:%Y-%m} read has changed meanwhile, so it starts again."
    order.wait(pg, build, message)
    return NothingToDo(message)


def sources_of(build: Build) -> Sources:
    deliveries = {date.fromisoformat(month): d for month, d in build.deliveries.items()}
    return Sources(build.id, build.month, deliveries, build.previous_id)


def folder_of(settings: Settings, month: date) -> Path:
    return settings.inbox / f"{month:%Y-%m}"


def inbox_state(settings: Settings, month: date) -> str:
    """Changes when the month's files do, or the way they are to be read."""
    return order.digest(listing(folder_of(settings, month)), settings.of_reading())


def is_mended(task: Task) -> bool:
    """Whether the build failed, and its task was cleared after the files were changed."""
    build = task.build
    if not (build.resumed and build.inbox_seen):
        return False
    return build.inbox_seen != inbox_state(task.settings, build.month)


def _resume(pg: Postgres, build: int, revive: bool) -> Build:
    with in_turn(pg):
        found = builds.get(pg, build)
        if found.state in ("published", "withdrawn"):
            raise NothingToDo(f"This run of {found.month:%Y-%m} is over. Trigger a new one.")
        if found.state != "running":
            builds.update(pg, build, resumed=True)
            if revive:
                builds.update(pg, build, state="running", message=None)
        return builds.get(pg, build)
