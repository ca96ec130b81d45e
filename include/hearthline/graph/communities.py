"""Louvain community detection, on threads, with one result for any number of them.

Each sweep takes the nodes in batches. Threads work out a batch's best moves against a state that
holds still; then one thread makes them in order, and redoes those that an earlier move spoilt.
Only nodes beside a move are visited again. The coarsest level's communities are refined at each
level on the way back, which gains more than sweeping a level until nothing moves.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph import community_loops as loops
from hearthline.graph.community_loops import EdgeLists, Moves, Nodes
from hearthline.graph.threads import thread_count

# These trade modularity for time, as `python -m benchmarks.louvain` measures.
BATCHES = 7  # to a sweep; a batch is every 7th node, so that one community does not snowball
MOST_SWEEPS = 32
LEAST_GAIN = 0.1  # the modularity that makes reading a large graph once more worth its time
LARGE = 500_000  # edges; a smaller graph is quick to read, so is swept for smaller gains
EDGES_PER_THREAD = 20_000  # less work than this is not worth handing over


def louvain(adjacency: sparse.csr_array, resolution: float = 1.0) -> NDArray[np.int32]:
    """Each node's community, numbered from 0 in order of first node.

    `adjacency` is symmetric, with finite weights that are not negative. As in NetworkX, a
    self-loop adds twice its weight to its node's degree.
    """
    if not 0 <= resolution < math.inf:
        raise ValueError("The resolution must be a finite number, 0 or more.")
    with ThreadPoolExecutor(thread_count()) as pool:
        graph = _read(adjacency, pool)
        volume = graph.degree.sum()
        if not volume:
            return np.arange(len(graph.degree), dtype=np.int32)
        worth = LEAST_GAIN * volume / 2 / max(len(graph.weight), LARGE)
        improve = partial(_move_nodes, price=float(resolution) / volume, worth=worth, pool=pool)
        levels = []
        while True:
            community = np.arange(len(graph.degree), dtype=np.uint32)
            improve(graph, community)
            members, first_member = loops.renumber(community)
            if len(first_member) > len(community):  # nothing merged
                break
            levels.append((graph, community))
            graph = _collapse(graph, community, members, first_member, pool)
        for graph, parent in reversed(levels):
            community = community[parent]
            improve(graph, community)
    loops.renumber(community)
    return community.astype(np.int32)


def _share(pool: Executor, work: Callable[[int, int], Any], count: int, edges: float) -> list[Any]:
    """Call `work(first, last)` on stretches of `range(count)`, which has about `edges` to read."""
    parts = int(min(thread_count(), edges // EDGES_PER_THREAD + 1))
    cuts = [count * part // parts for part in range(parts + 1)]
    others = pool.map(work, cuts[1:-1], cuts[2:])
    return [work(0, cuts[1]), *others]


def _add_up(community: Nodes, values: NDArray, count: int) -> NDArray:
    return np.bincount(community, values, count)


def _read(adjacency: sparse.csr_array, pool: Executor) -> EdgeLists:
    matrix = sparse.csr_array(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError("The adjacency must be a square matrix of real numbers.")
    matrix.check_format()
    lightest, heaviest = matrix.data.min(initial=0), float(matrix.data.max(initial=0))
    if not (lightest >= 0 and heaviest < math.inf):
        raise ValueError("The adjacency's weights must be finite and not negative.")
    weight = np.empty(matrix.nnz, np.float32)
    np.divide(matrix.data, np.float64(heaviest or 1), out=weight)
    bounds, nodes = matrix.indptr.astype(np.int64), matrix.shape[0]
    neighbour = np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32)
    graph = EdgeLists(bounds[:-1], bounds[1:], neighbour, weight, np.empty(nodes))
    imbalance = sum(_share(pool, partial(loops.weigh, graph), nodes, matrix.nnz))
    if abs(imbalance) > 1e-7 * graph.degree.sum():
        raise ValueError("The adjacency must be symmetric. Add its transpose to it.")
    return graph


def _move_nodes(
    graph: EdgeLists, community: Nodes, price: float, worth: float, pool: Executor
) -> None:
    """Sweep until a sweep gains less than `worth` for each edge that it reads."""
    edges = graph.stop - graph.start
    nodes, mean_edges, most_edges = len(edges), edges.mean(), int(edges.max())
    total, due = _add_up(community, graph.degree, nodes), edges > 0
    moves = Moves(np.empty(nodes, np.uint32), np.empty(nodes, np.uint32), np.empty(nodes))
    propose = partial(loops.propose, graph, community, total, price, due, moves)
    for _ in range(MOST_SWEEPS):
        visit = np.flatnonzero(due).astype(np.uint32)
        gain, reads = 0.0, len(visit) * mean_edges
        for offset in range(min(BATCHES, len(visit))):
            batch = visit[offset::BATCHES].copy()
            due[batch] = False
            _share(pool, partial(propose, batch, most_edges, False), len(batch), reads / BATCHES)
            gained, spoilt = loops.make_moves(graph.degree, community, total, price, moves, batch)
            gain += gained + propose(spoilt, most_edges, True, 0, len(spoilt))
        if gain <= worth * reads:
            break


def _collapse(
    graph: EdgeLists, community: Nodes, members: Nodes, first_member: Nodes, pool: Executor
) -> EdgeLists:
    """The graph of the communities."""
    count = len(first_member) - 1
    room = _add_up(community, graph.stop - graph.start, count).astype(np.int64)
    start, edges = np.cumsum(room) - room, int(room.sum())
    coarse = EdgeLists(
        start,
        np.empty_like(start),
        np.empty(edges, np.uint32),
        np.empty(edges, np.float32),
        _add_up(community, graph.degree, count),
    )
    work = partial(loops.join_edges, graph, community, members, first_member, room, coarse)
    _share(pool, work, count, edges)
    return coarse
