"""Sequences of runs, corrections, acceptances, opt-outs, withdrawals, retention and kills.

For a longer search, set SEEDS to a range such as 100-200. A failure prints its sequence.
"""

import os

import pytest

from hearthline.lifecycle.outcome import unpublished
from hearthline.lifecycle.overview import month_states
from hearthline.months import add_months
from tests.deliveries import APR, FEB, JAN, MAR, changed, rows
from tests.lifecycle.model import FAULTS, RETENTION, WINDOW, result_of
from tests.lifecycle.operating import MONTHS, Operator, use_stand_ins

FIRST, LAST = map(int, os.environ.get("SEEDS", "0-2").split("-"))
STEPS = 40


@pytest.fixture
def operator(settings, alerts, monkeypatch):
    use_stand_ins(monkeypatch)
    window = {"months": WINDOW, "bank_months": WINDOW}
    return Operator(changed(settings, window=window, retention_months=RETENTION), alerts)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_warehouse_does_what_the_model_does(operator, seed):
    operator.random.seed(seed)
    model = operator.model
    for _ in range(STEPS):
        operator.act()
        operator.compare()
    operator.settle()

    # What follows holds whatever the rules of the model are.
    for state in month_states(operator.settings):
        assert state.state != "running"
        if state.state == "waiting":
            assert add_months(state.month, -1) not in model.months("published")
    for served in model.served():
        assert not model.is_outdated(served) or model.is_past_retention(served)
        files = served.delivery.files
        asked = [a for a in model.attempts if (a.month, a.delivery.files) == (served.month, files)]
        assert files not in FAULTS or any(a.accepts for a in asked)

    # Whatever has happened, a new month can be published.
    month = add_months(MONTHS[-1], 1)
    operator.run(month, "last", ["gap"])
    assert operator.published()[month] == "last"


def test_a_correction_is_refused_if_retention_drops_its_window_while_it_runs(operator):
    for month in (JAN, FEB, MAR):
        operator.run(month, "first")
    operator.deliver(FEB, "second")
    correction = operator.start(FEB)
    operator.step(correction)
    operator.run(APR, "first")
    operator.finish(correction)
    assert operator.published()[FEB] == "first"
    assert "retention has dropped" in unpublished(operator.settings, FEB)


def test_files_that_retention_emptied_before_they_were_published_are_loaded_again(operator):
    operator.run(JAN, "outage")
    operator.run(APR, "first")
    operator.finish(operator.start(JAN, ["missing_days"]))
    results = dict(rows(operator.settings, "SELECT month, notes[1] FROM months"))
    assert results[JAN] == result_of("", ["outage"], 0)


def test_an_acceptance_serves_its_own_run_and_outlasts_a_later_one(operator):
    operator.run(FEB, "outage", ["missing_days"])
    operator.run(JAN, "first")
    operator.deliver(FEB, "another outage")
    correction = operator.start(FEB, ["missing_days"])
    woken = operator.wake()
    for run in (woken, correction):
        operator.step(run)
    assert [month.state for month in month_states(operator.settings)] == ["published", "stale"]
    assert "later run is running" in month_states(operator.settings)[1].message
    operator.kill(correction)
    operator.finish(woken)
    operator.run(JAN, "second")
    operator.settle()
    assert [month.state for month in month_states(operator.settings)] == ["published"] * 2


def test_a_cleared_run_with_newer_files_outranks_a_run_that_began_after_it(operator):
    failed = operator.run(JAN, "outage")
    operator.deliver(JAN, "second")
    other = operator.start(JAN)
    operator.deliver(JAN, "third")
    cleared = operator.clear(failed)
    for run in (other, cleared):
        operator.finish(run)
    assert operator.published() == {JAN: "third"}
