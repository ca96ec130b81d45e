"""Compare two lines' sites: how alike their habits are, and whether they travel on the same days.

Most measures are log-likelihood ratios against two strangers who live at the same site, so a site
that all the neighbours use says little and a rare one says much. The constants here only shape a
measure. What it is worth is learned each month.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.places import popcount
from hearthline.graph.window import Int32s
from hearthline.households.detection import Floats
from hearthline.households.presence import Sightings, presence
from hearthline.households.stays import NIGHT, WORK, Stays, days_at

# By time of day, the rate of the gamma prior on a line's share of a site: 1 over a typical share.
# A second site takes about a quarter of the nights, and a workplace most weekdays.
CONCENTRATION = (4.0, 4.0, 1.5)
TOGETHER = 0.7  # the chance that a companion is seen at the same site on a day of a shared visit
LONG_TRIP = 4.0  # more days of one trip add little: strangers take their holidays together too


class SharedSites(NamedTuple):
    """One value per pair, over the days since either line last moved."""

    least_presence: Floats
    most_presence: Floats
    overlap: Floats  # of their shares of presence, from 0 to 1
    beside: Floats  # the share of presence at neighbours of the other's main site
    close_visits: Floats  # the evidence from visits to an unusual site within two days
    trip_nights: Floats  # nights together at a site unusual for both
    lone_nights: Floats  # nights when one was at such a site and the other was elsewhere
    # The rest have a row for each time of day.
    habits: Floats  # the evidence from sites that both use
    gaps: Floats  # the likelihood ratio, not its log, of sites that only one uses
    meetings: Floats  # the evidence from being at one site on the same day, away from home
    lone_trips: Floats  # unusual sites where one was while the other was elsewhere
    best: Floats  # the highest likelihood ratio of any one site
    worst: Floats  # the lowest

    @classmethod
    def measure(cls, stays: Stays, neighbours: Int32s, a: Int32s, b: Int32s) -> Self:
        rows = np.ascontiguousarray(_compare(stays, neighbours, a, b).T)
        return cls(*rows[:HABITS], *rows[HABITS:].reshape(6, 3, len(a)))


LEAST, MOST, OVERLAP, BESIDE, CLOSE_VISITS, TRIP_NIGHTS, LONE_NIGHTS = range(7)
HABITS, GAPS, MEETINGS, LONE_TRIPS, BEST, WORST, COLUMNS = range(7, 26, 3)
Days = tuple[np.uint64, np.uint64]  # the two words of a mask
NO_DAYS = np.uint64(0), np.uint64(0)
NOWHERE = np.iinfo(np.int32).max


@njit(cache=True, nogil=True)
def overlaps(stays: Stays, a: Int32s, b: Int32s) -> Floats:
    """Just the first three rows of `SharedSites`, which cost far less than the rest."""
    seen, found = stays.seen, np.zeros((3, len(a)), np.float32)
    for pair in range(len(a)):
        one, two = a[pair], b[pair]
        since = max(stays.since[one], stays.since[two])
        mine, theirs = _total_presence(stays, one, since), _total_presence(stays, two, since)
        found[LEAST, pair], found[MOST, pair] = min(mine, theirs), max(mine, theirs)
        i, j = seen.start[one], seen.start[two]
        while min(mine, theirs) > 0 and i < seen.start[one + 1] and j < seen.start[two + 1]:
            if seen.place[i] == seen.place[j]:
                shares = presence(seen, i, since) / mine, presence(seen, j, since) / theirs
                found[OVERLAP, pair] += min(shares)
            i, j = i + (seen.place[i] <= seen.place[j]), j + (seen.place[j] <= seen.place[i])
    return found


@njit(cache=True, forceinline=True)
def _total_presence(stays: Stays, line: int, since: int) -> float:
    if since == stays.since[line]:
        return stays.presence[line]
    total = 0.0
    for entry in range(stays.seen.start[line], stays.seen.start[line + 1]):
        total += presence(stays.seen, entry, since)
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def _compare(stays: Stays, neighbours: Int32s, a: Int32s, b: Int32s) -> Floats:
    """Walk the two lines' sorted sites side by side."""
    seen, homes = stays.seen, stays.homes
    found = np.zeros((len(a), COLUMNS), np.float32)
    found[:, : OVERLAP + 1] = overlaps(stays, a, b).T
    # For each line of a pair and time of day: the days it was seen, and its part of both lines'.
    totals, parts = np.zeros((2, 3)), np.zeros((2, 3))
    for pair in range(len(a)):
        one, two, row = a[pair], b[pair], found[pair]
        row[GAPS : GAPS + 3] = row[WORST : WORST + 3] = 1
        if row[LEAST] == 0:
            continue
        since = max(stays.since[one], stays.since[two])
        for time in range(3):
            totals[0, time] = _count(_days_seen(stays, one, time, since))
            totals[1, time] = _count(_days_seen(stays, two, time, since))
            pooled = CONCENTRATION[time] + totals[0, time] + totals[1, time]
            for side in range(2):
                parts[side, time] = (CONCENTRATION[time] + totals[side, time]) / pooled
        if homes[one, 0] != homes[two, 0]:
            row[BESIDE] = _beside(stays, neighbours, one, two, since) / 2
            row[BESIDE] += _beside(stays, neighbours, two, one, since) / 2

        i, j = seen.start[one], seen.start[two]
        while i < seen.start[one + 1] or j < seen.start[two + 1]:
            site_i = seen.place[i] if i < seen.start[one + 1] else NOWHERE
            site_j = seen.place[j] if j < seen.start[two + 1] else NOWHERE
            site = min(site_i, site_j)
            main = (site == homes[one, 0]) | (site == homes[two, 0])
            usual = main | (site == homes[one, 1]) | (site == homes[two, 1])
            for time in range(WORK if usual else 3):  # a weekday at home says nothing of work
                mine = _days_here(seen, i, time, since) if site_i == site else NO_DAYS
                theirs = _days_here(seen, j, time, since) if site_j == site else NO_DAYS
                n, m = _count(mine), _count(theirs)
                if n + m == 0:
                    continue
                both = _count(_both(mine, theirs))
                alone_i = _count(_both(mine, _days_seen(stays, two, time, since))) - both
                alone_j = _count(_both(theirs, _days_seen(stays, one, time, since))) - both
                if not usual:
                    row[LONE_TRIPS + time] += alone_i + alone_j > 0
                    row[TRIP_NIGHTS] += both * (time == NIGHT)
                    row[LONE_NIGHTS] += (alone_i + alone_j) * (time == NIGHT)
                if n and m:
                    rate = _rate_among_neighbours(stays, one, two, i, j, time)
                    ratio = _same_rate(n, m, rate, time, totals, parts)
                    row[HABITS + time] += math.log(_if_shared(ratio))
                    row[BEST + time] = max(row[BEST + time], ratio)
                    if not main:
                        row[MEETINGS + time] += _same_days(
                            both, alone_i, alone_j, n, m, totals[:, time]
                        )
                else:
                    ratio = parts[0 if n else 1, time] ** (n + m)  # that all fell to one line
                    row[GAPS + time] *= _if_shared(ratio)
                row[WORST + time] = min(row[WORST + time], ratio)
            if site_i == site_j and not usual:
                row[CLOSE_VISITS] += _close_visits(seen, i, j, since)
            i, j = i + (site_i == site), j + (site_j == site)
    return found


@njit(cache=True, forceinline=True)
def _days_here(seen: Sightings, entry: int, time: int, since: int) -> Days:
    days = days_at(seen, entry, time, 0), days_at(seen, entry, time, 1)
    return _both(days, (seen.onward[since, 0], seen.onward[since, 1]))


@njit(cache=True, forceinline=True)
def _days_seen(stays: Stays, line: int, time: int, since: int) -> Days:
    days = stays.days_seen[line, time, 0], stays.days_seen[line, time, 1]
    return _both(days, (stays.seen.onward[since, 0], stays.seen.onward[since, 1]))


@njit(cache=True, forceinline=True)
def _both(one: Days, two: Days) -> Days:
    return one[0] & two[0], one[1] & two[1]


@njit(cache=True, forceinline=True)
def _count(days: Days) -> int:
    return popcount(days[0]) + popcount(days[1])


@njit(cache=True, forceinline=True)
def _beside(stays: Stays, neighbours: Int32s, line: int, other: int, since: int) -> float:
    """The share of a line's presence that is at neighbours of the other's main site."""
    seen, near = stays.seen, 0.0
    for entry in range(seen.start[line], seen.start[line + 1]):
        for k in range(neighbours.shape[1]):
            if neighbours[stays.homes[other, 0], k] == seen.place[entry]:
                near += presence(seen, entry, since)
    return near / _total_presence(stays, line, since)


@njit(cache=True, forceinline=True)
def _rate_among_neighbours(stays: Stays, one: int, two: int, i: int, j: int, time: int) -> float:
    """The mean share of a site among the lines that live where these two do, without them."""
    rate = 0.0
    for line, mine, theirs in ((one, i, j), (two, j, i)):
        others = stays.nearby_shares[mine, time] - stays.shares[mine, time]
        others -= stays.shares[theirs, time] * (stays.homes[one, 0] == stays.homes[two, 0])
        rate = max(rate, (max(others, 0.0) + 0.05) / (stays.residents[stays.homes[line, 0]] + 1))
    return rate


@njit(cache=True, forceinline=True)
def _same_rate(n: int, m: int, rate: float, time: int, totals: NDArray, parts: NDArray) -> float:
    """The gamma-Poisson Bayes factor that two lines use a site at one rate, and not at two."""
    # Agreement can be no more surprising than the habit is rare among their neighbours.
    most = max(1.0, min(n / totals[0, time], m / totals[1, time]) / rate)
    shape = CONCENTRATION[time] * rate
    log_ratio = math.lgamma(shape + n + m) + math.lgamma(shape)
    log_ratio -= math.lgamma(shape + n) + math.lgamma(shape + m)
    log_ratio += (n + shape) * math.log(parts[0, time]) + m * math.log(parts[1, time])
    log_ratio += shape * math.log1p(totals[1, time] / CONCENTRATION[time])
    return min(most, math.exp(log_ratio))


@njit(cache=True, forceinline=True)
def _same_days(both: int, alone_i: int, alone_j: int, n: int, m: int, totals: NDArray) -> float:
    """The log-likelihood ratio that two lines' days at a site were spent together."""
    ratio = (alone_i + alone_j) * math.log(1 - TOGETHER)
    if both:
        for chance in (n / (totals[0] + 1), m / (totals[1] + 1)):
            ratio += both * math.log(1 - TOGETHER + TOGETHER / chance)
    ratio = math.log(_if_shared(math.exp(min(ratio / 2, 30.0))))
    return ratio if ratio < LONG_TRIP else LONG_TRIP + math.log1p(ratio - LONG_TRIP)


@njit(cache=True, forceinline=True)
def _if_shared(ratio: float) -> float:
    """Housemates share about half of their habits, so no one site can count far against them."""
    return 0.5 + 0.5 * ratio


@njit(cache=True, forceinline=True)
def _close_visits(seen: Sightings, i: int, j: int, since: int) -> float:
    """Thinly seen companions are seldom seen at the same hour, so allow two days either way."""
    n = m = close = 0
    for word in range(2):
        mine = seen.nights[i, word] | seen.shoulders[i, word] | seen.days[i, word]
        theirs = seen.nights[j, word] | seen.shoulders[j, word] | seen.days[j, word]
        mine, theirs = mine & seen.onward[since, word], theirs & seen.onward[since, word]
        n, m = n + popcount(mine), m + popcount(theirs)
        for _ in range(2):
            theirs |= theirs << np.uint64(1) | theirs >> np.uint64(1)
        close += popcount(mine & theirs)
    if not n * m:
        return 0.0
    by_chance = 1 - math.exp(-5 * n * m / (seen.last_day - since + 1))
    return math.log(_if_shared(1 / by_chance if close else 0.0))
