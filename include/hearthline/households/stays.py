"""Summarise each line since its last move: its usual sites, and its neighbours' use of them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, popcount, prefetch
from hearthline.graph.groups import Members
from hearthline.graph.places import Masks
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Floats, Int32s, Window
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
    presence_here: Floats  # per entry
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
            np.zeros(len(seen.place), np.float32),
            np.zeros((len(seen.place), 3), np.float32),
            np.zeros((len(seen.place), 3), np.float32),
            np.zeros(len(window.antennas.name), np.float32),
        )
        in_chunks(_settle, lines, stays)
        by_home = Members.of(stays.homes[:, 0], len(stays.residents))
        stays.residents[:] = np.diff(by_home.start)
        columns = seen.start, seen.place, stays.shares, stays.nearby_shares
        in_chunks(_add_up_nearby, len(stays.residents), *by_home, *columns, chunk=256)
        return stays

    def usual_sites_in_common(self, a: Int32s, b: Int32s) -> NDArray[np.int64]:
        """For each pair of lines: 0, 1 or 2."""
        mine, theirs = self.homes[a, :, None], self.homes[b, None, :]
        return ((mine == theirs) & (mine >= 0)).sum(axis=(1, 2))


@inlined
def days_at(seen: Sightings, entry: int, time: int, word: int) -> np.uint64:
    """One word of the days on which an entry was seen at a time of day."""
    if time == NIGHT:
        return seen.nights[entry, word]
    if time == LEISURE:
        return seen.shoulders[entry, word] | seen.days[entry, word] & seen.weekend[word]
    return seen.days[entry, word] & ~seen.weekend[word]


@compiled
def _settle(first: int, stop: int, stays: Stays) -> None:
    seen, alone, counts = stays.seen, np.empty(1, np.int32), np.empty(3)
    for line in range(first, stop):
        alone[0] = line
        counts[0] = counts[1] = counts[2] = 0
        stays.recent[line] = recent_site(seen, alone)
        since = stays.since[line] = last_move(
            seen, alone, np.int64(-1), np.int64(stays.recent[line])
        )[0]
        total = most = second = 0.0
        for entry in range(seen.start[line], seen.start[line + 1]):
            here = presence(seen, entry, since)
            stays.presence_here[entry] = here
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


@compiled
def _add_up_nearby(
    first: int,
    stop: int,
    resident_start: NDArray[np.int64],
    resident: Int32s,
    start: NDArray[np.int64],
    place: Int32s,
    shares: Floats,
    nearby_shares: Floats,
) -> None:
    """For each home site, add up its residents' shares of every site, and hand them the totals."""
    sites = len(resident_start) - 1
    totals, added_for = np.empty((sites, 3), np.float32), np.empty(sites, np.int64)
    added_for[:] = -1
    for home in range(first, stop):
        for row in range(resident_start[home], resident_start[home + 1]):
            prefetch(start, resident[min(row + 12, len(resident) - 1)])
            ahead = start[resident[min(row + 6, len(resident) - 1)]]
            prefetch(place, ahead)
            for entry in (ahead, ahead + 5):
                prefetch(shares, entry)
                prefetch(nearby_shares, entry)
            for entry in range(start[resident[row]], start[resident[row] + 1]):
                site = place[entry]
                for time in range(3):
                    so_far = totals[site, time] if added_for[site] == home else np.float32(0)
                    totals[site, time] = so_far + shares[entry, time]
                added_for[site] = home
        for row in range(resident_start[home], resident_start[home + 1]):
            for entry in range(start[resident[row]], start[resident[row] + 1]):
                for time in range(3):
                    nearby_shares[entry, time] = totals[place[entry], time]
