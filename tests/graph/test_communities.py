import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from hearthline.graph import communities, community_loops, louvain

GRAPHS = {
    "planted": lambda seed: nx.planted_partition_graph(20, 25, 0.3, 0.01, seed),
    "sparse": lambda seed: nx.gnm_random_graph(800, 900, seed),
    "dense": lambda seed: nx.gnm_random_graph(300, 3000, seed),
    "hubs": lambda seed: nx.powerlaw_cluster_graph(800, 3, 0.4, seed),
    "ring": lambda seed: nx.watts_strogatz_graph(800, 6, 0.02, seed),
    "grid": lambda seed: nx.grid_2d_graph(25, 25 + seed),
}


def modularity(matrix, found, resolution=1.0):
    groups = [np.flatnonzero(found == label) for label in np.unique(found)]
    graph = nx.from_scipy_sparse_array(matrix)
    return nx.community.modularity(graph, groups, resolution=resolution)


def weighted(graph, seed):
    upper = sparse.triu(nx.to_scipy_sparse_array(graph, dtype=float), format="csr")
    upper.data = np.random.default_rng(seed).lognormal(0, 0.5, upper.nnz)
    return upper + upper.T


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
@pytest.mark.parametrize("kind", GRAPHS)
def test_modularity_matches_networkx(kind, resolution):
    ours = theirs = 0
    for seed in range(3):
        matrix = weighted(GRAPHS[kind](seed), seed)
        graph = nx.from_scipy_sparse_array(matrix)
        groups = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
        theirs += nx.community.modularity(graph, groups, resolution=resolution) / 3
        ours += modularity(matrix, louvain(matrix, resolution), resolution) / 3
    assert ours > theirs - 0.005


def test_a_large_graphs_quicker_sweeps_keep_the_modularity(monkeypatch):
    monkeypatch.setattr(communities, "LARGE", 0)
    graph = nx.powerlaw_cluster_graph(5000, 3, 0.4, 0)
    matrix = nx.to_scipy_sparse_array(graph)
    theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert modularity(matrix, louvain(matrix)) > 0.995 * theirs


def test_cliques_are_found_and_numbered_in_order():
    matrix = nx.to_scipy_sparse_array(nx.ring_of_cliques(8, 5))
    assert louvain(matrix).tolist() == np.repeat(np.arange(8), 5).tolist()
    assert louvain(matrix, resolution=0).tolist() == [0] * 40


def test_one_result_for_any_thread_count(monkeypatch):
    matrix = weighted(nx.powerlaw_cluster_graph(5000, 3, 0.4, 1), 1)
    monkeypatch.setattr(communities, "EDGES_PER_THREAD", 10)
    results = []
    for threads in (1, 2, 7):
        monkeypatch.setattr(communities, "thread_count", lambda threads=threads: threads)
        results.append(louvain(matrix).tolist())
    assert results[0] == results[1] == results[2]


def test_every_type_gives_one_result_from_one_compilation():
    matrix = nx.to_scipy_sparse_array(nx.karate_club_graph())
    expected = louvain(matrix)
    for weights, indices in [(np.uint8, np.int32), (np.float32, np.int64), (float, np.int32)]:
        parts = matrix.data.astype(weights), matrix.indices.astype(indices), matrix.indptr
        other = sparse.csr_array((*parts[:2], parts[2].astype(indices)))
        assert (louvain(other, 1) == expected).all()
    for scale in (2.0**-600, 2.0**600):
        assert (louvain(matrix * scale) == expected).all()
    assert len(community_loops.propose.signatures) == 1


def test_nodes_without_ties_stand_alone():
    assert louvain(sparse.csr_array((0, 0))).tolist() == []
    assert louvain(sparse.csr_array((3, 3))).tolist() == [0, 1, 2]
    assert louvain(sparse.eye_array(3, format="csr")).tolist() == [0, 1, 2]
    one_tie = sparse.csr_array(([1, 1, 0, 0], ([0, 2, 2, 3], [2, 0, 3, 2])), shape=(4, 4))
    assert louvain(one_tie).tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(("loop", "expected"), [(0.4, [0, 0]), (0.6, [0, 1])])
def test_a_self_loop_counts_twice(loop, expected):
    assert louvain(sparse.csr_array([[loop, 1], [1, loop]])).tolist() == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[0, 1, 1], [1, 0, 1]], "square"),
        ([[0, 1j], [1j, 0]], "real"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
        ([[0, np.inf], [np.inf, 0]], "finite"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[0, 1, 0], [0, 0, 0], [1, 0, 0]], "symmetric"),
    ],
)
def test_bad_matrices_are_refused(rows, cause):
    with pytest.raises(ValueError, match=cause):
        louvain(sparse.csr_array(rows))


@pytest.mark.parametrize("resolution", [-1, np.nan, np.inf])
def test_bad_resolutions_are_refused(resolution):
    with pytest.raises(ValueError, match="resolution"):
        louvain(sparse.csr_array((2, 2)), resolution)


def test_the_window_imports_without_numba():
    code = "import sys, hearthline.graph.window; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
