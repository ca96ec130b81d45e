"""Tell a move from a trip, a holiday or a home between two sites, by change-point detection.

A stay elsewhere is a move once it has lasted for a whole calendar month, with no night back at the
old site. So a move on the 1st shows in its own month, and one on the 15th in the next.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, lowest_bit
from hearthline.graph.window import DAYS, Int32s
from hearthline.households.presence import Sightings, presence

# The log-likelihood ratio at which a change of site is a move. One or two homes in a hundred move
# in a month, and log(65) is 4.2.
MOVE_EVIDENCE = 4.2
# The rest were chosen on generated cities, for the precision and recall of moves.
# What a sighting counts for, at night, in shoulder hours, and by day at weekends and on weekdays.
NIGHT_VOTE, SHOULDER_VOTE, WEEKEND_VOTE, WEEKDAY_VOTE = 1.0, 0.8, 0.6, 0.4
# Of the sightings at the two sites, the largest share that may be at the new one before the move,
# and at the old one after it.
NEW_BEFORE, OLD_AFTER = 0.35, 0.25
# A move counts as made before a month if the last sighting at the old site, and the estimated day
# of the change, are at most this many days into that month.
LAST_SEEN, HALFWAY = 1, 7
EARLY_DAYS = 24  # the window's first days, which show where a line used to live

Site = int | np.integer


@inlined
def last_move(seen: Sightings, lines: Int32s, old: Site, new: Site) -> tuple[int, bool]:
    """The day on which some lines left the site `old` for `new`, or 0; and whether it is new.

    With `old` at -1, it is the site where they were early in the window. A move is not new if it
    had already lasted through the month before, since that month reported it.
    """
    tried = new
    for early in (min(EARLY_DAYS, seen.this_month), seen.this_month):
        left = old if old >= 0 else main_site(seen, lines, 0, early)
        if min(left, new) >= 0 and left != new and left != tried:
            last_seen, day = _change_point(seen, lines, np.int64(left), np.int64(new))
            if day and _before(seen.this_month, last_seen, day):
                return day, not (seen.last_month and _before(seen.last_month, last_seen, day))
            tried = left
    return 0, False


@inlined
def recent_site(seen: Sightings, lines: Int32s) -> int:
    """Where some lines would live now if they had moved: their main site of this month."""
    return main_site(seen, lines, seen.this_month, DAYS)


@inlined
def _before(month: int, last_seen: int, day: int) -> bool:
    return last_seen <= month + LAST_SEEN and day <= month + HALFWAY


@inlined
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


@inlined
def presence_at(seen: Sightings, lines: Int32s, site: Site, first: int, stop: int) -> float:
    """The presence of some lines at a site, on the days from `first` to before `stop`."""
    total = 0.0
    for line in lines:
        entry = _entry_at(seen, line, site)
        if entry >= 0:
            total += presence(seen, entry, first, stop)
    return total


@inlined
def _entry_at(seen: Sightings, line: int, site: Site) -> int:
    """A line's entry for a site, or -1."""
    for entry in range(seen.start[line], seen.start[line + 1]):
        if seen.place[entry] == site:
            return entry
    return -1


@inlined
def _add_days(
    daily: NDArray[np.float64], row: int, word: int, days: np.uint64, weight: float
) -> None:
    while days:
        daily[row, 64 * word + lowest_bit(days)] += weight
        days &= days - np.uint64(1)


@compiled
def _change_point(seen: Sightings, lines: Int32s, old: int, new: int) -> tuple[int, int]:
    """The last day at the old site, and the day from which the new one replaces it; or zeros."""
    # Each day's sightings at the old site and at the new one, and then their running totals.
    daily, days = np.empty((2, DAYS)), seen.last_day + 1
    daily[:] = 0
    for line in lines:
        for row in range(2):
            entry = _entry_at(seen, line, new if row else old)
            for word in range(2 if entry >= 0 else 0):
                daytime, weekend = seen.days[entry, word], seen.weekend[word]
                _add_days(daily, row, word, seen.nights[entry, word], NIGHT_VOTE)
                _add_days(daily, row, word, seen.shoulders[entry, word], SHOULDER_VOTE)
                _add_days(daily, row, word, daytime & weekend, WEEKEND_VOTE)
                _add_days(daily, row, word, daytime & ~weekend, WEEKDAY_VOTE)
    at_old = at_new = 0.0
    highest = -math.inf  # of the old site's lead, which rises until a move and then falls
    for day in range(days):
        at_old, at_new = at_old + daily[0, day], at_new + daily[1, day]
        daily[0, day], daily[1, day] = at_old, at_new
        highest = max(highest, at_old - at_new)
    peak_start, peak_end = 0, days - 1
    while daily[0, peak_start] - daily[1, peak_start] < highest - 1e-6:
        peak_start += 1
    while daily[0, peak_end] - daily[1, peak_end] < highest - 1e-6:
        peak_end -= 1
    change = (peak_start + peak_end) // 2 + 1  # halfway between the last sighting and the first
    if change >= days:
        return 0, 0
    old_before, new_before = daily[0, change - 1], daily[1, change - 1]
    old_after, new_after = at_old - old_before, at_new - new_before
    if new_before > NEW_BEFORE * (old_before + new_before) + 1e-9:
        return 0, 0
    if old_after > OLD_AFTER * (old_after + new_after) + 1e-9:
        return 0, 0
    for day in range(change, days):
        if (at_old - at_new) - (daily[0, day] - daily[1, day]) > 0.9 * NIGHT_VOTE:  # they came back
            return 0, 0
    evidence = _likelihood(old_before, new_before) + _likelihood(old_after, new_after)
    return (
        (peak_start, change) if evidence - _likelihood(at_old, at_new) > MOVE_EVIDENCE else (0, 0)
    )


@inlined
def _likelihood(one: float, other: float) -> float:
    """The log-likelihood of two counts at their own shares."""
    fit = 0.0
    for count in (one, other):
        if count > 0:
            fit += count * math.log(count / (one + other))
    return fit
