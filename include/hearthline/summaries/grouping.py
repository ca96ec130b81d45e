"""A Numba loop that groups rows by two 64-bit words.

DuckDB's GROUP BY does the same, with several times the memory when most groups are small.
"""

import numpy as np
from numba import njit

from hearthline.graph.lookups import Words, home_slot
from hearthline.graph.window import Int32s

_BLOCK = 512


@njit(cache=True, nogil=True)
def group_rows(first: Words, second: Words) -> tuple[Int32s, Int32s]:
    """Each row's group, numbered in order of appearance, and each group's first row."""
    slots = np.full(2 * len(first) + 1, -1, np.int32)  # open addressing; each holds a first row
    group, leaders, count = np.empty(len(first), np.int32), np.empty(len(first), np.int32), 0
    homes, guesses = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int32)
    for start in range(0, len(first), _BLOCK):
        size = min(_BLOCK, len(first) - start)
        # Loops without branches come first, since their cache misses overlap.
        for at in range(size):
            mixed = first[start + at] * np.uint64(0xC6A4A7935BD1E995) + second[start + at]
            homes[at] = home_slot(mixed, len(slots))
            guesses[at] = slots[homes[at]]
        for at in range(size):
            row, guess = start + at, guesses[at]
            hit = (guess >= 0) & (first[guess] == first[row]) & (second[guess] == second[row])
            group[row] = (group[guess] + 1) * hit - 1
        for at in range(size):
            row, slot = start + at, homes[at]
            while group[row] < 0:
                leader = slots[slot]
                if leader < 0:
                    slots[slot], leaders[count], group[row] = row, row, count
                    count += 1
                elif first[leader] == first[row] and second[leader] == second[row]:
                    group[row] = group[leader]
                slot = slot + 1 if slot + 1 < len(slots) else 0
    return group, leaders[:count]
