"""Tell a move from a trip, a holiday or a home between two sites, by change-point detection."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.window import Int32s
from hearthline.households.presence import DAYS, SHOULDER_HOURS, Sightings, presence

SETTLED_DAYS = 24  # a shorter stay elsewhere is a trip; a move early in February is longer
# The log-likelihood ratio at which a change of site is a move. One or two homes in a hundred move
# in a month, and log(100) is 4.6.
MOVE_EVIDENCE = 4.6
MOST_SPILL = 0.25  # of the time at the two sites, at the new one before a move or the old one after
RETURNED = 1.5  # a little more than one night back at the old site ends a stay


@njit(cache=True, nogil=True)
def last_move(seen: Sightings, lines: Int32s, old: int) -> tuple[int, int]:
    """The day on which some lines left the site `old` for good, and where to; or (0, -1).

    With `old` at -1, it is the site where they were early in the window.
    """
    recently = max(0, seen.last_day + 1 - SETTLED_DAYS)
    new = main_site(seen, lines, recently, DAYS)
    for early in (min(SETTLED_DAYS, recently), recently):
        left = old if old >= 0 else main_site(seen, lines, 0, early)
        if min(left, new) >= 0 and left != new:
            day = _change_point(_daily(seen, lines, left, new))
            if 0 < day <= recently:
                return day, new
    return 0, -1


@njit(cache=True, nogil=True)
def main_site(seen: Sightings, lines: Int32s, first: int, stop: int) -> int:
    """Where some lines have the most presence on the days from `first` to before `stop`, or -1."""
    best, most = -1, 1e-3
    for line in lines:
        for entry in range(seen.start[line], seen.start[line + 1]):
            here = presence_at(seen, lines, seen.place[entry], first, stop)
            if here > most:
                best, most = seen.place[entry], here
    return best


@njit(cache=True, nogil=True)
def presence_at(seen: Sightings, lines: Int32s, site: int, first: int, stop: int) -> float:
    """The presence of some lines at a site, on the days from `first` to before `stop`."""
    total = 0.0
    for line in lines:
        entry = _entry_at(seen, line, site)
        if entry >= 0:
            total += presence(seen, entry, first) - presence(seen, entry, stop)
    return total


@njit(cache=True, nogil=True)
def _entry_at(seen: Sightings, line: int, site: int) -> int:
    """A line's entry for a site, or -1."""
    for entry in range(seen.start[line], seen.start[line + 1]):
        if seen.place[entry] == site:
            return entry
    return -1


@njit(cache=True, nogil=True)
def _daily(seen: Sightings, lines: Int32s, old: int, new: int) -> NDArray[np.float64]:
    """Each day's presence at the old site and at the new one."""
    daily = np.zeros((2, seen.last_day + 1))
    for line in lines:
        for row, site in enumerate((old, new)):
            entry = _entry_at(seen, line, site)
            for day in range(daily.shape[1] if entry >= 0 else 0):
                word, bit = day >> 6, np.uint64(1) << np.uint64(day & 63)
                daily[row, day] += (seen.nights[entry, word] & bit) > 0
                daily[row, day] += SHOULDER_HOURS * ((seen.shoulders[entry, word] & bit) > 0)
    return daily


@njit(cache=True, nogil=True)
def _change_point(daily: NDArray[np.float64]) -> int:
    """The day from which the new site replaces the old one, or 0 if it does not."""
    lead = np.cumsum(daily[0] - daily[1])  # the old site's: it rises until a move, then falls
    peak = np.flatnonzero(lead >= lead.max() - 1e-6)
    day = (peak[0] + peak[-1]) // 2 + 1  # halfway between the last sighting and the first
    if day >= len(lead) or lead[-1] - lead[day:].min() > RETURNED:
        return 0
    before, after = daily[:, :day].sum(axis=1), daily[:, day:].sum(axis=1)
    if before[1] > MOST_SPILL * before.sum() or after[0] > MOST_SPILL * after.sum():
        return 0
    evidence = _likelihood(before) + _likelihood(after) - _likelihood(before + after)
    return day if evidence > MOVE_EVIDENCE else 0


@njit(cache=True, nogil=True)
def _likelihood(counts: NDArray[np.float64]) -> float:
    """The log-likelihood of counts at their own shares."""
    fit = 0.0
    for count in counts:
        if count > 0:
            fit += count * math.log(count / counts.sum())
    return fit
