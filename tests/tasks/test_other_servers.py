"""A month on a Postgres that was set up for other work. One run meets it all, to save time."""

import subprocess

import psycopg
import psycopg2
import pytest

from hearthline.lifecycle.causes import describe
from hearthline.lifecycle.overview import month_states
from hearthline.local.postgres import bin_dir
from hearthline.warehouse import passed_through
from hearthline.warehouse.connection import connect
from tests.deliveries import JAN, changed, rows, run
from tests.pgbouncer import pgbouncer

DEFAULTS = {
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "iso_8601",
    "TimeZone": "America/Mexico_City",
    "default_transaction_isolation": "serializable",
}


def test_a_month_publishes_in_latin1_with_a_publication_a_pooler_and_a_running_backup(
    fresh, server, edit, clean_tables
):
    url = server.replace("hearthline@/hearthline", "operator@/latin")
    with psycopg.connect(server, autocommit=True) as pg:
        pg.execute("CREATE DATABASE latin OWNER operator ENCODING 'LATIN1' TEMPLATE template0")
        for name, value in DEFAULTS.items():
            pg.execute(f"ALTER ROLE operator IN DATABASE latin SET {name} = '{value}'")
    as_superuser = changed(fresh, database_url=server.replace("/hearthline?", "/latin?"))
    with psycopg.connect(as_superuser.database_url.get_secret_value()) as pg:
        pg.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    edit(fresh, "2026-01/subscribers.csv", lambda lines: lines.assign(broadband="Peña"))
    with pgbouncer(changed(fresh, database_url=url), pool_mode="session") as pooled:
        with connect(pooled) as pg:
            passed_through.add_to_subscribers(pg, pooled)
            passed_through.add_to_members(pg, pooled)
            with pytest.raises(psycopg2.DataError) as foreign:
                pg.connection.cursor().execute("SELECT 'Łódź'")
            assert "ENCODING 'UTF8'" in describe(foreign.value)
        dump = [bin_dir() / "pg_dump", as_superuser.database_url.get_secret_value()]
        with subprocess.Popen(dump, stdout=subprocess.PIPE, pipesize=4096) as backup:
            backup.stdout.read(1)  # it has its locks by now, and stops when the pipe is full
            run(pooled, JAN)
            assert backup.poll() is None
            backup.stdout.read()
        assert backup.returncode == 0
        assert [state.month for state in month_states(pooled)] == [JAN]
    assert rows(as_superuser, "SELECT DISTINCT broadband FROM household_members") == [("Peña",)]
    homes = rows(as_superuser, "SELECT * FROM households AS t ORDER BY t::text")
    assert homes == [home for home in clean_tables["households"] if home[0] == JAN]
