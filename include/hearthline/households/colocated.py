"""Find candidate pairs among lines that live at one site, but share no call or account.

A second SIM never calls the first, and quiet housemates may not call each other. Such pairs are
found by blocking on rare visits, and a random sample of the other pairs stands for all the rest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, lowest_bit, popcount, prefetch
from hearthline.graph.groups import Keys, Members, pair_keys
from hearthline.graph.lookups import home_slot
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import DAYS, Int32s
from hearthline.households.stays import Stays

# Chosen values, checked only through the accuracy on generated cities.
MOST_VISITORS = 16  # a visit that more residents made says little, and its pairs are quadratic
MOST_NIGHTS = 20  # with more nights at a site, it is no trip, and their dates say little
HABIT_SHARE = 0.1  # of a line's sightings at some time of day
MATCHES = 2  # kept for each line at each of its usual sites


def residents_of(stays: Stays) -> Members:
    """For each site, the lines that have it as one of their two usual sites."""
    start, slot = Members.of(stays.homes.ravel(), len(stays.residents))
    return Members(start, slot // 2)


def colocated_pairs(stays: Stays, residents: Members) -> Keys:
    """Each line with the few fellow residents whose rare visits most resemble its own."""
    match = np.full((len(residents.line), MATCHES), -1, np.int32)
    in_chunks(_best_matches, len(residents.start) - 1, stays, *residents, match, chunk=64)
    one, two = np.repeat(residents.line, MATCHES)[match.ravel() >= 0], match[match >= 0]
    return pair_keys(np.minimum(one, two), np.maximum(one, two))


def random_neighbours(
    stays: Stays, residents: Members, count: int
) -> tuple[Int32s, Int32s, NDArray[np.float32]]:
    """About `count` pairs with a usual site in common, and how many such pairs each stands for.

    Lines are taken at even steps through the sites, and each gets a random fellow resident.
    """
    row = np.arange(count) * len(residents.line) // count
    site = np.searchsorted(residents.start, row, "right") - 1
    first, size = residents.start[site], np.diff(residents.start)[site]
    row, first, size = row[size > 1], first[size > 1], size[size > 1]
    other = first + (row - first + np.random.default_rng(0).integers(1, size)) % size
    one, two = residents.line[row], residents.line[other]
    weight = len(residents.line) / count * (size - 1) / 2
    weight /= stays.usual_sites_in_common(one, two)  # it could be drawn at either
    return np.minimum(one, two), np.maximum(one, two), weight.astype(np.float32)


@compiled
def _best_matches(
    first: int,
    stop: int,
    stays: Stays,
    resident_start: NDArray[np.int64],
    resident: Int32s,
    match: Int32s,
) -> None:
    """Score the residents of each site against each other through an inverted index of visits."""
    for site in range(first, stop):
        lines = resident[resident_start[site] : resident_start[site + 1]]
        visit, visitor, strength, start = _visits(stays, lines, site)
        leader, following, size = _chain_equals(visit)
        score, met = np.empty(len(lines)), np.empty(len(lines) + 1, np.int64)
        score[:] = 0
        for mine in range(len(lines)):
            count = 0
            for own in range(start[mine], start[mine + 1]):
                theirs = leader[own]
                if not 1 < size[theirs] <= MOST_VISITORS:
                    continue
                rarity = math.log1p(len(lines) / size[theirs])
                while theirs >= 0:
                    other = visitor[theirs]
                    met[count] = other
                    count += score[other] == 0
                    score[other] += rarity * min(strength[own], strength[theirs])
                    theirs = following[theirs]
            score[mine] = 0
            for rank in range(MATCHES):
                # A match must outweigh the odds against any one neighbour's being a housemate.
                best, most = -1, math.log1p(len(lines))
                for other in met[:count]:
                    if score[other] > most:
                        best, most = other, score[other]
                if best >= 0:
                    match[resident_start[site] + mine, rank], score[best] = lines[best], 0
            for other in met[:count]:
                score[other] = 0


@inlined
def _visits(stays: Stays, lines: Int32s, home: int) -> tuple[NDArray, ...]:
    """Each visit's code, visitor and strength, and where each line's visits start.

    A visit is a night at another site, or the habit of going there.
    """
    seen, room = stays.seen, 0
    for line in lines:
        room += (1 + MOST_NIGHTS) * (seen.start[line + 1] - seen.start[line])
    visit, visitor, strength = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    start, count = np.empty(len(lines) + 1, np.int64), 0
    for resident in range(len(lines)):
        line, ahead = lines[resident], lines[min(resident + 4, len(lines) - 1)]
        prefetch(stays.homes, ahead)
        for entry in (seen.start[ahead], seen.start[ahead + 1] - 1):
            prefetch(seen.place, entry)
            prefetch(seen.nights, entry)
            prefetch(stays.shares, entry)
        start[resident] = count
        for entry in range(seen.start[line], seen.start[line + 1]):
            site, shares = np.int64(seen.place[entry]), stays.shares
            if site == home:
                continue
            if max(shares[entry, 0], shares[entry, 1], shares[entry, 2]) > HABIT_SHARE:
                visit[count], visitor[count], strength[count] = site << 8 | DAYS, resident, 0.9
                count += 1
            nights = popcount(seen.nights[entry, 0]) + popcount(seen.nights[entry, 1])
            for word in range(2 if nights <= MOST_NIGHTS and site != stays.homes[line, 0] else 0):
                left = seen.nights[entry, word]
                while left:
                    visit[count], visitor[count] = (
                        site << 8 | 64 * word + lowest_bit(left),
                        resident,
                    )
                    strength[count] = min(1.0, 3 / nights)
                    left, count = left & left - np.uint64(1), count + 1
    start[len(lines)] = count
    return visit[:count], visitor, strength, start


@inlined
def _chain_equals(codes: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """Link the rows that have one code into a list, through a hash table.

    For each row: the first row of its list, the next one or -1, and for a first row the length.
    """
    leader, following = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    size, slots = np.empty(len(codes), np.int64), np.empty(3 * len(codes) + 1, np.int64)
    slots[:] = -1
    for row in range(len(codes)):
        slot = home_slot(np.uint64(codes[row]), len(slots))
        while slots[slot] >= 0 and codes[slots[slot]] != codes[row]:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] < 0:
            slots[slot], following[row], size[row] = row, -1, 0
        else:
            following[row], following[slots[slot]] = following[slots[slot]], row
        leader[row] = slots[slot]
        size[leader[row]] += 1
    return leader, following, size
