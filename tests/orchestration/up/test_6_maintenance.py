"""The maintenance DAG, and the months page after it."""

import re

from playwright.sync_api import expect

from tests.deliveries import rows
from tests.orchestration.up.months import publish_first, published

MAINTENANCE = "/dags/hearthline_maintenance"


def test_maintenance_erases_a_line_without_airflow_keeping_it(up, metadata):
    publish_first(up, 1)
    ((line, other),) = rows(up.settings, "SELECT min(line), max(line) FROM household_members")
    unknown = "ab" * 32

    def erase(listed, **form):
        variable = {"key": "hearthline_secret_lines_to_erase", "value": listed}
        change = {"action": "create", "entities": [variable], "action_on_existence": "overwrite"}
        up.api.ask("/variables", {"actions": [change]}, "PATCH")
        path = up.api.trigger(MAINTENANCE, action="erase", **form)
        return up.api.ending(path), up.api.log(path, "maintain")

    ending, log = erase(f"***\n\n{other}, {line}\n{unknown}\n {line}\n")
    assert (ending, set(re.findall(r"Row (\d) is not", log))) == ("failed", {"1", "3", "4"})
    assert len(up.api.ask("/variables")["variables"]) == 1
    assert rows(up.settings, "SELECT FROM household_members WHERE line = %s", line) == []
    assert erase(f"{unknown}\n{line}", force=True)[0] == "success"
    assert up.api.ask("/variables")["variables"] == []
    (stored,) = metadata.execute("SELECT schema_to_xml('public', true, true, '')").fetchone()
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
