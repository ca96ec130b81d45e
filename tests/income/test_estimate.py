import json
from dataclasses import replace
from itertools import chain, permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_limits

from hearthline.income import metrics, stacking
from hearthline.income.estimate import estimate
from hearthline.income.labels import label
from hearthline.income.learned import fold_keys
from hearthline.income.line_places import LinePlaces, line_places
from hearthline.income.published_rows import household_income
from hearthline.settings.income import IncomeSettings
from tests.income.towns import clients_of, town, window_of

METHODS = ["learned", "bayes"]


@pytest.fixture(scope="module")
def city():
    return town(3000)


@pytest.fixture(scope="module")
def found(city):
    return city.estimate()


def test_learned_halves_the_error_and_is_calibrated(city, found):
    others = found.lines.to_pandas()[~city.banked]
    truth, p = city.income[~city.banked] >= found.cut, others.p_high.fillna(0.5).to_numpy()
    bayes = metrics.auc(truth, others.p_lower.fillna(others.p_lower.median()).to_numpy())
    assert 1 - metrics.auc(truth, p) < (1 - bayes) / 2
    assert metrics.calibration_error(truth, p) < 0.04
    assert found.scores[0]["auc"] == pytest.approx(metrics.auc(truth, p), abs=0.03)
    assert not found.notes


def test_sources(city, found):
    lines = found.lines.to_pandas()
    assert ((lines.source == "bank") == city.banked).all()
    assert (lines.p_high[city.banked] == (city.income[city.banked] >= found.cut)).all()
    assert (lines.source[lines.p_lower.isna() & ~city.banked] == "inferred").sum() > 100
    assert np.flatnonzero(lines.source == "none").tolist() == [2999]
    assert lines.iloc[-1].drop("source").isna().all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("cut", "low", "high"), [(340, {1, 2}, {2, 3}), (405, {1, 2}, {3})])
def test_bands_never_contradict_categories(method, cut, low, high):
    lines = town().estimate(method=method, cut=cut, bands=[135, 405, 800, 1200]).lines.to_pandas()
    assert set(lines.band[lines.category == "low"]) == low
    assert set(lines.band[lines.category == "high"]) == high | {4, 5}


def test_a_household_takes_its_best_off_member(city, found):
    lines = found.lines.to_pandas().assign(home=city.household)
    lines["high"] = lines.category == "high"
    best = lines.sort_values(["high", "band", "p_high"]).groupby("home").tail(1).sort_values("home")
    households, columns = found.households.to_pandas(), ["category", "band", "p_high", "source"]
    assert households[columns].equals(best[columns].reset_index(drop=True))
    assert households.high_lines.tolist() == lines.groupby("home").high.sum().tolist()


def test_the_best_off_member_is_found_in_published_rows_in_any_order():
    columns = ["category", "band", "p_high", "source"]
    rising = [
        (None, None, None, "none"),
        ("low", 1, 0.0, "inferred"),
        ("low", 1, 0.0, "bank"),
        ("low", 1, 0.4, "inferred"),
        ("low", 3, 0.1, "inferred"),
        ("high", 3, 0.6, "inferred"),
        ("high", 3, 1.0, "bank"),
        ("high", 4, 0.55, "inferred"),
    ]
    pairs = list(permutations(rising, 2))
    members = pa.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in chain(*pairs)])
    found = household_income(members, np.arange(len(members)) // 2).to_pylist()
    for pair, row in zip(pairs, found, strict=True):
        assert row.pop("high_lines") == sum(member[0] == "high" for member in pair)
        assert tuple(row.values()) == max(pair, key=rising.index)


def test_places_survive_being_stored(city):
    table = line_places(city.window).to_table()
    assert LinePlaces.from_table(table).to_table().to_pandas().equals(table.to_pandas())
    assert table.slice(2999).to_pylist()[0]["home_site"] == -1


def test_thresholds_trade_precision_for_recall(city, found):
    lines = city.estimate(threshold=0.3, recall_threshold=0.1).lines.to_pandas().dropna()
    assert ((lines.category == "high") == (lines.p_high > 0.3)).all()
    assert (lines.likely_high == (lines.p_high > 0.1)).all()
    at = {row["threshold"]: row for row in found.thresholds}
    assert at[0.25]["recall"] > at[0.5]["recall"] > 0.7
    assert at[0.5]["precision"] > at[0.25]["precision"] > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_shuffled_labels_score_a_half_and_publish_nothing(city, method):
    areas = []
    for seed in range(3):
        income = np.random.default_rng(seed).permutation(city.income)
        found = replace(city, income=income).estimate(method=method)
        assert set(found.lines["source"].to_pylist()) == {"bank", "none"}
        assert "Too little homophily" in found.notes[0]
        areas.append(found.scores[0]["auc"])
    assert np.mean(areas) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("method", METHODS)
def test_no_line_s_own_label_reaches_its_score(method):
    city = town(1000)
    fixed = {"cut": 340, "bands": [135, 405, 1080, 2700], "drop_top": 0, "min_auc": 0.5}
    for line in np.flatnonzero(city.banked)[:3]:
        poor, rich = (
            city.with_income(line, amount).estimate(method=method, hide_clients=True, **fixed)
            for amount in (10, 9000)
        )
        assert not poor.notes
        assert poor.lines.slice(line, 1) == rich.lines.slice(line, 1)
        assert poor.lines != rich.lines


def test_hidden_clients_look_like_anyone_else(city):
    found = city.estimate(hide_clients=True)
    lines = found.lines.to_pandas()[:-1]
    assert set(lines.source) == {"inferred"}
    assert set(found.households["source"].to_pylist()) == {"inferred", "none"}
    for clue in lines.p_high, (lines.p_high - 0.5).abs(), lines.p_lower.isna():
        assert metrics.auc(city.banked[:-1], clue.to_numpy()) == pytest.approx(0.5, abs=0.035)
    assert found.evidence.to_pandas()[["client_contacts", "contacts_lean"]].isna().all(axis=None)


def test_a_bank_of_whole_families_is_tested_on_whole_families(city):
    def held_together(city):
        labels = label(city.window, city.clients, IncomeSettings())
        draw = fold_keys(city.window, labels, city.household)[:-2]
        return np.mean(draw[::2] == draw[1::2])

    assert held_together(replace(city, banked=city.household % 3 == 0)) == 1
    assert held_together(city) < 0.2


def test_probabilities_hold_for_others_when_clients_are_richer():
    city = town(8000)
    luck = np.random.default_rng(1).random(8000)
    city = replace(city, banked=luck < 0.6 * city.income / (city.income + 340))
    p = city.estimate(cut=340).lines["p_high"].fill_null(0.5).to_numpy()[~city.banked]
    truth = city.income[~city.banked] >= 340
    assert (city.income[city.banked] >= 340).mean() - truth.mean() > 0.2
    assert metrics.calibration_error(truth, p) < 0.04


def test_a_large_month_is_trained_and_judged_on_samples(city, found, monkeypatch):
    monkeypatch.setattr(stacking, "ENOUGH_LABELS", 300)
    monkeypatch.setattr(stacking, "CHEAP_CELLS", 0)
    sampled = city.estimate()
    assert 250 < sampled.scores[0]["lines"] < 450
    assert sampled.lines["source"] == found.lines["source"]
    assert sampled.scores[0]["auc"] == pytest.approx(found.scores[0]["auc"], abs=0.04)


def test_results_do_not_depend_on_threads_or_the_currency(city, found):
    with threadpool_limits(4):
        assert replace(city, income=city.income * 1024).estimate().lines == found.lines


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clients", [0, 1, 30])
def test_too_few_labels(method, clients):
    city = replace(town(300), banked=np.arange(300) < clients)
    found = city.estimate(method=method)
    assert found.lines["source"].to_pylist() == ["bank"] * clients + ["none"] * (300 - clients)
    assert [note[:14] for note in found.notes] == ["Too few labels"] * (clients > 0)
    assert (found.cut is None) == (clients < 15)
    json.dumps([found.scores, found.thresholds, found.figures], allow_nan=False)


def test_a_cut_in_another_unit_is_noticed():
    assert "income.cut" in town(600).estimate(cut=1e9).notes[0]


@pytest.mark.parametrize("min_calls", [0, 6])
@pytest.mark.parametrize("incomes", [[0] * 100, [500] * 100, range(100)])
def test_a_month_without_calls_still_publishes_the_bank_s_word(incomes, min_calls):
    clients, alone = clients_of(range(100), incomes), np.arange(120, dtype=np.int32)
    window = window_of([], 120)
    found = estimate(
        window, clients, alone, line_places(window), IncomeSettings(min_calls=min_calls)
    )
    assert found.lines["source"].to_pylist() == ["bank"] * 100 + ["none"] * 20
    assert found.cut not in set(incomes)


def test_scores_by_segment(city, found):
    for scope in "overall", "age", "region":
        rows = [row for row in found.scores if row["scope"] == scope]
        hidden = {"overall": 0, "age": 0, "region": 2}[scope]  # these have under 50 clients
        missing = city.banked.sum() - sum(row["lines"] for row in rows)
        assert abs(missing) <= 5 * (len(rows) - 1) + 50 * hidden  # segments' counts are rounded
        assert all(
            row["lines"] >= 50 and row["auc"] > 0.65 and row["coverage"] == 1 for row in rows
        )
    assert {"20-24", "55-59", "north-east", "centre"} <= {row["segment"] for row in found.scores}


def test_figures(city, found):
    points = json.loads(json.dumps(found.figures, allow_nan=False))
    assert replace(city, income=city.income * 1024).estimate().figures == points  # no amounts
    table = pd.DataFrame(points)
    assert not table.duplicated(["figure", "method", "series", "point"]).any()
    figures = dict(iter(table.groupby("figure")))
    assert figures["homophily"].set_index("series").value["rho"] == pytest.approx(0.5, abs=0.1)
    from_poorest = figures["calls_by_income"].query("y == 1").value.fillna(0).tolist()
    assert from_poorest[0] > 2 * from_poorest[-1]
    assert figures["income_by_age"].x.nunique() == 8
    curves = figures["roc"].groupby(["method", "series"])
    assert len(curves) == 12
    for _, curve in curves:
        assert np.trapezoid(curve.y, curve.x) == pytest.approx(curve.value.iloc[0], abs=0.02)
    assert figures["accuracy_by_tau"].y.max() > 0.6


def test_small_groups_are_left_out_of_the_figures():
    found = town(250).estimate()
    points = pd.DataFrame(found.figures)
    assert "income_by_age" not in set(points.figure)
    assert points.query("figure == 'calls_by_income'").value.isna().tolist() == [True] * 25
    assert (points.lines.dropna() >= 15).all()
    assert all(row["lines"] >= 15 for row in found.scores)
