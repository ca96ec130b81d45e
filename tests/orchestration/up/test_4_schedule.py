"""The scheduled run, and runs of months that are published already."""

import shutil

from tests.deliveries import changed, rows, run, tables
from tests.orchestration.stack import MONTHLY, until
from tests.orchestration.up.months import MONTHS, publish_first, published, scheduled_run


def test_the_scheduled_run_picks_up_its_delivery_and_all_match_a_clean_run(up, metadata, settings):
    def looks():
        return metadata.execute("SELECT count(*) FROM task_reschedule").fetchone()[0]

    def skip_to_the_next_look():
        metadata.execute("UPDATE task_reschedule SET reschedule_date = now()")

    publish_first(up, 4)
    path, folder = scheduled_run(up), up.settings.inbox / f"{MONTHS[-1]:%Y-%m}"
    folder.mkdir()
    (folder / ".DS_Store").write_text("not a delivery")
    before = looks()
    skip_to_the_next_look()
    until(lambda: looks() > before)

    shutil.copytree(up.city / folder.name, folder, dirs_exist_ok=True)
    skip_to_the_next_look()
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


def test_the_trial_switch_fills_the_schema_trial_and_publishes_nothing(up):
    publish_first(up, 1)
    before = tables(up.settings)
    form = {"month": f"{MONTHS[0]:%Y-%m}", "try": True, "set": ["households.method=ties"]}
    path = up.api.trigger(**form)
    assert up.api.ending(path) == "success"
    assert up.api.tasks(path)["publish"]["state"] == "skipped"
    assert rows(up.settings, "SELECT DISTINCT month FROM trial.households") == [(MONTHS[0],)]
    assert tables(up.settings) == before


def test_only_a_publication_emits_the_asset(up):
    tasks = up.api.ask(f"{MONTHLY}/dagRuns/~/taskInstances?task_id=publish&state=success")
    events = up.api.ask("/assets/events")["asset_events"]
    assert {event["source_run_id"] for event in events} == {
        task["dag_run_id"] for task in tasks["task_instances"]
    }
    months = [event["extra"]["month"] for event in events]
    assert len(months) == len(set(months))
    assert set(months) <= {f"{month:%Y-%m}" for month in published(up)}
