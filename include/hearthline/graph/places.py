"""Where each line sleeps and spends its days, and the nights that two lines share."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import in_common
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Window

Masks = NDArray[np.uint64]


def home_antennas(window: Window) -> Int32s:
    """The antenna of each line's most nights, or -1. Recent nights break ties, then the name."""
    return usual_antennas(window, window.places.nights)


def day_antennas(window: Window) -> Int32s:
    """The antenna of each line's most days, or -1. Ties are broken as for the home antenna."""
    return usual_antennas(window, window.places.days)


def usual_antennas(window: Window, masks: Masks) -> Int32s:
    """The antenna where each line has most bits of `masks`, one mask per entry of `Places`."""
    usual = np.full(len(window.lines), -1, np.int32)
    in_chunks(_usual, len(usual), window.places.start, window.places.antenna, masks, usual)
    return usual


def shared_nights(window: Window, a: Int32s, b: Int32s) -> Int32s:
    """For each pair of subscribers, the nights on which both were seen at one antenna."""
    places = window.places

    def count(start: int, stop: int) -> Int32s:
        pair, i, j = in_common(places.start, places.antenna, a[start:stop], b[start:stop])
        both = places.nights.take(i, axis=0) & places.nights.take(j, axis=0)
        nights = np.zeros((2, stop - start), np.uint64)
        for word in range(2):
            np.bitwise_or.at(nights[word], pair, both[:, word])
        return np.bitwise_count(nights).sum(axis=0, dtype=np.int32)

    return np.concatenate(in_chunks(count, len(a)))


def count_days(masks: Masks) -> NDArray[np.float32]:
    """The number of days in each mask."""
    bits = np.bitwise_count(masks)
    return (bits[:, 0] + bits[:, 1]).astype(np.float32)


@njit(cache=True, inline="always")
def popcount(word: np.uint64) -> int:
    """The set bits of a word. LLVM turns this idiom into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@njit(cache=True, nogil=True)
def _usual(
    first: int, stop: int, start: NDArray[np.int64], antenna: Int32s, masks: Masks, usual: Int32s
) -> None:
    for line in range(first, stop):
        best = (0, np.uint64(0), np.uint64(0))
        for entry in range(start[line], start[line + 1]):
            early, late = masks[entry, 0], masks[entry, 1]
            rank = (popcount(early) + popcount(late), late, early)
            if rank > best:
                best, usual[line] = rank, antenna[entry]
