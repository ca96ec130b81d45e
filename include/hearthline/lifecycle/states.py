"""The states of a build, and the one table of transitions between them.

A build starts as `running`, or as `trying` if it is a trial. Every later change goes through `move`
or `move_all`, so nothing that is missing from `TRANSITIONS` can happen. docs/operating.md draws the
table.
"""

from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hearthline.errors import NothingToDo
from hearthline.warehouse import builds
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import months

State = Literal[
    "running", "waiting", "refused", "crashed", "published", "withdrawn", "superseded", "trying",
    "tried",
]  # fmt: skip
Event = Literal[
    "wait", "refuse", "crash", "resume", "publish", "withdraw", "supersede", "keep", "discard"
]


class Transition(NamedTuple):
    sources: tuple[State, ...]
    target: State


TRANSITIONS: dict[Event, Transition] = {
    "wait": Transition(("running",), "waiting"),
    "refuse": Transition(("running",), "refused"),
    "crash": Transition(("running",), "crashed"),
    "resume": Transition(("waiting", "refused", "crashed"), "running"),
    "publish": Transition(("running",), "published"),
    "withdraw": Transition(("published",), "withdrawn"),
    "supersede": Transition(
        ("running", "waiting", "refused", "crashed", "published", "withdrawn"), "superseded"
    ),
    "keep": Transition(("trying",), "tried"),
    "discard": Transition(("trying", "tried"), "superseded"),
}


def move_all(pg: Postgres, event: Event, *conditions: sa.ColumnElement[bool], **values: Any) -> int:
    """Apply the event to the builds that meet the conditions and whose state allows it.

    `values` are other columns to set. Returns how many builds moved.
    """
    sources, target = TRANSITIONS[event]
    update = months.builds.update().where(builds.c.state.in_(sources), *conditions)
    return pg.execute(update.values(state=target, **values)).rowcount


def move(pg: Postgres, event: Event, build: int, **values: Any) -> None:
    """Apply the event to one build. If something else has ended its run meanwhile, end the task."""
    if not move_all(pg, event, builds.c.id == build, **values):
        found = builds.get(pg, build)
        raise NothingToDo(f"This run of {found.month:%Y-%m} has ended already, as {found.state}.")
