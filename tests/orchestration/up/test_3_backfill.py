"""One backfill of three months, from a browser in Mexico City, whose middle month has no calls.

It runs backwards, so the later months wait, and are woken. A manual run overlaps its last run.
"""

import shutil
from types import SimpleNamespace

import pytest
from apprise.plugins.slack import NotifySlack
from playwright.sync_api import expect

from hearthline.alerts import Alert, send
from hearthline.settings.alerts import AlertSettings
from tests.orchestration.receivers import links_in
from tests.orchestration.stack import path_of, until
from tests.orchestration.up.browser import (
    backfill_backwards_in_browser,
    clear_in_browser,
    task_page,
)
from tests.orchestration.up.months import MONTHS, publish_first, published

FIRST, BAD, LAST = (f"{month:%Y-%m}" for month in MONTHS[1:4])


@pytest.fixture(scope="module")
def stopped(up, page, alerts):
    """How things stood when the backfill had stopped at the bad month."""
    publish_first(up, 1)
    calls = up.settings.inbox / BAD / "cdr.csv"
    calls.write_text(calls.read_text().splitlines(keepends=True)[0])
    try:
        backfill_backwards_in_browser(page, MONTHS[1], MONTHS[3])
        until(lambda: up.api.runs("backfill"))
        until(lambda: all(run["state"] != "queued" for run in up.api.runs("backfill")))
        manual = up.api.trigger(logical_date=f"{FIRST}-15T00:00Z")
        up.api.settle()
    finally:
        shutil.copy(up.city / BAD / calls.name, calls)
    red = path_of(up.api.runs("operator_triggered")[0])
    return SimpleNamespace(
        manual=manual,
        red=red,
        state=up.api.ask(red)["state"],
        tasks=up.api.tasks(red),
        published=published(up),
        titles=alerts.titles,
    )


@pytest.fixture(scope="module")
def mended(up, page, stopped):
    """The file is whole again, and the operator, having read the cause, clears the red task."""
    page.goto(task_page(stopped.red, "validate"))
    expect(page.get_by_text("cdr.csv").first).to_be_visible()
    clear_in_browser(up, page, stopped.red)
    up.api.settle()


def opened(page, text):
    """The page behind each link of an alert, by the link's last part."""
    answers = {link.rpartition("/")[2]: page.request.get(link) for link in links_in(text)}
    assert {answer.status for answer in answers.values()} == {200}
    return {name: answer.text() for name, answer in answers.items()}


def test_each_month_has_a_run_in_its_name_which_a_manual_run_does_not_disturb(up, stopped):
    runs = sorted(up.api.runs("backfill"), key=lambda run: run["logical_date"])
    assert [(run["logical_date"][:7], run["dag_run_id"][:17], run["state"]) for run in runs] == [
        (month, f"backfill__{month}", "success") for month in (FIRST, BAD, LAST)
    ]
    assert up.api.ask(stopped.manual)["state"] == "success"


def test_a_bad_month_fails_at_once_and_shows_its_cause(up, page, stopped):
    validate = stopped.tasks["validate"]
    assert (stopped.state, validate["state"], validate["try_number"]) == ("failed", "failed", 1)
    assert stopped.tasks["wake_next_month"]["state"] == "upstream_failed"
    assert stopped.published == MONTHS[:2]
    (link,) = up.api.ask(f"{stopped.red}/taskInstances/validate/links")["extra_links"].values()
    assert "cdr" in page.request.get(link).text()
    log = up.api.log(stopped.red, "validate")
    assert "under Accepted checks" in log
    assert "--accept" not in log


def test_it_sends_one_mail_and_one_chat_message_whose_links_open(page, alerts, stopped):
    title = f"hearthline: {BAD} was stopped"
    assert [each for each in stopped.titles if BAD in each and "waiting" not in each] == [title]
    mail, chat = alerts.texts(title)
    for text in (mail, chat):
        pages = opened(page, text)
        assert "cdr" in pages["index.html"]
        assert BAD in pages[""]


def test_clearing_the_red_task_publishes_its_month_and_wakes_the_next(up, mended):
    assert published(up) == MONTHS[:4]
    woken = [(run["conf"]["month"], run["state"]) for run in up.api.runs("operator_triggered")]
    assert woken == [(BAD, "success"), (LAST, "success")]


def test_the_recovery_is_announced_with_a_link_to_the_report(page, alerts, mended):
    mail, chat = alerts.texts(f"hearthline: {BAD} has recovered")
    for text in (mail, chat):
        assert "<h1" in opened(page, text)["report.html"]


def test_links_survive_slacks_own_markup(up, page, alerts, mended, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://127.0.0.1:{alerts.chat_port}")
    settings = AlertSettings(urls=["slack://T0000/B0000/secret?mode=hook"], base_url=up.api.url)
    assert send(settings, Alert("recovered", MONTHS[2]))
    (attachment,) = alerts.posts.pop()["attachments"]
    assert set(opened(page, attachment["text"])) == {"report.html", ""}


def test_the_ui_leads_to_the_report(up, page, stopped, mended):
    page.goto(f"{task_page(stopped.red, 'publish')}/details")
    link = page.get_by_role("link", name="Report", exact=True)
    expect(link).to_have_attribute("href", f"{up.api.url}/hearthline/months/{BAD}/report.html")
    page.get_by_role("button", name="Browse").click()
    page.get_by_text("Hearthline months").click()
    months = page.frame_locator("iframe")
    expect(months.get_by_role("row", name=BAD)).to_contain_text("published")
    months.get_by_role("row", name=BAD).get_by_role("link", name="Report").click()
    expect(months.locator("svg, img").first).to_be_visible()
    page.goto("about:blank")
