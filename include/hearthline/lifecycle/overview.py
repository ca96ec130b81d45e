"""Each month's state, for `hearthline status` and the page in Airflow."""

from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from hearthline.findings import Outcome
from hearthline.lifecycle.changes import changes_since_publication
from hearthline.lifecycle.liveness import record_lost_runs
from hearthline.settings import Settings
from hearthline.warehouse import builds, checks, figures
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect

_MONTHS = sa.table(
    "months",
    *map(sa.column, ("month", "revision", "is_stale", "lines", "households", "income_auc")),
    schema="analytics",
)


@dataclass(frozen=True)
class MonthState:
    month: date
    state: str  # published or stale if analysts see it, else the state of its latest build
    revision: int | None
    lines: int | None
    households: int | None
    ids_kept: float | None
    income_auc: float | None
    failures: list[Outcome]  # of its latest build, published or not
    message: str
    changes: str = ""  # to its files or settings, since it was published


def month_states(settings: Settings) -> list[MonthState]:
    """Runs that were killed are recorded first, so that none is shown as running."""
    record_lost_runs(settings)
    with connect(settings) as pg:
        served = {row.month: row for row in pg.execute(_MONTHS.select())}
        live = builds.where(pg, builds.is_attempt())
        return [
            _state(pg, settings, list(attempts), served.get(month))
            for month, attempts in groupby(live, lambda build: build.month)
        ]


def _state(pg: Postgres, settings: Settings, attempts: list[Build], served: Any) -> MonthState:
    latest = attempts[-1]
    failures = [outcome for outcome in checks.of_build(pg, latest.id) if not outcome.passed]
    message = latest.message or ""
    if not served:
        return MonthState(
            latest.month, latest.state, None, None, None, None, None, failures, message
        )
    if latest.state != "published":
        message = f"A later run is {latest.state}. {message}".replace("is crashed", "crashed")
    build = builds.published(pg, latest.month)
    identity = figures.household_counts(pg, build.id)
    compared = identity["lines_compared"]
    return MonthState(
        month=latest.month,
        state="stale" if served.is_stale else "published",
        revision=served.revision,
        lines=served.lines,
        households=served.households,
        ids_kept=identity["lines_kept_id"] / compared if compared else None,
        income_auc=served.income_auc,
        failures=failures,
        message=message,
        changes=changes_since_publication(pg, settings, build),
    )
