"""Fixtures that every folder of tests may use."""

import os
import uuid
from pathlib import Path

import psycopg
import pytest

from hearthline.local.postgres import embedded
from hearthline.settings import Settings

SHARED = Path(__file__).parents[2] / "shared" / "data"
# The files of this folder share one `hearthline up`, so they go to the same process.
SHARED_STACK = "tests/orchestration/up/"
# These start first, so that no process is left with a long file when the other has finished.
SLOWEST = (SHARED_STACK, "tests/orchestration/", "tests/tasks/", "tests/local/", "tests/cli/")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing skips in CI: {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, keep each file in one process, with its module's fixtures."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        group = SHARED_STACK if file.startswith(SHARED_STACK) else file
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in SLOWEST])


def pytest_configure():
    """No test may reach the warehouse or the alert addresses of whoever runs it."""
    for name in [name for name in os.environ if name.upper().startswith("HEARTHLINE_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def shared():
    """The data sets to measure on, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The URL of an embedded Postgres, as its superuser."""
    with embedded(tmp_path_factory.mktemp("server")) as url:
        with psycopg.connect(url, autocommit=True) as pg:
            pg.execute("CREATE ROLE operator LOGIN CREATEROLE")
            pg.execute("ALTER SYSTEM SET fsync = off")
            # Its snapshots would now and then keep a replaced build from being dropped.
            pg.execute("ALTER SYSTEM SET autovacuum = off")
            pg.execute("SELECT pg_reload_conf()")
        yield url


@pytest.fixture(scope="session")
def new_settings(server, tmp_path_factory):
    """Makes settings with a new home and a new database, whose owner is no superuser.

    Given other settings, the database starts as a copy of theirs.
    """

    def make(copy=None):
        name, home = f"t{uuid.uuid4().hex}", tmp_path_factory.mktemp("home")
        template = "template1"
        if copy:
            template = psycopg.conninfo.conninfo_to_dict(copy.database_url.get_secret_value())[
                "dbname"
            ]
        with psycopg.connect(server, autocommit=True) as pg:
            pg.execute(f"CREATE DATABASE {name} OWNER operator TEMPLATE {template}")
        url = server.replace("hearthline@/hearthline", f"operator@/{name}")
        return Settings(home=home, inbox=home / "inbox", database_url=url, settle_seconds=0)

    return make


@pytest.fixture
def settings(new_settings):
    return new_settings()


@pytest.fixture
def alerts(monkeypatch):
    """The alerts that the steps send."""
    sent = []
    monkeypatch.setattr("hearthline.lifecycle.outcome.send", lambda _, alert: sent.append(alert))
    return sent
