"""Any order and any fault end in the tables of a clean run."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from hearthline.errors import Refusal
from hearthline.lifecycle.outcome import record_failure, unpublished
from hearthline.lifecycle.withdraw import withdraw
from hearthline.tasks.detect_households import detect_households
from hearthline.tasks.publish import publish
from hearthline.tasks.validate import validate
from hearthline.tasks.wait_for_extracts import has_arrived
from hearthline.tasks.wake_next_month import next_wake
from tests.deliveries import APR, FEB, JAN, MAR, Run, changed, rows, run, tables, wake_all

OWNERS_OF_TABLES = r"SELECT count(DISTINCT substring(tablename FROM '_(\d+)')) FROM pg_tables"
IDS = "SELECT month, line, household_id FROM household_members"


def ids(settings):
    return {(month, line): household for month, line, household in rows(settings, IDS)}


def states(settings):
    return rows(settings, "SELECT month, revision, is_stale FROM months ORDER BY month")


def thinned(calls):
    return calls.sample(frac=0.8, random_state=0)


def test_a_backward_backfill_gives_the_clean_tables_and_keeps_most_ids(fresh, clean_tables):
    run(fresh, MAR, FEB)
    before = ids(fresh)
    run(fresh, JAN)
    assert tables(fresh) == clean_tables
    assert states(fresh) == [(JAN, 1, False), (FEB, 2, False), (MAR, 3, False)]
    after = ids(fresh)
    moved = {(*key, old, after[key]) for key, old in before.items() if after[key] != old}
    assert 0 < len(moved) < 0.2 * len(before)
    assert moved == set(
        rows(
            fresh,
            "SELECT month, line, old_household_id, new_household_id FROM id_changes "
            "JOIN months USING (month, revision)",
        )
    )
    assert rows(
        fresh, "SELECT DISTINCT revision FROM id_changes WHERE month = %s ORDER BY 1", MAR
    ) == [(2,), (3,)]


def test_a_parallel_backfill_waits_without_alerts(fresh, clean_tables, alerts):
    runs = [Run(fresh, month) for month in (MAR, FEB, JAN)]
    for waiting in runs[:2]:
        waiting.until()
    assert (states(fresh), next_wake(fresh)) == ([], None)
    runs[2].until()
    shutil.rmtree(fresh.inbox)  # a woken run uses what it loaded
    wake_all(fresh)
    assert tables(fresh) == clean_tables
    assert {alert.kind for alert in alerts} <= {"warning"}


def test_runs_on_threads_do_not_deadlock(fresh, clean_tables):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda month: run(fresh, month), (MAR, FEB, JAN, FEB)))
    assert tables(fresh) == clean_tables


def test_a_corrected_month_restates_the_later_ones(published, fresh, edit):
    for settings in (published, fresh):
        edit(settings, "2026-02/cdr.csv", thinned)
    Run(published, FEB).until()
    assert states(published) == [(JAN, 1, False), (FEB, 2, False), (MAR, 1, True)]
    token = next_wake(published).token
    record_failure(published, MAR, Run(published, MAR, woken=True).build, "load", None)
    assert next_wake(published).token != token
    wake_all(published)
    run(fresh, JAN, FEB, MAR)
    assert tables(published) == tables(fresh)
    assert rows(published, "SELECT count(*) FROM hearthline.deliveries") == [(3,)]


def test_a_late_bank_file_changes_no_id(fresh, town, clean_tables):
    (fresh.inbox / "2026-01" / "bank.csv").unlink()
    run(fresh, JAN, FEB, MAR)
    shutil.copy(town / "inbox" / "2026-01" / "bank.csv", fresh.inbox / "2026-01")
    run(fresh, JAN)
    assert tables(fresh) == clean_tables
    assert rows(fresh, "SELECT * FROM id_changes") == []


def test_a_correction_that_fails_changes_nothing_and_the_next_month_runs(
    published, clean_tables, edit
):
    edit(published, "2026-03/cdr.csv", lambda calls: calls[:0])
    with pytest.raises(Refusal, match="file_empty"):
        run(published, MAR)
    assert "file_empty" in unpublished(published, MAR)
    assert tables(published) == clean_tables
    run(published, APR)
    assert states(published) == [(month, 1, False) for month in (JAN, FEB, MAR, APR)]


def test_a_gap_is_named_and_can_be_accepted(fresh, alerts):
    run(fresh, JAN, MAR)
    assert "waits for 2026-02" in unpublished(fresh, MAR)
    assert (alerts[-1].kind, alerts[-1].month) == ("waiting", MAR)
    run(fresh, MAR, accept=["gap"])
    assert unpublished(fresh, MAR) is None
    assert rows(
        fresh,
        "SELECT passed, accepted_because FROM check_results WHERE name = 'gap' ORDER BY month",
    ) == [
        (True, None),
        (False, "tested"),
    ]


def test_of_two_runs_of_one_month_the_later_files_win(fresh, clean_tables, town, edit):
    edit(fresh, "2026-01/cdr.csv", thinned)
    earlier = Run(fresh, JAN).until(publish)
    shutil.copy(town / "inbox" / "2026-01" / "cdr.csv", fresh.inbox / "2026-01")
    run(fresh, JAN)
    earlier.until()
    assert "from other files" in unpublished(fresh, JAN, earlier.files)
    assert states(fresh) == [(JAN, 1, False)]
    assert tables(fresh)["household_ties"] == [
        t for t in clean_tables["household_ties"] if t[0] == JAN
    ]


def test_a_run_whose_month_before_is_replaced_starts_again(published, edit):
    april = Run(published, APR).until(publish)
    edit(published, "2026-03/cdr.csv", thinned)
    Run(published, MAR).until()
    april.until()
    assert states(published)[-1] == (MAR, 2, False)
    wake_all(published)
    assert states(published)[-1] == (APR, 1, False)


def test_abandoned_runs_and_repeated_tasks_leave_no_mark(fresh, clean_tables):
    run(fresh, JAN)
    for killed_before in (validate, detect_households, publish):
        Run(fresh, FEB).until(killed_before)
    february = Run(fresh, FEB)
    february.todo = [step for step in february.todo for _ in range(2)]
    february.until()
    run(fresh, MAR)
    assert tables(fresh) == clean_tables
    assert rows(fresh, "SELECT count(*) FROM hearthline.builds") == [(3,)]
    assert rows(fresh, "SELECT count(*) FROM pg_tables WHERE tablename ~ '^line_income_'") == [(3,)]
    assert rows(fresh, OWNERS_OF_TABLES) == [(6,)]


def test_a_withdrawn_month_leaves_every_table_and_can_return(published, clean_tables):
    bayes = changed(published, income={"method": "bayes"})
    under_way = Run(bayes, FEB, accept=["restatement"]).until(publish)
    withdraw(published, FEB)
    under_way.until()
    assert states(published) == [(JAN, 1, False), (MAR, 1, True)]
    assert {row[0] for found in tables(published).values() for row in found} == {JAN, MAR}
    with pytest.raises(Refusal, match="2026-02 is not published"):
        withdraw(published, FEB)
    run(published, FEB)
    assert tables(published) == clean_tables
    assert states(published) == [(JAN, 1, False), (FEB, 2, False), (MAR, 2, False)]


def test_a_scheduled_run_waits_for_settled_files_and_says_once_when_they_are_overdue(
    published, alerts
):
    assert not has_arrived(published, APR)
    assert has_arrived(changed(published, settle_minutes=0), APR)
    shutil.rmtree(published.inbox)
    for month in (APR, APR, APR.replace(month=9), MAR):
        assert not has_arrived(published, month)
    assert [(alert.kind, alert.month) for alert in alerts] == [("overdue", APR)]
