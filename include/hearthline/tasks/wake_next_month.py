"""Find the month to run next: the earliest that is stale, or was waiting and is ready."""

from dataclasses import dataclass
from datetime import date

from hearthline.lifecycle import order
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect


@dataclass(frozen=True)
class Wake:
    month: date
    token: str  # the same for everyone who would wake the month for the same reason


def is_unfinished(settings: Settings, build: int) -> bool:
    """A build that is still running when its run's other tasks are over was cut short."""
    with connect(settings) as pg:
        under_way = builds.c.state.in_(["running", "trying"])
        return bool(builds.where(pg, builds.c.id == build, under_way))


def next_wake(settings: Settings) -> Wake | None:
    with connect(settings) as pg:
        due = order.next_due(pg)
        if not due:
            return None
        earlier = builds.published_before(pg, due.month)
        # After a failure the token is new, so that the next publication tries the month again.
        failed = builds.where(
            pg, builds.c.state.in_(["refused", "crashed"]), builds.c.month == due.month
        )
        reasons = [due, *earlier[-1:], *failed[-1:]]
        return Wake(due.month, "-".join(str(build.id) for build in reasons))
