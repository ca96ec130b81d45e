"""Compare two lines' sites: how alike their habits are, and whether they travel on the same days.

Most measures are log-likelihood ratios against two strangers who live at the same site, so a site
that all the neighbours use says little and a rare one says much. The constants here are chosen, not
fitted, and only shape a measure. What each measure is worth is learned each month.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from hearthline.graph.compiling import compiled, inlined, popcount, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.window import DAYS, Floats, Int32s
from hearthline.households.presence import Sightings, prefetch_entries, presence
from hearthline.households.stays import NIGHT, WORK, Stays, days_at

# By time of day, the rate of the gamma prior on a line's share of a site: 1 over a typical share.
# A second site takes about a quarter of the nights, and a workplace most weekdays.
CONCENTRATION = (4.0, 4.0, 1.5)
LOG_EXPOSURE = np.log(np.add.outer(CONCENTRATION, np.arange(2 * DAYS + 1)))  # by time and days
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
        found = np.zeros((len(a), COLUMNS), np.float32)
        found[:, : OVERLAP + 1] = overlaps(stays, a, b).T
        _compare(stays, neighbours, frozen(a), frozen(b), found)
        rows = np.ascontiguousarray(found.T)
        return cls(*rows[:HABITS], *rows[HABITS:].reshape(6, 3, len(a)))


LEAST, MOST, OVERLAP, BESIDE, CLOSE_VISITS, TRIP_NIGHTS, LONE_NIGHTS = range(7)
HABITS, GAPS, MEETINGS, LONE_TRIPS, BEST, WORST, COLUMNS = range(7, 26, 3)
Days = tuple[np.uint64, np.uint64]  # the two words of a mask
NO_DAYS = np.uint64(0), np.uint64(0)
NOWHERE = np.iinfo(np.int32).max


def overlaps(stays: Stays, a: Int32s, b: Int32s) -> Floats:
    """Just the first three rows of `SharedSites`, which cost far less than the rest."""
    found = np.zeros((3, len(a)), np.float32)
    _overlaps(stays, frozen(a), frozen(b), found)
    return found


@compiled
def _overlaps(stays: Stays, a: Int32s, b: Int32s, found: Floats) -> None:
    seen = stays.seen
    for pair in range(len(a)):
        far, near = min(pair + 16, len(a) - 1), min(pair + 8, len(a) - 1)
        for line in (a[far], b[far]):
            prefetch(seen.start, line)
            prefetch(stays.since, line)
            prefetch(stays.presence, line)
        for line in (a[near], b[near]):
            for entry in (seen.start[line], seen.start[line + 1] - 1):
                prefetch(seen.place, entry)
                prefetch(stays.presence_here, entry)
        one, two = a[pair], b[pair]
        since = max(stays.since[one], stays.since[two])
        mine, theirs = _total_presence(stays, one, since), _total_presence(stays, two, since)
        found[LEAST, pair], found[MOST, pair] = min(mine, theirs), max(mine, theirs)
        if min(mine, theirs) <= 0:
            continue
        i, j, overlap = seen.start[one], seen.start[two], 0.0
        while i < seen.start[one + 1] and j < seen.start[two + 1]:
            site_i, site_j = seen.place[i], seen.place[j]
            if site_i == site_j:
                here = _presence(stays, one, i, since), _presence(stays, two, j, since)
                overlap += min(here[0] / mine, here[1] / theirs)
            i, j = i + (site_i <= site_j), j + (site_j <= site_i)
        found[OVERLAP, pair] = overlap


@inlined
def _presence(stays: Stays, line: int, entry: int, since: int) -> float:
    if since == stays.since[line]:
        return stays.presence_here[entry]
    return presence(stays.seen, entry, since)


@inlined
def _total_presence(stays: Stays, line: int, since: int) -> float:
    if since == stays.since[line]:
        return stays.presence[line]
    total = 0.0
    for entry in range(stays.seen.start[line], stays.seen.start[line + 1]):
        total += presence(stays.seen, entry, since)
    return total


@inlined
def _prefetch_pairs(stays: Stays, a: Int32s, b: Int32s, pair: int) -> None:
    far, near = min(pair + 4, len(a) - 1), min(pair + 2, len(a) - 1)
    for line in (a[far], b[far]):
        prefetch(stays.seen.start, line)
        prefetch(stays.homes, line)
        prefetch(stays.days_seen, line)
        prefetch(stays.days_seen, line + 1)
    for line in (a[near], b[near]):
        prefetch_entries(stays.seen, line)
        for entry in (stays.seen.start[line], stays.seen.start[line + 1] - 1):
            prefetch(stays.shares, entry)
            prefetch(stays.nearby_shares, entry)


@compiled
def _compare(stays: Stays, neighbours: Int32s, a: Int32s, b: Int32s, found: Floats) -> None:
    """Fill in the columns after `OVERLAP`, by walking the two lines' sorted sites side by side."""
    seen, homes = stays.seen, stays.homes
    totals = np.empty((2, 3), np.int64)  # the days on which each line was seen, by time of day
    for pair in range(len(a)):
        _prefetch_pairs(stays, a, b, pair)
        one, two, row = a[pair], b[pair], found[pair]
        since = max(stays.since[one], stays.since[two])
        for time in range(3):
            row[GAPS + time] = row[WORST + time] = 1
            totals[0, time] = _count(_days_seen(stays, one, time, since))
            totals[1, time] = _count(_days_seen(stays, two, time, since))
        if row[LEAST] == 0:
            continue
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
                days = totals[0, time], totals[1, time]
                if n and m:
                    rate = _rate_among_neighbours(stays, one, two, i, j, time)
                    ratio = _same_rate(n, m, rate, time, days)
                    row[HABITS + time] += math.log(_if_shared(ratio))
                    row[BEST + time] = max(row[BEST + time], ratio)
                    if not main:
                        row[MEETINGS + time] += _same_days(both, alone_i, alone_j, n, m, days)
                else:
                    ratio = math.exp(_log_split(n, m, time, days))  # that all fell to one line
                    row[GAPS + time] *= _if_shared(ratio)
                row[WORST + time] = min(row[WORST + time], ratio)
            if site_i == site_j and not usual:
                row[CLOSE_VISITS] += _close_visits(seen, i, j, since)
            i, j = i + (site_i == site), j + (site_j == site)


@inlined
def _days_here(seen: Sightings, entry: int, time: int, since: int) -> Days:
    days = days_at(seen, entry, time, 0), days_at(seen, entry, time, 1)
    return _both(days, (seen.onward[since, 0], seen.onward[since, 1]))


@inlined
def _days_seen(stays: Stays, line: int, time: int, since: int) -> Days:
    days = stays.days_seen[line, time, 0], stays.days_seen[line, time, 1]
    return _both(days, (stays.seen.onward[since, 0], stays.seen.onward[since, 1]))


@inlined
def _both(one: Days, two: Days) -> Days:
    return one[0] & two[0], one[1] & two[1]


@inlined
def _count(days: Days) -> int:
    return popcount(days[0]) + popcount(days[1])


@inlined
def _beside(stays: Stays, neighbours: Int32s, line: int, other: int, since: int) -> float:
    """The share of a line's presence that is at neighbours of the other's main site."""
    seen, near = stays.seen, 0.0
    for entry in range(seen.start[line], seen.start[line + 1]):
        for k in range(neighbours.shape[1]):
            if neighbours[stays.homes[other, 0], k] == seen.place[entry]:
                near += presence(seen, entry, since)
    return near / _total_presence(stays, line, since)


@inlined
def _rate_among_neighbours(stays: Stays, one: int, two: int, i: int, j: int, time: int) -> float:
    """The mean share of a site among the lines that live where these two do, without them."""
    rate = 0.0
    for line, mine, theirs in ((one, i, j), (two, j, i)):
        others = stays.nearby_shares[mine, time] - stays.shares[mine, time]
        others -= stays.shares[theirs, time] * (stays.homes[one, 0] == stays.homes[two, 0])
        rate = max(rate, (max(others, 0.0) + 0.05) / (stays.residents[stays.homes[line, 0]] + 1))
    return rate


@inlined
def _log_split(n: int, m: int, time: int, days: tuple[int, int]) -> float:
    """The log-probability that visits fall `n` to one line and `m` to the other, in a given order.

    Each line takes them in proportion to the `days` on which it was seen, plus the prior's.
    """
    one, other, pooled = _log_exposures(time, days)
    return n * (one - pooled) + m * (other - pooled)


@inlined
def _log_exposures(time: int, days: tuple[int, int]) -> tuple[float, float, float]:
    one, other = days
    return LOG_EXPOSURE[time, one], LOG_EXPOSURE[time, other], LOG_EXPOSURE[time, one + other]


@inlined
def _same_rate(n: int, m: int, rate: float, time: int, days: tuple[int, int]) -> float:
    """The gamma-Poisson Bayes factor that two lines use a site at one rate, and not at two."""
    # Agreement can be no more surprising than the habit is rare among their neighbours.
    most = max(1.0, min(n / days[0], m / days[1]) / rate)
    shape, (one, other, pooled) = CONCENTRATION[time] * rate, _log_exposures(time, days)
    # Γ(shape + n + m) Γ(shape) / (Γ(shape + n) Γ(shape + m)), which for whole counts is a product.
    gammas = 1.0
    for k in range(min(n, m)):
        gammas *= (shape + max(n, m) + k) / (shape + k)
    prior = shape * (one + other - pooled - LOG_EXPOSURE[time, 0])
    return min(most, gammas * math.exp(_log_split(n, m, time, days) + prior))


@inlined
def _same_days(
    both: int, alone_i: int, alone_j: int, n: int, m: int, days: tuple[int, int]
) -> float:
    """The log-likelihood ratio that two lines' days at a site were spent together."""
    ratio = (alone_i + alone_j) * math.log(1 - TOGETHER)
    if both:
        for chance in (n / (days[0] + 1), m / (days[1] + 1)):
            ratio += both * math.log(1 - TOGETHER + TOGETHER / chance)
    ratio = math.log(_if_shared(math.exp(min(ratio / 2, 30.0))))
    return ratio if ratio < LONG_TRIP else LONG_TRIP + math.log1p(ratio - LONG_TRIP)


@inlined
def _if_shared(ratio: float) -> float:
    """Housemates share about half of their habits, so no one site can count far against them."""
    return 0.5 + 0.5 * ratio


@inlined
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
