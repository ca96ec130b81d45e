"""Where and when each line was seen, in the form that two lines are compared in.

A trace is a window's places at the level of sites. Cells are left out on purpose. The models learn
from a line compared with itself, whose cells always agree, but a person's second handset often
favours other cells of the same site.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, lowest_bit, popcount, prefetch
from hearthline.graph.groups import Members
from hearthline.graph.lookups import frozen
from hearthline.graph.places import Masks, places_of
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import DAYS, Int32s, Places

NIGHT, WAKING = 0, 1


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


def traces_of(parts: Sequence[Places], days: NDArray[np.uint64]) -> Traces:
    """The traces of the lines of each part in turn, on the days of a mask."""
    lines, room = (
        sum(len(part.start) - 1 for part in parts),
        sum(len(part.antenna) for part in parts),
    )
    start, site = np.zeros(lines + 1, np.int64), np.empty(room, np.int32)
    nights, visits = np.empty((room, 2), np.uint64), np.empty((room, 2), np.uint8)
    home, done = np.full(lines, -1, np.int32), 0
    for part in parts:
        columns = map(frozen, (part.start, part.antenna, *part.masks, days))
        _select(*columns, Traces(start[done:], site, nights, visits, home[done:]))
        done += len(part.start) - 1
    return Traces(start, site[: start[-1]], nights[: start[-1]], visits[: start[-1]], home)


def visitors_of(traces: Traces, sites: int) -> Visitors:
    by_home = Members.of(traces.home, sites)
    neighbours = np.empty((len(traces.site), 2), np.int32)
    counts = in_chunks(_count_visitors, sites, traces, *by_home, neighbours, chunk=512)
    crowd = np.append(np.diff(by_home.start), np.count_nonzero(traces.home < 0))[traces.home]
    share = np.sum(counts, axis=0) / max(len(traces.home), 1)
    return Visitors(neighbours, crowd.astype(np.int32), share)


def owners(start: NDArray[np.int64]) -> Int32s:
    """The line of each entry."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def days_seen(places: Places, lines: NDArray | None = None) -> tuple[Int32s, Int32s, Int32s]:
    """Each line's first and last day with a record, or `DAYS` and -1, and its number of days."""
    places = places if lines is None else places_of(places, lines)
    first, last, count = seen = np.empty((3, len(places.start) - 1), np.int32)
    in_chunks(_days_seen, len(first), *map(frozen, (places.start, *places.masks)), seen)
    return first, last, count


@compiled
def first_and_last(early: np.uint64, late: np.uint64) -> tuple[int, int]:
    """The lowest and highest set bit of a mask's two words; `DAYS` and -1 if none is set."""
    if not early | late:
        return DAYS, -1
    low, high = early if early else late, late if late else early
    for shift in (1, 2, 4, 8, 16, 32):
        high |= high >> np.uint64(shift)
    return lowest_bit(low) + (0 if early else 64), popcount(high) - 1 + (64 if late else 0)


@compiled
def _days_seen(
    first: int,
    stop: int,
    start: NDArray[np.int64],
    nights: Masks,
    days: Masks,
    shoulders: Masks,
    seen: Int32s,
) -> None:
    for line in range(first, stop):
        early = late = np.uint64(0)
        for entry in range(start[line], start[line + 1]):
            early |= nights[entry, 0] | days[entry, 0] | shoulders[entry, 0]
            late |= nights[entry, 1] | days[entry, 1] | shoulders[entry, 1]
        seen[0, line], seen[1, line] = first_and_last(early, late)
        seen[2, line] = popcount(early) + popcount(late)


@compiled
def _select(
    start: NDArray[np.int64],
    site: Int32s,
    nights: Masks,
    days: Masks,
    shoulders: Masks,
    span: NDArray[np.uint64],
    traces: Traces,
) -> None:
    new_start, new_site, new_nights, count, home = traces
    kept = new_start[0]
    for line in range(len(start) - 1):
        most = 0
        for entry in range(start[line], start[line + 1]):
            by_night = waking = off_work = 0
            for word in range(2):
                new_nights[kept, word] = nights[entry, word] & span[word]
                by_night += popcount(new_nights[kept, word])
                waking += popcount((days[entry, word] | shoulders[entry, word]) & span[word])
                off_work += popcount(shoulders[entry, word] & span[word])
            new_site[kept], count[kept, NIGHT], count[kept, WAKING] = site[entry], by_night, waking
            kept += by_night + waking > 0
            # Evenings stand in for nights where a line has few, as with antennas on calls only.
            # The weights only put nights before evenings, and evenings before working hours.
            homely = 16 * by_night + 4 * off_work + waking
            if homely > most:
                most, home[line] = homely, site[entry]
        new_start[line + 1] = kept


@compiled
def _count_visitors(
    first: int,
    stop: int,
    traces: Traces,
    resident_start: NDArray[np.int64],
    resident: Int32s,
    neighbours: Int32s,
) -> Int32s:
    """Fill in `neighbours` for the residents of some sites, and count them at every site."""
    start, site, _, visits, _ = traces
    here = np.zeros((len(resident_start) - 1, 2), np.int32)
    everywhere = np.zeros((len(resident_start) - 1, 2), np.int32)
    for home in range(first, stop):
        for step in range(3):  # count, hand out, clear
            for row in range(resident_start[home], resident_start[home + 1]):
                if step == 0:
                    prefetch(start, resident[min(row + 12, len(resident) - 1)])
                    ahead = start[resident[min(row + 6, len(resident) - 1)]]
                    prefetch(site, ahead)
                    prefetch(visits, ahead)
                    prefetch(neighbours, ahead)
                for entry in range(start[resident[row]], start[resident[row] + 1]):
                    for kind in range(2):
                        came = visits[entry, kind] > 0
                        if step == 0:
                            here[site[entry], kind] += came
                        elif step == 1:
                            neighbours[entry, kind] = here[site[entry], kind] - came
                        else:
                            everywhere[site[entry], kind] += here[site[entry], kind]
                            here[site[entry], kind] = 0
    return everywhere
