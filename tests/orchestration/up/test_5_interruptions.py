"""Runs that are cut short are recorded, and someone is told."""

from hearthline.lifecycle.overview import month_states
from tests.orchestration.stack import kill_on_last_try, load_held, until
from tests.orchestration.up.months import MONTHS, publish_first


def test_a_task_killed_on_its_last_try_is_recorded_and_alerts(up, metadata, alerts):
    publish_first(up, 1)
    path = kill_on_last_try(up.api, up.settings, metadata, MONTHS[0])
    assert up.api.ending(path) == "failed"
    until(lambda: f"hearthline: {MONTHS[0]:%Y-%m} crashed" in alerts.titles)
    assert "killed" in month_states(up.settings)[0].message


def test_a_run_that_is_marked_failed_stays_failed_and_is_recorded(up, alerts):
    publish_first(up, 2)
    month = f"{MONTHS[1]:%Y-%m}"
    with load_held(up.settings):
        path = up.api.trigger(month=month)
        up.api.running(path, "load")
        up.api.ask(path, {"state": "failed"}, "PATCH")
        assert up.api.ending(path) == "failed"
    until(lambda: f"hearthline: {month} crashed" in alerts.titles)
    assert "stopped" in month_states(up.settings)[1].message
