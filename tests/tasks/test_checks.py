"""The checks in whole runs: users' suites, acceptances, opt-outs, and checks that did not run."""

import json

import pytest

from hearthline.commands.check import check
from hearthline.errors import Refusal
from hearthline.tasks.infer_income import infer_income
from hearthline.tasks.publish import publish
from hearthline.tasks.validate import validate
from hearthline.tasks.validate_results import validate_results
from tests.deliveries import APR, JAN, MAR, Run, changed, rows, run


def blocking(settings, month):
    return [outcome.name for outcome in check(settings, month, lambda *_: None) if outcome.blocks]


def add_suite(settings, table, kind, severity, **kwargs):
    settings.suites_folder.mkdir(exist_ok=True)
    suite = {
        "name": table,
        "expectations": [{"type": kind, "severity": severity, "kwargs": kwargs}],
    }
    (settings.suites_folder / f"{table}.json").write_text(json.dumps(suite))


def test_a_new_suite_judges_a_published_month_that_is_run_again(published, alerts):
    in_set, between = "expect_column_values_to_be_in_set", "expect_column_values_to_be_between"
    add_suite(published, "subscribers", in_set, "critical", column="broadband", value_set=["yes"])
    add_suite(published, "households", between, "warning", column="size", max_value=1)
    name = f"subscribers.broadband.{in_set}"
    assert blocking(published, MAR) == [name]
    with pytest.raises(Refusal, match=name):
        run(published, MAR)
    run(published, MAR, accept=[name])
    counts = "SELECT count(*) FILTER (WHERE size > 1), count(*) FROM current_households"
    ((shared, homes),) = rows(published, counts)
    query = "SELECT name, accepted_because, observed FROM check_results WHERE name ~ 'expect_'"
    warned, accepted = sorted(rows(published, query))
    assert warned == (
        f"households.size.{between}",
        None,
        f"{shared} of {homes} rows are unexpected",
    )
    assert accepted[:2] == (name, "tested")
    assert warned[0] in [outcome.name for outcome in alerts[-1].outcomes if not outcome.passed]


def test_an_acceptance_covers_the_outage_that_was_seen(published, edit):
    def lose(day):
        edit(published, "2026-04/cdr.csv", lambda c: c[~c.started_at.str.startswith(day)])

    lose("2026-04-09")
    Run(published, APR, accept=["missing_days"]).until(validate_results)
    assert blocking(published, APR) == []
    lose("2026-04-20")
    with pytest.raises(Refusal, match=r"2026-04-20.*acceptance was of another finding"):
        run(published, APR)


def test_results_are_published_only_as_they_were_checked(published):
    april = Run(published, APR).until(validate_results)
    for steps in ([], [validate_results, infer_income], [validate_results, validate]):
        april.todo = [(step,) for step in (*steps, publish)]
        with pytest.raises(Refusal, match="`validate_results` has not checked"):
            april.until()
    april.todo = [(validate_results,), (publish,)]
    april.until()
    assert rows(published, "SELECT max(month) FROM months") == [(APR,)]


def test_an_opt_out_list_under_another_key_blocks_every_run(published):
    ((line,),) = rows(published, "SELECT min(line) FROM household_members")
    (published.inbox / "2026-03" / "opt_out.csv").write_text(f"line\n{line}\n")
    Run(published, MAR)  # which records this true opt-out, whose rows April then lacks
    others = "".join(f"{number:016x}f\n" for number in range(50))
    (published.inbox / "2026-04" / "opt_out.csv").write_text(f"line\n{others}")
    for _ in range(2):
        with pytest.raises(Refusal, match="opt_outs_match: of 50 new opt-outs, none"):
            run(published, APR)
    assert blocking(changed(published, checks={"opt_outs_applied_upstream": True}), APR) == []


def test_a_first_months_opt_outs_match_the_rows_that_they_remove(fresh):
    lines = (fresh.inbox / "2026-01" / "subscribers.csv").read_text().splitlines()[:7]
    listed = "".join(f"{row.split(',')[0]}\n" for row in lines)
    (fresh.inbox / "2026-01" / "opt_out.csv").write_text(listed)
    build = Run(fresh, JAN).until(validate).build
    validate(fresh, build)
    assert rows(fresh, "SELECT observed FROM hearthline.checks WHERE name = 'opt_outs_match'") == [
        ("of 6 new opt-outs, some match a line",)
    ]


def test_a_passed_through_column_that_has_emptied_blocks(published, edit):
    edit(published, "2026-04/subscribers.csv", lambda lines: lines.assign(broadband=""))
    with pytest.raises(Refusal, match="column_missing: broadband on 0 of"):
        run(published, APR)
