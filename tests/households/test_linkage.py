import numpy as np
import pytest
from scipy.cluster import hierarchy

from hearthline.graph.groups import dense_codes
from hearthline.households.linkage import ScoredPairs, merge_lines


def equals(lines, a, b, chance):
    return ScoredPairs(lines, a, b, chance, np.ones_like(chance))


@pytest.mark.parametrize("seed", range(8))
def test_merging_agrees_with_scipy_average_linkage(seed):
    rng = np.random.default_rng(seed)
    a, b = np.int32(np.triu_indices(80, 1))
    chance = rng.random(len(a), np.float32) ** 0.5 * (b - a < rng.integers(1, 9, len(a)))
    tree = hierarchy.linkage(1 - chance, "average")
    listed = chance > 0
    found = merge_lines(equals(80, a[listed], b[listed], chance[listed]), 0.42, 80)
    expected = hierarchy.fcluster(tree, 1 - 0.42, "distance")
    assert dense_codes(found).tolist() == dense_codes(expected).tolist()


def test_no_group_outgrows_the_largest_home():
    a, b = np.int32(np.triu_indices(40, 1))
    sizes = np.bincount(merge_lines(equals(40, a, b, np.ones(len(a), np.float32)), 0.42, 12))
    assert 6 < sizes.max() <= 12


@pytest.mark.parametrize(("unlisted_say", "groups"), [(1.0, [0, 0, 1]), (0.3, [0, 0, 0])])
def test_a_missing_tie_counts_against_a_merge_as_far_as_it_has_a_say(unlisted_say, groups):
    chain = np.int32([0, 1]), np.int32([1, 2]), np.float32([0.99, 0.7]), np.float32([1, 1])
    found = merge_lines(ScoredPairs(3, *chain, unlisted_say), 0.42, 12)
    assert dense_codes(found).tolist() == groups
