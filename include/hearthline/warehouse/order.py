"""The order of months: when one waits, what it reads, and when it replaces what analysts see.

Every function here but `next_due` runs inside `in_turn`.
"""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from typing import Any

from hearthline.months import add_months
from hearthline.warehouse import builds, checks, left_out
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres

GAP = "gap"


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Plan:
    """What a build of a month would read now."""

    recipe: str  # two builds with one recipe give the same tables
    previous_id: int | None
    replaces_id: int | None
    deliveries: dict[str, int]
    settings: dict[str, Any]
    revision: int


def plan(pg: Postgres, build: Build, settings: dict[str, Any]) -> Plan:
    earlier = builds.published_before(pg, build.month)
    replaced = builds.where(pg, "state IN ('published', 'withdrawn') AND month = %s", build.month)
    previous = earlier[-1].id if earlier else None
    (fingerprint,) = pg.execute(
        "SELECT coalesce(fingerprint, id::text) FROM hearthline.deliveries WHERE id = %s",
        [build.delivery_id],
    ).fetchall()[0]
    return Plan(
        recipe=digest(fingerprint, previous, settings, left_out.digest(pg), version("hearthline")),
        previous_id=previous,
        replaces_id=replaced[-1].id if replaced else None,
        deliveries={b.month.isoformat(): b.delivery_id for b in [*earlier, build]},
        settings=settings,
        revision=replaced[-1].revision + 1 if replaced else 1,
    )


def is_needless(pg: Postgres, build: Build, recipe: str) -> bool:
    """Retire the build if what is published is the same. Its ask still outranks earlier ones."""
    for served in builds.where(pg, "state = 'published' AND month = %s", build.month):
        if served.recipe == recipe:
            builds.update(pg, served.id, request=max(served.request, build.request))
            _supersede(pg, build, keep=served.id)
            return True
    return False


def awaited(pg: Postgres, month: date) -> date | None:
    """The month that must be published before this one can be, if any."""
    before = add_months(month, -1)
    begun = builds.where(pg, "month <= %s AND state IN ('published', 'running', 'waiting')", month)
    served = {build.month for build in begun if build.state == "published"}
    first = all(build.month == month for build in begun)
    return (
        None if first or served & {month, before} or GAP in checks.accepted(pg, month) else before
    )


def is_expected(pg: Postgres, month: date) -> bool:
    """Whether some run will publish the month with no one's help: it or its forerunner is on."""
    states = {build.state for build in builds.where(pg, "month = %s", month)}
    if "running" in states:
        return True
    missing = awaited(pg, month)
    return "waiting" in states and (missing is None or is_expected(pg, missing))


def wait(pg: Postgres, build: Build, message: str) -> None:
    """End the build's run, and leave its delivery to a woken one."""
    give_up(pg, build, ["waiting"])
    builds.update(pg, build.id, state="waiting", message=message)


def give_up(pg: Postgres, build: Build, states: list[str]) -> None:
    """Retire the month's other builds in those states, unless they were asked for later."""
    pg.execute(
        "UPDATE hearthline.builds SET state = 'superseded' "
        "WHERE month = %s AND id <> %s AND state = ANY(%s) AND request <= %s",
        [build.month, build.id, states, build.request],
    )


def serve(pg: Postgres, build: Build) -> None:
    """Move the month's pointer to the build."""
    _supersede(pg, build, keep=build.id)
    pg.execute(
        "INSERT INTO hearthline.published VALUES (%s, %s) "
        "ON CONFLICT (month) DO UPDATE SET build_id = excluded.build_id",
        [build.month, build.id],
    )
    pg.execute(
        "UPDATE hearthline.builds SET state = 'published', message = NULL, published_at = now() "
        "WHERE id = %s",
        [build.id],
    )


def withdraw(pg: Postgres, build: Build) -> None:
    """Remove the month's pointer. Runs that were asked for before now can't bring it back."""
    latest = max(other.request for other in builds.where(pg, "month = %s", build.month))
    _supersede(pg, replace(build, request=latest), keep=build.id)
    pg.execute("DELETE FROM hearthline.published WHERE month = %s", [build.month])
    builds.update(pg, build.id, state="withdrawn")


def to_wake(pg: Postgres, month: date) -> Build | None:
    """The build whose delivery a woken run of the month should use; None if it isn't due."""
    due = builds.where(
        pg,
        """month = %s AND (state = 'waiting' OR id IN (
            SELECT build_id FROM hearthline.served AS s WHERE outdated AND NOT EXISTS (
                -- The same rerun was refused already, and would be again.
                SELECT FROM hearthline.builds AS failed
                WHERE failed.state = 'refused' AND failed.request = builds.request
                  AND failed.month = s.month
                  AND failed.previous_id IS NOT DISTINCT FROM s.build_before
            )
        ))""",
        month,
    )
    if not due or awaited(pg, month):
        return None
    return max(due, key=lambda build: (build.request, build.id))


def next_due(pg: Postgres) -> Build | None:
    """The build to wake in the earliest month that is stale, or waiting and ready."""
    months = pg.execute(
        "SELECT month FROM hearthline.builds WHERE state = 'waiting' "
        "UNION SELECT month FROM hearthline.served WHERE outdated ORDER BY month"
    ).fetchall()
    return next(filter(None, (to_wake(pg, month) for (month,) in months)), None)


def _supersede(pg: Postgres, build: Build, keep: int) -> None:
    pg.execute(
        "UPDATE hearthline.builds SET state = 'superseded', retired_in = pg_current_xact_id()::xid "
        "WHERE month = %s AND id <> %s AND state <> 'superseded' "
        "AND (request <= %s OR state IN ('published', 'withdrawn'))",
        [build.month, keep, build.request],
    )
