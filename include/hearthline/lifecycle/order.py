"""The order of months: when one waits, what it reads, and when it replaces what analysts see.

Every function here that writes runs inside `month_order_lock`.
"""

from dataclasses import asdict, dataclass, replace
from datetime import date
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.lifecycle.inbox import digest
from hearthline.lifecycle.states import State, move, move_all
from hearthline.months import add_months
from hearthline.settings import Settings
from hearthline.warehouse import acceptances, builds, deliveries, left_out
from hearthline.warehouse.builds import IS_PUBLISHED, Build, c
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.months import served

GAP = "gap"
_WAS_SERVED = c.state.in_(["published", "withdrawn"])


@dataclass(frozen=True)
class Inputs:
    """What a build of a month would read now."""

    input_digest: str  # two builds with one digest give the same tables
    previous_id: int | None
    replaces_id: int | None
    deliveries: list[int]
    settings: dict[str, Any]
    revision: int


def current_inputs(pg: Postgres, build: Build, settings: dict[str, Any]) -> Inputs:
    earlier = builds.published_before(pg, build.month)
    replaced = builds.where(pg, _WAS_SERVED, c.month == build.month)
    previous = earlier[-1].id if earlier else None
    files = deliveries.get(pg, build.delivery_id).fingerprint or str(build.delivery_id)
    return Inputs(
        input_digest=digest(files, previous, settings, left_out.digest(pg), version("hearthline")),
        previous_id=previous,
        replaces_id=replaced[-1].id if replaced else None,
        deliveries=[each.delivery_id for each in [*earlier, build]],
        settings=settings,
        revision=replaced[-1].revision + 1 if replaced else 1,
    )


def fix_inputs(pg: Postgres, build: Build, inputs: Inputs) -> None:
    columns = asdict(inputs)
    builds.record_inputs(pg, build.id, columns.pop("deliveries"))
    builds.update(pg, build.id, **columns)


def supersede_if_unchanged(pg: Postgres, build: Build, input_digest: str) -> bool:
    """Supersede the build if the published one had the same inputs.

    It still counts as the month's latest request, so an older run can't overwrite the month.
    """
    for same in builds.where(pg, IS_PUBLISHED, c.month == build.month):
        if same.input_digest == input_digest:
            builds.update(pg, same.id, request=max(same.request, build.request))
            acceptances.drop_pending(pg, build)
            _supersede(pg, build, keep=same.id)
            return True
    return False


def awaited(pg: Postgres, month: date) -> date | None:
    """The month that must be published before this one can be, if any."""
    before = add_months(month, -1)
    begun = builds.where(pg, c.month <= month, c.state.in_(["published", "running", "waiting"]))
    shown = {build.month for build in begun if build.state == "published"}
    first = all(build.month == month for build in begun)
    skipped = GAP in acceptances.reasons(pg, month)
    return None if first or shown & {month, before} or skipped else before


def is_expected(pg: Postgres, month: date) -> bool:
    """Whether the month will be published unaided: it is running, or waits for one that is."""
    states = {build.state for build in builds.where(pg, c.month == month)}
    if "running" in states:
        return True
    missing = awaited(pg, month)
    return "waiting" in states and (missing is None or is_expected(pg, missing))


def wait(pg: Postgres, build: Build, message: str) -> None:
    """End the build's run. A woken run will later compute the month from the same delivery."""
    move(pg, "wait", build.id, message=message)
    give_up(pg, build, ["waiting"])


def give_up(pg: Postgres, build: Build, states: list[State]) -> None:
    """Supersede the month's other builds in those states, unless they were requested later."""
    others = (c.month == build.month, c.id != build.id, c.request <= build.request)
    move_all(pg, "supersede", *others, c.state.in_(states))


def serve(pg: Postgres, build: Build) -> None:
    """Move the month's pointer to the build."""
    move(pg, "publish", build.id, message=None, published_at=sa.func.now())
    _supersede(pg, build, keep=build.id)
    pointer = insert(months.published).values(month=build.month, build_id=build.id)
    pg.execute(pointer.on_conflict_do_update(index_elements=["month"], set_={"build_id": build.id}))


def withdraw(pg: Postgres, build: Build) -> None:
    """Remove the month's pointer. Runs that were asked for before now can't bring it back."""
    latest = max(other.request for other in builds.where(pg, c.month == build.month))
    _supersede(pg, replace(build, request=latest), keep=build.id)
    pg.execute(months.published.delete().filter_by(month=build.month))
    move(pg, "withdraw", build.id)
    move_all(pg, "discard", c.month == build.month)


def to_wake(pg: Postgres, month: date) -> Build | None:
    """The build whose delivery a woken run of the month should use; None if it isn't due."""
    failed = months.builds.alias("failed").c
    # The same rerun was refused already, and would be again.
    refused_before = sa.exists().where(
        failed.state == "refused",
        failed.request == c.request,
        failed.month == served.c.month,
        failed.previous_id.is_not_distinct_from(served.c.build_before),
    ).correlate(months.builds, served)  # fmt: skip
    outdated = sa.select(served.c.build_id).where(served.c.outdated, ~refused_before)
    due = builds.where(pg, c.month == month, (c.state == "waiting") | c.id.in_(outdated))
    if not due or awaited(pg, month):
        return None
    return max(due, key=lambda build: (build.request, build.id))


def next_due(pg: Postgres) -> Build | None:
    """The build to wake in the earliest month that is stale, or waiting and ready."""
    waiting = sa.select(c.month).filter_by(state="waiting")
    candidates = pg.scalars(waiting.union(sa.select(served.c.month).where(served.c.outdated)))
    return next(filter(None, (to_wake(pg, month) for month in sorted(candidates))), None)


def newest_expired(pg: Postgres, settings: Settings, build: Build) -> date | None:
    """The newest month whose events are dropped, of those that computing the build would need.

    The months after the build's would have to follow it, so their events count too.
    """
    delivery = deliveries.c
    gone = deliveries.where(
        pg,
        delivery.expired,
        delivery.month >= add_months(build.month, 1 - settings.window.months),
        deliveries.ARE_PUBLISHED | (delivery.id == build.delivery_id),
    )
    return gone[-1].month if gone else None


def _supersede(pg: Postgres, build: Build, keep: int) -> None:
    others = (c.month == build.month, c.id != keep, (c.request <= build.request) | _WAS_SERVED)
    move_all(pg, "supersede", *others)
