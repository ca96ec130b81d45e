"""The login that `hearthline up` prints for BI tools."""

import socket
import stat
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import psycopg
import pytest

from hearthline.cli.up import up
from hearthline.errors import Refusal
from hearthline.local.analyst_login import choose_port, create_login
from hearthline.local.postgres import embedded, warehouse
from hearthline.settings import Settings
from hearthline.warehouse.connection import connect


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("bi")


@contextmanager
def serving(home):
    with warehouse(Settings(home=home), lambda: choose_port(home, None)) as settings:
        with connect(settings) as pg:
            login = create_login(pg, home)
        yield login


def test_it_reads_analytics_and_can_do_nothing_else(home):
    with serving(home) as login, psycopg.connect(login.url, autocommit=True) as pg:
        assert pg.execute("SELECT * FROM months, current_household_income").fetchall() == []
        assert pg.execute("SELECT system_user").fetchone() == ("scram-sha-256:analyst",)
        pg.execute("SET default_transaction_read_only = off")
        for statement in (
            "SELECT FROM raw.bank",
            "SELECT FROM graph.edges",
            "SELECT FROM hearthline.builds",
            "CREATE TABLE analytics.mine ()",
            "CREATE TABLE public.mine ()",
            "CREATE TEMPORARY TABLE mine ()",
            "SET ROLE hearthline",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                pg.execute(statement)


def test_the_port_lets_in_no_other_user_database_or_password(home):
    with serving(home) as login:
        for wrong, cause in (
            ({"user": "hearthline"}, "no pg_hba.conf entry"),
            ({"database": "postgres"}, "no pg_hba.conf entry"),
            ({"password": "mistyped"}, "password authentication failed"),
        ):
            with pytest.raises(psycopg.OperationalError, match=cause):
                psycopg.connect(replace(login, **wrong).url)
        with embedded(home) as url, psycopg.connect(url) as owner:  # as another command would
            assert owner.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
        files = [path for path in home.rglob("*") if path.is_file()]
        (holder,) = [path for path in files if login.password.encode() in path.read_bytes()]
        assert stat.S_IMODE(holder.stat().st_mode) == 0o600


def test_up_prints_the_same_working_login_each_time_or_why_there_is_none(home, monkeypatch, capsys):
    printed = []

    @contextmanager
    def airflow(*_):
        yield SimpleNamespace(url="", password="", logs="", watch=watch)

    def watch():
        printed.append(capsys.readouterr().out)
        for url in (word for word in printed[-1].split() if word.startswith("postgresql:")):
            psycopg.connect(url).close()

    monkeypatch.setattr("hearthline.local.services.airflow_services", airflow)
    monkeypatch.setattr("hearthline.local.processes.interrupt_on_termination", lambda: None)
    monkeypatch.setenv("HEARTHLINE_HOME", str(home))
    up()
    up()
    with embedded(home):
        up()
    assert "postgresql://analyst:" in printed[0]
    assert printed[0] == printed[1]
    assert "another hearthline command started Postgres" in printed[2]


def test_a_busy_port_is_passed_over_unless_it_was_asked_for(home):
    usual = choose_port(home, None)
    with socket.create_server(("127.0.0.1", usual)):
        assert choose_port(home, None) > usual
        with pytest.raises(Refusal, match="--warehouse-port"):
            choose_port(home, usual)
