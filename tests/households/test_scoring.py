from collections import Counter
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from hearthline.households.scoring import Scores, id_change_share, pair_scores


def together(labels):
    return {(i, j) for i, j in combinations(range(len(labels)), 2) if labels[i] == labels[j]}


def groups(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in labels}


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_counting_every_pair(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(-5, 25, 70)
    found = np.where(rng.random(70) < 0.8, truth, rng.integers(0, 40, 70))
    right = len(together(found) & together(truth))
    precision, recall = right / len(together(found)), right / len(together(truth))
    scores = pair_scores(found, truth)
    assert (scores.precision, scores.recall) == (precision, recall)
    assert scores.f1 == pytest.approx(2 * precision * recall / (precision + recall))
    assert scores.exact == len(groups(found) & groups(truth))
    assert scores.households == len(groups(truth))
    assert scores.misplaced == sum(
        len(home) - max(Counter(found[list(home)]).values()) for home in groups(truth)
    )


def test_no_pairs_divide_by_nothing():
    assert pair_scores([], []) == Scores(1, 1, 1, 0, 0, 0)
    assert pair_scores([1, 2], [3, 4]) == Scores(1, 1, 1, 2, 2, 0)
    assert pair_scores([1, 2], [3, 3]) == Scores(1, 0, 0, 0, 1, 1)
    assert pair_scores([1, 1], [3, 4]) == Scores(0, 1, 0, 0, 2, 0)


def test_lines_without_a_label_stand_alone():
    accounts = pa.chunked_array([["a", "a", None, None]])
    assert pair_scores(accounts, ["x", "x", "y", "z"]) == Scores(1, 1, 1, 3, 3, 0)


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="one label per line"):
        pair_scores([1], [1, 2])


def test_only_unchanged_homes_count_towards_id_changes():
    # abc is unchanged though renumbered, e leaves d, and g joins f.
    before = (list("abcdef"), list("PPPQQR"), [1, 1, 1, 2, 2, 3])
    after = (list("gfdcba"), list("SSTUPP"), [3, 3, 2, 9, 9, 9])
    assert id_change_share(before, after) == pytest.approx(1 / 3)
    assert id_change_share(before, (["z"], ["P"], [1])) == 0
