import networkx as nx
import numpy as np
import pytest

from hearthline.income.papers import rings
from tests.income.towns import pairs_of


def reference(graph, classes, centre):
    ties = graph.to_undirected(as_view=True)
    distance = nx.shortest_path_length(nx.ego_graph(ties, centre, radius=3), centre)
    totals = np.zeros((3, 3, 2, 4), int)
    for caller, callee, amounts in graph.subgraph(distance).edges(data="amounts"):
        if distance[caller] != distance[callee]:
            near, far = sorted((caller, callee), key=distance.get)
            for far_end in {0, classes[far] + 1}:
                totals[distance[near], far_end, int(near == caller)] += [*amounts, 1]
    return totals


@pytest.mark.parametrize("hub", [1, 6, 200])
@pytest.mark.parametrize("seed", range(3))
def test_features_match_ego_networks(seed, hub, monkeypatch):
    monkeypatch.setattr(rings, "HUB", hub)
    random = np.random.default_rng(seed)
    graph = nx.DiGraph(nx.scale_free_graph(90, seed=seed))
    graph.add_edges_from(nx.gnm_random_graph(100, 40, seed=seed, directed=True).edges)
    graph.add_nodes_from(range(100))
    for *_, data in graph.edges(data=True):
        data["amounts"] = (random.integers(1, 9), random.integers(500), random.integers(3))
    pairs = pairs_of((a, b, *amounts) for a, b, amounts in graph.edges(data="amounts"))
    classes, centres = random.integers(-1, 2, 100, np.int8), random.permutation(100)
    expected = [reference(graph, classes, centre) for centre in centres.tolist()]
    np.testing.assert_array_equal(rings.ring_features(pairs, classes, centres), expected)


def test_a_hub_is_walked_once_and_not_for_each_of_its_contacts(monkeypatch):
    moved, move = [], rings._move
    monkeypatch.setattr(rings, "_move", lambda *args: (moved.append(len(args[0])), move(*args)))
    pairs = pairs_of((0, leaf, 1, 0, 0) for leaf in range(1, 5001))
    features = rings.ring_features(pairs, np.full(5001, -1, np.int8), np.arange(1, 201))
    assert (features[:, :, 0, :, 0] == [[1, 0], [0, 4999], [0, 0]]).all()
    assert sum(moved) < 2 * 5000
