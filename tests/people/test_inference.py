"""Inferred links and residents elsewhere, on generated cities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.people import (
    MONTHS,
    follow,
    link_scores,
    read_month,
    replace_members,
    with_silent_couples,
)
from hearthline.income.metrics import auc
from hearthline.people.elsewhere import people_elsewhere
from hearthline.people.link import Known, find_people
from hearthline.people.merge import merge_window
from hearthline.simulate import CITIES, write_city
from tests.households.handmade import handmade


@pytest.fixture(scope="module")
def rough(shared):
    """Another generator's city, with second SIMs and changed numbers, and its people."""
    months = [read_month(shared / "rough", month) for month in MONTHS]
    return months, follow(months)


def test_most_second_sims_and_changed_numbers_are_linked_and_stay_linked(rough):
    scores = link_scores(*rough)
    assert min(scores["SIM precision"], scores["number precision"]) >= 0.9
    assert scores["SIM recall"] >= 0.4
    assert scores["number recall"] >= 0.7
    assert scores["links kept"] >= 0.97


def test_the_same_inputs_give_the_same_ids_however_the_register_was_stored(rough):
    months, found = rough
    register = found[-2].remembered()
    shuffled = register.take(np.random.default_rng(0).permutation(len(register)))
    assert find_people(months[-1].window, Known(shuffled)).ids() == found[-1].ids()


def test_lines_with_different_keys_or_a_correction_are_never_linked(rough):
    months, found = rough
    window, register, person = months[-1].window, found[-2].remembered(), found[-1].person
    lines = pd.DataFrame({"line": range(len(person)), "person": person})
    linked = lines.merge(lines, on="person").query("line_x < line_y")[["line_x", "line_y"]]
    apart, keyed = np.array_split(linked.to_numpy(np.int32), 2)
    stated = np.zeros(len(person), np.uint64)
    stated[keyed.ravel()] = keyed.ravel() + 1
    person = find_people(window, Known(register, stated, apart=apart)).person
    assert len(linked) > 300
    assert not (person[linked["line_x"]] == person[linked["line_y"]]).any()


def test_nothing_is_linked_with_inference_off(rough):
    months, found = rough
    people = find_people(months[-1].window, Known(found[-2].remembered()), infer=False)
    assert people.count == people.lines == np.count_nonzero(people.of_row >= 0)


def test_residents_elsewhere_are_told_by_their_calls(rough):
    months, found = rough
    truth = months[-1].truth
    others = truth["residents"] - truth.groupby("household")["person"].transform("nunique")
    main = found[-1].main_lines()
    home = pd.factorize(truth["household"].iloc[main])[0].astype(np.int32)
    expected = people_elsewhere(merge_window(months[-1].window, found[-1]).window, home)
    others = others.iloc[main].groupby(home).first()
    assert auc(others.to_numpy() > 0, expected) > 0.78
    assert expected.mean() == pytest.approx(others.mean(), rel=0.2)


def test_too_few_calls_give_no_estimate_of_residents_elsewhere():
    assert people_elsewhere(handmade(2, {(0, 1): 5, (0, 2): 9}), np.zeros(2, np.int32)) is None


def test_silent_couples_and_replaced_members_are_not_linked(tmp_path):
    write_city(tmp_path, replace(CITIES["tidy"], homes=600), MONTHS[0], 2)
    replace_members(tmp_path, 40, MONTHS[1])
    months = [read_month(tmp_path, month) for month in MONTHS[:2]]
    assert len(months[1].window.former.node) >= 40
    for city in (months, [with_silent_couples(month) for month in months]):
        scores = link_scores(city, follow(city))
        assert scores["SIM links"] + scores["number links"] <= 1
