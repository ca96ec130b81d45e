"""Split connected components into possible homes, by bridge cuts and single linkage.

Most sets are small or complete, and stay whole. NetworkX works on the few that are not.
"""

from collections.abc import Iterator
from itertools import islice

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hearthline.graph.window import Int32s

Tie = tuple[int, int]


def split_groups(
    lines: int, a: Int32s, b: Int32s, weight: NDArray, min_side: int | None, max_size: int
) -> Int32s:
    """Each line's group, after bridge cuts (unless `min_side` is None) and the size split.

    Bridges are tried weakest first, and cut where both sides keep `min_side` lines. A group of
    more than `max_size` lines then loses its weakest ties until it falls apart.
    """
    group = _components(lines, a, b)
    size, ties = np.bincount(group), np.bincount(group[a], minlength=group.max(initial=-1) + 1)
    needs_work = size > max_size
    if min_side is not None:
        # With a bridge, a group has at most the ties of two complete sides and the bridge.
        larger = size - min_side
        most_ties = (larger * (larger - 1) + min_side * (min_side - 1)) // 2 + 1
        needs_work |= (larger >= min_side) & (ties <= most_ties)
    rows = np.flatnonzero(needs_work[group[a]])
    rows = rows[np.lexsort((weight[rows], group[a[rows]]))]
    for own in np.split(rows, np.flatnonzero(np.diff(group[a[rows]])) + 1):
        weakest_first = list(zip(a[own].tolist(), b[own].tolist(), strict=True))
        if min_side is not None:
            weakest_first = _without_bridges(weakest_first, min_side)
        group[a[own]], group[b[own]] = len(size) + a[own], len(size) + b[own]
        for home in _single_linkage(weakest_first[::-1], max_size):
            group[list(home)] = len(size) + min(home)
    return group


def _components(lines: int, a: Int32s, b: Int32s) -> Int32s:
    graph = sparse.csr_array((np.ones(len(a), np.bool_), (a, b)), shape=(lines, lines))
    return connected_components(graph, directed=False)[1]


def _without_bridges(ties: list[Tie], min_side: int) -> list[Tie]:
    """One pass is enough: a cut makes no new bridge, and only shrinks the sides of the others."""
    graph = nx.Graph(ties)
    bridges = {frozenset(bridge) for bridge in nx.bridges(graph)}
    for tie in ties:
        if frozenset(tie) in bridges:
            graph.remove_edge(*tie)
            # A side of `min_side` lines is reached by one edge fewer.
            reached = (list(islice(nx.bfs_edges(graph, end), min_side - 1)) for end in tie)
            if any(len(edges) < min_side - 1 for edges in reached):
                graph.add_edge(*tie)
    return [tie for tie in ties if graph.has_edge(*tie)]


def _single_linkage(ties: list[Tie], max_size: int) -> Iterator[set[int]]:
    """Join lines by their ties in order. Groups that would grow too large stop growing."""
    homes = nx.utils.UnionFind()
    full: set[int] = set()
    for tie in ties:
        roots = {homes[end] for end in tie}
        if roots & full or sum(homes.weights[root] for root in roots) > max_size:
            full |= roots
        else:
            homes.union(*roots)
    return homes.to_sets()
