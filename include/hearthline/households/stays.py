"""Each line's life at its present home: where it usually is, and which nights it was away."""

from collections.abc import Iterable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.places import Masks, popcount
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Window

# How much a day's sighting says about where a line lives, beside a night's.
EDGE, WEEKEND, WEEKDAY = 0.4, 0.25, 0.05
USUAL_SHARE = 0.13  # of a line's presence, beyond one sighting, that makes an antenna usual
SETTLED_DAYS = 28  # a shorter stay elsewhere is a trip
MOVE_OVERLAP, MOVE_EVIDENCE = 0.4, 2.5  # places before and after a move overlap less; sightings
# The columns of `Stays.totals` and of `Stays.seen`.
PRESENCE, NIGHTS, LEISURE, WEEKDAYS = range(4)
AT_HOME, AWAY, AT_LEISURE = range(3)


def day_mask(days: Iterable[int]) -> Masks:
    bits = sum(1 << day for day in days)
    return np.array([bits % 2**64, bits >> 64], np.uint64)


class Stays:
    """Only the days since a line's last move count, so that its old home is no evidence."""

    def __init__(self, window: Window) -> None:
        places, lines = window.places, len(window.lines)
        starts = [0, *range(window.last_day - SETTLED_DAYS + 1, 10, -7)]
        self.periods = np.array([day_mask(range(start, 128)) for start in starts])
        self.weekend = day_mask(d for d in range(128) if (window.day_zero.weekday() + d) % 7 >= 5)
        self.period = np.zeros(lines, np.int32)  # a row of `periods`; above 0 after a move
        self.totals = np.zeros((lines, 4), np.float32)
        self.seen = np.zeros((lines, 3, 2), np.uint64)
        self.homes = np.full((lines, 2), -1, np.int32)  # the two most usual antennas
        self.share = np.zeros(len(places.antenna), np.float32)  # of the line's presence
        self.usual = np.zeros(len(places.antenna), np.bool_)
        in_chunks(
            _settle,
            lines,
            (places.start, places.antenna, places.nights, places.edges, places.days),
            (self.periods, self.weekend),
            (self.period, self.totals, self.seen, self.homes, self.share, self.usual),
        )
        self.crowd = np.bincount(places.antenna, self.share).astype(np.float32)  # lines there


@njit(cache=True, nogil=True)
def _settle(first: int, stop: int, places: tuple, calendar: tuple, out: tuple) -> None:
    start, antenna, nights, edges, days = places
    periods, weekend = calendar
    period, totals, seen, homes, share, usual = out
    widest = 0
    for line in range(first, stop):
        widest = max(widest, start[line + 1] - start[line])
    presence = np.zeros((len(periods), widest), np.float32)
    for line in range(first, stop):
        offset, count = start[line], start[line + 1] - start[line]
        for row in range(len(periods)):
            for k in range(count):
                entry, weight = offset + k, 0.0
                for word in range(2):
                    since = periods[row, word]
                    weight += (
                        popcount(nights[entry, word] & since)
                        + EDGE * popcount(edges[entry, word] & since)
                        + WEEKEND * popcount(days[entry, word] & since & weekend[word])
                        + WEEKDAY * popcount(days[entry, word] & since & ~weekend[word])
                    )
                presence[row, k] = weight
        row = period[line] = _last_move(presence, count)
        total = most = second = 0.0
        for k in range(count):
            total, most = total + presence[row, k], max(most, presence[row, k])
        totals[line, PRESENCE] = total
        for k in range(count):
            entry, weight = offset + k, presence[row, k]
            if weight == 0:
                continue
            share[entry] = weight / total
            usual[entry] = weight == most or weight - 1 >= USUAL_SHARE * total
            if weight == most and homes[line, 0] < 0:
                homes[line, 0] = antenna[entry]
            elif usual[entry] and weight > second:
                homes[line, 1], second = antenna[entry], weight
            for word in range(2):
                since = periods[row, word]
                night = nights[entry, word] & since
                leisure = (edges[entry, word] | days[entry, word] & weekend[word]) & since
                seen[line, AT_HOME if usual[entry] else AWAY, word] |= night
                seen[line, AT_LEISURE, word] |= leisure
                totals[line, NIGHTS] += popcount(night)
                totals[line, LEISURE] += popcount(leisure)
                totals[line, WEEKDAYS] += popcount(days[entry, word] & since & ~weekend[word])
        for word in range(2):
            seen[line, AWAY, word] &= ~seen[line, AT_HOME, word]


@njit(cache=True, inline="always")
def _last_move(presence: NDArray[np.float32], count: int) -> int:
    """The period that differs most surely from the days before it, or 0 if none does."""
    best, surest = 0, MOVE_EVIDENCE
    for row in range(1, len(presence)):
        before = after = 1e-6
        for k in range(count):
            before += presence[0, k] - presence[row, k]
            after += presence[row, k]
        overlap = 0.0
        for k in range(count):
            overlap += min((presence[0, k] - presence[row, k]) / before, presence[row, k] / after)
        sure = before * after / (before + after) * (1 - overlap / MOVE_OVERLAP)
        if sure > surest:
            best, surest = row, sure
    return best
