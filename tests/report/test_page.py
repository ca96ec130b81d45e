import base64
import html
import re
from dataclasses import replace
from datetime import date

import pytest

from hearthline.findings import FileFacts, Outcome, Profile
from hearthline.report import bars, fairness, trust
from hearthline.report.data import ReportData
from hearthline.report.groups import size_classes
from hearthline.report.page import render

MARCH = date(2026, 3, 1)
EMPTY = ReportData(MARCH)
HOSTILE = "<script>alert(1)</script>"


def score(scope, segment, predicted=0.5, observed=0.5, margin=0.04, lines=400):
    return {
        "scope": scope, "segment": segment, "lines": lines, "auc": 0.871, "coverage": 0.9,
        "calibration_error": None, "predicted_high": predicted, "observed_high": observed,
        "bias": round(predicted - observed, 2), "bias_margin": margin,
    }  # fmt: skip


def area(name, homes, share, latitude=48.1, longitude=11.5):
    counts = {"area": name, "households": homes, "lines": 2 * homes, "share_high": share}
    return counts | {"latitude": latitude, "longitude": longitude}


def counts(month, lines, households, compared=0, kept=0, before=0, **changes):
    return {
        "month": month, "lines": lines, "households": households, "lines_compared": compared,
        "lines_kept_id": kept, "households_before": before, "households_kept": 0.96 * before,
        "changes": changes,
    }  # fmt: skip


def text_of(page):
    """What a reader sees, with single spaces."""
    body = re.sub(r"<[^>]+>", " ", page[page.index("<body") :])
    return " ".join(html.unescape(body).split())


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
    totals={
        "people": 1350, "homes_on_several_accounts": 270, "homes_with_people_elsewhere": 180,
        "homes_that_lost_a_line": 18, "expected_high_lines": 560, "estimated_lines": 1000,
        "lines_with_income": 1400, "homes_high": 405, "homes_low": 495,
        **{f"homes_in_band_{band}": 150 + 10 * band for band in range(1, 6)},
    },
    history=[
        counts(date(2026, 2, 1), 1380, 880),
        counts(MARCH, 1400, 900, 1000, 953, 880,
               formed=51, moved=13, new_lines=45, cancelled_lines=25),
    ],
    areas=[area("Bigtown", 500, 0.55), area(HOSTILE, 150, 0.1, 48.2), area("Lea", 40, None, 48.3)],
    examples=[[{"a": 0, "b": 1, "weight": 0.9, "shared_account": True}]],
    detection_scores={"method": "learned", "expected_f1": 0.93},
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
        score("overall", "all"),
        score("age", "25-29", 0.38, 0.31),
        score("tariff", HOSTILE),
        score("tariff", "+44 7700 900123"),
        score("salary", "2,500"),
        score("salary", "over 50k"),
    ],
    household_notes=[HOSTILE],
)  # fmt: skip
UNDRAWN = replace(FULL, income_figures=(), examples=(), profile=None, history=FULL.history[-1:])
SOUND = replace(
    UNDRAWN,
    outcomes=[Outcome(name="volume", severity="critical", passed=True, observed="", expected="")],
    household_notes=[],
    files=[FileFacts(name="bank.csv", feed="bank", stored=400)],
)


@pytest.fixture(scope="module")
def page():
    return render(FULL).decode()


def test_the_page_shows_the_month(page):
    for text in ("March 2026", "1,400", "95.3%", "0.871", "A strike", "ρ = 0.47"):
        assert text in page
    pictures = [base64.b64decode(code) for code in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 10
    assert sum(b"AUC 0.87" in picture for picture in pictures) == 2


def test_the_order_of_the_income_rows_does_not_matter(page):
    assert render(replace(FULL, income_figures=FULL.income_figures[::-1])).decode() == page


def test_it_is_escaped_and_self_contained(page):
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|https?://|src="(?!data:)|href="(?!#)', page)


def test_it_opens_with_plain_sentences(page):
    opening = text_of(page[: page.index("</header>")])
    for sentence in (
        "The 1,400 subscriber lines belong to 1,350 people, who live in 900 homes.",
        "There are 20 more homes than in February 2026. 45 lines are new, and 25 were cancelled.",
        "About 40% of lines have a high income",
        f"from 10% or less in {HOSTILE} to 55% in Bigtown",
        "Of the homes, 45% have at least one member with a high income.",
        "use the homes with care. Read what the checks found first.",
    ):
        assert sentence in opening
    assert "AUC" not in opening
    assert page.index("What the month is worth") < page.index("For specialists") < page.index("ROC")


def test_it_gives_the_month_s_worth_and_its_homes_by_income(page):
    for text in (
        "270 30% of homes Homes on several accounts",
        "180 20% of homes Homes with residents on other networks",
        "18 2% of homes Homes that just lost a line",
        "Homes by income category high 405 45% low 495 55%",
        "5 (highest) 200 22% 4 190 21%",
        "It overrates clients aged 25-29: 38% are estimated high, against a true 31%.",
    ):
        assert text in text_of(page)


def test_changes_of_homes_and_of_lines_are_apart(page):
    homes, lines = map(text_of, ("<body" + part for part in page.split('class="changes"')[1:]))
    assert "All homes 900 880" in homes and "Cancelled" not in homes
    assert "All lines 1,400 1,380" in lines and "New IDs" not in lines
    assert "at another mast. under 15 –" in homes


def test_a_passed_through_number_or_amount_is_withheld(page):
    assert "900123" not in page and "2,500" not in page
    assert page.count("(value withheld)") == 3


def test_a_month_with_no_bank_data_says_that_no_income_was_estimated():
    totals = {"people": 1350, "homes_unknown": 900}
    page = render(replace(SOUND, totals=totals, income_scores=[], areas=[])).decode()
    opening = text_of(page[: page.index("What the month is worth")])
    assert "No income was estimated this month" in opening
    assert "There is no bank data" in opening
    assert "This is the first month" in opening


@pytest.mark.parametrize(
    ("change", "levels"),
    [
        ({}, "good good good"),
        ({"detection_scores": {"expected_f1": 0.7}}, "care good good"),
        ({"detection_scores": {"expected_f1": None}}, "care good good"),
        ({"household_scores": [{"scope": "overall", "lines": 90, "f1": 0.6, "account_f1": 0.4}]},
         "care good good"),
        ({"income_scores": [score("overall", "all") | {"auc": 0.68}]}, "good care good"),
        ({"income_scores": [score("overall", "all", 0.6)]}, "good care good"),
        ({"totals": {"estimated_lines": 0, "lines_with_income": 400}}, "good none good"),
        ({"outcomes": FULL.outcomes}, "good good care"),
    ],
)  # fmt: skip
def test_trust_follows_the_evidence(change, levels):
    verdicts = trust.verdicts(replace(SOUND, **change))
    assert [verdict.level for verdict in verdicts.values()] == levels.split()
    assert trust.conclusion(verdicts)


def test_one_odd_group_among_very_many_is_put_down_to_chance():
    odd = score("area", "Odd", 0.56)
    assert fairness.clearest_bias([odd]) == odd
    others = [score("area", str(number)) for number in range(300)]
    assert fairness.clearest_bias([*others, odd]) is None
    (table,) = fairness.income_tables([*others, odd])
    assert (table.rows[0], len(table.rows), table.left_out) == (odd, 15, 286)


def test_a_small_band_cannot_be_worked_out_from_the_others():
    totals = {f"homes_in_band_{band}": n for band, n in enumerate([90, 60, 70, 80, 4], 1)}
    shown = bars.by_band(replace(EMPTY, totals=totals))
    assert [bar.count for bar in shown] == [None, 80, 70, None, 90]


@pytest.mark.parametrize("count", [1, 50_000])
def test_any_number_of_areas_makes_a_small_page(count):
    areas = [area(f"A{n}", 30 + n % 70, 0.5, n % 250 / 25, n / 5000) for n in range(count)]
    page = render(replace(UNDRAWN, areas=areas)).decode()
    assert page.count("<circle") == min(count, 2000)
    assert len(page) < 500_000 and "nan" not in page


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
