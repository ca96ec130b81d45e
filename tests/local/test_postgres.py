import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from hearthline.errors import Refusal
from hearthline.local import binaries
from hearthline.local.locks import is_held
from hearthline.local.postgres import embedded, warehouse
from hearthline.settings import Settings

USER = """
import sys, pathlib
from hearthline.local.postgres import embedded
with embedded(pathlib.Path(sys.argv[1])) as url:
    print(url, flush=True)
    input()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("postgres") / f"l'été de $HOME {'long ' * 25}"


def ask(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def is_up(url):
    try:
        return ask(url, "SELECT true")
    except psycopg.OperationalError:
        return False


def test_the_last_user_stops_it_and_the_rows_stay(home):
    with embedded(home) as url:
        with embedded(home), psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 'é' AS letter")
        assert is_up(url)
    assert not is_up(url)
    assert not Path(conninfo_to_dict(url)["host"]).exists()
    with embedded(home) as url:
        assert ask(url, "SELECT letter FROM kept") == "é"


def test_it_is_private_and_durable(home):
    with embedded(home) as url:
        assert ask(url, "SHOW listen_addresses") == ""
        assert ask(url, "SHOW fsync") == ask(url, "SHOW synchronous_commit") == "on"
        for folder in (Path(conninfo_to_dict(url)["host"]), home / "postgres"):
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_users_may_come_and_go_at_once(home):
    def visit(number):
        with embedded(home) as url:
            return ask(url, f"SELECT {number}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(visit, range(12))) == list(range(12))


def test_a_killed_user_does_not_keep_it_running(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", USER, home], **pipes) as user:
        url = user.stdout.readline().strip()
        user.kill()
    with embedded(home):
        assert is_up(url)
    assert not is_up(url)


def test_it_recovers_from_a_crash_even_if_its_process_id_is_reused(home):
    pid_file = home / "postgres" / "data" / "postmaster.pid"
    with embedded(home) as url:
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE committed AS SELECT 7 AS number")
        pid, *rest = pid_file.read_bytes().splitlines(keepends=True)
        os.kill(int(pid), signal.SIGKILL)
        while is_held(home / "postgres" / "server.lock"):
            time.sleep(0.01)
        pid_file.write_bytes(b"".join([b"%d\n" % os.getpid(), *rest]))
        with embedded(home):
            assert ask(url, "SELECT number FROM committed") == 7


def test_it_starts_where_user_namespaces_are_forbidden(home, monkeypatch):
    monkeypatch.setattr(binaries, "_NAMESPACE", ("false",))
    binaries.launcher.cache_clear()
    try:
        with embedded(home) as url:
            assert is_up(url)
    finally:
        binaries.launcher.cache_clear()


def test_a_database_of_the_users_own_is_left_alone(tmp_path):
    settings = Settings(home=tmp_path / "home", database_url="postgresql:///theirs")
    with warehouse(settings) as given:
        assert given is settings
    assert not settings.home.exists()


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(Refusal, match="--home"), embedded(tmp_path / "home"):
        pass
