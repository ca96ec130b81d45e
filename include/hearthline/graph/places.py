"""Where each line sleeps and spends its days, and the nights that two lines share."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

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
    places, nights = window.places, np.zeros(len(a), np.int32)
    in_chunks(_shared, len(a), a, b, places.start, places.antenna, places.nights, nights)
    return nights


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


@njit(cache=True, nogil=True)
def _shared(
    first: int,
    stop: int,
    a: Int32s,
    b: Int32s,
    start: NDArray[np.int64],
    antenna: Int32s,
    masks: Masks,
    nights: Int32s,
) -> None:
    for pair in range(first, stop):
        i, j = start[a[pair]], start[b[pair]]
        i_stop, j_stop = start[a[pair] + 1], start[b[pair] + 1]
        early = late = np.uint64(0)
        while i < i_stop and j < j_stop:
            here, there = antenna[i], antenna[j]
            if here == there:
                early |= masks[i, 0] & masks[j, 0]
                late |= masks[i, 1] & masks[j, 1]
            i += here <= there
            j += there <= here
        nights[pair] = popcount(early) + popcount(late)
