"""Groups of lines as arrays of codes, and lists of pairs as sorted keys."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.window import Int32s, Window

Keys = NDArray[np.int64]


def pair_keys(a: NDArray[np.integer], b: NDArray[np.integer]) -> Keys:
    """One number per pair, which sorts as (a, b) does."""
    return a.astype(np.int64) << 32 | b


def pair_ends(keys: Keys) -> tuple[Int32s, Int32s]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def distinct_pairs(*sources: list[Keys]) -> tuple[Int32s, Int32s, NDArray[np.uint8]]:
    """The distinct pairs of up to four sources, sorted, and the first source that has each."""
    merged = np.concatenate(
        [keys << 2 | source for source, lists in enumerate(sources) for keys in lists]
    )
    merged.sort()
    merged = merged[np.diff(merged >> 2, prepend=-1) > 0]
    return (
        (merged >> 34).astype(np.int32),
        (merged >> 2).astype(np.int32),
        (merged & 3).astype(np.uint8),
    )


def calling_pairs(window: Window) -> Keys:
    """The pairs of subscribers with a call or a text."""
    pairs = window.pairs
    on_network = pairs.b < len(window.lines)
    return pair_keys(pairs.a[on_network], pairs.b[on_network])


def rows_of(keys: Keys, a: NDArray[np.integer], b: NDArray[np.integer]) -> Int32s:
    """Where each pair is among sorted keys, or -1."""
    wanted, found = pair_keys(a, b), np.full(len(a), -1, np.int32)
    rows = np.searchsorted(keys, wanted)
    hit = np.flatnonzero(rows < len(keys))
    hit = hit[keys[rows[hit]] == wanted[hit]]
    found[hit] = rows[hit]
    return found


def same(codes: Int32s, a: Int32s, b: Int32s) -> NDArray[np.bool_]:
    """Whether both lines of each pair have one code. The code -1 matches nothing."""
    first = codes[a]
    return (first == codes[b]) & (first >= 0)


def group_sizes(codes: NDArray[np.integer]) -> Int32s:
    """For each line, how many lines have its code; 0 for the code -1."""
    counts = np.bincount(codes + 1, minlength=1).astype(np.int32)
    counts[0] = 0
    return counts[codes + 1]


def pairs_within(codes: Int32s, largest: int) -> Keys:
    """Every pair of lines that share a code, in groups of at most `largest` lines."""
    sizes = group_sizes(codes)
    members = np.flatnonzero((sizes >= 2) & (sizes <= largest))
    ordered = np.sort(codes[members].astype(np.int64) << 32 | members)
    found = [np.empty(0, np.int64)]
    first = np.arange(len(ordered))
    for step in range(1, largest):
        first = first[first + step < len(ordered)]
        first = first[ordered[first] >> 32 == ordered[first + step] >> 32]
        if not len(first):
            break
        found.append(ordered[first] << 32 | ordered[first + step] & 0xFFFFFFFF)
    return np.concatenate(found)


def dense_codes(codes: NDArray[np.integer]) -> Int32s:
    """Number the groups 0, 1, … in the order of their first lines."""
    lines = np.arange(len(codes))
    first = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(first, codes, lines)
    leader = first[codes]
    return (np.cumsum(leader == lines, dtype=np.int32) - 1)[leader]


def commonest(groups: Int32s, codes: Int32s) -> Int32s:
    """For each line, the commonest code in its group, the smallest on a tie; -1 if none has one."""
    coded = codes >= 0
    keys = np.sort(pair_keys(groups[coded], codes[coded]))
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    votes, keys = np.diff(starts, append=len(keys)), keys[starts]
    best = np.zeros(len(groups), np.int64)
    np.maximum.at(best, keys >> 32, votes << 32 | ~keys & 0xFFFFFFFF)
    return (~best).astype(np.int32)[groups]


def symmetric(lines: int, a: Int32s, b: Int32s, weight: NDArray) -> sparse.csr_array:
    """The adjacency matrix of sorted pairs."""
    start = np.searchsorted(a, np.arange(lines + 1, dtype=np.int32)).astype(np.int32)
    upper = sparse.csr_array((weight, b, start), shape=(lines, lines))
    return upper + upper.T


@njit(cache=True, nogil=True)
def in_common(start: NDArray[np.int64], item: Int32s, a: Int32s, b: Int32s) -> NDArray[np.int64]:
    """The items that both lines of a pair have, where line `i` has `item[start[i]:start[i + 1]]`.

    Each line's items are sorted. Returns three rows: the pair, `a`'s entry and `b`'s entry.
    """
    # Short loops first: their cache misses overlap, and the walk then finds its lists at hand.
    ends = start[a], start[a + 1], start[b], start[b + 1]
    meet = np.zeros(len(a), np.bool_)
    room = 1
    for pair in range(len(a)):
        i, i_stop, j, j_stop = ends[0][pair], ends[1][pair], ends[2][pair], ends[3][pair]
        if i < i_stop and j < j_stop:
            meet[pair] = (item[i] <= item[j_stop - 1]) & (item[j] <= item[i_stop - 1])
            room += min(i_stop - i, j_stop - j)
    found, count = np.empty((3, room), np.int64), 0
    for pair in range(len(a)):
        i, i_stop, j, j_stop = ends[0][pair], ends[1][pair], ends[2][pair], ends[3][pair]
        while meet[pair] and i < i_stop and j < j_stop:
            found[0, count], found[1, count], found[2, count] = pair, i, j
            mine, theirs = item[i], item[j]
            count += mine == theirs
            i += mine <= theirs
            j += theirs <= mine
    return found[:, :count]
