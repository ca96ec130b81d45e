"""Stated persons and `person_id`, from month to month."""

import re
from dataclasses import replace

import numpy as np
import pytest

from hearthline.people.register import own_chain, person_ids
from tests.people.handwritten import Months, keys_of


def test_an_id_is_a_fixed_function_of_the_first_line():
    (name,) = person_ids(own_chain(np.array([1], np.uint64), 0)).to_pylist()
    assert name == "Pd56ade741de3e41e"
    ids = Months().run("abc")
    assert len(set(ids.values())) == 3
    assert all(re.fullmatch("P[0-9a-f]{16}", each) for each in ids.values())
    assert Months().run("bz")["b"] == ids["b"]


@pytest.mark.parametrize("infer", [False, True])
def test_lines_with_one_key_are_one_person_in_any_month(infer):
    months = Months()
    first = months.run("abc", {7: "ab", 8: "c"}, infer=infer)
    assert first["a"] == first["b"] != first["c"]
    for _ in range(9):
        months.run("c", {8: "c"}, infer=infer)
    assert months.run("cd", {7: "d", 8: "c"}, infer=infer) == {"c": first["c"], "d": first["a"]}


def test_a_month_without_the_column_keeps_what_was_stated():
    months = Months()
    assert months.run("ab", {7: "ab"}) == months.run("ab")


def test_a_later_line_takes_the_id_of_the_earlier_one():
    months = Months()
    first = months.run("b")
    assert months.run("ab", {7: "ab"}, dates={"a": 1}) == dict.fromkeys("ab", first["b"])


def test_a_key_on_more_than_ten_lines_links_nothing():
    ten, eleven = "abcdefghij", "abcdefghijk"
    assert len(set(Months().run(ten, {7: ten}).values())) == 1
    assert Months().run(eleven, {7: eleven}) == Months().run(eleven)


def test_a_line_that_swaps_a_placeholder_for_a_key_is_the_same_person():
    months, lines = Months(), "abcdefghijkl"
    first = months.run(lines, {7: lines})
    assert months.run(lines, {7: lines[1:], 8: "a"}) == first


@pytest.mark.parametrize("how", [{"recycled": "a"}, {"persons": {7: "b", 8: "a"}}])
def test_a_new_holder_is_a_new_person_and_the_old_one_keeps_the_id(how):
    months = Months()
    first = months.run("ab", {7: "ab"})
    second = months.run("ab", **how)
    assert second["b"] == first["b"] != second["a"]
    assert months.people.rows_before(keys_of("ab")).tolist() == [-1, 1]
    assert months.run("ab") == second


def test_a_new_number_is_told_from_a_dropped_sim():
    months = Months()
    months.run("abce", {7: "a", 8: "bc"}, dates={"a": 5, "b": 6})
    months.run("cd", {7: "d", 8: "c"})
    passed = months.people.handovers(keys_of("abce"))
    assert passed.heir.tolist() == [1, 0, -1, -1]
    assert passed.renumbered.tolist() == [True, False, False, False]
    assert passed.activated_on.tolist() == [6, 5]
    assert months.people.rows_before(keys_of("abce")).tolist() == [2, 0]


def test_an_old_number_that_is_listed_beside_the_new_one_is_renumbered_when_it_goes():
    months = Months()
    months.run("a", {7: "a"})
    months.run("ab", {7: "ab"})
    months.run("b", {7: "b"})
    assert months.people.handovers(keys_of("ab")).renumbered.tolist() == [True, False]


def chained():
    """The register after `b` was inferred to follow `a`, and their ID."""
    months = Months()
    name = months.run("a")["a"]
    months.run("b")
    months.register = replace(months.people.register, chain=own_chain(keys_of("aa"), 0))
    assert months.run("b", infer=True) == {"b": name}
    return months, name


def test_a_changed_number_keeps_its_id_long_after_the_old_one_left():
    months, name = chained()
    assert {months.run("b", infer=True)["b"] for _ in range(9)} == {name}


@pytest.mark.parametrize("how", [{"infer": False}, {"infer": True, "barred": "a"}])
def test_an_inferred_link_goes_with_inference_or_with_an_opt_out(how):
    months, name = chained()
    assert months.run("b", **how)["b"] != name
    assert months.people.of_row.tolist().count(0) == 1


def test_different_keys_undo_an_inferred_link():
    months, name = chained()
    ids = months.run("ab", {7: "a", 8: "b"}, infer=True)
    assert ids["a"] == name != ids["b"]


def test_a_month_with_no_lines_has_no_people():
    months = Months()
    months.run("a", infer=True)
    assert months.run("", infer=True) == {}
