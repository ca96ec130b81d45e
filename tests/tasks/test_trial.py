"""Trying a published month under other settings, and publishing the change."""

import logging
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from hearthline.errors import Refusal
from hearthline.lifecycle.overview import month_states
from hearthline.lifecycle.retention import apply_retention
from hearthline.lifecycle.withdraw import withdraw
from hearthline.privacy.erase import erase
from hearthline.quality.restatement import restated
from hearthline.tasks.open_month import open_month
from hearthline.tasks.wake_next_month import next_wake
from hearthline.trial.tasks import open_trial
from hearthline.warehouse import builds, documents, passed_through
from hearthline.warehouse.connection import connect
from hearthline.warehouse.trial_views import define_trial_views
from tests.deliveries import (
    APR,
    FEB,
    JAN,
    MAR,
    RESULTS,
    changed,
    everything_stored,
    rows,
    run,
    tables,
    trial_steps,
    try_month,
)
from tests.orchestration.stack import HEARTHLINE

TIES = "households.method=ties"
VIEWS = """
    SELECT relname, ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum),
        has_table_privilege('hearthline_households', c.oid, 'SELECT'),
        has_table_privilege('hearthline_income', c.oid, 'SELECT')
    FROM pg_class AS c WHERE relnamespace = %s::regnamespace ORDER BY 1
"""


@pytest.fixture(scope="module")
def _tried(_clean, new_settings):
    settings = changed(new_settings(copy=_clean), pass_through=["broadband"])
    try_month(settings, FEB, TIES)
    return settings


@pytest.fixture
def tried(town, _tried, new_settings):
    """January to March are published, and February was tried with the method `ties`."""
    settings = changed(new_settings(copy=_tried), pass_through=["broadband"])
    shutil.copytree(town / "inbox", settings.inbox)
    return settings


def results(settings, schema, month=FEB):
    query = "SELECT * FROM {}.{} AS t WHERE month = %s ORDER BY t::text"
    return {name: rows(settings, query.format(schema, name), month) for name in RESULTS}


def standing(settings):
    """All that an operator sees of the months."""
    with connect(settings) as pg:
        pages = {page: documents.latest(pg, *page) for page in documents.listed(pg)}
    alerts = rows(settings, "TABLE hearthline.open_alerts")
    return month_states(settings), next_wake(settings), pages, alerts


def test_with_no_change_nothing_differs_and_no_month_notices(tried, clean_tables, alerts, caplog):
    caplog.set_level(logging.INFO)
    shutil.rmtree(tried.inbox)
    before, earlier = standing(tried), results(tried, "trial")
    elsewhere = changed(tried, income={"method": "bayes"}, window={"months": 1}, pass_through=[])
    for _ in trial_steps(elsewhere, MAR):
        assert standing(tried) == before
        assert results(tried, "trial") == earlier
    assert (standing(tried), tables(tried), alerts) == (before, clean_tables, [])
    assert results(tried, "trial", MAR) == results(tried, "analytics", MAR)
    assert rows(tried, "SELECT month, is_stale FROM trial.months") == [(MAR, False)]
    counts = re.findall(r"(?:split|merged|changed|flipped|gained|lost) +(\d+) ", caplog.text)
    assert counts == ["0"] * 9
    assert re.search(r"income AUC +(0\.\d+) +\1\n", caplog.text)
    assert "ignores your present income.method" in caplog.text
    assert "cause differences too" not in caplog.text


def test_it_has_the_views_and_roles_of_analytics_for_its_month_alone(_tried):
    expected = [view for view in rows(_tried, VIEWS, "analytics") if "area" not in view[0]]
    assert rows(_tried, VIEWS, "trial") == expected
    for view, columns, *_ in expected:
        if "month" in columns:
            assert {month for (month,) in rows(_tried, f"SELECT month FROM trial.{view}")} <= {FEB}
    assert rows(
        _tried, "SELECT has_schema_privilege('hearthline_households', 'trial', 'USAGE')"
    ) == [(True,)]
    assert rows(_tried, "SELECT DISTINCT month FROM hearthline.edges") == [(MAR,)]


def test_a_users_own_view_is_not_copied(tried):
    before = rows(tried, VIEWS, "trial")
    with connect(tried) as pg:
        pg.exec_driver_sql("CREATE VIEW analytics.mine AS TABLE analytics.households")
        define_trial_views(pg)
    assert rows(tried, VIEWS, "trial") == before


def test_a_column_passed_through_later_reaches_it(tried):
    with connect(tried) as pg:
        for kind in ("text", "number"):
            passed_through.add_to_members(pg, changed(tried, pass_through={"tariff": kind}))
    assert rows(tried, "SELECT DISTINCT tariff FROM trial.current_household_members") == [(None,)]


def test_a_correction_is_not_judged_as_a_restatement(_tried):
    with connect(_tried) as pg:
        old = builds.published(pg, MAR)
        in_another_layout = old.settings | {"ignore_files": ["*.bak"]}
        new = replace(old, request=old.request + 1, replaces_id=old.id, settings=in_another_layout)
        assert restated(pg, None, new) is None


def test_the_command_prints_the_differences_and_wakes_no_month(tried):
    withdraw(tried, JAN)
    before = standing(tried)
    command = [HEARTHLINE, "try", "2026-02", "--set", "income.method=bayes", "--home", tried.home]
    env = os.environ | {"HEARTHLINE_DATABASE_URL": tried.database_url.get_secret_value()}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    ((moved, method),) = rows(
        tried,
        "SELECT (SELECT count(*) FROM trial.id_changes), settings #>> '{income,method}' "
        "FROM trial.months",
    )
    assert (method, standing(tried)) == ("bayes", before)
    assert re.search(f"IDs changed +{moved} of", done.stdout)
    assert "An earlier month" in done.stdout


def test_publishing_the_change_needs_accepting_and_gives_the_trials_tables(tried):
    ties, trial = changed(tried, households={"method": "ties"}), results(tried, "trial")
    ((moved,),) = rows(tried, "SELECT count(*) FROM trial.id_changes")
    with pytest.raises(Refusal, match=f"restatement: {moved} of .* new households.method"):
        run(ties, FEB, accept=["id_churn"])
    run(ties, FEB, accept=["restatement"])  # March is woken, and needs no acceptance
    assert results(tried, "analytics") == results(tried, "trial") == trial
    assert rows(tried, "SELECT revision, is_stale FROM months ORDER BY month") == [
        (1, False), (2, False), (2, False)
    ]  # fmt: skip


def test_a_trial_whose_inputs_change_fails_and_leaves_the_earlier_one(tried):
    steps = trial_steps(tried, MAR)
    assert "build_graph" in steps
    withdraw(tried, JAN)
    withdraw(tried, MAR)
    with pytest.raises(Refusal, match="its month was withdrawn"):
        list(steps)
    steps = trial_steps(tried, FEB)
    assert "build_graph" in steps
    (tried.inbox / "2026-04" / "opt_out.csv").write_text(f"line\n{'ab' * 32}\n")
    open_month(tried, APR, "april", False, [], "")
    with pytest.raises(Refusal, match="read has changed"):
        list(steps)
    assert rows(tried, "SELECT month, is_stale FROM trial.months") == [(FEB, True)]


def test_erasure_opt_outs_retention_and_withdrawal_reach_it(tried):
    heads = "SELECT head_line FROM trial.households WHERE size > 1 ORDER BY 1 LIMIT 2"
    (erased,), (opted_out,) = rows(tried, heads)
    erase(tried, erased)
    assert erased not in everything_stored(tried)
    assert rows(tried, "SELECT sum(size) FROM trial.households") == rows(
        tried, "SELECT count(*) FROM trial.household_members"
    )
    (tried.inbox / "2026-04" / "opt_out.csv").write_text(f"line\n{opted_out}\n")
    open_month(tried, APR, "april", False, [], "")
    assert results(tried, "trial")["household_members"]
    assert opted_out not in str(results(tried, "trial"))

    apply_retention(changed(tried, retention_months=1, window={"months": 1}))
    with pytest.raises(Refusal, match="retention has dropped the events of 2026-02"):
        open_trial(tried, FEB, "again", [])
    withdraw(tried, FEB, force=True)
    assert not any(results(tried, "trial").values())
