"""Measure how alike two lines are in where and when they were seen.

Each function gives a table with one row per pair and the columns that its docstring lists. No
column has a weight here: the models fit those to each month's own data.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.compiling import inlined, popcount, prefetch
from hearthline.graph.window import Int32s
from hearthline.people.traces import NIGHT, Traces, Visitors, first_and_last

Features = NDArray[np.float32]

# A site's popularity among neighbours is smoothed with this many lines' worth of its overall share.
SMOOTHING_LINES = 5


@njit(cache=True, nogil=True, fastmath=True)
def compare_places(
    first: Traces, usual: Visitors, second: Traces, a: Int32s, b: Int32s, counted: NDArray[np.bool_]
) -> Features:
    """Compare line `a` of `first` with line `b` of `second`.

    `usual` describes `first`. `counted` says whether `b` is among its visitors, and so must not
    count as a neighbour. There are seven columns for nights, and the same for waking hours:

    0. the rarity of the sites away from home that both were at;
    1. the same, for those that both returned to;
    2. how often both returned;
    3. the visits that each line's habits predict of the other, and which it never made;
    4. the sites of the quieter line that the other was never at;
    5. the overlap of their shares of time by site (the Bhattacharyya coefficient);
    6. the records of the quieter line.

    The last two columns say whether they have one home site, and how many lines share `a`'s.
    """
    features = np.zeros((len(a), 16), np.float32)
    for pair in range(len(a)):
        far, near = min(pair + 8, len(a) - 1), min(pair + 4, len(a) - 1)
        _prefetch_trace(first, a[far], a[near])
        _prefetch_trace(second, b[far], b[near])
        prefetch(usual.crowd, a[near])
        prefetch(usual.neighbours, first.start[a[near]])
        mine, theirs, row = a[pair], b[pair], features[pair]
        home, other_home = first.home[mine], second.home[theirs]
        for kind in range(2):
            i, i_stop = first.start[mine], first.start[mine + 1]
            j, j_stop = second.start[theirs], second.start[theirs + 1]
            total_a = total_b = habits_a = habits_b = only_a = only_b = 0
            column = 7 * kind
            while i < i_stop or j < j_stop:
                in_a = j == j_stop or (i < i_stop and first.site[i] <= second.site[j])
                in_b = i == i_stop or (j < j_stop and second.site[j] <= first.site[i])
                n = np.int64(first.visits[i, kind]).item() if in_a else 0
                m = np.int64(second.visits[j, kind]).item() if in_b else 0
                total_a, total_b = total_a + n, total_b + m
                if n and m:
                    row[column + 5] += np.sqrt(n * m)
                    if first.site[i] != home and first.site[i] != other_home:
                        others = max(usual.neighbours[i, kind] - counted[pair], 0)
                        overall = SMOOTHING_LINES * usual.share[first.site[i], kind]
                        rarity = np.log((usual.crowd[mine] + SMOOTHING_LINES) / (others + overall))
                        row[column] += rarity
                        if min(n, m) > 1:
                            row[column + 1] += rarity
                            row[column + 2] += np.log(min(n, m))
                elif n:
                    habits_a, only_a = habits_a + n - 1, only_a + 1
                elif m:
                    habits_b, only_b = habits_b + m - 1, only_b + 1
                i, j = i + in_a, j + in_b
            if total_a and total_b:
                missed = habits_a * total_b / total_a + habits_b * total_a / total_b
                row[column + 3] = np.log(1 + missed)
                row[column + 4] = np.log(1 + min(only_a, only_b))
                row[column + 5] /= np.sqrt(total_a * total_b)
                row[column + 6] = np.log(1 + min(total_a, total_b))
        row[14] = home == other_home and home >= 0
        row[15] = np.log(usual.crowd[mine]) if home >= 0 else 0
    return features


@njit(cache=True, nogil=True, fastmath=True)
def compare_nights(first: Traces, second: Traces, a: Int32s, b: Int32s) -> Features:
    """Compare two lines night by night, over the days that both were in use.

    0. The nights that both were at one site away from home, by how unlikely that is by chance.
    1. How far the nights with a record of both exceed chance, as for two SIMs in one handset.
    2. The nights that both were seen, and at no site in common.
    3. The nights that both were seen at one site.
    """
    features = np.zeros((len(a), 4), np.float32)
    seen = np.empty((3, 2), np.uint64)  # the nights of a, of b, and of both at one site
    for pair in range(len(a)):
        far, near = min(pair + 8, len(a) - 1), min(pair + 4, len(a) - 1)
        _prefetch_trace(second, b[far], b[near])
        prefetch(second.nights, second.start[b[near]])
        mine, theirs, row = a[pair], b[pair], features[pair]
        i, i_stop = first.start[mine], first.start[mine + 1]
        j, j_stop = second.start[theirs], second.start[theirs + 1]
        seen[:] = 0
        for word in range(2):
            for entry in range(i, i_stop):
                seen[0, word] |= first.nights[entry, word]
            for entry in range(j, j_stop):
                seen[1, word] |= second.nights[entry, word]
        first_a, last_a = first_and_last(seen[0, 0], seen[0, 1])
        first_b, last_b = first_and_last(seen[1, 0], seen[1, 1])
        if max(first_a, first_b) > min(last_a, last_b):
            continue
        span_a, span_b = last_a - first_a + 1, last_b - first_b + 1
        days = max(span_a, span_b, 28)  # a line with one record was not in use for only one day
        while i < i_stop and j < j_stop:
            site, other_site = first.site[i], second.site[j]
            if site == other_site:
                together = 0
                for word in range(2):
                    seen[2, word] |= first.nights[i, word] & second.nights[j, word]
                    together += popcount(first.nights[i, word] & second.nights[j, word])
                if site != first.home[mine] and site != second.home[theirs]:
                    chance = float(first.visits[i, NIGHT]) * second.visits[j, NIGHT] / days
                    row[0] += _excess(together, chance)
            i, j = i + (site <= other_site), j + (other_site <= site)
        both = popcount(seen[0, 0] & seen[1, 0]) + popcount(seen[0, 1] & seen[1, 1])
        agree = popcount(seen[2, 0]) + popcount(seen[2, 1])
        nights_a = popcount(seen[0, 0]) + popcount(seen[0, 1])
        nights_b = popcount(seen[1, 0]) + popcount(seen[1, 1])
        row[1] = _excess(both, nights_a * nights_b / days)
        row[2], row[3] = np.log(1 + both - agree), np.log(1 + agree)
    return features


@inlined
def _prefetch_trace(traces: Traces, far: int, near: int) -> None:
    """Start loading where one line's entries are, and the entries of a line that is due sooner."""
    prefetch(traces.start, far)
    prefetch(traces.home, far)
    prefetch(traces.site, traces.start[near])
    prefetch(traces.visits, traces.start[near])


@inlined
def _excess(seen: int, expected: float) -> float:
    """The Poisson log-likelihood ratio of a count that is above what chance gives; else 0."""
    return seen * np.log(seen / expected) - (seen - expected) if seen > expected else 0.0
