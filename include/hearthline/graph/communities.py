"""Louvain community detection, on threads, with one result for any number of them.

Each sweep takes the nodes in batches. Threads work out a batch's best moves against a state that
holds still, then one thread makes them in order, putting off those that an earlier move spoilt.
Only nodes beside a move are visited again.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.threads import thread_count

Int32s = NDArray[np.int32]
Floats = NDArray[np.float64]

BATCHES = 16  # to a sweep
MOST_SWEEPS = 32
LEAST_GAIN = 1e-3  # a level ends with the sweep that adds less modularity than this
EDGES_PER_THREAD = 20_000  # less work than this is not worth handing over
NONE = -1

compiled = njit(cache=True, nogil=True, error_model="numpy")


class Graph(NamedTuple):
    """Node `i` has edges `start[i]:stop[i]`. Edges within a node count only in its degree."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    neighbour: Int32s
    weight: NDArray[np.float32]
    degree: Floats


class Moves(NamedTuple):
    """A proposal for each node of a batch."""

    target: Int32s  # a community, or NONE to stay
    witness: Int32s  # a neighbour in that community
    pull: Floats  # the node's weight into that community, less that into its own


def louvain(adjacency: sparse.csr_array, resolution: float = 1.0) -> Int32s:
    """Each node's community, numbered from 0 in order of first node.

    `adjacency` is symmetric, with finite weights that are not negative. As in NetworkX, a
    self-loop adds twice its weight to its node's degree.
    """
    if not 0 <= resolution < math.inf:
        raise ValueError("The resolution must be a finite number, 0 or more.")
    with ThreadPoolExecutor(thread_count()) as pool:
        graph = _read(adjacency, pool)
        levels = [np.arange(len(graph.degree), dtype=np.int32)]
        while graph.degree.any():
            community = _move_nodes(graph, float(resolution), pool)
            members, first_member = _renumber(community)
            if len(first_member) > len(community):
                break
            levels.append(community)
            graph = _collapse(graph, community, members, first_member, pool)
    found = levels.pop()
    for finer in reversed(levels):
        found = found[finer]
    return found


def _share(pool: Executor, work: Callable[[int, int], Any], count: int, edges: float) -> list[Any]:
    """Call `work(first, last)` on stretches of `range(count)`, which has about `edges` to read."""
    parts = int(min(thread_count(), edges // EDGES_PER_THREAD + 1))
    cuts = [count * part // parts for part in range(parts + 1)]
    others = pool.map(work, cuts[1:-1], cuts[2:])
    return [work(0, cuts[1]), *others]


def _read(adjacency: sparse.csr_array, pool: Executor) -> Graph:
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
    neighbour = np.require(matrix.indices, np.int32, ["C", "W"])
    graph = Graph(bounds[:-1], bounds[1:], neighbour, weight, np.empty(nodes))
    imbalance = sum(_share(pool, partial(_weigh, graph), nodes, matrix.nnz))
    if abs(imbalance) > 1e-7 * graph.degree.sum():
        raise ValueError("The adjacency must be symmetric. Add its transpose to it.")
    return graph


def _move_nodes(graph: Graph, resolution: float, pool: Executor) -> Int32s:
    nodes, volume = len(graph.degree), graph.degree.sum()
    edges = graph.stop - graph.start
    mean_edges, most_edges = edges.mean(), int(edges.max())
    community, total = np.arange(nodes, dtype=np.int32), graph.degree.copy()
    due, price = edges > 0, resolution / volume
    moves = Moves(np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes))
    for _ in range(MOST_SWEEPS):
        visit = np.flatnonzero(due).astype(np.int32)
        due[:] = False
        gain, size = 0.0, len(visit) // BATCHES + 1
        for first in range(0, len(visit), size):
            batch = visit[first : first + size]
            state = (graph, community, total, price, due, batch, moves)
            _share(pool, partial(_propose, *state, most_edges), len(batch), size * mean_edges)
            gain += _make_moves(*state)
        if 2 * gain / volume < LEAST_GAIN:
            break
    return community


def _collapse(
    graph: Graph, community: Int32s, members: Int32s, first_member: Int32s, pool: Executor
) -> Graph:
    """The graph of the communities."""
    count = len(first_member) - 1
    room = np.bincount(community, graph.stop - graph.start, count).astype(np.int64)
    start, edges = np.cumsum(room) - room, int(room.sum())
    coarse = Graph(
        start,
        np.empty_like(start),
        np.empty(edges, np.int32),
        np.empty(edges, np.float32),
        np.bincount(community, graph.degree, count),
    )
    work = partial(_join_edges, graph, community, members, first_member, room, coarse)
    _share(pool, work, count, edges)
    return coarse


@intrinsic
def _prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. These loops mostly wait on memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(prefetch, [address, *flags])

    return types.void(array, types.int64), generate


@compiled
def _weigh(graph: Graph, first: int, last: int) -> float:
    """Fill in the degrees, and return a sum in which each edge cancels its mirror image."""
    start, stop, neighbour, weight, degree = graph
    imbalance = 0.0
    for node in range(first, last):
        weights = 0.0
        for edge in range(start[node], stop[node]):
            other, heft = neighbour[edge], np.float64(weight[edge])
            weights += heft * (1 + (other == node))
            stamp = 1 + ((node + 1) * (other + 1) * 40503 >> 4 & 1023) / 1024
            imbalance += heft * stamp * ((other > node) - (other < node))
        degree[node] = weights
    return imbalance


@compiled
def _mask(edges: int, communities: int) -> int:
    """One less than the size of a hash table with room for the communities at `edges` ends."""
    size = 64
    while size < 8 * edges and size < communities:
        size *= 2
    return size - 1


@compiled
def _propose(
    graph: Graph,
    community: Int32s,
    total: Floats,
    price: float,
    due: NDArray[np.bool_],
    batch: Int32s,
    moves: Moves,
    most_edges: int,
    first: int,
    last: int,
) -> None:
    start, stop, neighbour, weight, degree = graph
    size = _mask(most_edges, len(total)) + 1
    held, link = np.full(size, NONE, np.int32), np.zeros(size)
    slots, witnesses = np.empty(most_edges + 1, np.int32), np.empty(most_edges + 1, np.int32)
    for place in range(first, last):
        if place + 8 < last:
            soon = start[batch[place + 8]]
            _prefetch(neighbour, soon)
            _prefetch(weight, soon)
            for edge in range(start[batch[place + 2]], stop[batch[place + 2]]):
                _prefetch(community, neighbour[edge])
        node = batch[place]
        mask, used = _mask(stop[node] - start[node], len(total)), 0
        own, inside = community[node], 0.0
        for edge in range(start[node], stop[node]):
            other = neighbour[edge]
            group = community[other]
            if group == own:
                inside += weight[edge] * (other != node)
                continue
            slot = group & mask
            while held[slot] != group and held[slot] != NONE:
                slot = (slot + 1) & mask
            slots[used], witnesses[used] = slot, other
            used += held[slot] == NONE
            held[slot] = group
            link[slot] += weight[edge]

        cost = price * degree[node]
        best, target = inside - cost * (total[own] - degree[node]), NONE
        for index in range(used):
            slot = slots[index]
            if link[slot] > best and link[slot] > 0:
                score = link[slot] - cost * total[held[slot]]
                if score > best:
                    best, target = score, held[slot]
                    moves.witness[place], moves.pull[place] = witnesses[index], link[slot] - inside
            held[slot], link[slot] = NONE, 0.0
        moves.target[place] = target
        if target != NONE:
            # Threads may set one flag at once, but only ever to True, and none reads it.
            for edge in range(start[node], stop[node]):
                if community[neighbour[edge]] != target:
                    due[neighbour[edge]] = True


@compiled
def _make_moves(
    graph: Graph,
    community: Int32s,
    total: Floats,
    price: float,
    due: NDArray[np.bool_],
    batch: Int32s,
    moves: Moves,
) -> float:
    """Make the proposed moves that still pay, and return the weight gained."""
    targets, witness, pull = moves
    degree, gained = graph.degree, 0.0
    for place in range(len(batch)):
        if place + 16 < len(batch) and targets[place + 16] != NONE:
            _prefetch(total, targets[place + 16])
            _prefetch(community, witness[place + 16])
        node, target = batch[place], targets[place]
        if target == NONE:
            continue
        own, size = community[node], degree[node]
        gain = pull[place] - price * size * (total[target] - total[own] + size)
        if gain > 0 and community[witness[place]] == target:
            community[node] = target
            total[own] -= size
            total[target] += size
            gained += gain
        else:
            due[node] = True
    return gained


@compiled
def _renumber(community: Int32s) -> tuple[Int32s, Int32s]:
    """Number communities in order of first node. Returns their members, and where each begins."""
    nodes, count = len(community), 0
    number, first_member = np.full(nodes, NONE, np.int32), np.zeros(nodes + 2, np.int32)
    for node in range(nodes):
        if number[community[node]] == NONE:
            number[community[node]] = count
            count += 1
        community[node] = number[community[node]]
        first_member[community[node] + 2] += 1
    for group in range(count):
        first_member[group + 2] += first_member[group + 1]
    members = np.empty(nodes, np.int32)
    for node in range(nodes):
        members[first_member[community[node] + 1]] = node
        first_member[community[node] + 1] += 1
    return members, first_member[: count + 1]


@compiled
def _join_edges(
    graph: Graph,
    community: Int32s,
    members: Int32s,
    first_member: Int32s,
    room: NDArray[np.int64],
    coarse: Graph,
    first: int,
    last: int,
) -> None:
    start, stop, neighbour, weight, _ = graph
    most_edges = 0
    for own in range(first, last):
        most_edges = max(most_edges, room[own])
    size = _mask(most_edges, len(room)) + 1
    held, link, slots = np.full(size, NONE, np.int32), np.zeros(size), np.empty(size + 1, np.int32)
    end = coarse.start[first] if first < last else 0
    for own in range(first, last):
        mask, used = _mask(room[own], len(room)), 0
        for place in range(first_member[own], first_member[own + 1]):
            if place + 16 < len(members):
                _prefetch(start, members[place + 16])
                _prefetch(stop, members[place + 16])
                _prefetch(neighbour, start[members[place + 8]])
                _prefetch(weight, start[members[place + 8]])
                for edge in range(start[members[place + 2]], stop[members[place + 2]]):
                    _prefetch(community, neighbour[edge])
            for edge in range(start[members[place]], stop[members[place]]):
                group = community[neighbour[edge]]
                slot = group & mask
                while held[slot] != group and held[slot] != NONE:
                    slot = (slot + 1) & mask
                slots[used] = slot
                used += held[slot] == NONE
                held[slot] = group
                link[slot] += weight[edge]
        coarse.start[own] = end
        for index in range(used):
            slot = slots[index]
            coarse.neighbour[end], coarse.weight[end] = held[slot], link[slot]
            end += held[slot] != own
            held[slot], link[slot] = NONE, 0.0
        coarse.stop[own] = end
