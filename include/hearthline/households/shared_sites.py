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
from hearthline.households.presence import presence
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
    gaps: Floats  # the evidence from sites that only one uses
    meetings: Floats  # the evidence from being at one site on the same day, away from home
    lone_trips: Floats  # unusual sites where one was while the other was elsewhere
    best: Floats  # the strongest evidence from any one site
    worst: Floats  # the strongest against

    @classmethod
    def measure(cls, stays: Stays, neighbours: Int32s, a: Int32s, b: Int32s) -> Self:
        rows = np.ascontiguousarray(_compare(stays, neighbours, a, b).T)
        return cls(*rows[:HABITS], *rows[HABITS:].reshape(6, 3, len(a)))


LEAST, MOST, OVERLAP, BESIDE, CLOSE_VISITS, TRIP_NIGHTS, LONE_NIGHTS = range(7)
HABITS, GAPS, MEETINGS, LONE_TRIPS, BEST, WORST, COLUMNS = range(7, 26, 3)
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


@njit(cache=True, nogil=True)
def _total_presence(stays: Stays, line: int, since: int) -> float:
    if since == stays.since[line]:
        return stays.presence[line]
    total = 0.0
    for entry in range(stays.seen.start[line], stays.seen.start[line + 1]):
        total += presence(stays.seen, entry, since)
    return total


@njit(cache=True, nogil=True)
def _compare(stays: Stays, neighbours: Int32s, a: Int32s, b: Int32s) -> Floats:
    seen, homes = stays.seen, stays.homes
    found = np.zeros((len(a), COLUMNS), np.float32)
    found[:, : OVERLAP + 1] = overlaps(stays, a, b).T
    # For each line of a pair and time of day: its days at one site, and its days anywhere.
    here, anywhere = np.zeros((2, 3, 2), np.uint64), np.zeros((2, 3, 2), np.uint64)
    totals, fading = np.zeros((2, 3)), np.zeros((2, 3))
    for pair in range(len(a)):
        if found[pair, LEAST] == 0:
            continue
        one, two = a[pair], b[pair]
        since = max(stays.since[one], stays.since[two])
        mine, theirs = _total_presence(stays, one, since), _total_presence(stays, two, since)
        for time in range(3):
            for side, line in enumerate((one, two)):
                for word in range(2):
                    days = stays.days_seen[line, time, word]
                    anywhere[side, time, word] = days & seen.onward[since, word]
                totals[side, time] = _count(anywhere, side, time)
            pooled = CONCENTRATION[time] + totals[0, time] + totals[1, time]
            for side in range(2):
                fading[side, time] = math.log((CONCENTRATION[time] + totals[side, time]) / pooled)

        i, j = seen.start[one], seen.start[two]
        while i < seen.start[one + 1] or j < seen.start[two + 1]:
            site_i = seen.place[i] if i < seen.start[one + 1] else NOWHERE
            site_j = seen.place[j] if j < seen.start[two + 1] else NOWHERE
            site = min(site_i, site_j)
            has_i, has_j = site_i == site, site_j == site
            for time in range(3):
                for word in range(2):
                    period = seen.onward[since, word]
                    here[0, time, word] = days_at(seen, i, time, word) & period if has_i else 0
                    here[1, time, word] = days_at(seen, j, time, word) & period if has_j else 0

            if homes[one, 0] != homes[two, 0]:
                share_i = presence(seen, i, since) / mine if has_i else 0.0
                share_j = presence(seen, j, since) / theirs if has_j else 0.0
                for k in range(neighbours.shape[1]):
                    found[pair, BESIDE] += share_i * (neighbours[homes[two, 0], k] == site) / 2
                    found[pair, BESIDE] += share_j * (neighbours[homes[one, 0], k] == site) / 2

            main = site == homes[one, 0] or site == homes[two, 0]
            usual = main or site == homes[one, 1] or site == homes[two, 1]
            for time in range(WORK if usual else 3):  # a weekday at home says nothing of work
                n, m = _count(here, 0, time), _count(here, 1, time)
                if n + m == 0:
                    continue
                ratio = n * fading[0, time] + m * fading[1, time]
                if n and m:
                    rate = _rate_among_neighbours(stays, one, two, i, j, time)
                    ratio += _rarity(n, m, CONCENTRATION[time] * rate, time, totals, fading)
                    # Agreement can be no more surprising than the habit is rare.
                    share = min(n / totals[0, time], m / totals[1, time])
                    ratio = min(ratio, math.log(max(1.0, share / rate)))
                found[pair, (HABITS if n and m else GAPS) + time] += _if_shared(ratio)
                found[pair, BEST + time] = max(found[pair, BEST + time], ratio)
                found[pair, WORST + time] = min(found[pair, WORST + time], ratio)
                if main:
                    continue
                both = _common(here, here, 0, time)
                alone_i = _common(here, anywhere, 0, time) - both
                alone_j = _common(here, anywhere, 1, time) - both
                if n and m:
                    ratio = _same_days(both, alone_i, m / (totals[1, time] + 1))
                    ratio += _same_days(both, alone_j, n / (totals[0, time] + 1))
                    ratio = _if_shared(ratio / 2)
                    excess = max(0.0, ratio - LONG_TRIP)
                    found[pair, MEETINGS + time] += ratio - excess + math.log1p(excess)
                if not usual:
                    found[pair, LONE_TRIPS + time] += alone_i + alone_j > 0
                    found[pair, TRIP_NIGHTS] += both * (time == NIGHT)
                    found[pair, LONE_NIGHTS] += (alone_i + alone_j) * (time == NIGHT)
            if site_i == site_j and not usual:
                found[pair, CLOSE_VISITS] += _close_visits(here, seen.last_day - since + 1)
            i, j = i + has_i, j + has_j
    return found


@njit(cache=True, nogil=True)
def _count(days: NDArray[np.uint64], side: int, time: int) -> int:
    return popcount(days[side, time, 0]) + popcount(days[side, time, 1])


@njit(cache=True, nogil=True)
def _common(mine: NDArray[np.uint64], theirs: NDArray[np.uint64], side: int, time: int) -> int:
    """The days in one line's `mine` and the other line's `theirs`."""
    early = mine[side, time, 0] & theirs[1 - side, time, 0]
    return popcount(early) + popcount(mine[side, time, 1] & theirs[1 - side, time, 1])


@njit(cache=True, nogil=True)
def _rate_among_neighbours(stays: Stays, one: int, two: int, i: int, j: int, time: int) -> float:
    """The mean share of a site among the lines that live where these two do, without them."""
    rate = 0.0
    for line, mine, theirs in ((one, i, j), (two, j, i)):
        others = stays.nearby_shares[mine, time] - stays.shares[mine, time]
        others -= stays.shares[theirs, time] * (stays.homes[one, 0] == stays.homes[two, 0])
        rate = max(rate, (max(others, 0.0) + 0.05) / (stays.residents[stays.homes[line, 0]] + 1))
    return rate


@njit(cache=True, nogil=True)
def _rarity(n: int, m: int, shape: float, time: int, totals: NDArray, fading: NDArray) -> float:
    """The terms of the gamma-Poisson Bayes factor for one shared rate that depend on its prior."""
    pooled = math.lgamma(shape + n + m) + math.lgamma(shape)
    apart = math.lgamma(shape + n) + math.lgamma(shape + m)
    exposure = fading[0, time] + math.log1p(totals[1, time] / CONCENTRATION[time])
    return pooled - apart + shape * exposure


@njit(cache=True, nogil=True)
def _same_days(both: int, alone: int, chance: float) -> float:
    """The log-likelihood ratio that one line's days at a site were spent with the other."""
    return both * math.log(1 - TOGETHER + TOGETHER / chance) + alone * math.log(1 - TOGETHER)


@njit(cache=True, nogil=True)
def _if_shared(log_ratio: float) -> float:
    """Housemates share about half of their habits, so no one site can count far against them."""
    return math.log(0.5 + 0.5 * math.exp(min(log_ratio, 30.0)))


@njit(cache=True, nogil=True)
def _close_visits(here: NDArray[np.uint64], days: int) -> float:
    """Thinly seen companions are seldom seen at the same hour, so allow two days either way."""
    n = m = close = 0
    for word in range(2):
        mine = here[0, 0, word] | here[0, 1, word] | here[0, 2, word]
        theirs = here[1, 0, word] | here[1, 1, word] | here[1, 2, word]
        n, m = n + popcount(mine), m + popcount(theirs)
        for _ in range(2):
            theirs |= theirs << np.uint64(1) | theirs >> np.uint64(1)
        close += popcount(mine & theirs)
    if not n * m:
        return 0.0
    return math.log(0.5 + (0.5 / (1 - math.exp(-5 * n * m / days)) if close else 0.0))
