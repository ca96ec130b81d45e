"""Break connected sets of ties into groups that could be homes."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import symmetric
from hearthline.graph.window import Int32s


def split_groups(
    lines: int, a: Int32s, b: Int32s, weight: NDArray, min_side: int | None, max_size: int
) -> Int32s:
    """Each line's group, after bridge cuts (unless `min_side` is None) and the size split.

    Bridges are tried weakest first, and cut where both sides keep `min_side` lines. A group of
    more than `max_size` lines then loses its weakest ties until it falls apart.
    """
    weakest_first = np.argsort(weight, kind="stable")
    kept = np.ones(len(a), np.bool_)
    if min_side is not None:
        graph = symmetric(lines, a, b, np.arange(1, len(a) + 1, dtype=np.int32))
        start, other = graph.indptr.astype(np.int32), graph.indices.astype(np.int32)
        tie = graph.data - 1
        bridge = _bridges(start, other, tie)
        _cut(weakest_first[bridge[weakest_first]], a, b, start, other, tie, min_side, kept)
    return _join(lines, a, b, weakest_first[kept[weakest_first]][::-1].copy(), max_size)


@njit(cache=True)
def _bridges(start: Int32s, other: Int32s, tie: Int32s) -> NDArray[np.bool_]:
    """Tarjan's search, without recursion: a tie is a bridge if nothing below it reaches above."""
    lines = len(start) - 1
    bridge = np.zeros(len(tie) // 2, np.bool_)
    depth, low = np.zeros(lines, np.int32), np.zeros(lines, np.int32)
    path, came_by, cursor = np.zeros(lines + 1, np.int32), np.zeros(lines, np.int32), start.copy()
    for root in range(lines):
        if depth[root]:
            continue
        top = depth[root] = low[root] = 1
        path[1], came_by[root] = root, -1
        while top:
            line = path[top]
            if cursor[line] == start[line + 1]:
                top -= 1
                if top:
                    low[path[top]] = min(low[path[top]], low[line])
                    bridge[came_by[line]] = low[line] > top
                continue
            far, step = other[cursor[line]], tie[cursor[line]]
            cursor[line] += 1
            if not depth[far]:
                top += 1
                path[top], came_by[far], depth[far], low[far] = far, step, top, top
            elif step != came_by[line]:
                low[line] = min(low[line], depth[far])
    return bridge


@njit(cache=True)
def _cut(
    bridges: NDArray[np.int64],
    a: Int32s,
    b: Int32s,
    start: Int32s,
    other: Int32s,
    tie: Int32s,
    min_side: int,
    kept: NDArray[np.bool_],
) -> None:
    # One pass is enough: a cut makes no new bridge, and only shrinks the sides of the others.
    for bridge in bridges:
        kept[bridge] = False
        for end in (a[bridge], b[bridge]):
            side = [end]
            for line in side:
                for entry in range(start[line], start[line + 1]):
                    if len(side) < min_side and kept[tie[entry]] and other[entry] not in side:
                        side.append(other[entry])
            if len(side) < min_side:
                kept[bridge] = True
                break


@njit(cache=True)
def _join(lines: int, a: Int32s, b: Int32s, order: NDArray[np.int64], max_size: int) -> Int32s:
    """Single linkage, strongest tie first. Groups that would grow too large stop growing."""
    parent, size = np.arange(lines, dtype=np.int32), np.ones(lines, np.int32)
    for tie in order:
        one, two = _root(parent, a[tie]), _root(parent, b[tie])
        if one == two:
            continue
        if size[one] + size[two] > max_size:
            size[one] = size[two] = max_size
        else:
            parent[two] = one
            size[one] += size[two]
    for line in range(lines):
        parent[line] = _root(parent, line)
    return parent


@njit(cache=True, inline="always")
def _root(parent: Int32s, line: int) -> int:
    while parent[line] != line:
        parent[line] = parent[parent[line]]
        line = parent[line]
    return line
