"""Numba loops that group rows by two 64-bit words, and unite their masks.

DuckDB's GROUP BY does the same, with several times the memory when most groups are small.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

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


@njit(cache=True, nogil=True)
def united_masks(group: Int32s, masks: Words, shifts: Int32s, groups: int) -> NDArray[np.uint64]:
    """The union of each group's 32-bit masks in two words, each mask moved up by its shift."""
    united = np.zeros((groups, 2), np.uint64)
    for row in range(len(group)):
        word, shift = shifts[row] >> 6, np.uint64(shifts[row] & 63)
        united[group[row], word] |= masks[row] << shift
        if word == 0 and shift > 32:
            united[group[row], 1] |= masks[row] >> (np.uint64(64) - shift)
    return united
