import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from hearthline.quality import delivery, results
from hearthline.quality.names import ACCEPTABLE_NAMES, CHECK_NAMES
from hearthline.quality.results import Results, check_results
from hearthline.settings.checks import CheckSettings

SIZES = {1: 300, 2: 200, 3: 100}
CLEAN = {
    "month": date(2026, 2, 1),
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
    ],
)
def test_what_fails(change, expected):
    verdict = check_results(Results(**CLEAN | change), CheckSettings())
    assert {o.name: o.severity for o in verdict.outcomes if not o.passed} == expected


def test_the_index_reaches_both_suites():
    index = check_results(Results(**CLEAN), CheckSettings()).documents["data-docs/index.html"]
    assert b"id_churn" in index
    assert b'href="delivery.html"' in index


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
        assert f"`{name}` {default:g}" in manual
