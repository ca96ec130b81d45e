import networkx as nx
import numpy as np
import pytest

from benchmarks.plain_post import plain_homes
from hearthline.households.splits import split_groups


@pytest.mark.parametrize(("min_side", "max_size"), [(2, 6), (1, 4), (3, 10)])
@pytest.mark.parametrize("seed", range(6))
def test_splits_agree_with_networkx(seed, min_side, max_size):
    graph = nx.gnm_random_graph(120, 60 + 20 * seed, seed=seed)
    a, b = np.array(sorted(map(sorted, graph.edges)), np.int32).T.copy()
    weight = np.random.default_rng(seed).random(len(a))
    graph.add_weighted_edges_from(zip(a.tolist(), b.tolist(), weight, strict=True))
    group = split_groups(120, a, b, weight, min_side, max_size)
    found = {frozenset(np.flatnonzero(group == code).tolist()) for code in group}
    assert found == set(map(frozenset, plain_homes(graph, min_side, max_size)))
