"""`learned` against the truth of generated cities, and of the shared data."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pytest

from benchmarks import households as bench
from hearthline.graph import threads
from hearthline.graph.groups import commonest, pairs_within
from hearthline.graph.places import home_antennas
from hearthline.graph.window import Places
from hearthline.households import weighing
from hearthline.households.detect import Hints, detect
from hearthline.simulate import CITIES, write_city


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    @cache
    def third_month(name):
        folder = tmp_path_factory.mktemp(name)
        write_city(folder, replace(CITIES[name], homes=1500, seed=7), bench.MONTHS[0], 3)
        return bench.read_month(folder, bench.MONTHS[-1])

    return third_month


def run(window, settings=bench.LEARNED, **hints):
    return detect(window, replace(Hints.empty(len(window.lines)), **hints), settings)


def error(month, window=None, **options):
    return 1 - month.f1(run(window or month.window, **options).household)


@pytest.mark.parametrize("name", ["tidy", "reversed", "calls-only"])
def test_the_error_is_under_a_third_of_the_published_methods(city, name):
    month = city(name)
    account = month.window.lines.account
    by_account = 1 - month.f1(np.where(account < 0, np.nan, account))
    assert error(month) < min(by_account, error(month, settings=bench.TIES)) / 3


def test_confidence_holds_up_against_the_truth(city):
    found = run(city("tidy").window)
    assert bench.calibration_gap(found, city("tidy").truth) < 0.04
    assert found.confidence.std() > 0.05


@pytest.mark.parametrize(("name", "least"), [("cells-calls-only", 0.9), ("rough", 0.72)])
def test_rough_cities_are_solved_and_judged_honestly(city, name, least):
    month = city(name)
    found = bench.run_month(month, bench.LEARNED).found
    assert month.f1(found.household) > least
    assert found.figures.expected_f1 == pytest.approx(month.f1(found.household), abs=0.08)
    assert bench.calibration_gap(found, month.truth) < 0.06
    assert any("a `locations` feed" in note for note in found.notes) == (name == "rough")


def test_cells_without_positions_still_give_homes(city):
    month = city("cells-calls-only")
    assert error(month, bench.without_positions(month.window)) < 0.13


def test_lines_that_only_a_placeholder_has_seen_are_judged_by_their_calls(city):
    month = city("placeholder-lines")
    found = run(month.window)
    assert found.figures.placeholders == 1
    assert month.f1(found.household) > 0.83
    assert bench.calibration_gap(found, month.truth) < 0.05


def test_antennas_that_belong_to_other_lines_are_reported_and_not_believed(city):
    month = city("tidy")
    places, order = month.window.places, np.random.default_rng(0).permutation(len(month.truth))
    rows = np.concatenate([np.arange(places.start[i], places.start[i + 1]) for i in order])
    columns = places.antenna, places.nights, places.days, places.shoulders
    start = np.append(0, np.cumsum(np.diff(places.start)[order]))
    found = run(replace(month.window, places=Places(start, *(each[rows] for each in columns))))
    assert found.figures.taught_by == "accounts"
    assert found.figures.expected_f1 is None
    assert "seem to sleep in different places" in found.notes[0]
    assert month.f1(found.household) > 0.65


def test_the_result_is_the_same_on_any_number_of_threads(city, monkeypatch):
    monkeypatch.setattr(weighing, "SAMPLE", 3000)
    monkeypatch.setattr(weighing, "CHUNK", 500)
    found = []
    for count in (1, 5):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        found.append(run(city("tidy").window))
    assert found[0].links.equals(found[1].links)
    assert (found[0].confidence == found[1].confidence).all()
    assert city("tidy").f1(found[0].household) > 0.9


def test_known_homes_help_and_are_scored_fairly(city):
    month = city("tidy")
    known = np.where(month.truth % 4 == 0, month.truth, -1)
    found = run(month.window, known=known)
    assert 1 - month.f1(found.household) < error(month)
    assert found.figures.held_out_f1 == pytest.approx(1 - error(month), abs=0.03)
    assert found.figures.account_f1 < 0.6
    low, high = found.figures.held_out_f1_low, found.figures.held_out_f1_high
    assert low < 1 - error(month) < high < low + 0.12
    sure = np.ones(len(known), np.float32)
    reminded = run(month.window, known=known, previous=month.truth, previous_confidence=sure)
    assert reminded.figures.held_out_f1 == found.figures.held_out_f1


def test_a_survey_that_misses_some_lines_of_its_homes_does_not_split_them(city):
    month = city("tidy")
    listed = (month.truth % 10 == 0) & (np.arange(len(month.truth)) % 3 > 0)
    assert error(month, known=np.where(listed, month.truth, -1)) < error(month) + 0.005


@pytest.mark.parametrize("homes_at_an_address", [1, 3])
def test_addresses_help_whether_they_name_homes_or_blocks(city, homes_at_an_address):
    month = city("tidy")
    antenna = commonest(month.truth, home_antennas(month.window))
    street_order = np.unique(antenna.astype(int) * 10**6 + month.truth, return_inverse=True)[1]
    lines = replace(month.window.lines, address=np.int32(street_order // homes_at_an_address))
    assert error(month, replace(month.window, lines=lines)) < error(month)


def test_it_uses_what_there_is_and_says_what_is_missing(city):
    month = city("tidy")
    blind = bench.without_antennas(month.window)
    for window, teacher, missing, least in [
        (bench.without_accounts(month.window), "places", None, 0.87),
        (blind, "accounts", "the `locations` feed", 0.68),
        (bench.without_accounts(blind), "contacts", "the `locations` feed", 0.4),
    ]:
        found = run(window)
        assert found.figures.taught_by == teacher
        assert missing in found.notes[0] if missing else not found.notes
        assert month.f1(found.household) > least
    assert run(month.window).notes == []


def test_known_homes_teach_when_nothing_else_can(city):
    month = city("tidy")
    bare = bench.without_accounts(bench.without_antennas(month.window))
    found = run(bare, known=np.where(month.truth % 4 == 0, month.truth, -1))
    assert found.figures.taught_by == "known homes"
    assert found.figures.held_out_f1 > 0.6


def test_last_month_is_evidence_but_its_mistakes_do_not_last(city):
    month = city("tidy")
    sure = np.full(len(month.truth), 0.95, np.float32)
    assert error(month, previous=month.truth, previous_confidence=sure) < error(month) / 2
    wrong = run(month.window, bench.TIES).household
    assert len(pairs_within(wrong, 6)) > 1000
    assert error(month, previous=wrong, previous_confidence=sure) < error(month) + 0.03


@pytest.mark.parametrize(("name", "published"), [("town", 0.754), ("towers", 0.619)])
def test_the_shared_cities(shared, name, published):
    month = bench.read_month(shared / name, bench.MONTHS[-1])
    assert 1 - error(month, settings=bench.TIES) == pytest.approx(published, abs=0.02)
    assert error(month) < (1 - published) / 5


@pytest.mark.parametrize(("name", "least"), [("cells", 0.95), ("rough", 0.75)])
def test_the_shared_cities_with_cells(shared, name, least):
    month = bench.read_month(shared / name, date(2026, 4, 1))
    found = bench.run_month(month, bench.LEARNED).found
    assert month.f1(found.household) > least
    assert found.figures.expected_f1 == pytest.approx(month.f1(found.household), abs=0.08)
    assert bench.calibration_gap(found, month.truth) < 0.05


def test_real_couples_are_found_from_calls_alone(shared):
    month = bench.read_month(shared / "friends_family", date(2011, 2, 1), "couples.csv")
    assert error(month) < 0.15
