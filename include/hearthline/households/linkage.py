"""Turn the probabilities of pairs into households, by weighted average linkage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import pair_ends, pair_keys
from hearthline.graph.window import Floats, Int32s


@dataclass(frozen=True)
class ScoredPairs:
    lines: int
    a: Int32s
    b: Int32s
    chance: Floats  # that the pair shares a home, on its own evidence
    say: Floats  # its weight in a mean, up to 1
    unlisted_say: float = 1.0  # the weight of a pair that is not listed, whose chance counts as 0


def merge_lines(pairs: ScoredPairs, threshold: float, largest: int) -> Int32s:
    """Each line's group. Two groups merge while their pairs' mean chance is above `threshold`.

    Unlisted pairs count against a merge, so one strong tie cannot chain two homes together.
    Each round merges all groups that are each other's best match, which gives the same result as
    merging the best pair one at a time.
    """
    lines, a, b = pairs.lines, pairs.a, pairs.b
    group, size = np.arange(lines, dtype=np.int32), np.ones(lines, np.float32)
    votes, extra_say = pairs.chance * pairs.say, pairs.say - np.float32(pairs.unlisted_say)
    while True:
        mean = votes / (extra_say + np.float32(pairs.unlisted_say) * size[a] * size[b])
        open_ = np.flatnonzero((mean > threshold) & (size[a] + size[b] <= largest))
        if not len(open_):
            break
        # Positive floats sort as their bits do. Scrambling equals keeps the rounds few.
        rank = mean[open_].view(np.int32).astype(np.int64) << 32 | open_ * 2654435761 % 2**32
        best = np.zeros(lines, np.int64)
        for end in (a, b):
            np.maximum.at(best, end[open_], rank)
        matched = open_[(best[a[open_]] == rank) & (best[b[open_]] == rank)]
        group[b[matched]] = a[matched]
        size[a[matched]] += size[b[matched]]

        # A group with no match above the threshold will never have one.
        live = (best[a] > 0) & (best[b] > 0) & (group[a] != group[b])
        a, b, votes, extra_say = _add_up(
            group[a[live]], group[b[live]], votes[live], extra_say[live]
        )
    while (group[group] != group).any():
        group = group[group]
    return group


def _add_up(a: Int32s, b: Int32s, *columns: NDArray) -> tuple[NDArray, ...]:
    """The distinct unordered pairs, and each column's sum over each of them."""
    keys, row = np.unique(pair_keys(np.minimum(a, b), np.maximum(a, b)), return_inverse=True)
    sums = (np.bincount(row, column, len(keys)).astype(np.float32) for column in columns)
    return *pair_ends(keys), *sums
