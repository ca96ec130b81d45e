"""Runs that end without a word."""

from contextlib import contextmanager

import sqlalchemy as sa

from hearthline.lifecycle.liveness import LONGEST_PAUSE, at_work, attend
from hearthline.lifecycle.overview import month_states
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect
from tests.deliveries import FEB, JAN


@contextmanager
def worker(settings):
    """A connection whose locks are gone when the block ends, and not a moment later."""
    with connect(settings) as pg:
        yield pg
        pg.execute(sa.select(sa.func.pg_advisory_unlock_all()))


def states(settings):
    return [month.state for month in month_states(settings)]


def test_a_killed_run_is_crashed_once_its_last_worker_has_gone(settings, alerts):
    with worker(settings) as other, at_work(other, "run", "load 1"):
        builds.start(other, JAN, run_id="run")
        with worker(settings) as killed:
            attend(killed, "run", "load 0")
        assert states(settings) == ["running"]
    assert states(settings) == states(settings) == ["crashed"]
    assert [(alert.kind, alert.month) for alert in alerts] == [("crashed", JAN)]


def test_a_run_between_tasks_is_given_up_only_when_all_has_long_been_quiet(settings, alerts):
    with worker(settings) as pg, at_work(pg, "queued", "load 0"):
        queued = builds.start(pg, JAN, run_id="queued")
    assert states(settings) == ["running"]
    with worker(settings) as pg:
        long_ago = sa.func.now() - 2 * LONGEST_PAUSE
        with at_work(pg, "slow", "load 0"):
            slow = builds.start(pg, FEB, run_id="slow")
            for build in (queued, slow):
                builds.update(pg, build, active_at=long_ago)
            assert states(settings) == ["running", "running"]
    with connect(settings) as pg:
        assert states(settings) == ["running", "running"]
        builds.update(pg, slow, active_at=long_ago)
    assert states(settings) == ["crashed", "crashed"]
    assert len(alerts) == 2
