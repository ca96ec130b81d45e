"""Where each line sleeps and spends its days, and the nights that two lines share."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, popcount, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Places, Window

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
    columns = map(frozen, (window.places.start, window.places.antenna, masks))
    in_chunks(_usual, len(usual), *columns, usual)
    return usual


def shared_nights(window: Window, a: Int32s, b: Int32s) -> Int32s:
    """For each pair of subscribers, the nights on which both were seen at one antenna."""
    places, nights = window.places, np.empty(len(a), np.int32)
    columns = map(frozen, (places.start, places.antenna, places.nights, a, b))
    in_chunks(_count_shared, len(a), *columns, nights)
    return nights


def entries_of(
    start: NDArray[np.int64], lines: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The `start` of a table with only these lines, in this order, and their entries."""
    sizes = start[lines + 1] - start[lines]
    new_start = np.append(0, np.cumsum(sizes))
    return new_start, np.repeat(start[lines] - new_start[:-1], sizes) + np.arange(new_start[-1])


def places_of(places: Places, lines: NDArray[np.integer]) -> Places:
    """The places of some lines, in the order given."""
    start, entries = entries_of(places.start, lines)
    columns: tuple[NDArray, ...] = places.antenna, *places.masks
    return Places(start, *(column.take(entries, axis=0) for column in columns))


def count_days(masks: Masks) -> NDArray[np.float32]:
    """The number of days in each mask."""
    bits = np.bitwise_count(masks)
    return (bits[:, 0] + bits[:, 1]).astype(np.float32)


@compiled
def _count_shared(
    first: int,
    stop: int,
    start: NDArray[np.int64],
    antenna: Int32s,
    nights: Masks,
    a: Int32s,
    b: Int32s,
    found: Int32s,
) -> None:
    for pair in range(first, stop):
        prefetch(start, b[min(pair + 16, stop - 1)])
        ahead = start[b[min(pair + 8, stop - 1)]]
        prefetch(antenna, ahead)
        prefetch(nights, ahead)
        prefetch(nights, ahead + 4)
        i, j = start[a[pair]], start[b[pair]]
        early = late = np.uint64(0)
        while i < start[a[pair] + 1] and j < start[b[pair] + 1]:
            if antenna[i] == antenna[j]:
                early |= nights[i, 0] & nights[j, 0]
                late |= nights[i, 1] & nights[j, 1]
            i, j = i + (antenna[i] <= antenna[j]), j + (antenna[j] <= antenna[i])
        found[pair] = popcount(early) + popcount(late)


@compiled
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
