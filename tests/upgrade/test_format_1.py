"""A warehouse that the first release wrote opens whole. `make_format_1.py` says what is in it."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import psycopg
import pytest

from hearthline.commands.explain import explain
from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.lifecycle.retention import apply_retention
from hearthline.local.postgres import bin_dir, warehouse
from hearthline.privacy.erase import erase
from hearthline.privacy.hiding import hide_opt_outs
from hearthline.settings import Settings
from hearthline.warehouse import acceptances, migrations
from hearthline.warehouse.connection import connect
from tests.deliveries import APR, FEB, JAN, MAR, changed, everything_stored, rows, run, try_month
from tests.tasks.test_tables import WITHOUT_IDENTITY

MAY = APR.replace(month=5)
KILL_OTHERS = """
    SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()
"""
VIEWS = """
    SELECT table_name, string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
    WHERE table_schema = %s GROUP BY 1
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as packed:
        packed.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def lines(archive):
    return json.loads((archive / "lines.json").read_text())


def restore(archive, settings):
    """The old warehouse, and an inbox that holds only the month that it lacks."""
    url = settings.database_url.get_secret_value()
    psql = [bin_dir() / "psql", url, "-qv", "ON_ERROR_STOP=1", "-f", archive / "warehouse.sql"]
    subprocess.run(psql, check=True, capture_output=True)
    shutil.copytree(archive / "inbox" / "2026-04", settings.inbox / "2026-04")
    return changed(settings, pass_through=["broadband"])


def contents(settings, schema, views=None):
    """The rows of a schema's views, or of some views' columns."""
    return {
        view: sorted(rows(settings, f"SELECT {columns} FROM {schema}.{view}"), key=str)
        for view, columns in views or rows(settings, VIEWS, schema)
    }


def migrate(settings):
    with connect(settings):
        pass


@pytest.fixture
def old(archive, settings):
    return restore(archive, settings)


def test_published_tables_are_unchanged_even_after_a_migration_was_cut_off(old, monkeypatch):
    views = rows(old, VIEWS, "analytics")
    before, stored = contents(old, "analytics", views), everything_stored(old)
    assert all(before[view] for view in ("id_changes", "income_comparison", "household_events"))

    def cut_off_at_the_end(script):
        run_script(script)
        if script == "0002_derived.sql":
            rows(old, KILL_OTHERS)

    run_script = migrations.run_script
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "run_script", cut_off_at_the_end)
        with pytest.raises(Exception, match="connection"):
            migrate(old)
    assert everything_stored(old).count("\n") == stored.count("\n")

    migrate(old)
    assert contents(old, "analytics", views) == before
    assert rows(old, WITHOUT_IDENTITY) == []
    assert rows(old, "SELECT sum(payers - accounts) FROM hearthline.households") == rows(
        old, "SELECT count(*) FROM hearthline.household_members WHERE account IS NULL"
    )


def test_a_passed_column_named_person_id_keeps_its_values(old):
    query = "SELECT month, line, {} FROM household_members ORDER BY 1, 2"
    before = rows(old, query.format("broadband"))
    with psycopg.connect(old.database_url.get_secret_value()) as pg:
        pg.execute("""
            ALTER TABLE hearthline.household_members RENAME broadband TO person_id;
            ALTER VIEW analytics.household_members RENAME broadband TO person_id;
            ALTER VIEW analytics.current_household_members RENAME broadband TO person_id
        """)
    migrate(old)
    assert rows(old, query.format("delivered_person_id")) == before
    assert rows(old, "SELECT DISTINCT person_id FROM household_members") == [(None,)]


def test_records_and_edges_are_those_that_loading_the_files_gives(
    old, archive, lines, new_settings
):
    anew = changed(new_settings(), pass_through=["broadband"])
    shutil.copytree(archive / "inbox", anew.inbox)
    run(anew, JAN, FEB, MAR, accept=["id_churn"])
    erase(anew, lines["erased"])
    with connect(old) as pg:
        hide_opt_outs(pg, old)  # as the next run begins by doing
    for schema in ("raw", "graph"):
        views = rows(old, VIEWS, schema)
        found = contents(old, schema, views)
        assert found == contents(anew, schema, views)
        assert all(found.values())


def test_explaining_the_newest_month_reads_its_migrated_edges(old, lines):
    stored = "SELECT xmin::text, count(*) FROM hearthline.edges GROUP BY 1"
    migrate(old)
    before = rows(old, stored)
    assert "one household" in explain(old, lines["together"], MAR)[0]
    assert rows(old, stored) == before != []


def test_an_embedded_home_goes_on_with_its_ids_its_barred_lines_and_its_waiting_month(
    archive, lines, tmp_path
):
    with warehouse(Settings(home=tmp_path, inbox=tmp_path / "inbox", settle_seconds=0)) as home:
        old = restore(archive, home)
        assert "one household" in explain(old, lines["together"], FEB)[0]
        try_month(old, FEB)
        assert rows(old, "SELECT DISTINCT month FROM trial.household_members") == [(FEB,)]
        run(old, APR)
        assert rows(old, "SELECT month, revision, is_stale FROM months ORDER BY 1") == [
            (month, 1 + (month == MAR), False) for month in (JAN, FEB, MAR, APR, MAY)
        ]
        march, april = (
            dict(rows(old, "SELECT line, household_id FROM household_members WHERE month = %s", m))
            for m in (MAR, APR)
        )
        assert sum(march.get(line) == home for line, home in april.items()) > 0.75 * len(april)
        assert lines["opted_out"] not in april
        assert len({april[line] for line in lines["together"]}) == 1
        assert rows(old, "SELECT count(*) - count(broadband) FROM household_members") == [(0,)]
        assert rows(
            old,
            "SELECT household_id FROM households GROUP BY 1 HAVING count(DISTINCT first_month) > 1",
        ) == []  # fmt: skip
        erase(old, lines["recycled"])
        stored = everything_stored(old)
    assert (lines["erased"] in stored, lines["recycled"] in stored) == (False, False)


def test_the_next_month_is_compared_with_the_last_and_acceptances_keep_their_finding(old):
    churn = "50 of 100 (50%) lines kept their ID"
    with psycopg.connect(old.database_url.get_secret_value()) as pg:
        pg.execute(
            "UPDATE hearthline.checks SET accepted_because = 'Meant.', observed = %s "
            "WHERE name = 'id_churn'",
            [churn],
        )
    apply_retention(changed(old, retention_months=3))
    with connect(old) as pg:
        outcomes = [
            Outcome(name="id_churn", severity="critical", passed=False, observed=seen, expected="")
            for seen in (churn, "10 of 100 (10%) lines kept their ID")
        ]
        assert [each.blocks for each in acceptances.apply(pg, MAR, outcomes)] == [False, True]

    path = old.inbox / "2026-04" / "subscribers.csv"
    lines = pd.read_csv(path, dtype=str)
    lines.assign(broadband="", account="").iloc[::2].to_csv(path, index=False)
    with pytest.raises(Refusal) as refusal:
        run(old, APR)
    for cause in ("subscriber_count:", "subscriber_match:", "account on 0 of", "broadband on 0 of"):
        assert cause in str(refusal.value)
