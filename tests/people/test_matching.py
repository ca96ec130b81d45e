import numpy as np
import pytest

from hearthline.people.candidates import BEST, MOST_HOLDERS, Tokens, best_matches
from hearthline.people.matching import one_to_one
from hearthline.people.traces import days_between, first_and_last


def ints(*values):
    return np.array(values, np.int32)


def test_rivals_share_a_line_unless_one_has_a_better_match():
    assert one_to_one(ints(0), ints(1), np.array([3.0])) == pytest.approx([0.75])
    rivals = one_to_one(ints(0, 0), ints(1, 2), np.array([1e6, 1e6]))
    assert rivals == pytest.approx([0.5, 0.5], abs=1e-3)
    settled = one_to_one(ints(0, 0, 2), ints(1, 2, 3), np.array([1e3, 1e3, 1e9]))
    assert settled == pytest.approx([1, 0, 1], abs=1e-2)


def test_a_crowd_makes_no_candidates_and_a_line_has_few():
    def candidates(holders):
        tokens = Tokens(np.arange(holders, dtype=np.int32), np.zeros(holders, np.int64))
        return len(best_matches(tokens, tokens, tokens.per_line(holders))[0])

    assert candidates(MOST_HOLDERS) == BEST * MOST_HOLDERS
    assert candidates(MOST_HOLDERS + 1) == 0


@pytest.mark.parametrize(("first", "stop"), [(0, 1), (3, 64), (63, 65), (64, 128), (100, 101)])
def test_the_ends_of_a_mask(first, stop):
    assert first_and_last(*days_between(first, stop)) == (first, stop - 1)
