import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from hearthline.quality import delivery, results
from hearthline.quality.data_docs import data_docs
from hearthline.quality.differences import Differences
from hearthline.quality.names import ACCEPTABLE_NAMES, CHECK_NAMES
from hearthline.quality.results import Results, check_results
from hearthline.quality.suite import shipped_suites
from hearthline.quality.validation import import_great_expectations
from hearthline.settings.checks import CheckSettings
from hearthline.warehouse import builds, figures, tables
from tests.deliveries import FEB

SIZES = {1: 300, 2: 200, 3: 100}
CLEAN = {
    "subscribers": 1000,
    "member_rows": 1000,
    "distinct_members": 1000,
    "lines_without_household": 0,
    "income_rows": 1000,
    "sizes": SIZES,
    "last_sizes": SIZES,
    "lines_compared": 980,
    "lines_kept_id": 800,
}
LARGE = {"large_households": "warning"}
FIRST = {"last_sizes": None, "lines_compared": 0, "lines_kept_id": 0}
RESTATED = {"restatement": "critical"}


def restated(auc=0.81, f1=0.9, clients=400, **counts):
    before = {"auc": 0.81, "lines": clients, "held_out_f1": 0.9, "held_out_f1_low": 0.88}
    after = {"auc": auc, "held_out_f1": f1}
    settings = {"households.method": ("learned", "ties")}
    found = Differences(
        revision=1, settings=settings, before=before, after=after, lines=4059, **counts
    )
    return {"restated": found}


@pytest.fixture
def judge(warehouse_after):
    """Store tables that have the figures given, and check them."""
    warehouse = warehouse_after(0)
    pg, store = warehouse.pg, warehouse.work.store

    def judge(**change):
        facts = Results(**CLEAN | change)
        build = builds.get(pg, builds.start(pg, FEB))
        sizes = np.repeat(list(facts.sizes), list(facts.sizes.values()))
        for table, count, columns in (
            (tables.results.household_members, facts.member_rows, {}),
            (tables.results.households, len(sizes), {"size": sizes}),
            (
                tables.results.line_income,
                facts.income_rows,
                {"category": ["low"] * facts.income_rows},
            ),
        ):
            store.replace(table, build.owner, filler(table, count, columns))
        store.commit()
        counts = {column.name: 0 for column in tables.figures.household_counts.c}
        counts["lines_kept_id"] = facts.lines_kept_id
        figures.save(pg, tables.figures.household_counts, build.id, [counts])
        figures.save_notes(pg, build.id, "households", facts.notes)
        return check_results(pg, build, facts, warehouse.settings)

    return judge


def filler(table, count, columns):
    numbers = pa.array(range(count), pa.int32())
    return pa.table({column.name: numbers for column in table.columns} | columns)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        (FIRST, {}),
        ({"lines_compared": 100, "lines_kept_id": 50}, {}),
        ({"member_rows": 1001}, {"one_household": "critical"}),
        ({"lines_without_household": 1}, {"one_household": "critical"}),
        ({"member_rows": 999, "distinct_members": 999}, {"one_household": "critical"}),
        ({"income_rows": 999}, {"income_rows": "critical"}),
        ({"sizes": {1: 240, 2: 200, 3: 100, 60: 1}}, LARGE),
        ({"sizes": {1: 199, 2: 200, 3: 100, 101: 1}}, {"household_sizes": "critical", **LARGE}),
        ({**FIRST, "sizes": {1: 400, 30: 20}}, {"household_sizes": "critical", **LARGE}),
        ({**FIRST, "sizes": {10: 100}}, {"household_sizes": "critical"}),
        ({"sizes": {1: 800, 2: 100}}, {"household_sizes": "critical"}),
        ({"sizes": {4: 250}}, {"household_sizes": "critical"}),
        ({"lines_kept_id": 450}, {"id_churn": "critical"}),
        ({**FIRST, "sizes": {1: 1000}}, {"all_single": "warning"}),
        ({"notes": ["There are no antennas."]}, {"weak_evidence": "warning"}),
        (restated(auc=0.75, f1=0.84, ids_changed=200, categories_lost=800), {}),
        (restated(ids_changed=746), RESTATED),
        (restated(auc=0.68, clients=20), RESTATED),
        (restated(auc=None), RESTATED),
        (restated(f1=0.8), RESTATED),
        (restated(categories_lost=3000), RESTATED),
    ],
)
def test_what_fails(judge, change, expected):
    verdict = judge(**change)
    assert {o.name: o.severity for o in verdict.outcomes if not o.passed} == expected


def test_the_index_reaches_both_suites(judge):
    verdict = judge()
    index = data_docs("results", FEB, verdict.findings, verdict.outcomes)["data-docs/index.html"]
    assert b"id_churn" in index
    assert b'href="delivery.html"' in index


@pytest.mark.parametrize("stage", [delivery, results])
def test_the_shipped_suites_are_valid_and_state_their_checks_severities(stage):
    gx, stated = import_great_expectations(), set()
    for name, expectations in shipped_suites(stage.STAGE).items():
        for each in gx.ExpectationSuite(name, expectations).expectations:
            stated.add((each.meta["check"], each.severity.value))
    assert stated == {(check.name, check.severity) for check in stage.CHECKS}


def test_names_are_unique_and_broken_tables_cannot_be_accepted():
    assert len(set(CHECK_NAMES)) == len(CHECK_NAMES)
    assert set(CHECK_NAMES) - set(ACCEPTABLE_NAMES) == {"one_household", "income_rows"}


def test_names_load_without_great_expectations():
    code = "import sys, hearthline.quality.names; sys.exit('great_expectations' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_manual_lists_every_check_and_default():
    manual = (Path(__file__).parents[2] / "docs" / "checks.md").read_text()
    for check in (*delivery.CHECKS, *results.CHECKS):
        assert f"`{check.name}` | {'blocks' if check.severity == 'critical' else 'warns'}" in manual
    for name, default in CheckSettings():
        assert f"`{name}` {'false' if default is False else format(default, 'g')}" in manual
