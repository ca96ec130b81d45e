"""What every method promises, and what `learned` does on evidence written by hand."""

from dataclasses import replace

import numpy as np
import pytest

from hearthline.households.detect import Hints, detect
from hearthline.settings.households import HouseholdSettings
from tests.households.handmade import ALWAYS, asleep_at, both_ways, handmade

every_method = pytest.mark.parametrize("method", ["learned", "ties", "location"])
FAMILY_AND_COUPLE = handmade(
    6, both_ways((0, 1), (0, 2), (1, 2), (3, 4)), asleep_at(0, 0, 0, 1, 1, 2)
)


def run(window, method="learned", **hints):
    given = {name: np.int32(value) for name, value in hints.items()}
    if "previous" in given:
        given["previous_confidence"] = np.full(len(window.lines), 0.99, np.float32)
    hints = replace(Hints.empty(len(window.lines)), **given)
    return detect(window, hints, HouseholdSettings(method=method))


@every_method
def test_plain_homes_are_found_with_their_ties(method):
    found = run(FAMILY_AND_COUPLE, method)
    assert found.household.tolist() == found.home_antenna.tolist() == [0, 0, 0, 1, 1, 2]
    assert found.ties.drop_columns("weight").to_pylist() == [
        {"a": a, "b": b, "calls": 40, "nights": 90, "shared_account": False}
        for a, b in [(0, 1), (0, 2), (1, 2), (3, 4)]
    ]
    assert len(set(found.community[:3])) == 1
    assert ((found.confidence > 0.5) & (found.confidence <= 1)).all()


@every_method
@pytest.mark.parametrize("lines", [0, 1, 3])
def test_lines_without_any_evidence_live_alone(method, lines):
    found = run(handmade(lines), method)
    assert found.household.tolist() == list(range(lines))
    assert found.home_antenna.tolist() == [-1] * lines
    assert np.isfinite(found.confidence).all()
    assert found.notes


@every_method
@pytest.mark.parametrize(
    ("corrections", "expected"),
    [
        ({"together": [[4, 5]]}, [0, 0, 0, 1, 1, 1]),
        ({"apart": [[3, 4]]}, [0, 0, 0, 1, 2, 3]),
        ({"apart": [[0, 2], [1, 2]], "together": [[2, 5]]}, [0, 0, 1, 2, 2, 1]),
        ({"apart": [[3, 4]], "together": [[3, 4]]}, [0, 0, 0, 1, 2, 3]),
        ({"apart": [[3, 4]], "together": [[3, 5], [4, 5]]}, [0, 0, 0, 1, 2, 2]),
    ],
)
def test_corrections_are_obeyed_with_apart_first_and_then_the_newest(method, corrections, expected):
    found = run(FAMILY_AND_COUPLE, method, **corrections)
    assert found.household.tolist() == expected
    for column in (found.community, found.home_antenna):
        assert len(set(zip(expected, column, strict=True))) == len(set(expected))


def test_a_line_parted_by_a_correction_is_not_doubted_for_the_tie_that_it_overrules():
    assert run(FAMILY_AND_COUPLE, apart=[[3, 4]]).confidence[3] > 0.4


@every_method
def test_a_giant_account_under_one_antenna_makes_no_giant_household(method):
    ring = both_ways(*((line, line + 1) for line in range(2999)))
    found = run(handmade(3000, ring, asleep_at(*[0] * 3000), accounts=[0] * 3000), method)
    assert np.bincount(found.household).max() <= (100 if method == "location" else 12)


def test_an_account_and_three_nights_are_exactly_a_strong_tie():
    nights = {(0, 0): [1, 2, 3], (1, 0): [1, 2, 3], (2, 1): [1, 2], (3, 1): [1, 2]}
    found = run(handmade(4, nights=nights, accounts=[0, 0, 1, 1]), "ties")
    assert found.household.tolist() == [0, 0, 1, 2]
    assert found.ties["weight"].to_pylist() == [pytest.approx(1.9)]


def test_location_joins_any_tied_lines_with_one_home_antenna():
    window = handmade(5, {(0, 1): 1, (2, 3): 50}, asleep_at(0, 0, 0, 1, 0))
    assert run(window, "location").household.tolist() == [0, 0, 1, 2, 3]


def test_a_home_that_goes_quiet_stays_whole():
    assert run(handmade(3), previous=[0, 0, -1]).household.tolist() == [0, 0, 1]


def moving(line, to, day=60):
    return {(line, 0): range(1, day), (line, to): range(day, 91)}


@pytest.mark.parametrize("hint", ["previous", "known"])
def test_a_move_out_shows_after_a_month_whatever_was_known(hint):
    window = handmade(2, both_ways((0, 1)), {(0, 0): ALWAYS} | moving(1, 1), accounts=[0, 0])
    assert run(window, **{hint: [0, 0]}).household.tolist() == [0, 1]


def test_a_home_that_moves_stays_whole():
    window = handmade(2, both_ways((0, 1)), moving(0, 1) | moving(1, 1))
    assert run(window, previous=[0, 0]).household.tolist() == [0, 0]


def test_a_fortnight_away_is_no_move_out():
    window = handmade(2, both_ways((0, 1)), {(0, 0): ALWAYS} | moving(1, 1, day=77))
    assert run(window, previous=[0, 0]).household.tolist() == [0, 0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_any_jumble_of_evidence_gives_households_and_probabilities(seed):
    rng = np.random.default_rng(seed)
    lines = int(rng.choice([2, 40, 400]))

    def codes():
        return rng.integers(-1, rng.choice([0, 1, lines]), lines).tolist()

    ends = rng.integers(0, lines + 5, (rng.choice([0, 5 * lines]), 2)).tolist()
    calls = {(a, b): int(rng.integers(1, 40)) for a, b in ends if a != b and a < lines}
    calls |= both_ways(*((a, a + 1) for a in range(0, lines - 1, 2)))
    beds = [[], [0] * lines, range(lines), rng.integers(0, 4, lines).tolist()][seed % 4]
    accounts = [line // 2 for line in range(lines)] if seed % 3 else codes()
    window = handmade(lines, calls, asleep_at(*beds), accounts, codes())
    found = run(window, previous=codes(), known=codes())
    assert len(found.household) == lines
    assert np.bincount(found.household).max() <= 12
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()
    assert all(np.isfinite(column).all() for column in found.links.columns)
