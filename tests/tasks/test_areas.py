"""The published figures by area and by group, checked against the tables of lines."""

import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from hearthline.simulate import CITIES, write_city
from tests.deliveries import JAN, changed, rows, run, try_month

LINES_BY_AREA = """
    SELECT area, count(*), count(DISTINCT household_id), count(DISTINCT person_id), avg(p_high)
    FROM household_members JOIN households USING (month, household_id)
    JOIN line_income USING (month, line) JOIN antennas ON antenna = home_antenna
    GROUP BY area ORDER BY count(*)
"""
HAMLET, EAST = "Hamlet", "East <b>&</b>"


@pytest.fixture(scope="module")
def month(new_settings, tmp_path_factory):
    """One month of a town with a survey and five areas, of which one is a single antenna."""
    folder = tmp_path_factory.mktemp("areas")
    city = replace(CITIES["tidy"], homes=700, homes_per_antenna=10, prepaid=0.4, calls=15)
    write_city(folder, replace(city, sightings=15), JAN, 1)
    delivery = folder / "inbox" / "2026-01"
    antennas = pd.read_csv(delivery / "antennas.csv", dtype=str)
    names = [HAMLET, "", *["North"] * 8, *["South"] * 20, *[EAST] * 20]
    antennas["area"] = names + ["West"] * (len(antennas) - len(names))
    antennas.to_csv(delivery / "antennas.csv", index=False, quoting=csv.QUOTE_ALL)
    truth = pd.read_csv(folder / "truth" / "2026-01.csv", dtype=str)
    truth[["line", "household"]].to_csv(delivery / "known_households.csv", index=False)
    subscribers = pd.read_csv(delivery / "subscribers.csv", dtype=str)
    subscribers["arpu"] = [19.5 + 10 * (number % 2) for number in range(len(subscribers))]
    subscribers["customer"] = "C" + subscribers["line"]
    subscribers.to_csv(delivery / "subscribers.csv", index=False)
    passed = {"broadband": "boolean", "arpu": "number", "customer": "text"}
    settings = changed(new_settings(), pass_through=passed, inbox=folder / "inbox")
    run(settings, JAN, draw=True)
    return settings


def test_areas_are_the_rounded_sums_of_their_lines(month):
    exact = {area: figures for area, *figures in rows(month, LINES_BY_AREA)}
    assert 0 < exact[HAMLET][0] < 50 < exact["North"][0]
    shown = rows(
        month,
        "SELECT area, a.lines, households, people, share_high "
        "FROM areas AS a FULL JOIN area_income USING (month, area)",
    )
    assert {area for area, *_ in shown} == {"South", EAST, "West"}  # North would reveal the hamlet
    for area, *counts, share in shown:
        assert counts == [(count + 5) // 10 * 10 for count in exact[area][:3]]
        assert share == pytest.approx(exact[area][3], abs=0.025)


@pytest.mark.parametrize("view", ["income_scores", "household_scores"])
def test_scores_are_given_for_the_same_groups_and_no_hidden_area(month, view):
    groups = rows(month, f"SELECT scope, segment, lines FROM {view} WHERE scope <> 'overall'")
    assert min(lines for *_, lines in groups) >= 50
    assert {(scope, name) for scope, name, _ in groups if scope not in ("age", "region")} == {
        ("area", "South"), ("area", EAST), ("area", "West"),
        ("payment", "prepaid"), ("payment", "contract"),
        ("broadband", "true"), ("broadband", "false"), ("arpu", "lower"), ("arpu", "higher"),
    }  # fmt: skip


def test_a_trial_has_no_scores_by_area(month, new_settings):
    tried = changed(new_settings(copy=month), pass_through=month.pass_through)
    try_month(tried, JAN)
    for view in ("income_scores", "household_scores"):
        published, in_trial = (
            {scope for (scope,) in rows(tried, f"SELECT scope FROM {schema}.{view}")}
            for schema in ("analytics", "trial")
        )
        assert published - in_trial - {"region"} == {"area"}


def test_the_overall_household_score_is_the_month_s(month):
    ((ours, accounts),) = rows(month, "SELECT household_f1, account_f1 FROM months")
    overall = rows(month, "SELECT f1, account_f1 FROM household_scores WHERE scope = 'overall'")
    assert overall == [pytest.approx((ours, accounts), abs=0.001)]
    prepaid = "SELECT account_f1, f1 > 0.6 FROM household_scores WHERE segment = 'prepaid'"
    assert rows(month, prepaid) == [(0, True)]


def test_the_report_shows_what_the_area_tables_do_and_no_more(month):
    ((page,),) = rows(month, "SELECT content FROM hearthline.documents WHERE path = 'report.html'")
    page = page.decode()
    assert page.count("<circle") == 3
    assert "East &lt;b&gt;&amp;&lt;/b&gt;" in page and EAST not in page
    assert HAMLET not in page and "North<" not in page and "North:" not in page
    ((several,),) = rows(month, "SELECT count(*) FROM households WHERE payers > 1")
    assert f'"number">{several} <span>' in page


def test_the_queries_in_the_docs_run(month):
    page = (Path(__file__).parents[2] / "docs" / "areas.md").read_text()
    areas, _ = (rows(month, query) for query in re.findall(r"```sql\n(.*?)```", page, re.DOTALL))
    assert len(areas) == 3


def test_a_customer_too_large_to_count_as_an_account_has_no_segment(month, new_settings, edit):
    def with_company(lines):
        names = "Acme", "Acme", "private", "private", "other"
        lines = lines.assign(company=[names[n % 5] for n in range(len(lines))])
        return lines.assign(account=lines.account.mask(lines.company == "Acme", "A-17"))

    settings = changed(new_settings(), pass_through=["company"])
    shutil.copytree(month.inbox, settings.inbox)
    edit(settings, "2026-01/subscribers.csv", with_company)
    run(settings, JAN)
    assert rows(settings, "SELECT FROM household_members WHERE account = 'A-17'") == []
    for view in ("income_scores", "household_scores"):
        shown = rows(settings, f"SELECT segment FROM {view} WHERE scope = 'company'")
        assert shown == [("private",)]  # and `other` is hidden, or the total would reveal Acme
