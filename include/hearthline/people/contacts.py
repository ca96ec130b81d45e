"""List each line's contacts, and measure how alike two lines' contacts are."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.compiling import prefetch
from hearthline.graph.groups import symmetric
from hearthline.graph.places import entries_of
from hearthline.graph.window import Int32s, Window
from hearthline.people.similarity import Features
from hearthline.people.traces import owners


class ContactLists(NamedTuple):
    """Node `n` was in touch with `node[start[n]:start[n + 1]]`, which are sorted."""

    start: NDArray[np.int64]
    node: Int32s
    events: Int32s  # calls and texts with that node
    own_node: Int32s  # of each line that was asked for; a line in no pair has one with no contacts

    def of(self, nodes: NDArray[np.integer]) -> tuple[Int32s, Int32s]:
        """Every contact of some nodes: whose it is, as a position in `nodes`, and who it is."""
        start, entries = entries_of(self.start, nodes)
        return owners(start), self.node[entries]


def contacts_of(window: Window, nodes: NDArray[np.integer], events: Int32s) -> ContactLists:
    """The contacts of some lines, given by their nodes. `events` counts each pair's traffic.

    Only the pairs with an end among these nodes are listed.
    """
    pairs, own_node = window.pairs, np.where(nodes < 0, window.nodes, nodes).astype(np.int32)
    asked = np.zeros(window.nodes + 1, np.bool_)
    asked[own_node] = True
    rows = np.flatnonzero((events > 0) & (asked[pairs.a] | asked[pairs.b]))
    graph = symmetric(window.nodes + 1, pairs.a[rows], pairs.b[rows], events[rows])
    node = graph.indices.astype(np.int32, copy=False)
    return ContactLists(graph.indptr.astype(np.int64), node, graph.data, own_node)


@njit(cache=True, nogil=True, fastmath=True)
def compare_contacts(
    first: ContactLists, second: ContactLists, known_to: Int32s, a: Int32s, b: Int32s
) -> Features:
    """Compare whom two lines were in touch with, leaving out each other.

    `known_to` counts, for each contact in `second`, the lines of `first` that have it.

    0. Whether they have a contact in common.
    1. The contacts in common, where one that few lines know counts for more.
    2. The contacts of `b` that `a` lacks.
    3. The calls that `a`'s habits predict of `b`, and which it never made.
    4. The overlap of their shares of traffic by contact (the Bhattacharyya coefficient).
    5. The contacts of `a`, and 6. those of `b`.
    """
    features = np.zeros((len(a), 7), np.float32)
    for pair in range(len(a)):
        prefetch(first.own_node, a[min(pair + 12, len(a) - 1)])
        prefetch(first.start, first.own_node[a[min(pair + 8, len(a) - 1)]])
        ahead = first.start[first.own_node[a[min(pair + 4, len(a) - 1)]]]
        prefetch(first.node, ahead)
        prefetch(first.events, ahead)
        mine, theirs, row = first.own_node[a[pair]], second.own_node[b[pair]], features[pair]
        i, i_stop = first.start[mine], first.start[mine + 1]
        j, j_stop = second.start[theirs], second.start[theirs + 1]
        total_a = total_b = habits = common = only_a = only_b = 0
        while i < i_stop or j < j_stop:
            in_a = j == j_stop or (i < i_stop and first.node[i] <= second.node[j])
            in_b = i == i_stop or (j < j_stop and second.node[j] <= first.node[i])
            node = first.node[i] if in_a else second.node[j]
            if node != mine and node != theirs:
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
