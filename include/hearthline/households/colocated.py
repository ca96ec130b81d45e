"""Pairs of lines that live at one site and have nothing else in common but places.

A second SIM never calls the first, and quiet housemates may not call each other. Such pairs are
found by blocking on rare visits, and a random sample of the other pairs stands for all the rest.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import Keys, pair_keys
from hearthline.graph.places import popcount
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s
from hearthline.households.presence import DAYS
from hearthline.households.stays import Stays

MOST_VISITORS = 16  # a visit that more residents made says little, and its pairs are quadratic
MOST_NIGHTS = 20  # with more nights at a site, it is no trip, and their dates say little
HABIT_SHARE = 0.1  # of a line's sightings at some time of day
MATCHES = 2  # kept for each line at each of its usual sites


class Residents(NamedTuple):
    """Site `s` is a usual site of `line[start[s]:start[s + 1]]`."""

    start: NDArray[np.int64]
    line: Int32s

    @classmethod
    def of(cls, stays: Stays) -> Self:
        line, column = np.nonzero(stays.homes >= 0)
        keys = np.sort(pair_keys(stays.homes[line, column], line.astype(np.int32)))
        start = np.searchsorted(keys >> 32, np.arange(len(stays.residents) + 1))
        return cls(start, keys.astype(np.int32))


def colocated_pairs(stays: Stays, residents: Residents) -> list[Keys]:
    """Each line with the few fellow residents whose rare visits most resemble its own."""
    return in_chunks(_best_matches, len(residents.start) - 1, stays, residents, chunk=64)


def random_neighbours(
    stays: Stays, residents: Residents, count: int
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


@njit(cache=True, nogil=True)
def _best_matches(first: int, stop: int, stays: Stays, residents: Residents) -> Keys:
    """Score the residents of each site against each other through an inverted index of visits."""
    found = []
    for site in range(first, stop):
        lines = residents.line[residents.start[site] : residents.start[site + 1]]
        visit, visitor, strength, start = _visits(stays, lines, site)
        by_visit, group_start, group = _group_by(visit)
        score, met = np.zeros(len(lines)), np.empty(len(lines), np.int64)
        for mine in range(len(lines)):
            count = 0
            for own in range(start[mine], start[mine + 1]):
                alike = by_visit[group_start[group[own]] : group_start[group[own] + 1]]
                if not 1 < len(alike) <= MOST_VISITORS:
                    continue
                rarity = math.log1p(len(lines) / len(alike))
                for theirs in alike:
                    other = visitor[theirs]
                    if score[other] == 0:
                        met[count], count = other, count + 1
                    score[other] += rarity * min(strength[own], strength[theirs])
            score[mine] = 0
            for _ in range(MATCHES):
                # A match must outweigh the odds against any one neighbour's being a housemate.
                best, most = -1, math.log1p(len(lines))
                for other in met[:count]:
                    if score[other] > most:
                        best, most = other, score[other]
                if best >= 0:
                    found.append(np.int64(lines[min(mine, best)]) << 32 | lines[max(mine, best)])
                    score[best] = 0
            for other in met[:count]:
                score[other] = 0
    return np.array(found, np.int64)


@njit(cache=True, nogil=True)
def _visits(stays: Stays, lines: Int32s, home: int) -> tuple[NDArray, ...]:
    """Each visit's code, visitor and strength, and where each line's visits start.

    A visit is a night at another site, or the habit of going there.
    """
    seen, room = stays.seen, 0
    for line in lines:
        room += (1 + MOST_NIGHTS) * (seen.start[line + 1] - seen.start[line])
    visit, visitor, strength = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room)
    start, count = np.zeros(len(lines) + 1, np.int64), 0
    for resident, line in enumerate(lines):
        for entry in range(seen.start[line], seen.start[line + 1]):
            site, shares = np.int64(seen.place[entry]), stays.shares[entry]
            if site == home:
                continue
            if max(shares[0], shares[1], shares[2]) > HABIT_SHARE:
                visit[count], strength[count], count = site << 8 | DAYS, 0.9, count + 1
            nights = popcount(seen.nights[entry, 0]) + popcount(seen.nights[entry, 1])
            for word in range(2 if nights <= MOST_NIGHTS and site != stays.homes[line, 0] else 0):
                left = seen.nights[entry, word]
                while left:
                    night = 64 * word + popcount(~left & left - np.uint64(1))  # its lowest bit
                    visit[count], strength[count] = site << 8 | night, min(1.0, 3 / nights)
                    left, count = left & left - np.uint64(1), count + 1
        visitor[start[resident] : count], start[resident + 1] = resident, count
    return visit[:count], visitor, strength, start


@njit(cache=True, nogil=True)
def _group_by(codes: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """The rows in the order of their codes, where each code's rows start, and each row's group."""
    order = np.argsort(codes)
    start, group = np.empty(len(codes) + 1, np.int64), np.empty(len(codes), np.int64)
    groups = 0
    for place, row in enumerate(order):
        if not place or codes[row] != codes[order[place - 1]]:
            start[groups], groups = place, groups + 1
        group[row] = groups - 1
    start[groups] = len(codes)
    return order, start, group
