"""Behind PgBouncer: refused unless each client has a session to itself."""

from contextlib import ExitStack, contextmanager

import pytest

from hearthline.errors import Refusal
from hearthline.warehouse.connection import advisory_lock, connect
from tests import deliveries
from tests.pgbouncer import pgbouncer

LEFT_BEHIND = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture(scope="module")
def settings(new_settings):
    with connect(made := new_settings()):
        return made


@contextmanager
def sessions(pooled, count):
    """So many of the pool's sessions, each kept by a transaction."""
    with ExitStack() as stack:
        held = [stack.enter_context(deliveries.connect(pooled)) for _ in range(count)]
        for pg in held:
            pg.execute("SELECT 1")
        yield held


@pytest.mark.parametrize(("size", "rotating"), [(1, 0), (2, 0), (2, 1), (3, 1)])
def test_transaction_mode_is_refused_and_leaves_nothing_behind(settings, size, rotating):
    pool = {"default_pool_size": size, "server_round_robin": rotating}
    with pgbouncer(settings, pool_mode="transaction", **pool) as pooled:
        with sessions(pooled, size):
            pass  # which fills the pool
        with pytest.raises(Refusal, match="pool_mode = session"), connect(pooled):
            pass
        with sessions(pooled, size) as held:
            assert [pg.execute(LEFT_BEHIND).fetchall() for pg in held] == [[]] * size


def test_session_mode_works_and_locks_end_with_their_connection(settings):
    with pgbouncer(settings, pool_mode="session", default_pool_size=2) as pooled:
        with connect(pooled) as pg:
            advisory_lock(pg, "a task")
        with sessions(pooled, 2) as held:
            assert [pg.execute(LEFT_BEHIND).fetchall() for pg in held] == [[], []]
