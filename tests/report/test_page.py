import base64
import re
from dataclasses import replace
from datetime import date

import pytest

from hearthline.findings import FileFacts, Outcome, Profile
from hearthline.report.data import ReportData
from hearthline.report.groups import size_classes
from hearthline.report.page import render

MARCH = date(2026, 3, 1)
EMPTY = ReportData(MARCH)
HOSTILE = "<script>alert(1)</script>"
SCORE = {"auc": 0.871, "calibration_error": None, "coverage": 0.9}


def series(figure, method, name, *points):
    """Rows of the income figures, from (x, y, value, lines)."""
    return [
        {"figure": figure, "method": method, "series": name, "point": number}
        | dict(zip(("x", "y", "value", "lines"), point, strict=True))
        for number, point in enumerate(points)
    ]


CURVE = [(0, 0, 0.87, None), (0.2, 0.8, 0.87, None), (1, 1, 0.87, None)]
CELLS = [(1, 1, 30, None), (2, 1, None, None), (1, 2, 20, None), (2, 2, 40, None)]
FULL = ReportData(
    month=MARCH,
    files=[FileFacts(name=HOSTILE, feed="cdr", rejected=2, reject_reasons={HOSTILE: 2})],
    profile=Profile(month=MARCH, daily={"cdr": [24] * 31}, hourly=[[1] * 24] * 31),
    outcomes=[
        Outcome(
            name="volume",
            severity="critical",
            passed=False,
            observed=HOSTILE,
            expected="more",
            accepted_because="A strike",
        )
    ],
    sizes={1: 500, 2: 300, 3: 100},
    history=[
        {
            "month": MARCH,
            "lines": 1400,
            "households": 900,
            "lines_compared": 1000,
            "lines_kept_id": 953,
            "households_before": 880,
            "households_kept": 850,
            "events": {"formed": 51, "moved": 13},
        }
    ],
    homes_by_antenna=[{"latitude": 48.1, "longitude": 11.5, "households": 30, "lines": 50}],
    examples=[[{"a": 0, "b": 1, "weight": 0.9, "calls": 4, "nights": 9, "shared_account": True}]],
    household_figures={"method": "learned"},
    income_figures=[
        *series("labelled", "learned", "", (None, None, None, 400)),
        *series("income_by_age", "", "lower", (25, 0.5, None, 40)),
        *series("income_by_age", "", "median", (25, 1, None, 40)),
        *series("income_by_age", "", "upper", (25, 2, None, 40)),
        *series("calls_by_income", "", "", *CELLS),
        *series("homophily", "", "rho", (None, None, 0.47, None)),
        *series("homophily", "", "p_value", (None, None, 0.001, None)),
        *series("roc", "learned", "high", *CURVE),
        *series("roc", "learned", "band 1", *CURVE),
        *series("accuracy_by_tau", "bayes", "", (0.4, 0.7, None, None)),
        *series("calibration", "learned", "", (0.2, 0.25, None, 30)),
    ],
    income_scores=[
        SCORE | {"scope": "overall", "segment": "all", "lines": 400},
        SCORE | {"scope": "region", "segment": "Bigtown", "lines": 15},
        SCORE | {"scope": "region", "segment": "Hamlet", "lines": 14},
    ],
    notes=[HOSTILE],
)


@pytest.fixture(scope="module")
def page():
    return render(FULL).decode()


def test_the_page_shows_the_month(page):
    for text in ("March 2026", "1,400", "95.3%", "0.871", "A strike", "ρ = 0.47"):
        assert text in page
    pictures = [base64.b64decode(code) for code in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 12
    assert sum(b"AUC 0.87" in picture for picture in pictures) == 2


def test_the_order_of_the_income_rows_does_not_matter(page):
    assert render(replace(FULL, income_figures=FULL.income_figures[::-1])).decode() == page


def test_it_is_escaped_and_self_contained(page):
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|https?://|src="(?!data:)|href="(?!#)', page)


def test_small_groups_are_suppressed(page):
    assert "Bigtown" in page
    assert "Hamlet" not in page
    assert re.search(r"moved</td>\s*<td>under 15<", page)


def test_a_small_antenna_leaves_no_trace():
    few = {"latitude": 1.0, "longitude": 2.0, "households": 9, "lines": 14}
    mapped = replace(EMPTY, homes_by_antenna=FULL.homes_by_antenna)
    assert render(replace(mapped, homes_by_antenna=[few, *FULL.homes_by_antenna])) == render(mapped)


def test_a_country_of_antennas_makes_a_small_page():
    antennas = [
        {"latitude": n % 250 / 25, "longitude": n / 5000, "households": 9 + n % 70, "lines": 90}
        for n in range(50_000)
    ]
    assert 10_000 < len(render(replace(EMPTY, homes_by_antenna=antennas))) < 1_000_000


def test_empty_sections_say_so():
    page = render(EMPTY).decode()
    assert "<img" not in page
    for text in ("No data", "No changes", "No held-out scores", "No files", "No checks"):
        assert text in page


@pytest.mark.parametrize(
    ("sizes", "classes"),
    [
        ({1: 50, 2: 20, 3: 5}, {"1": 50, "2": 20, "3": 5}),
        ({1: 50, 2: 20, 3: 2, 5: 1}, {"1": 50, "2–5": 23}),
        ({1: 50, 2: 3, 3: 9}, {"1": 50, "2–3": 12}),
        ({1: 50, 7: 9, 8: 9, 20: 1}, {"1": 50, "7–20": 19}),
        ({1: 4, 2: 5}, {}),
    ],
)
def test_rare_sizes_are_pooled(sizes, classes):
    assert size_classes(sizes) == classes
