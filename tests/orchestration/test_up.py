"""One `hearthline up`, taken through an operator's months, which end with the last full one.

Each test first publishes, outside Airflow, any earlier month that no earlier test did.
"""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import psutil
import psycopg
import pytest
from playwright.sync_api import expect, sync_playwright

from hearthline.lifecycle.overview import month_states
from hearthline.lifecycle.task import STORED_DATA
from hearthline.local.postgres import embedded
from hearthline.months import add_months
from hearthline.warehouse.connection import advisory_lock, connect, month_order_lock
from tests.deliveries import changed, rows, run, tables
from tests.orchestration.stack import (
    HEARTHLINE,
    MONTHLY,
    PATIENCE_S,
    Api,
    free_port,
    listening,
    until,
    write_inbox,
)

MONTHS = [add_months(datetime.now(UTC).date(), back) for back in range(-8, 0)]
MAINTENANCE = "/dags/hearthline_maintenance"


@pytest.fixture(scope="module")
def alerts():
    titles = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"json://127.0.0.1:{server.server_port}", titles=titles)
        server.shutdown()


@pytest.fixture(scope="module")
def up(new_settings, alerts, tmp_path_factory):
    settings, port = new_settings(), free_port()
    city = write_inbox(tmp_path_factory.mktemp("city"), MONTHS)
    shutil.copytree(city, settings.inbox, ignore=shutil.ignore_patterns(f"{MONTHS[-1]:%Y-%m}"))
    (settings.home / "hearthline.toml").write_text(
        f"settle_minutes = 0\n[alerts]\nurls = ['{alerts.url}']\nwarning_urls = []\ndue_day = 1\n"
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


@pytest.fixture(scope="module")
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


@contextmanager
def metadata(up):
    with embedded(up.settings.home) as url, psycopg.connect(url, dbname="airflow") as pg:
        yield pg


def published(up):
    return [month for (month,) in rows(up.settings, "SELECT month FROM months ORDER BY 1")]


def publish_first(up, count):
    run(up.settings, *sorted(set(MONTHS[:count]) - set(published(up))))


def open_trigger_form(page):
    page.goto(MONTHLY)
    page.get_by_role("button", name="Trigger").first.click()
    return page.get_by_role("dialog").first


def trigger_in_browser(page, month):
    """Returns the run's path, and leaves its page, which would keep the machine busy."""
    form = open_trigger_form(page)
    form.locator("#element_month").press_sequentially(f"{month:%Y-%m}", delay=50)
    page.wait_for_timeout(1000)  # the form takes up what was typed after a pause
    with page.expect_response(lambda answer: answer.request.method == "POST") as answer:
        form.get_by_role("button", name="Trigger").click()
    run_id = answer.value.json()["dag_run_id"]
    page.goto("about:blank")
    return f"{MONTHLY}/dagRuns/{run_id}"


def task_page(run, task):
    return f"{run.replace('/dagRuns/', '/runs/')}/tasks/{task}"


def clear_in_browser(up, page, run, task):
    page.goto(task_page(run, task))
    page.get_by_role("button", name="Clear").first.click()
    expect(page.get_by_role("cell", name="publish")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    until(lambda: up.api.ask(run)["state"] != "failed")
    page.goto("about:blank")


def log_of(up, run, task):
    return str(up.api.ask(f"{run}/taskInstances/{task}/logs/1")["content"])


def scheduled_run(up):
    (found,) = until(lambda: up.api.runs("scheduled"))
    path = f"{MONTHLY}/dagRuns/{found['dag_run_id']}"
    until(lambda: up.api.tasks(path)["wait_for_extracts"]["state"] == "up_for_reschedule")
    return path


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


def test_a_slip_in_the_form_gets_a_sentence_and_changes_nothing(up, alerts):
    before = month_states(up.settings), list(alerts.titles)
    slips = {
        "is not a month": up.api.trigger(month="2026-13"),
        "names no month": up.api.trigger(logical_date=datetime.now(UTC).isoformat()),
        "cannot be accepted": up.api.trigger(month=f"{MONTHS[0]:%Y-%m}", accept=["gpa"]),
    }
    for sentence, path in slips.items():
        assert up.api.ending(path) == "failed"
        assert sentence in log_of(up, path, "open_month")
    assert (month_states(up.settings), alerts.titles) == before


def test_trigger_a_month_in_the_browser_and_clear_its_red_load(up, page):
    with connect(up.settings) as blocker:
        advisory_lock(blocker, STORED_DATA)  # which keeps `load` waiting
        path = trigger_in_browser(page, MONTHS[0])
        until(lambda: up.api.tasks(path)["load"]["state"] == "running")
        calls = up.settings.inbox / f"{MONTHS[0]:%Y-%m}" / "cdr.csv"
        calls.unlink()
    try:
        assert up.api.ending(path) == "failed"
        assert up.api.tasks(path)["load"]["state"] == "failed"
    finally:
        shutil.copy(up.city / calls.parent.name / calls.name, calls.with_name("cdr_mended.csv"))
    clear_in_browser(up, page, path, "load/mapped/0")
    assert up.api.ending(path) == "success"
    assert published(up) == MONTHS[:1]


def test_backfill_three_months_backwards_in_the_browser(up, page):
    publish_first(up, 1)
    form = open_trigger_form(page)
    form.get_by_text("Backfill", exact=True).click()
    for end, month in (("From", MONTHS[1]), ("To", MONTHS[3])):
        form.get_by_text("Select date and time").first.click()
        page.get_by_role("textbox", name=end, exact=True).fill(f"{month:%Y/%m/%d}")
        form.get_by_text("Date Range").click()
        expect(page.get_by_role("textbox", name=end, exact=True)).to_be_hidden()
    form.get_by_text("Run Backwards").click()
    form.get_by_role("button", name="Run Backfill").click()
    until(lambda: len(up.api.runs("backfill")) == 3)
    page.goto("about:blank")
    up.api.settle()
    assert published(up) == MONTHS[:4]
    for each in up.api.runs("backfill"):
        assert each["dag_run_id"].startswith(f"backfill__{each['logical_date'][:7]}")
    woken = [(run["conf"]["month"], run["state"]) for run in up.api.runs("operator_triggered")]
    assert woken == [(f"{month:%Y-%m}", "success") for month in MONTHS[2:4]]


def test_a_bad_month_shows_its_cause_and_is_mended_by_clearing_the_task(up, page, alerts):
    publish_first(up, 4)
    month = f"{MONTHS[4]:%Y-%m}"
    calls = up.settings.inbox / month / "cdr.csv"
    whole = calls.read_text()
    calls.write_text(whole.splitlines(keepends=True)[0])
    try:
        path = trigger_in_browser(page, MONTHS[4])
        assert up.api.ending(path) == "failed"
    finally:
        calls.write_text(whole)
    tasks = up.api.tasks(path)
    assert (tasks["validate"]["state"], tasks["validate"]["try_number"]) == ("failed", 1)
    assert tasks["wake_next_month"]["state"] == "upstream_failed"
    assert published(up) == MONTHS[:4]
    assert [title for title in alerts.titles if month in title] == [
        f"hearthline: {month} was stopped"
    ]
    (link,) = up.api.ask(f"{path}/taskInstances/validate/links")["extra_links"].values()
    assert "cdr" in page.request.get(link).text()

    page.goto(task_page(path, "validate"))
    expect(page.get_by_text("cdr.csv").first).to_be_visible()
    assert "under Accepted checks" in log_of(up, path, "validate")
    assert "--accept" not in log_of(up, path, "validate")
    clear_in_browser(up, page, path, "validate")
    assert up.api.ending(path) == "success"
    assert published(up) == MONTHS[:5]

    page.goto(f"{task_page(path, 'publish')}/details")
    link = page.get_by_role("link", name="Report", exact=True)
    expect(link).to_have_attribute("href", f"{up.api.url}/hearthline/months/{month}/report.html")
    page.get_by_role("button", name="Browse").click()
    page.get_by_text("Hearthline months").click()
    months = page.frame_locator("iframe")
    expect(months.get_by_role("row", name=month)).to_contain_text("published")
    months.get_by_role("row", name=month).get_by_role("link", name="Report").click()
    expect(months.locator("svg, img").first).to_be_visible()
    page.goto("about:blank")


def test_a_backfill_overlaps_a_manual_run_and_its_red_woken_run_is_mended(up, page):
    publish_first(up, 5)
    month = f"{MONTHS[6]:%Y-%m}"
    calls = up.settings.inbox / month / "cdr.csv"
    calls.write_text(calls.read_text().splitlines(keepends=True)[0])
    try:
        assert up.api.ending(up.api.trigger(month=month)) == "success"  # it waits, unchecked
        before = len(up.api.runs())
        up.api.backfill(MONTHS[5:6], at_once=1)
        up.api.trigger(logical_date=f"{MONTHS[5]:%Y-%m}-15T00:00Z")
        up.api.settle()
    finally:
        shutil.copy(up.city / month / calls.name, calls)
    backfill, manual, woken, *_ = up.api.runs()[before:]
    assert [each["state"] for each in (backfill, manual, woken)] == ["success", "success", "failed"]
    path = f"{MONTHLY}/dagRuns/{woken['dag_run_id']}"
    clear_in_browser(up, page, path, "validate")
    assert up.api.ending(path) == "success"
    assert published(up) == MONTHS[:7]


def test_the_scheduled_run_publishes_the_month_that_ended_and_all_match_a_clean_run(up, settings):
    publish_first(up, 7)
    path, month = scheduled_run(up), f"{MONTHS[-1]:%Y-%m}"
    shutil.copytree(up.city / month, up.settings.inbox / month)
    up.api.ask(f"{path}/clear", {"dry_run": False})  # rather than wait for its next look
    run(changed(settings, inbox=up.city), *MONTHS)
    assert up.api.ending(path) == "success"
    assert published(up) == MONTHS
    assert tables(up.settings) == tables(settings)
    assert rows(up.settings, "SELECT DISTINCT revision FROM months") == [(1,)]


def test_a_range_runs_each_month_and_a_needless_woken_run_still_wakes_the_next(up):
    publish_first(up, 2)
    first, last = (f"{month:%Y-%m}" for month in MONTHS[:2])
    needless = up.api.trigger(month=first, woken=True)
    up.api.trigger(month=f" {first}", last_month=last, accept=["", " "])
    up.api.settle()
    (following,) = [run for run in up.api.runs() if run["dag_run_id"].startswith("range__")]
    assert (following["conf"]["month"], following["state"]) == (last, "success")
    tasks = up.api.tasks(needless)
    assert (tasks["open_month"]["state"], tasks["wake_next_month"]["state"]) == (
        "skipped",
        "success",
    )


def test_only_a_publication_emits_the_asset(up):
    tasks = up.api.ask(f"{MONTHLY}/dagRuns/~/taskInstances?task_id=publish&state=success")
    events = up.api.ask("/assets/events")["asset_events"]
    assert {event["source_run_id"] for event in events} == {
        task["dag_run_id"] for task in tasks["task_instances"]
    }
    months = [event["extra"]["month"] for event in events]
    assert len(months) == len(set(months))
    assert set(months) <= {f"{month:%Y-%m}" for month in published(up)}


def test_a_task_killed_on_its_last_try_is_recorded_and_alerts(up, alerts):
    publish_first(up, 1)
    with connect(up.settings) as blocker:
        advisory_lock(blocker, STORED_DATA)  # which keeps `load` waiting
        with month_order_lock(blocker), metadata(up) as pg:  # and this, `open_month`
            path = up.api.trigger(month=f"{MONTHS[0]:%Y-%m}")
            pg.execute("UPDATE task_instance SET max_tries = 0 WHERE task_id = 'load'")
        until(lambda: up.api.tasks(path)["load"]["state"] == "running")
        os.kill(up.api.tasks(path)["load"]["pid"], signal.SIGKILL)
        assert up.api.ending(path) == "failed"
    until(lambda: f"hearthline: {MONTHS[0]:%Y-%m} crashed" in alerts.titles)
    assert "killed" in month_states(up.settings)[0].message


def test_a_run_that_is_marked_failed_stays_failed_and_is_recorded(up, alerts):
    publish_first(up, 2)
    month = f"{MONTHS[1]:%Y-%m}"
    with connect(up.settings) as blocker:
        advisory_lock(blocker, STORED_DATA)  # which keeps `load` waiting
        path = up.api.trigger(month=month)
        until(lambda: up.api.tasks(path)["load"]["state"] == "running")
        up.api.ask(path, {"state": "failed"}, "PATCH")
        assert up.api.ending(path) == "failed"
    until(lambda: f"hearthline: {month} crashed" in alerts.titles)
    assert "stopped" in month_states(up.settings)[1].message


def test_maintenance_erases_a_line_without_airflow_keeping_it(up):
    publish_first(up, 1)
    ((line, other),) = rows(up.settings, "SELECT min(line), max(line) FROM household_members")
    unknown = "ab" * 32

    def erase(listed, **form):
        variable = {"key": "hearthline_secret_lines_to_erase", "value": listed}
        change = {"action": "create", "entities": [variable], "action_on_existence": "overwrite"}
        up.api.ask("/variables", {"actions": [change]}, "PATCH")
        path = up.api.trigger(MAINTENANCE, action="erase", **form)
        return up.api.ending(path), log_of(up, path, "maintain")

    ending, log = erase(f"***\n\n{other}, {line}\n{unknown}\n {line}\n")
    assert (ending, set(re.findall(r"Row (\d) is not", log))) == ("failed", {"1", "3", "4"})
    assert len(up.api.ask("/variables")["variables"]) == 1
    assert rows(up.settings, "SELECT FROM household_members WHERE line = %s", line) == []
    assert erase(f"{unknown}\n{line}", force=True)[0] == "success"
    assert up.api.ask("/variables")["variables"] == []
    with metadata(up) as pg:
        (stored,) = pg.execute("SELECT schema_to_xml('public', true, true, '')").fetchone()
    logs = "".join(log.read_text() for log in (up.settings.home / "logs").rglob("*.log"))
    assert "hearthline_secret_lines_to_erase" in stored
    assert line not in stored + logs


def test_maintenance_withdraws_a_month_and_the_pages_say_so(up):
    publish_first(up, 2)
    *kept, wrong, last = published(up)
    path = up.api.trigger(MAINTENANCE, action="withdraw", month=f"{wrong:%Y-%m}")
    assert up.api.ending(path) == "success"
    assert published(up) == [*kept, last]
    for month, state in ((wrong, "withdrawn"), (last, "stale")):
        docs = up.api.get(f"/hearthline/months/{month:%Y-%m}/data-docs/index.html")
        assert f"{month:%Y-%m} is {state}" in docs.text
    assert f"{wrong:%Y-%m} is now withdrawn" in up.api.get("/hearthline/").text


def test_the_months_page_fits_a_phone_and_follows_dark_mode(up, page):
    publish_first(up, 1)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/hearthline/")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 21, 31)")
    page.goto("about:blank")


def test_ctrl_c_stops_everything(up):
    pid_file = up.settings.home / "postgres" / "data" / "postmaster.pid"
    family = psutil.Process(up.process.pid).children(recursive=True)
    assert pid_file.exists()
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(PATIENCE_S) == 0
    assert not pid_file.exists()
    until(lambda: not any(map(is_alive, family)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
