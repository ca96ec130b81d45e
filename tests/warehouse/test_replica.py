"""A reader on a streaming replica gets the rows of its snapshot or an error, never no rows."""

import subprocess
import time
from contextlib import contextmanager
from datetime import date
from itertools import count

import psycopg
import pytest

from hearthline.lifecycle.tidy import tidy
from hearthline.local import postgres
from hearthline.settings import Settings
from hearthline.warehouse import partitions
from hearthline.warehouse.connection import connect, transaction
from hearthline.warehouse.tables import results
from hearthline.warehouse.tables.partitioned import Owner

REPLICATION = {
    "wal_level": "replica",
    "max_wal_senders": 4,
    "max_standby_streaming_delay": 0,
    "wal_receiver_status_interval": 1,
    "wal_retrieve_retry_interval": 20,
    "autovacuum": "off",
    "fsync": "off",
}
MONTHS = (date(year, 1, 1) for year in count(2000))


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """A connection to the primary, and the replica's URL."""
    first, second = tmp_path_factory.mktemp("primary"), tmp_path_factory.mktemp("replica")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postgres, "OPTIONS", postgres.OPTIONS | REPLICATION)
        with postgres.embedded(first) as url, connect(Settings(database_url=url)) as primary:
            with (first / "postgres/data/pg_hba.conf").open("a") as rules:
                rules.write("local replication all trust\n")
            primary.exec_driver_sql("SELECT pg_reload_conf()")
            copy = [postgres.bin_dir() / "pg_basebackup", "-RN", "--checkpoint=fast", "-d", url]
            subprocess.run([*copy, "-D", second / "postgres/data"], check=True)
            with postgres.embedded(second) as replica:
                yield primary, replica


def publish(pg, month):
    """Point the month at a new build of one line, and tidy as the task does."""
    run = pg.exec_driver_sql
    with transaction(pg):
        run("UPDATE hearthline.builds SET state = 'superseded' WHERE month = %s", (month,))
        run("DELETE FROM hearthline.published WHERE month = %s", (month,))
        build = run(
            "INSERT INTO hearthline.builds (month, state, published_at) "
            "VALUES (%s, 'published', now()) RETURNING id",
            (month,),
        ).scalar()
        run("INSERT INTO hearthline.published VALUES (%s, %s)", (month, build))
        statements, attach = partitions.creation(results.line_income, Owner(build, month), 0)
        run(";".join([*statements, attach]))
        run(f"INSERT INTO hearthline.line_income_{build} (line, source) VALUES ('{build}', 'none')")
    tidy(pg)
    return build


def until(found):
    deadline = time.monotonic() + 60
    while not found():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as pg:
        return pg.execute(query).fetchone()[0]


def catch_up(primary, replica):
    primary.exec_driver_sql("COMMENT ON SCHEMA public IS 'A commit flushes the log.'")
    end = primary.exec_driver_sql("SELECT pg_current_wal_flush_lsn()").scalar()
    until(lambda: ask(replica, f"SELECT pg_last_wal_replay_lsn() >= '{end}'"))


def configure(replica, name, value):
    with psycopg.connect(replica, autocommit=True) as pg:
        pg.execute(psycopg.sql.SQL(f"ALTER SYSTEM SET {name} = {{}}").format(value))
        pg.execute("SELECT pg_reload_conf()")


def senders(primary):
    """For each connected replica, whether it has reported its readers' snapshots."""
    return primary.exec_driver_sql("SELECT backend_xmin NOTNULL FROM pg_stat_replication").all()


@contextmanager
def streaming(primary, replica):
    yield


@contextmanager
def lagging(primary, replica):
    ask(replica, "SELECT pg_wal_replay_pause()")
    yield
    ask(replica, "SELECT pg_wal_replay_resume()")


@contextmanager
def disconnected(primary, replica):
    source = ask(replica, "SHOW primary_conninfo")
    configure(replica, "primary_conninfo", "")
    until(lambda: not senders(primary))
    yield
    configure(replica, "primary_conninfo", source)


@pytest.mark.parametrize("state", [streaming, lagging, disconnected])
@pytest.mark.parametrize("feedback", ["off", "on"])
def test_republishing_never_empties_a_month_under_a_reader(servers, feedback, state):
    (primary, replica), month = servers, next(MONTHS)
    configure(replica, "hot_standby_feedback", feedback)
    until(lambda: senders(primary) == [(feedback == "on",)])
    old = publish(primary, month)
    catch_up(primary, replica)
    lines = f"SELECT line FROM analytics.line_income WHERE month = '{month}'"
    reader = psycopg.connect(replica)
    reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    reader.execute("SELECT 1")  # takes the snapshot, and no lock
    with state(primary, replica):
        new = publish(primary, month)
    catch_up(primary, replica)
    if feedback == "on" and state is not disconnected:
        assert reader.execute(lines).fetchall() == [(str(old),)]
    else:
        with pytest.raises(psycopg.OperationalError):
            reader.execute(lines)
    reader.close()
    assert ask(replica, lines) == str(new)
    until(lambda: tidy(primary) or not partitions.of_owners(primary, [old]))
