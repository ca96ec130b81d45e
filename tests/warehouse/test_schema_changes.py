"""What needs a table to itself says whom it waits for, holds up no reader, and gives up."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from hearthline.errors import Refusal
from hearthline.warehouse import passed_through, schema_changes
from hearthline.warehouse.connection import connect
from tests import deliveries
from tests.deliveries import rows

MEMBERS = "SELECT * FROM analytics.current_household_members"


@pytest.fixture(scope="module")
def settings(new_settings):
    with connect(made := new_settings()):
        return made


@pytest.fixture
def analyst(settings, monkeypatch):
    monkeypatch.setattr(schema_changes, "POLL_S", 0.02)
    with deliveries.connect(settings, application_name="DBeaver") as pg:
        yield pg


def add(settings, name):
    passing = deliveries.changed(settings, pass_through=[name])
    with connect(settings) as pg:
        passed_through.add_to_subscribers(pg, passing)
        passed_through.add_to_members(pg, passing)


def test_a_new_column_names_who_is_in_its_way_and_queues_no_reader(settings, analyst, monkeypatch):
    monkeypatch.setattr(schema_changes, "PATIENCE_S", 0.4)
    analyst.execute(MEMBERS)
    with ThreadPoolExecutor(1) as pool, deliveries.connect(settings, autocommit=True) as reader:
        adding = pool.submit(add, settings, "plan")
        reader.execute("SET lock_timeout = 1")
        while not adding.done():
            reader.execute(MEMBERS)
    who = rf"process {analyst.info.backend_pid} \(user operator, DBeaver\)"
    with pytest.raises(Refusal, match=f"column plan waited .*{who}.*pg_terminate_backend"):
        adding.result()


def test_a_new_column_is_added_once_the_transaction_ends(settings, analyst, caplog, monkeypatch):
    analyst.execute(MEMBERS)
    commit_when_named = [lambda _: analyst.commit() or True]
    monkeypatch.setattr(logging.getLogger("hearthline"), "filters", commit_when_named)
    add(settings, "region")
    assert f"waits for tables in use by process {analyst.info.backend_pid}" in caplog.text
    assert rows(settings, "SELECT count(region) FROM current_household_members") == [(0,)]


def test_a_new_column_does_not_wait_for_readers_of_other_tables(settings, analyst):
    analyst.execute("SELECT FROM analytics.months, analytics.line_income, raw.cdr")
    add(settings, "tariff")
    assert rows(settings, "SELECT count(tariff) FROM raw.subscribers") == [(0,)]


def test_an_upgrade_names_who_is_in_its_way(settings, analyst, monkeypatch):
    monkeypatch.setattr(schema_changes, "PATIENCE_S", 0)
    monkeypatch.setattr("hearthline.warehouse.migrations._version", lambda _: "0004")
    analyst.execute("SELECT FROM analytics.months")
    with pytest.raises(Refusal, match=r"Upgrading the warehouse waited .*DBeaver"):
        add(settings, "tariff")
