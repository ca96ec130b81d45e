"""What a new `hearthline up` shows, and what it keeps private."""

import stat
import subprocess

import httpx
import pytest

from tests.orchestration.stack import PATIENCE_S, listening
from tests.orchestration.up.months import MONTHS, scheduled_run


def test_only_the_ui_listens_and_only_on_loopback(up):
    assert listening([up.process.pid]) == {("127.0.0.1", up.port)}


def test_only_our_dags_are_there(up):
    found = {dag["dag_id"]: dag["is_paused"] for dag in up.api.ask("/dags")["dags"]}
    assert found == {"hearthline_monthly": False, "hearthline_maintenance": False}


def test_the_password_is_private(up):
    holders = [
        path
        for path in up.settings.home.rglob("*")
        if path.is_file() and up.password.encode() in path.read_bytes()
    ]
    assert [stat.S_IMODE(path.stat().st_mode) for path in holders] == [0o600]


@pytest.mark.parametrize("path", ["", "months/2026-01/report.html", "months/2026-01/data-docs/x"])
def test_pages_need_the_login(up, path):
    assert httpx.get(f"{up.api.url}/hearthline/{path}", timeout=PATIENCE_S).status_code == 401
    assert up.api.get(f"/hearthline/{path}").status_code == (404 if path else 200)


def test_a_missing_page_and_an_expired_login_get_a_sentence(up):
    assert "no such page" in up.api.get("/hearthline/nothing").text
    expired = httpx.get(f"{up.api.url}/hearthline/", cookies={"_token": "old"}, timeout=PATIENCE_S)
    assert "Log in to Airflow again" in expired.text


def test_a_second_up_is_refused(up):
    second = subprocess.run(up.command, env=up.env, capture_output=True, text=True)
    assert second.returncode == 1
    assert "running already" in second.stderr


def test_a_new_installation_waits_quietly_and_holds_no_worker(up, alerts):
    assert scheduled_run(up).endswith(f"scheduled__{MONTHS[-1]:%Y-%m}")
    assert up.api.ask("/pools/default_pool")["occupied_slots"] == 0
    assert alerts.titles == []
