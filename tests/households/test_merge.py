import numpy as np
import pytest
from scipy.cluster import hierarchy

from hearthline.graph.groups import dense_codes
from hearthline.households.merge import merge_lines


@pytest.mark.parametrize("seed", range(8))
def test_merging_agrees_with_scipy_average_linkage(seed):
    rng = np.random.default_rng(seed)
    a, b = np.int32(np.triu_indices(80, 1))
    chance = rng.random(len(a), np.float32) ** 0.5 * (b - a < rng.integers(1, 9, len(a)))
    tree = hierarchy.linkage(1 - chance, "average")
    listed = chance > 0
    found = merge_lines(80, a[listed], b[listed], chance[listed], 0.42, 80)
    expected = hierarchy.fcluster(tree, 1 - 0.42, "distance")
    assert dense_codes(found).tolist() == dense_codes(expected).tolist()


def test_no_group_outgrows_the_largest_home():
    a, b = np.int32(np.triu_indices(40, 1))
    sizes = np.bincount(merge_lines(40, a, b, np.ones(len(a), np.float32), 0.42, 12))
    assert 6 < sizes.max() <= 12
