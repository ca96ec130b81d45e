"""Find the runs that were killed before they could record it.

Whoever works on a run holds a lock in Postgres and has a row in `running_tasks`. A task that ends
in any orderly way removes its row. A killed one leaves the row, and Postgres releases its lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.lifecycle.outcome import record_failure
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.builds import c
from hearthline.warehouse.connection import (
    Postgres,
    advisory_lock,
    connect,
    is_locked,
    is_read_only,
    transaction,
)
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.months import running_tasks

# Between two of a scheduler's tasks nobody holds the lock. This is three times as long as Airflow
# lets a task stay queued by default. A run that is wrongly given up resumes with its next tasks.
LONGEST_PAUSE = timedelta(minutes=30)
_IS_RUNNING = c.state == "running"


def attend(pg: Postgres, run_id: str, task: str) -> None:
    """From now on, the run is lost if its build is still running when this connection ends."""
    advisory_lock(pg, _lock_of(run_id), shared=True)
    pg.execute(insert(running_tasks).values(run_id=run_id, task=task).on_conflict_do_nothing())


@contextmanager
def at_work(pg: Postgres, run_id: str, task: str) -> Iterator[None]:
    """Attend the run for the length of one task."""
    attend(pg, run_id, task)
    try:
        yield
    finally:
        with suppress(sa.exc.SQLAlchemyError):  # the connection may be what failed
            own = months.builds.update().where(c.run_id == run_id, _IS_RUNNING)
            pg.execute(own.values(active_at=sa.func.now()))
            pg.execute(running_tasks.delete().filter_by(run_id=run_id, task=task))


def record_lost_runs(settings: Settings) -> None:
    """Mark as crashed, with an alert, each running build that nobody works on any more."""
    with connect(settings) as pg:
        if is_read_only(pg):  # a replica can neither see the locks nor record anything
            return
        runs = sa.select(c.run_id).where(_IS_RUNNING).union(sa.select(running_tasks.c.run_id))
        with transaction(pg):  # no task of an unattended run can begin until this ends
            known = pg.scalars(runs).all()
            unattended = [run for run in known if not is_locked(pg, _lock_of(run))]
            left = running_tasks.delete().where(running_tasks.c.run_id.in_(unattended))
            lost = pg.scalars(left.returning(running_tasks.c.run_id)).all()
            # While any other run is at work, these may only be waiting for a slot in the pool.
            if unattended == known and _has_long_been_quiet(pg):
                lost = unattended
            for build in builds.where(pg, _IS_RUNNING, c.run_id.in_(lost)):
                record_failure(settings, build.month, build.id, None, None)


def _has_long_been_quiet(pg: Postgres) -> bool:
    latest = sa.func.max(sa.func.greatest(c.active_at, c.published_at))
    return bool(pg.scalar(sa.select(latest < sa.func.now() - LONGEST_PAUSE)))


def _lock_of(run_id: str) -> str:
    return f"run {run_id}"
