"""Groups of lines as arrays of codes, and lists of pairs as sorted keys."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.compiling import compiled, prefetch
from hearthline.graph.lookups import distinct, frozen, totals
from hearthline.graph.window import Int32s, Pairs, Window

Keys = NDArray[np.int64]


class Members(NamedTuple):
    """Group `g` has the lines `line[start[g]:start[g + 1]]`, in ascending order."""

    start: NDArray[np.int64]
    line: Int32s

    @classmethod
    def of(cls, codes: Int32s, groups: int) -> Self:
        """From each line's group. Lines with the code -1 are in none."""
        start = np.zeros(groups + 1, np.int64)
        np.cumsum(totals(codes, np.ones_like(codes), groups), out=start[1:])
        line = np.empty(start[-1], np.int32)
        _place_members(frozen(codes), start.copy(), line)
        return cls(start, line)


def pair_keys(a: NDArray[np.integer], b: NDArray[np.integer]) -> Keys:
    """One number per pair, which sorts as (a, b) does."""
    keys = np.left_shift(a, 32, dtype=np.int64)
    keys |= b
    return keys


def pair_ends(keys: Keys) -> tuple[Int32s, Int32s]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def distinct_pairs(*lists: Keys) -> Keys:
    """The pairs that are in any of the lists, sorted."""
    return distinct(np.concatenate(lists))


def calling_pairs(window: Window) -> Keys:
    """The pairs of subscribers with a call or a text."""
    pairs = window.pairs
    on_network = pairs.b < len(window.lines)
    return pair_keys(pairs.a[on_network], pairs.b[on_network])


def rows_of(keys: Keys, a: NDArray[np.integer], b: NDArray[np.integer]) -> Int32s:
    """Where each pair is among sorted keys, or -1."""
    return rows_of_keys(keys, pair_keys(a, b))


def rows_of_keys(keys: Keys, wanted: Keys) -> Int32s:
    """Like `rows_of`. It is quickest when the wanted keys are sorted too."""
    found = np.empty(len(wanted), np.int32)
    _search(frozen(keys), frozen(wanted), found)
    return found


def at_both_ends(pairs: Pairs, nodes: int, at_a: NDArray, at_b: NDArray | None = None) -> Int32s:
    """Add up a count of each pair at its two nodes. `at_b` is for one that differs between them."""
    return totals(pairs.a, at_a, nodes) + totals(pairs.b, at_a if at_b is None else at_b, nodes)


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
    return pairs_sharing(pair_keys(codes[members], members), largest)


def pairs_sharing(memberships: Keys, largest: int) -> Keys:
    """Every pair of lines in one group, from `pair_keys(group, line)`. None exceeds `largest`."""
    ordered = np.sort(memberships)
    group, line = pair_ends(ordered)
    has_next = np.append(group[1:] == group[:-1], False)
    found, first = [np.empty(0, np.int64)], np.flatnonzero(has_next)
    for step in range(1, largest):
        found.append(pair_keys(line[first], line[first + step]))
        first = first[has_next[first + step]]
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
    start = np.zeros(lines + 1, np.int32)
    np.cumsum(totals(a, np.ones_like(a), lines), out=start[1:])
    upper = sparse.csr_array((weight, b, start), shape=(lines, lines))
    return upper + upper.T


def in_common(start: NDArray[np.integer], item: Int32s, a: Int32s, b: Int32s) -> NDArray[np.int64]:
    """The items that both lines of a pair have, where line `i` has `item[start[i]:start[i + 1]]`.

    Each line's items are sorted. Returns three rows: the pair, `a`'s entry and `b`'s entry.
    """
    bounds = np.array([start[a], start[a + 1], start[b], start[b + 1]], np.int64)
    room = np.minimum(bounds[1] - bounds[0], bounds[3] - bounds[2]).sum()
    found = np.empty((3, room + 1), np.int64)
    return found[:, : _intersect(bounds, frozen(item), found)]


@compiled
def _intersect(bounds: NDArray[np.int64], item: Int32s, found: NDArray[np.int64]) -> int:
    count, pairs = 0, bounds.shape[1]
    for pair in range(pairs):
        prefetch(item, bounds[0, min(pair + 8, pairs - 1)])
        prefetch(item, bounds[2, min(pair + 8, pairs - 1)])
        i, i_stop, j, j_stop = bounds[0, pair], bounds[1, pair], bounds[2, pair], bounds[3, pair]
        while i < i_stop and j < j_stop:
            found[0, count], found[1, count], found[2, count] = pair, i, j
            mine, theirs = item[i], item[j]
            count += mine == theirs
            i += mine <= theirs
            j += theirs <= mine
    return count


@compiled
def _place_members(codes: Int32s, free: NDArray[np.int64], line: Int32s) -> None:
    """The last step of a counting sort. `free` is each group's next place in `line`."""
    for member in range(len(codes)):
        if codes[member] >= 0:
            line[free[codes[member]]] = member
            free[codes[member]] += 1


@compiled
def _search(keys: Keys, wanted: Keys, found: Int32s) -> None:
    """Exponential search from where the last key was found, and then binary search."""
    low = 0
    for row in range(len(wanted)):
        key, high = wanted[row], len(keys)
        if row and wanted[row - 1] <= key:
            step = 4
            while low + step < high and keys[low + step] < key:
                low, step = low + step, 2 * step
            high = min(high, low + step)
        else:
            low = 0
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
        found[row] = low if low < len(keys) and keys[low] == key else -1
