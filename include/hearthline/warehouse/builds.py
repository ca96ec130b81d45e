"""Read and write builds. A build is one attempt at computing and publishing a month."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any

import sqlalchemy as sa

from hearthline.errors import NothingToDo, Refusal
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.partitioned import Owner

c = months.builds.c
IS_PUBLISHED = c.state == "published"
TRIAL_STATES = ("trying", "tried")
IS_TRIAL = c.state.in_(TRIAL_STATES)


def is_attempt(state: sa.ColumnElement[str] = c.state) -> sa.ColumnElement[bool]:
    """The condition that a build counts towards its month's state: not superseded or a trial."""
    return state.not_in(["superseded", *TRIAL_STATES])


@dataclass(frozen=True)
class Build:
    """A row of `tables.months.builds`, where the columns are described."""

    id: int
    month: date
    request: int
    run_id: str
    state: str
    message: str | None
    resumed: bool
    delivery_id: int
    inbox_seen: str | None
    input_digest: str | None
    previous_id: int | None
    replaces_id: int | None
    settings: dict[str, Any]
    revision: int

    @property
    def owner(self) -> Owner:
        """The owner of the build's partitions, in the tables that are not sharded."""
        return Owner(self.id, self.month)

    @property
    def is_trial(self) -> bool:
        return self.state in TRIAL_STATES


def where(pg: Postgres, *conditions: sa.ColumnElement[bool]) -> list[Build]:
    """The builds that meet the conditions, by month and then oldest first."""
    query = sa.select(*(c[field.name] for field in fields(Build))).where(*conditions)
    return [Build(*row) for row in pg.execute(query.order_by(c.month, c.id))]


def get(pg: Postgres, build: int) -> Build:
    found = where(pg, c.id == build, c.state != "superseded")
    if not found:
        raise NothingToDo("A later run of this month has taken this one's place.")
    return found[0]


def published(pg: Postgres, month: date | None = None) -> Build:
    """The build that analysts see for the month, or for the newest month."""
    found = where(pg, IS_PUBLISHED, c.month == month if month else sa.true())
    if not found:
        subject = f"{month:%Y-%m} is not" if month else "No month is"
        raise Refusal(f"{subject} published. `hearthline status` shows what is.")
    return found[-1]


def published_before(pg: Postgres, month: date) -> list[Build]:
    """The builds that analysts see for the earlier months, oldest first."""
    return where(pg, IS_PUBLISHED, c.month < month)


def start(
    pg: Postgres,
    month: date,
    request: int | None = None,
    run_id: str | None = None,
    trial: bool = False,
) -> int:
    values: dict[str, object] = {
        "month": month,
        "run_id": run_id,
        "state": "trying" if trial else "running",
    }
    values |= {"request": request} if request else {}
    return pg.execute(months.builds.insert().values(values).returning(c.id)).scalar_one()


def update(pg: Postgres, build: int, **values: Any) -> None:
    assert "state" not in values, "A build's state changes only through `lifecycle.states.move`."
    pg.execute(months.builds.update().where(c.id == build).values(values))


def record_inputs(pg: Postgres, build: int, deliveries: list[int]) -> None:
    pg.execute(months.build_inputs.delete().filter_by(build_id=build))
    rows = [{"build_id": build, "delivery_id": delivery} for delivery in deliveries]
    pg.execute(months.build_inputs.insert(), rows)


def inputs(build: int) -> sa.Select:
    """The IDs of the deliveries that the build reads."""
    return sa.select(months.build_inputs.c.delivery_id).filter_by(build_id=build)
