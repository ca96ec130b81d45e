"""The options that decide when things happen: holidays, late rows and changes in mid-month."""

import pandas as pd
import pytest
from pytest import approx

from tests.simulate.cities import commonest, feed, nights, sightings, simulated, truth

JAN, FEB = "2026-01", "2026-02"


@pytest.fixture(scope="module")
def mid_month(tmp_path_factory):
    out = tmp_path_factory.mktemp("mid-month")
    return simulated(out, months=2, homes=2500, calls=10, mid_month=1, recycled_numbers=1)


def test_holidays_take_homes_away_less_some_members(tmp_path):
    out = simulated(tmp_path, "holidays", holiday_day=0, homes_per_antenna=5, sightings=100)
    seen = nights(out).query("13 <= day <= 18")  # everyone has left, and nobody is back
    lines = truth(out).assign(bed=commonest(seen)).dropna()
    lines["away"] = lines["bed"].str[1:] != lines["site"].str[1:]
    assert lines["away"].mean() == approx(0.3 * 0.8, abs=0.08)
    families = lines.groupby("household").filter(lambda home: home["away"].sum() > 1)
    assert 0.03 < 1 - families["away"].mean() < 0.25
    assert families.query("away").groupby("household")["bed"].nunique().mean() < 1.2


def test_a_holiday_abroad_leaves_no_antenna_for_its_length(tmp_path):
    options = {"holiday_homes": 1, "holiday_abroad": 1, "holiday_stay_behind": 0}
    out = simulated(tmp_path, holiday_day=2, holiday_length=15, **options)
    days, calls = sightings(out)["day"], feed(out, "cdr")
    assert set(range(1, 32)) - set(days) == {15, 16, 17}
    abroad = calls[calls["started_at"].str.startswith("2026-01-16")]
    assert len(abroad) > 100 and abroad["antenna"].isna().all()


@pytest.mark.parametrize(("name", "time"), [("cdr", "started_at"), ("locations", "observed_at")])
def test_late_rows_come_next_month_and_some_are_repeats(tmp_path, name, time):
    punctual = feed(simulated(tmp_path / "punctual"), name)
    out = simulated(tmp_path / "late", months=2, late_rows=0.1, late_repeats=0.3, files=2)
    on_time, february = feed(out, name), feed(out, name, FEB)
    late = february[february[time] < FEB]
    assert len(late) / len(punctual) == approx(0.1, abs=0.015)
    assert (len(on_time) + len(late) - len(punctual)) / len(late) == approx(0.3, abs=0.04)
    assert len(pd.concat([on_time, late, punctual]).drop_duplicates()) == len(
        pd.concat([on_time, late]).drop_duplicates()
    )


def test_lines_leave_records_only_between_joining_and_leaving(mid_month):
    subscribers = feed(mid_month, "subscribers", FEB).set_index("line")
    joined = subscribers["activated_on"][subscribers["activated_on"] >= FEB]
    assert joined.nunique() > 15
    new = joined[~joined.index.isin(truth(mid_month).index)]
    calls = feed(mid_month, "cdr", FEB)
    assert calls[["caller", "callee"]].isin(set(subscribers.index)).any(axis=1).all()
    first_call = calls.dropna(subset="antenna").groupby("caller")["started_at"].min()
    first_seen = sightings(mid_month, FEB).groupby("line")["observed_at"].min()
    for first in (first_call, first_seen):
        first, activated = first.align(new, "inner")
        assert len(first) > 10 and (first >= activated).all()


def test_a_recycled_number_changes_person_on_its_activation_day(mid_month):
    before, after = truth(mid_month).align(truth(mid_month, FEB), "inner", axis=0)
    recycled = after[before["person"] != after["person"]]
    assert len(recycled) > 10 and truth(mid_month, FEB).index.is_unique
    activated = feed(mid_month, "subscribers", FEB).set_index("line")["activated_on"]
    seen = nights(mid_month, FEB).join(activated, "line")
    seen = seen[seen["line"].isin(recycled.index)]
    at_new_home = seen["antenna"].str[1:] == seen["site"].str[1:]
    early, late = at_new_home.groupby(seen["observed_at"] >= seen["activated_on"]).mean()
    assert early < 0.2 and late > 0.6


def test_a_move_changes_the_dwelling_and_happens_during_the_month(mid_month):
    before, after = truth(mid_month).align(truth(mid_month, FEB), "inner", axis=0)
    same_home = (before["person"] == after["person"]) & (before["household"] == after["household"])
    moved = before["dwelling"] != after["dwelling"]
    assert moved[same_home].mean() == approx(0.01, abs=0.006)
    assert (before["site"] == after["site"])[~moved].all()
    seen = nights(mid_month, FEB)
    seen = seen[seen["line"].isin(after.index[same_home & (before["site"] != after["site"])])]
    at_new_home = seen["antenna"].str[1:] == seen["site"].str[1:]
    assert at_new_home[seen["day"] <= 4].mean() < 0.3 < 0.6 < at_new_home[seen["day"] > 24].mean()


def test_month_end_subscribers_omit_the_lines_that_closed(tmp_path):
    options = {"name": "changed-numbers", "months": 2, "change_overlaps": 0}
    alive = truth(simulated(tmp_path / "alive", **options), FEB)
    out = simulated(tmp_path / "end", month_end_subscribers=True, **options)
    closed = alive.drop(truth(out, FEB).index)
    assert set(closed["role"]) == {"main", "former"}
    assert set(truth(out, FEB)["role"]) == {"main"}
    assert closed.index.isin(sightings(out, FEB)["line"]).any()
