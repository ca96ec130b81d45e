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
from hearthline.households.stays import Stays

MOST_VISITORS = 16  # a visit that more residents made says little, and its pairs are quadratic
MOST_DAYS = 20  # a line's days at a site are listed one by one up to this many
MATCHES = 3  # kept for each line at each of its usual sites
SAME_DAY = 2.0


class Residents(NamedTuple):
    """Site `s` is a usual site of `line[start[s]:start[s + 1]]`."""

    start: NDArray[np.int64]
    line: Int32s

    @classmethod
    def of(cls, stays: Stays) -> Self:
        line, column = np.nonzero(stays.homes >= 0)
        keys = np.sort(pair_keys(stays.homes[line, column], line))
        start = np.searchsorted(keys >> 32, np.arange(len(stays.residents) + 1))
        return cls(start, keys.astype(np.int32))


def colocated_pairs(stays: Stays, residents: Residents) -> list[Keys]:
    """Each line with the few fellow residents whose rare visits most resemble its own."""
    return in_chunks(_best_matches, len(residents.start) - 1, stays, residents, chunk=64)


def random_neighbours(
    stays: Stays, residents: Residents, key: NDArray[np.uint64], count: int
) -> tuple[Int32s, Int32s, NDArray[np.float32]]:
    """About `count` pairs with a usual site in common, and how many such pairs each stands for.

    Each site's residents are put in a ring, in the order of their digests, and a line is paired
    with the next few.
    """
    size = np.diff(residents.start)
    site = np.repeat(np.arange(len(size)), size)
    steps = np.minimum((size - 1) // 2, -(-count // max(1, len(site))))
    share = min(1, count / max(1, steps @ size))
    kept = (key[residents.line] >> np.uint64(8)) % np.uint64(1 << 16) < share * (1 << 16)
    site, line = site[kept], residents.line[kept]
    line = line[np.lexsort((key[line], site))]
    drawn = np.bincount(site, minlength=len(size))
    steps = np.minimum(steps, (drawn - 1) // 2).clip(0)
    row = np.repeat(np.arange(len(site)), steps[site])
    step = 1 + np.arange(len(row)) - np.searchsorted(row, row)
    site, first = site[row], np.searchsorted(site, site)[row]
    one, two = line[row], line[first + (row - first + step) % drawn[site]]
    weight = (size * (size - 1) / 2)[site] / (steps * drawn)[site]
    weight /= stays.usual_sites_in_common(one, two)  # it could be drawn at either
    return np.minimum(one, two), np.maximum(one, two), weight.astype(np.float32)


@njit(cache=True, nogil=True)
def _best_matches(first: int, stop: int, stays: Stays, residents: Residents) -> Keys:
    found = []
    for site in range(first, stop):
        lines = residents.line[residents.start[site] : residents.start[site + 1]]
        visit, visitor, strength, start = _visits(stays, lines, site)
        order = np.argsort(visit, kind="mergesort")
        low, high = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
        run = 0
        for k in range(1, len(order) + 1):
            if k == len(order) or visit[order[k]] != visit[order[run]]:
                for q in range(run, k):
                    low[order[q]], high[order[q]] = run, k
                run = k
        score, touched = np.zeros(len(lines)), np.empty(len(lines), np.int64)
        for mine in range(len(lines)):
            count = 0
            for v in range(start[mine], start[mine + 1]):
                visitors = high[v] - low[v]
                if not 2 <= visitors <= MOST_VISITORS:
                    continue
                rarity = math.log(1 + len(lines) / visitors)
                for q in range(low[v], high[v]):
                    other = visitor[order[q]]
                    if other != mine:
                        if score[other] == 0:
                            touched[count], count = other, count + 1
                        score[other] += rarity * min(strength[v], strength[order[q]])
            for _ in range(MATCHES):
                best, most = -1, 0.6 * math.log(1 + len(lines))
                for other in touched[:count]:
                    if score[other] > most:
                        best, most = other, score[other]
                if best < 0:
                    break
                score[best] = 0
                found.append(np.int64(lines[min(mine, best)]) << 32 | lines[max(mine, best)])
            for other in touched[:count]:
                score[other] = 0
    return np.array(found, np.int64)


@njit(cache=True, nogil=True)
def _visits(stays: Stays, lines: Int32s, home: int) -> tuple:
    """Each line's other sites, and its nights at them."""
    seen = stays.seen
    visit, visitor, strength = [0], [0], [0.0]
    start = np.ones(len(lines) + 1, np.int64)
    for k, line in enumerate(lines):
        for entry in range(seen.start[line], seen.start[line + 1]):
            site = np.int64(seen.place[entry])
            if site == home:
                continue
            nights = days = 0
            for word in range(2):
                nights += popcount(seen.nights[entry, word])
                days += popcount(seen.days[entry, word] | seen.shoulders[entry, word])
            share = max(stays.shares[entry, 0], stays.shares[entry, 1], stays.shares[entry, 2])
            if nights or share > 0.1:
                visit.append(site << 8 | (255 if share > 0.1 else 254))
                visitor.append(k)
                strength.append(
                    1.0 if share > 0.1 and nights + days > 1 else 0.6 if share > 0.1 else 0.3
                )
            if nights <= MOST_DAYS and site != stays.homes[line, 0]:
                for word in range(2):
                    mask = seen.nights[entry, word]
                    while mask:
                        rest = mask & (mask - np.uint64(1))
                        visit.append(site << 8 | 64 * word + popcount((mask ^ rest) - np.uint64(1)))
                        visitor.append(k)
                        strength.append(min(1.0, 3 / nights))
                        mask = rest
        start[k + 1] = len(visit)
    return np.array(visit), np.array(visitor), np.array(strength), start
