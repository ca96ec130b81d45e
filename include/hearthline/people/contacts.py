"""Whom each line was in touch with, and how alike two lines are in that."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.lookups import frozen
from hearthline.graph.window import Int32s, Window
from hearthline.people.similarity import Features


class Contacts(NamedTuple):
    """Line `i` was in touch with `node[start[i]:start[i + 1]]`, which are sorted."""

    start: NDArray[np.int64]
    node: Int32s
    events: Int32s  # calls and texts with that node
    own_node: Int32s  # per line; -1 if it is in no pair


def contacts_of(window: Window, nodes: Int32s, events: Int32s) -> Contacts:
    """The contacts of some nodes, in the order given. `events` counts each pair's traffic."""
    row = np.full(window.nodes + 1, -1, np.int32)  # the last entry is for the node -1
    row[nodes] = np.arange(len(nodes))
    ends = frozen(window.pairs.a), frozen(window.pairs.b)
    return Contacts(*_list_contacts(*ends, frozen(events), row, len(nodes)), nodes.astype(np.int32))


@njit(cache=True, nogil=True)
def _list_contacts(
    a: Int32s, b: Int32s, events: Int32s, row: Int32s, rows: int
) -> tuple[NDArray[np.int64], Int32s, Int32s]:
    sizes = np.zeros(rows + 1, np.int64)  # the first entry takes the nodes that were not asked for
    for pair in range(len(a)):
        sizes[row[a[pair]] + 1] += events[pair] > 0
        sizes[row[b[pair]] + 1] += events[pair] > 0
    sizes[0] = 0
    start = np.cumsum(sizes)
    node, count, slot = np.empty(start[-1], np.int32), np.empty(start[-1], np.int32), start.copy()
    for pair in range(len(a)):  # pairs are sorted, so each line's contacts come in order
        if events[pair] > 0:
            for line, other in ((row[a[pair]], b[pair]), (row[b[pair]], a[pair])):
                if line >= 0:
                    node[slot[line]], count[slot[line]] = other, events[pair]
                    slot[line] += 1
    return start, node, count


@njit(cache=True, nogil=True, fastmath=True)
def compare_contacts(
    first: Contacts, second: Contacts, known_to: Int32s, a: Int32s, b: Int32s
) -> Features:
    """Compare whom two lines were in touch with, leaving out each other.

    `known_to` counts each node's contacts in `first`.

    0. Whether they have a contact in common.
    1. The contacts in common, where one that few lines know counts for more.
    2. The contacts of `b` that `a` lacks.
    3. The calls that `a`'s habits predict of `b`, and which it never made.
    4. The overlap of their shares of traffic by contact (the Bhattacharyya coefficient).
    5. The contacts of `a`, and 6. those of `b`.
    """
    features = np.zeros((len(a), 7), np.float32)
    for pair in range(len(a)):
        mine, theirs, row = a[pair], b[pair], features[pair]
        i, i_stop = first.start[mine], first.start[mine + 1]
        j, j_stop = second.start[theirs], second.start[theirs + 1]
        total_a = total_b = habits = common = only_a = only_b = 0
        while i < i_stop or j < j_stop:
            in_a = j == j_stop or (i < i_stop and first.node[i] <= second.node[j])
            in_b = i == i_stop or (j < j_stop and second.node[j] <= first.node[i])
            node = first.node[i] if in_a else second.node[j]
            if node != first.own_node[mine] and node != second.own_node[theirs]:
                n, m = first.events[i] if in_a else 0, second.events[j] if in_b else 0
                total_a, total_b = total_a + n, total_b + m
                if in_a and in_b:
                    common += 1
                    row[1] += 1 / np.sqrt(max(known_to[node], 1))
                    row[4] += np.sqrt(float(n) * m)
                elif in_a:
                    habits, only_a = habits + n - 1, only_a + 1
                else:
                    only_b += 1
            i, j = i + in_a, j + in_b
        row[0], row[1] = common > 0, np.sqrt(row[1])
        if total_a and total_b:
            row[2], row[3] = np.log(1 + only_b), np.log(1 + habits * total_b / total_a)
            row[4] /= np.sqrt(float(total_a) * total_b)
            row[5], row[6] = np.log(common + only_a), np.log(common + only_b)
    return features
