import os
import shutil
import subprocess
from types import SimpleNamespace

import psycopg
import pytest
from playwright.sync_api import expect, sync_playwright

from hearthline.local.postgres import embedded
from tests.orchestration.receivers import receiving
from tests.orchestration.stack import HEARTHLINE, Api, free_port, write_inbox
from tests.orchestration.up.months import MONTHS


@pytest.fixture(scope="package")
def alerts():
    with receiving() as received:
        yield received


@pytest.fixture(scope="package")
def up(new_settings, alerts, tmp_path_factory):
    settings, port = new_settings(), free_port()
    city = write_inbox(tmp_path_factory.mktemp("city"), MONTHS)
    shutil.copytree(city, settings.inbox, ignore=shutil.ignore_patterns(f"{MONTHS[-1]:%Y-%m}"))
    (settings.home / "hearthline.toml").write_text(
        f"settle_minutes = 0\n[alerts]\nurls = {alerts.urls}\nwarning_urls = []\ndue_day = 1\n"
    )
    command = [HEARTHLINE, "up", "--port", str(port), "--home", settings.home]
    own = {"HEARTHLINE_DATABASE_URL": settings.database_url.get_secret_value()}
    env = os.environ | own | {"AIRFLOW__CORE__LOAD_EXAMPLES": "true"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            password = next(line.split()[1] for line in process.stdout if "password" in line)
            api = Api(f"http://127.0.0.1:{port}", password)
            yield SimpleNamespace(**locals())
        finally:
            process.terminate()


@pytest.fixture(scope="package")
def page(up):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(base_url=up.api.url, timezone_id="America/Mexico_City")
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto("/hearthline/")  # as an alert's link does
        page.fill("input[name=username]", "admin")
        page.fill("input[name=password]", up.password)
        page.click("button[type=submit]")
        expect(page.get_by_role("heading", name="Months")).to_be_visible()
        yield page


@pytest.fixture
def metadata(up):
    """A connection to Airflow's own database."""
    with (
        embedded(up.settings.home) as url,
        psycopg.connect(url, dbname="airflow", autocommit=True) as pg,
    ):
        yield pg
