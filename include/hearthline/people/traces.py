"""Where and when each line was seen, in the form that two lines are compared in.

A trace is a window's places at the level of sites. Cells are left out on purpose: a person's other
handset favours other bands, while a line's own earlier records, which the models learn from, don't.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.places import Masks, popcount
from hearthline.graph.window import Int32s, Places

NIGHT, WAKING = 0, 1
DAYS = 128  # the bits of a mask


class Traces(NamedTuple):
    """Line `i` has entries `start[i]:start[i + 1]`, sorted by site. A tuple, so Numba takes it."""

    start: NDArray[np.int64]
    site: Int32s
    nights: Masks
    visits: NDArray[np.uint8]  # (entries, 2): the nights, and the days seen in waking hours
    home: Int32s  # per line: the site of most nights; -1 for a line that was never seen


class Visitors(NamedTuple):
    """How usual each visit is. Two lines at a site that all their neighbours use prove nothing."""

    neighbours: Int32s  # (entries, 2): the other lines with this home that were at the site
    crowd: Int32s  # per line: the lines with its home
    share: NDArray[np.float64]  # (sites, 2): the share of all lines that were at the site


def days_between(first: int, stop: int) -> NDArray[np.uint64]:
    """The mask of the window's days from `first` up to `stop`."""
    days = np.arange(DAYS)
    return np.packbits((days >= first) & (days < stop), bitorder="little").view(np.uint64)


def traces_of(places: Places, lines: NDArray[np.integer], days: NDArray[np.uint64]) -> Traces:
    """The traces of some lines, in the order given, on the days of a mask."""
    columns = places.start, places.antenna, places.nights, places.days, places.edges
    return Traces(*_select(*columns, lines.astype(np.int64), days))


def visitors_of(traces: Traces, sites: int) -> Visitors:
    by_home = np.sort(traces.home.astype(np.int64) << 32 | np.arange(len(traces.home)))
    return Visitors(*_count_visitors(traces, by_home & 0xFFFFFFFF, sites))


def owners(start: NDArray[np.int64]) -> Int32s:
    """The line of each entry."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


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
    columns: tuple[NDArray, ...] = places.antenna, places.nights, places.days, places.edges
    return Places(start, *(column.take(entries, axis=0) for column in columns))


def joined_places(first: Places, second: Places) -> Places:
    """The lines of `first`, and then those of `second`."""
    return Places(
        np.append(first.start, first.start[-1] + second.start[1:]),
        *(
            np.concatenate([getattr(first, name), getattr(second, name)])
            for name in ("antenna", "nights", "days", "edges")
        ),
    )


def days_seen(places: Places, lines: NDArray | None = None) -> tuple[Int32s, Int32s, Int32s]:
    """Each line's first and last day with a record, or `DAYS` and -1, and its number of days."""
    places = places if lines is None else places_of(places, lines)
    first, last, count = _days_seen(places.start, places.nights, places.days, places.edges)
    return first, last, count


@njit(cache=True, nogil=True)
def first_and_last(early: np.uint64, late: np.uint64) -> tuple[int, int]:
    """The lowest and highest set bit of a mask's two words; `DAYS` and -1 if none is set."""
    if not early | late:
        return DAYS, -1
    low, high = early if early else late, late if late else early
    for shift in (1, 2, 4, 8, 16, 32):
        high |= high >> np.uint64(shift)
    below = popcount(~low & (low - np.uint64(1)))
    return below + (0 if early else 64), popcount(high) - 1 + (64 if late else 0)


@njit(cache=True, nogil=True)
def _days_seen(start: NDArray[np.int64], nights: Masks, days: Masks, edges: Masks) -> Int32s:
    seen = np.empty((3, len(start) - 1), np.int32)
    for line in range(len(start) - 1):
        early = late = np.uint64(0)
        for entry in range(start[line], start[line + 1]):
            early |= nights[entry, 0] | days[entry, 0] | edges[entry, 0]
            late |= nights[entry, 1] | days[entry, 1] | edges[entry, 1]
        seen[0, line], seen[1, line] = first_and_last(early, late)
        seen[2, line] = popcount(early) + popcount(late)
    return seen


@njit(cache=True, nogil=True)
def _select(
    start: NDArray[np.int64],
    site: Int32s,
    nights: Masks,
    days: Masks,
    edges: Masks,
    lines: NDArray[np.int64],
    span: NDArray[np.uint64],
) -> tuple[NDArray[np.int64], Int32s, Masks, NDArray[np.uint8], Int32s]:
    room = (start[lines + 1] - start[lines]).sum()
    new_start, new_site = np.zeros(len(lines) + 1, np.int64), np.empty(room, np.int32)
    new_nights, count = np.empty((room, 2), np.uint64), np.empty((room, 2), np.uint8)
    home, kept = np.full(len(lines), -1, np.int32), 0
    for row, line in enumerate(lines):
        most = 0
        for entry in range(start[line], start[line + 1]):
            by_night = waking = off_work = 0
            for word in range(2):
                new_nights[kept, word] = nights[entry, word] & span[word]
                by_night += popcount(new_nights[kept, word])
                waking += popcount((days[entry, word] | edges[entry, word]) & span[word])
                off_work += popcount(edges[entry, word] & span[word])
            new_site[kept], count[kept, NIGHT], count[kept, WAKING] = site[entry], by_night, waking
            kept += by_night + waking > 0
            # Evenings stand in for nights where a line has few, as with antennas on calls only.
            homely = 16 * by_night + 4 * off_work + waking
            if homely > most:
                most, home[row] = homely, site[entry]
        new_start[row + 1] = kept
    return new_start, new_site[:kept], new_nights[:kept], count[:kept], home


@njit(cache=True, nogil=True)
def _count_visitors(
    traces: Traces, by_home: NDArray[np.int64], sites: int
) -> tuple[Int32s, Int32s, NDArray[np.float64]]:
    start, site, _, count, home = traces
    neighbours, crowd = np.empty((len(site), 2), np.int32), np.empty(len(home), np.int32)
    here, everywhere = np.zeros((sites, 2), np.int32), np.zeros((sites, 2))
    first = 0
    while first < len(home):
        stop = first
        while stop < len(home) and home[by_home[stop]] == home[by_home[first]]:
            stop += 1
        for line in by_home[first:stop]:
            crowd[line] = stop - first
            for entry in range(start[line], start[line + 1]):
                for kind in range(2):
                    here[site[entry], kind] += count[entry, kind] > 0
        for line in by_home[first:stop]:
            for entry in range(start[line], start[line + 1]):
                for kind in range(2):
                    neighbours[entry, kind] = here[site[entry], kind] - (count[entry, kind] > 0)
        for line in by_home[first:stop]:
            for entry in range(start[line], start[line + 1]):
                for kind in range(2):
                    everywhere[site[entry], kind] += here[site[entry], kind]
                    here[site[entry], kind] = 0
        first = stop
    return neighbours, crowd, everywhere / max(len(home), 1)
