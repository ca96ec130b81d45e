"""A month that is asked for in the trigger form."""

import shutil
from datetime import UTC, datetime

from hearthline.lifecycle.overview import month_states
from tests.orchestration.stack import load_held
from tests.orchestration.up.browser import clear_in_browser, task_page, trigger_in_browser
from tests.orchestration.up.months import MONTHS, published


def test_a_slip_in_the_form_gets_a_sentence_and_changes_nothing(up, alerts):
    before = month_states(up.settings), list(alerts.titles)
    first, last = (f"{month:%Y-%m}" for month in MONTHS[:2])
    slips = {
        "is not a month": up.api.trigger(month="2026-13"),
        "names no month": up.api.trigger(logical_date=datetime.now(UTC).isoformat()),
        "cannot be accepted": up.api.trigger(month=first, accept=["gpa"]),
        "only for a trial": up.api.trigger(month=first, set=["households.method=ties"]),
        "A trial is of one month": up.api.trigger(month=first, last_month=last, **{"try": True}),
    }
    for sentence, path in slips.items():
        assert up.api.ending(path) == "failed"
        assert sentence in up.api.log(path, "open_month")
    assert (month_states(up.settings), alerts.titles) == before


def test_trigger_a_month_in_the_browser_and_clear_its_red_load(up, page):
    with load_held(up.settings):
        path = trigger_in_browser(page, MONTHS[0])
        up.api.running(path, "load")
        calls = up.settings.inbox / f"{MONTHS[0]:%Y-%m}" / "cdr.csv"
        calls.unlink()
    try:
        assert up.api.ending(path) == "failed"
        assert up.api.tasks(path)["load"]["state"] == "failed"
    finally:
        shutil.copy(up.city / calls.parent.name / calls.name, calls.with_name("cdr_mended.csv"))
    page.goto(task_page(path, "load/mapped/0"))
    clear_in_browser(up, page, path)
    assert up.api.ending(path) == "success"
    assert published(up) == MONTHS[:1]
