"""Each line's life at its present home: where it usually is, and how usual that is nearby."""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.places import Masks, popcount
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Floats
from hearthline.households.moves import last_move, recent_site
from hearthline.households.presence import Sightings, presence

# Of a line's presence, beyond one sighting, that makes a second site usual. Phones at home have
# about a quarter of their records on their second cell (Chen and others, 2017); this is half that.
USUAL_SHARE = 0.13
NIGHT, LEISURE, WORK = range(3)  # times of day. Leisure is shoulder hours and weekend days.


class Stays(NamedTuple):
    """Only the days since a line's last move count, so that its old home is no evidence."""

    seen: Sightings
    since: Int32s  # per line: the day of its last move, or 0
    recent: Int32s  # per line: its main site of this month, or -1
    homes: Int32s  # (lines, 2): its main site, and a second usual one; -1 for none
    presence: Floats  # per line, at all its sites
    days_seen: Masks  # (lines, times of day, 2): when it was seen anywhere
    shares: Floats  # (entries, times of day): the share of the line's sightings at that site
    nearby_shares: Floats  # the same, added up over all the lines with its main site
    residents: Floats  # per site: the lines whose main site it is

    @classmethod
    def find(cls, window: Window) -> Self:
        """`window` has sites for antennas."""
        seen, lines = Sightings.of(window), len(window.lines)
        stays = cls(
            seen,
            np.zeros(lines, np.int32),
            np.zeros(lines, np.int32),
            np.full((lines, 2), -1, np.int32),
            np.zeros(lines, np.float32),
            np.zeros((lines, 3, 2), np.uint64),
            np.zeros((len(seen.place), 3), np.float32),
            np.zeros((len(seen.place), 3), np.float32),
            np.zeros(len(window.antennas.name), np.float32),
        )
        in_chunks(_settle, lines, stays)
        _add_up_nearby(stays, np.argsort(stays.homes[:, 0], kind="stable"))
        return stays

    def usual_sites_in_common(self, a: Int32s, b: Int32s) -> NDArray[np.int64]:
        """For each pair of lines: 0, 1 or 2."""
        mine, theirs = self.homes[a, :, None], self.homes[b, None, :]
        return ((mine == theirs) & (mine >= 0)).sum(axis=(1, 2))


@njit(cache=True, forceinline=True)
def days_at(seen: Sightings, entry: int, time: int, word: int) -> np.uint64:
    """One word of the days on which an entry was seen at a time of day."""
    if time == NIGHT:
        return seen.nights[entry, word]
    if time == LEISURE:
        return seen.shoulders[entry, word] | seen.days[entry, word] & seen.weekend[word]
    return seen.days[entry, word] & ~seen.weekend[word]


@njit(cache=True, nogil=True)
def _settle(first: int, stop: int, stays: Stays) -> None:
    seen, alone, counts = stays.seen, np.zeros(1, np.int32), np.zeros(3)
    for line in range(first, stop):
        alone[0], counts[:] = line, 0
        stays.recent[line] = recent_site(seen, alone)
        since = stays.since[line] = last_move(
            seen, alone, np.int64(-1), np.int64(stays.recent[line])
        )[0]
        total = most = second = 0.0
        for entry in range(seen.start[line], seen.start[line + 1]):
            here = presence(seen, entry, since)
            total += here
            if here > most:
                stays.homes[line, 1], second = stays.homes[line, 0], most
                stays.homes[line, 0], most = seen.place[entry], here
            elif here > second:
                stays.homes[line, 1], second = seen.place[entry], here
            for time in range(3):
                for word in range(2):
                    days = days_at(seen, entry, time, word) & seen.onward[since, word]
                    stays.days_seen[line, time, word] |= days
                    stays.shares[entry, time] += popcount(days)
                counts[time] += stays.shares[entry, time]
        stays.presence[line] = total
        if second - 1 < USUAL_SHARE * total and second < most / 2:
            stays.homes[line, 1] = -1
        for entry in range(seen.start[line], seen.start[line + 1]):
            for time in range(3):
                stays.shares[entry, time] /= counts[time] + 1


@njit(cache=True, nogil=True)
def _add_up_nearby(stays: Stays, by_home: NDArray[np.int64]) -> None:
    seen, totals = stays.seen, np.zeros((len(stays.residents), 3), np.float32)
    first = 0
    for stop in range(1, len(by_home) + 1):
        home = stays.homes[by_home[first], 0]
        if stop < len(by_home) and stays.homes[by_home[stop], 0] == home:
            continue
        if home >= 0:
            stays.residents[home] = stop - first
        for step in range(3):  # add up, hand out, clear
            for line in by_home[first:stop]:
                for entry in range(seen.start[line], seen.start[line + 1]):
                    for time in range(3):
                        if step == 0:
                            totals[seen.place[entry], time] += stays.shares[entry, time]
                        elif step == 1:
                            stays.nearby_shares[entry, time] = totals[seen.place[entry], time]
                        else:
                            totals[seen.place[entry], time] = 0
        first = stop
