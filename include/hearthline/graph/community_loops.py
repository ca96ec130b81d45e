"""The compiled inner loops of Louvain community detection. `communities.py` runs them.

A node's edges are added up by community in a small hash table: `held` is the community in each
slot and `link` the weight towards it. Node numbers are unsigned, and loops start at `max(.., 0)`,
so that the compiler can drop its check for a negative index.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, prefetch

Nodes = NDArray[np.uint32]
Doubles = NDArray[np.float64]

NONE = 2**32 - 1


class EdgeLists(NamedTuple):
    """Node `i` has edges `start[i]:stop[i]`. Edges within a node count only in its degree."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    neighbour: Nodes
    weight: NDArray[np.float32]
    degree: Doubles


class Moves(NamedTuple):
    """A proposal for each node of a batch."""

    target: Nodes  # a community, or NONE to stay
    witness: Nodes  # a neighbour in that community
    pull: Doubles  # the node's weight into that community, less that into its own


@compiled
def weigh(graph: EdgeLists, first: int, last: int) -> float:
    """Fill in the degrees, and return a sum in which each edge cancels its mirror image."""
    start, stop, neighbour, weight, degree = graph
    imbalance = 0.0
    for node in range(first, last):
        weights = 0.0
        for edge in range(max(start[node], 0), stop[node]):
            other, heft = neighbour[edge], np.float64(weight[edge])
            weights += heft * (1 + (other == node))
            stamp = 1 + ((node + 1) * (other + 1) * 40503 >> 4 & 1023) / 1024
            imbalance += heft * stamp * ((other > node) - (other < node))
        degree[node] = weights
    return imbalance


@inlined
def _mask(edges: int, communities: int) -> int:
    """One less than the size of a hash table with room for the communities at `edges` ends."""
    size = 64
    while size < 8 * edges and size < communities:
        size *= 2
    return size - 1


@compiled
def propose(
    graph: EdgeLists,
    community: Nodes,
    total: Doubles,
    price: float,
    due: NDArray[np.bool_],
    moves: Moves,
    batch: Nodes,
    most_edges: int,
    at_once: bool,
    first: int,
    last: int,
) -> float:
    """Find the best move of each of `batch[first:last]`, and mark its neighbours as due.

    `at_once` makes each move as it is found, and returns the weight gained: for one thread only.
    """
    gained = 0.0
    start, stop, neighbour, weight, degree = graph
    size = _mask(most_edges, len(total)) + 1
    held, link = np.full(size, NONE, np.uint32), np.zeros(size)
    slots, witnesses = np.empty(most_edges + 1, np.uint32), np.empty(most_edges + 1, np.uint32)
    for place in range(max(first, 0), last):
        if place + 16 < last:  # each of these loads what the next will need
            far, soon, near = batch[place + 16], batch[place + 10], batch[place + 5]
            prefetch(start, far)
            prefetch(stop, far)
            prefetch(degree, far)
            prefetch(community, far)
            prefetch(neighbour, start[soon])
            prefetch(weight, start[soon])
            prefetch(total, community[soon])
            for edge in range(max(start[near], 0), stop[near]):
                prefetch(community, neighbour[edge])
        node = batch[place]
        mask, used = _mask(stop[node] - start[node], len(total)), 0
        own, inside = community[node], 0.0
        for edge in range(max(start[node], 0), stop[node]):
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
            prefetch(total, group)

        cost = price * degree[node]
        staying = inside - cost * (total[own] - degree[node])
        best, target = staying, NONE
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
            for edge in range(max(start[node], 0), stop[node]):
                if community[neighbour[edge]] != target:
                    due[neighbour[edge]] = True
            if at_once:
                community[node] = target
                total[own] -= degree[node]
                total[target] += degree[node]
                gained += best - staying
    return gained


@compiled
def make_moves(
    degree: Doubles, community: Nodes, total: Doubles, price: float, moves: Moves, batch: Nodes
) -> tuple[float, Nodes]:
    """Make the proposed moves that still pay. Returns the weight gained and the other nodes."""
    targets, witness, pull = moves
    gained, spoilt = 0.0, 0
    for place in range(len(batch)):
        if place + 16 < len(batch) and targets[place + 16] != NONE:
            prefetch(total, targets[place + 16])
            prefetch(community, witness[place + 16])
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
            batch[spoilt] = node
            spoilt += 1
    return gained, batch[:spoilt]


@compiled
def renumber(community: Nodes) -> tuple[Nodes, Nodes]:
    """Number communities in order of first node. Returns their members, and where each begins."""
    nodes, count = len(community), 0
    number, first_member = np.full(nodes, NONE, np.uint32), np.zeros(nodes + 2, np.uint32)
    for node in range(nodes):
        if number[community[node]] == NONE:
            number[community[node]] = count
            count += 1
        community[node] = number[community[node]]
        first_member[community[node] + 2] += 1
    for group in range(count):
        first_member[group + 2] += first_member[group + 1]
    members = np.empty(nodes, np.uint32)
    for node in range(nodes):
        members[first_member[community[node] + 1]] = node
        first_member[community[node] + 1] += 1
    return members, first_member[: count + 1]


@compiled
def join_edges(
    graph: EdgeLists,
    community: Nodes,
    members: Nodes,
    first_member: Nodes,
    room: NDArray[np.int64],
    coarse: EdgeLists,
    first: int,
    last: int,
) -> None:
    """Fill in the edges of `coarse`'s nodes `first:last`, each of which has `room` for them."""
    start, stop, neighbour, weight, _ = graph
    most_edges = 0
    for own in range(first, last):
        most_edges = max(most_edges, room[own])
    size = _mask(most_edges, len(room)) + 1
    held, link, slots = (
        np.full(size, NONE, np.uint32),
        np.zeros(size),
        np.empty(size + 1, np.uint32),
    )
    end = coarse.start[first] if first < last else 0
    for own in range(first, last):
        mask, used = _mask(room[own], len(room)), 0
        for place in range(first_member[own], first_member[own + 1]):
            if place + 16 < len(members):
                prefetch(start, members[place + 16])
                prefetch(stop, members[place + 16])
                prefetch(neighbour, start[members[place + 8]])
                prefetch(weight, start[members[place + 8]])
                for edge in range(max(start[members[place + 2]], 0), stop[members[place + 2]]):
                    prefetch(community, neighbour[edge])
            for edge in range(max(start[members[place]], 0), stop[members[place]]):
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
