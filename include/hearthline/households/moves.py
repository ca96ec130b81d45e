"""Tell a move from a trip, a holiday or a home between two sites, by change-point detection.

A stay elsewhere is a move once it has lasted for a whole calendar month, with no night back at the
old site. So a move on the 1st shows in its own month, and one on the 15th in the next.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.window import Int32s
from hearthline.households.presence import DAYS, Sightings, presence

# The log-likelihood ratio at which a change of site is a move. One or two homes in a hundred move
# in a month, and log(65) is 4.2.
MOVE_EVIDENCE = 4.2
# The rest were chosen on generated cities, for moves' precision and recall.
NIGHT, SHOULDER_HOURS, WEEKEND_DAY, WEEKDAY = 1.0, 0.8, 0.6, 0.4  # what a sighting counts for
NEW_BEFORE, OLD_AFTER = 0.35, 0.25  # the most that may spill, of the time at the two sites
LAST_SEEN, HALFWAY = 1, 7  # the latest days into a month: last at the old site, and of the change
EARLY_DAYS = 24  # the window's first days, which show where a line used to live

Site = int | np.integer


@njit(cache=True, nogil=True)
def last_move(seen: Sightings, lines: Int32s, old: Site, new: Site) -> tuple[int, bool]:
    """The day on which some lines left the site `old` for `new`, or 0; and whether it is news.

    With `old` at -1, it is the site where they were early in the window. A move is no news if it
    had already lasted through the month before.
    """
    tried = new
    for early in (min(EARLY_DAYS, seen.this_month), seen.this_month):
        left = old if old >= 0 else main_site(seen, lines, 0, early)
        if min(left, new) >= 0 and left != new and left != tried:
            last_seen, day = _change_point(_daily(seen, lines, left, new))
            if day and _before(seen.this_month, last_seen, day):
                return day, not (seen.last_month and _before(seen.last_month, last_seen, day))
            tried = left
    return 0, False


@njit(cache=True, forceinline=True)
def recent_site(seen: Sightings, lines: Int32s) -> int:
    """Where some lines would live now if they had moved: their main site of this month."""
    return main_site(seen, lines, seen.this_month, DAYS)


@njit(cache=True, forceinline=True)
def _before(month: int, last_seen: int, day: int) -> bool:
    return last_seen <= month + LAST_SEEN and day <= month + HALFWAY


@njit(cache=True, forceinline=True)
def main_site(seen: Sightings, lines: Int32s, first: int, stop: int) -> int:
    """Where some lines have the most presence on the days from `first` to before `stop`, or -1."""
    best, most = -1, 1e-3
    for line in lines:
        for entry in range(seen.start[line], seen.start[line + 1]):
            here = presence(seen, entry, first, stop)
            if len(lines) > 1:
                # The main site is one where some line has at least its share of the most so far.
                if here * len(lines) <= most:
                    continue
                here = presence_at(seen, lines, seen.place[entry], first, stop)
            if here > most:
                best, most = seen.place[entry], here
    return best


@njit(cache=True, forceinline=True)
def presence_at(seen: Sightings, lines: Int32s, site: Site, first: int, stop: int) -> float:
    """The presence of some lines at a site, on the days from `first` to before `stop`."""
    total = 0.0
    for line in lines:
        entry = _entry_at(seen, line, site)
        if entry >= 0:
            total += presence(seen, entry, first, stop)
    return total


@njit(cache=True, forceinline=True)
def _entry_at(seen: Sightings, line: int, site: Site) -> int:
    """A line's entry for a site, or -1."""
    for entry in range(seen.start[line], seen.start[line + 1]):
        if seen.place[entry] == site:
            return entry
    return -1


@njit(cache=True, nogil=True)
def _daily(seen: Sightings, lines: Int32s, old: Site, new: Site) -> NDArray[np.float64]:
    """Each day's sightings at the old site and at the new one."""
    daily = np.zeros((2, seen.last_day + 1))
    for line in lines:
        for row, site in enumerate((old, new)):
            entry = _entry_at(seen, line, site)
            for day in range(daily.shape[1] if entry >= 0 else 0):
                word, bit = day >> 6, np.uint64(1) << np.uint64(day & 63)
                daytime = WEEKEND_DAY if seen.weekend[word] & bit else WEEKDAY
                daily[row, day] += (
                    NIGHT * ((seen.nights[entry, word] & bit) > 0)
                    + SHOULDER_HOURS * ((seen.shoulders[entry, word] & bit) > 0)
                    + daytime * ((seen.days[entry, word] & bit) > 0)
                )
    return daily


@njit(cache=True, nogil=True)
def _change_point(daily: NDArray[np.float64]) -> tuple[int, int]:
    """The last day at the old site, and the day from which the new one replaces it; or zeros."""
    lead = np.cumsum(daily[0] - daily[1])  # the old site's: it rises until a move, then falls
    peak = np.flatnonzero(lead >= lead.max() - 1e-6)
    day = (peak[0] + peak[-1]) // 2 + 1  # halfway between the last sighting and the first
    if day >= len(lead) or lead[-1] - lead[day:].min() > 0.9 * NIGHT:  # they have come back
        return 0, 0
    before, after = daily[:, :day].sum(axis=1), daily[:, day:].sum(axis=1)
    if before[1] > NEW_BEFORE * before.sum() or after[0] > OLD_AFTER * after.sum():
        return 0, 0
    evidence = _likelihood(before) + _likelihood(after) - _likelihood(before + after)
    return (peak[0], day) if evidence > MOVE_EVIDENCE else (0, 0)


@njit(cache=True, nogil=True)
def _likelihood(counts: NDArray[np.float64]) -> float:
    """The log-likelihood of counts at their own shares."""
    fit = 0.0
    for count in counts:
        if count > 0:
            fit += count * math.log(count / counts.sum())
    return fit
