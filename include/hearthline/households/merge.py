"""Turn the probabilities of pairs into households, by average linkage."""

import numpy as np
from scipy import sparse

from hearthline.graph.window import Int32s
from hearthline.households.detection import Floats


def merge_lines(
    lines: int, a: Int32s, b: Int32s, chance: Floats, threshold: float, largest: int
) -> Int32s:
    """Each line's group. Two groups merge while their pairs' mean chance is above `threshold`.

    A pair that is not listed counts as 0, so one strong tie cannot chain two homes together.
    Each round merges all groups that are each other's best match, which gives the same result as
    merging the best pair one at a time.
    """
    group, size = np.arange(lines, dtype=np.int32), np.ones(lines, np.float32)
    while True:
        mean = chance / (size[a] * size[b])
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
        a, b = group[a[live]], group[b[live]]
        ends = np.minimum(a, b), np.maximum(a, b)
        summed = sparse.csr_array((chance[live], ends), shape=(lines, lines)).tocoo()
        a, b, chance = summed.row, summed.col, summed.data
    while (group[group] != group).any():
        group = group[group]
    return group
