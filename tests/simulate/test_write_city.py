import numpy as np
import pandas as pd
import pytest

from hearthline.errors import Refusal
from hearthline.households.scoring import pair_scores
from hearthline.simulate import City
from tests.simulate.cities import contents, feed, simulated, truth


def calls_between_subscribers(out):
    calls, lines = feed(out, "cdr").query("caller != callee"), truth(out)
    return calls.join(lines, "caller", "inner").join(lines.add_suffix("_called"), "callee", "inner")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("town"), months=2, homes=3000)


def test_the_files_have_the_default_layout(town):
    assert {p.stem: p.read_text().split("\n")[0] for p in town.glob("*/2026-02/*")} == {
        "cdr": "caller,callee,started_at,kind,duration_s,antenna",
        "locations": "line,observed_at,antenna",
        "subscribers": "line,account,activated_on,broadband",
        "bank": "line,income,age",
        "antennas": "antenna,latitude,longitude",
    }
    subscribers, lines = feed(town, "subscribers", "2026-02"), truth(town, "2026-02")
    assert subscribers["line"].tolist() == lines.index.tolist()
    assert lines.index.is_unique and lines.index.str.fullmatch("[0-9a-f]{32}").all()
    assert set(subscribers["broadband"]) == {"yes", "no"}
    assert (lines.index.isin(feed(town, "bank", "2026-02")["line"]) == lines["banked"]).all()
    assert feed(town, "cdr", "2026-02")["started_at"].str.startswith("2026-02").all()
    assert truth(town)["household"].nunique() == 3000


def test_calls_are_as_untidy_as_an_operators(town):
    calls, lines = feed(town, "cdr"), truth(town).index
    ours = calls[["caller", "callee"]].isin(set(lines))
    assert ours.any(axis=1).all()
    assert (calls["antenna"].notna() == ours["caller"]).all()
    assert 0.2 < 1 - ours.all(axis=1).mean() < 0.6
    assert 0 < (calls["caller"] == calls["callee"]).mean() < 0.02
    assert 0.03 < (calls["duration_s"] == 0).mean() < 0.1
    assert 0.01 < (~lines.isin(calls["caller"]) & ~lines.isin(calls["callee"])).mean() < 0.1
    assert pd.to_datetime(calls["started_at"]).dt.hour.value_counts().idxmin() in (2, 3, 4)
    assert len(calls) / len(lines) == pytest.approx(City.calls, rel=0.02)
    assert len(feed(town, "locations")) / len(lines) == pytest.approx(City.sightings, rel=0.02)


def test_incomes_are_alike_over_calls_and_peak_before_retirement(town):
    calls, bank = calls_between_subscribers(town), feed(town, "bank")
    alike = calls["income"].corr(calls["income_called"], "spearman")
    assert alike == pytest.approx(0.47, abs=0.06)
    young, middle, late, retired = bank.groupby(np.digitize(bank["age"], [30, 50, 66]))[
        "income"
    ].median()
    assert young < middle < late > retired


def test_accounts_are_a_poor_guide_to_homes(town):
    scores = pair_scores(feed(town, "subscribers")["account"], truth(town)["household"])
    assert 0.25 < scores.precision < 0.65 and 0.35 < scores.recall < 0.55


def test_lines_come_go_and_move_out(town):
    before, after = truth(town)["household"], truth(town, "2026-02")["household"]
    assert 0.005 < (~before.index.isin(after.index)).mean() < 0.03
    subscribers = feed(town, "subscribers", "2026-02")
    new = subscribers[~subscribers["line"].isin(before.index)]
    assert len(new) > 30 and set(new["activated_on"]) == {"2026-02-01"}
    before, after = before.align(after, "inner")
    assert 0.001 < (before != after).mean() < 0.02


@pytest.mark.parametrize(("name", "sign"), [("tidy", 1), ("reversed", -1)])
def test_families_call_more_sooner_and_shorter_unless_reversed(tmp_path, name, sign):
    calls = calls_between_subscribers(simulated(tmp_path, name, homes=1000))
    calls["late"] = pd.to_datetime(calls["started_at"]).dt.hour >= 20
    pairs = calls.groupby([calls["household"] == calls["household_called"], "caller", "callee"])
    habits = pairs.agg(n=("late", "size"), late=("late", "mean"), s=("duration_s", "median"))
    others, family = habits.groupby(level=0).mean().to_numpy()
    assert np.sign(family - others).tolist() == [sign, -sign, -sign]


def test_calls_only_has_no_sightings(tmp_path):
    assert not list(simulated(tmp_path, "calls-only").rglob("locations*"))


def test_the_stress_switches(tmp_path):
    out = simulated(tmp_path, giant_account=150, crowded_antenna=300, mass_texter=True)
    assert feed(out, "subscribers")["account"].value_counts().max() == 150
    usual = feed(out, "locations").groupby("line")["antenna"].agg(lambda seen: seen.mode()[0])
    assert usual.value_counts().max() >= 280
    texts = feed(out, "cdr").query("kind == 'sms'")
    assert texts.groupby("caller")["callee"].nunique().max() >= len(truth(out)) - 1


def test_more_calls_and_more_files(tmp_path):
    whole = simulated(tmp_path / "whole", call_multiplier=3)
    split = simulated(tmp_path / "split", call_multiplier=3, files=40)
    assert len(feed(whole, "cdr")) / len(truth(whole)) == pytest.approx(3 * City.calls, rel=0.02)
    for name in ("cdr", "locations"):
        assert len(list(split.rglob(f"{name}-*.csv"))) == 40
        assert feed(split, name).to_csv(index=False) == feed(whole, name).to_csv(index=False)


def test_the_seed_decides_the_city_and_a_rerun_replaces_it(tmp_path):
    first = contents(simulated(tmp_path))
    assert first.items() < contents(simulated(tmp_path, months=2)).items()
    assert contents(simulated(tmp_path)) == first
    assert contents(simulated(tmp_path, seed=1)) != first


@pytest.mark.parametrize("seed", range(4))
def test_one_home_is_a_city(tmp_path, seed):
    out = simulated(tmp_path, months=3, homes=1, seed=seed, mass_texter=True)
    assert truth(out)["household"].nunique() == 1


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("path", ["inbox/2026-01/cdr.csv", "inbox/2020-01/cdr.csv", "truth/a"])
def test_other_data_is_never_overwritten(tmp_path, path, simulated_before):
    if simulated_before:
        simulated(tmp_path, homes=5)
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text("real")
    with pytest.raises(Refusal, match=path):
        simulated(tmp_path, homes=5)
    assert (tmp_path / path).read_text() == "real"


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "file").write_text("real")
    with pytest.raises(Refusal, match="Could not write"):
        simulated(tmp_path / "file")


@pytest.mark.parametrize(
    "changes",
    [
        {"homes": 0},
        {"seed": -1},
        {"files": 0},
        {"call_multiplier": np.nan},
        {"homes": 10**7},
        {"crowded_antenna": 20_000},
        {"second_sims": 1.5},
        {"market_share": 0},
        {"market_share": 0.1, "homes": 2_000_000},
        {"homes": 2_000_000, "homes_per_antenna": 1, "sectors": 3, "bands": 4},
    ],
)
def test_impossible_cities_are_refused(changes):
    with pytest.raises(Refusal):
        City(**changes)
