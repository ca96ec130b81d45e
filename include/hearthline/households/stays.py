"""Each line's life at its present home: where it usually is, and which nights it was away."""

import math
from collections.abc import Iterable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.places import Masks, popcount
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Floats

# Presence: how much a day's sighting says about where a line lives, beside a night's 1.
EDGE, WEEKEND, WEEKDAY = 0.4, 0.25, 0.05
USUAL_SHARE = 0.13  # of a line's presence, beyond one sighting, that makes an antenna usual
SETTLED_DAYS = 28  # a shorter stay elsewhere is a trip
MOVE_EVIDENCE = 3.0  # the log-likelihood ratio at which a change of main antenna is a move
NIGHTS, LEISURE, WEEKDAYS = range(3)  # the columns of `Stays.totals`
AT_HOME, AWAY, AT_LEISURE = range(3)  # and of `Stays.seen`


def day_mask(days: Iterable[int]) -> Masks:
    bits = sum(1 << day for day in days)
    return np.array([bits % 2**64, bits >> 64], np.uint64)


class Stays:
    """Only the days since a line's last move count, so that its old home is no evidence."""

    def __init__(self, window: Window) -> None:
        places, lines = window.places, len(window.lines)
        # The whole window, then ever shorter stretches up to its end, a week apart.
        starts = [0, *reversed(range(window.last_day - SETTLED_DAYS + 1, 10, -7))]
        self.periods = np.array([day_mask(range(start, 128)) for start in starts])
        self.weekend = day_mask(d for d in range(128) if (window.day_zero.weekday() + d) % 7 >= 5)
        self.period = np.zeros(lines, np.int32)  # a row of `periods`; above 0 after a move
        self.presence = np.zeros((lines, len(starts)), np.float32)  # in each period
        self.totals = np.zeros((lines, 3), np.float32)
        self.seen = np.zeros((lines, 3, 2), np.uint64)
        self.homes = np.full((lines, 2), -1, np.int32)  # the two most usual antennas
        self.usual = np.zeros(len(places.antenna), np.bool_)
        masks = places.nights, places.edges, places.days, self.periods, self.weekend
        out = self.period, self.presence, self.totals, self.seen, self.homes, self.usual
        in_chunks(_settle, lines, places.start, places.antenna, masks, out)
        self.residents = np.bincount(
            self.homes[self.homes[:, 0] >= 0, 0], minlength=len(window.antennas.name)
        ).astype(np.float32)

    def presence_of(self, masks: list[Masks], periods: Int32s) -> Floats:
        """The presence in rows of nights, edges and days, each row in a period of its own."""
        return _presences((*masks, self.periods, self.weekend), periods)


@njit(cache=True, inline="always")
def _presence(masks: tuple, entry: int, period: int) -> float:
    nights, edges, days, periods, weekend = masks
    total = 0.0
    for word in range(2):
        since = periods[period, word]
        total += (
            popcount(nights[entry, word] & since)
            + EDGE * popcount(edges[entry, word] & since)
            + WEEKEND * popcount(days[entry, word] & since & weekend[word])
            + WEEKDAY * popcount(days[entry, word] & since & ~weekend[word])
        )
    return total


@njit(cache=True, nogil=True)
def _presences(masks: tuple, periods: Int32s) -> Floats:
    found = np.empty(len(periods), np.float32)
    for k in range(len(periods)):
        found[k] = _presence(masks, k, periods[k])
    return found


@njit(cache=True, nogil=True)
def _settle(
    first: int, stop: int, start: NDArray[np.int64], antenna: Int32s, masks: tuple, out: tuple
) -> None:
    nights, edges, days, periods, weekend = masks
    period, presence, totals, seen, homes, usual = out
    widest = 0
    for line in range(first, stop):
        widest = max(widest, start[line + 1] - start[line])
    at = np.zeros((len(periods), widest), np.float32)  # one line's presence at each antenna
    for line in range(first, stop):
        offset, count = start[line], start[line + 1] - start[line]
        for k in range(count):
            for row in range(len(periods)):
                at[row, k] = _presence(masks, offset + k, row)
                presence[line, row] += at[row, k]
        row = period[line] = _last_move(at, count, presence[line])
        most = second = 0.0
        for k in range(count):
            most = max(most, at[row, k])
        for k in range(count):
            entry, here = offset + k, at[row, k]
            if here == 0:
                continue
            usual[entry] = here == most or here - 1 >= USUAL_SHARE * presence[line, row]
            if here == most and homes[line, 0] < 0:
                homes[line, 0] = antenna[entry]
            elif usual[entry] and here > second:
                homes[line, 1], second = antenna[entry], here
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


@njit(cache=True)
def _last_move(at: Floats, count: int, presence: Floats) -> int:
    """The period that most surely has another main antenna than the days before it, or 0."""
    best, surest = 0, MOVE_EVIDENCE
    for row in range(1, len(at)):
        old = new = 0
        for k in range(count):
            if at[0, k] - at[row, k] > at[0, old] - at[row, old]:
                old = k
            if at[row, k] > at[row, new]:
                new = k
        if old == new:
            continue
        whole = at[0, old], at[0, new], presence[0]
        after = at[row, old], at[row, new], presence[row]
        before = whole[0] - after[0], whole[1] - after[1], whole[2] - after[2]
        sure = _likelihood(*before) + _likelihood(*after) - _likelihood(*whole)
        if sure > surest:
            best, surest = row, sure
    return best


@njit(cache=True)
def _likelihood(old: float, new: float, total: float) -> float:
    """Of a total's falling on the old antenna, the new one and the rest, at its own shares."""
    fit = 0.0
    for part in (old, new, total - old - new):
        if part > 0.01:
            fit += part * math.log(part / total)
    return fit
