"""Which pairs of lines are worth comparing: those that have a rare token in common.

A token is anything that can be matched exactly, such as a contact, or a home site together with
another site. Record linkage calls this blocking.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import Keys
from hearthline.graph.lookups import distinct, positions
from hearthline.graph.places import popcount
from hearthline.graph.window import Int32s
from hearthline.people.traces import NIGHT, Traces

# A token that more lines hold makes no candidates, so the cost per line is bounded in any crowd.
MOST_HOLDERS = 40
# The candidates kept for each line. On generated cities, more find next to no further links.
BEST = 6
# A line is also filed under its second site if that has this share of the nights of its first:
# at the edge of two sites, chance decides which is a quiet line's home.
SECOND_HOME_SHARE = 0.5


@dataclass(frozen=True)
class Tokens:
    """One entry per line and token."""

    line: Int32s
    token: NDArray[np.integer]

    def __add__(self, other: Self) -> "Tokens":
        return Tokens(np.append(self.line, other.line), np.append(self.token, other.token))

    def of(self, chosen: NDArray[np.bool_]) -> "Tokens":
        """The tokens of the lines for which `chosen` is true."""
        keep = np.flatnonzero(chosen[self.line])
        return Tokens(self.line[keep], self.token[keep])


def place_tokens(traces: Traces, by_night: bool = False) -> Tokens:
    """A line's home together with each of its other sites, and `by_night`, each night there."""
    return Tokens(*_place_tokens(traces, by_night))


def best_matches(wanted: Tokens, offered: Tokens, lines: int) -> tuple[Int32s, Int32s]:
    """For each line of `wanted`, the `BEST` of the `lines` of `offered`, by rare tokens in common.

    Returns the offered and the wanted line of each pair.
    """
    tokens = distinct(wanted.token)
    held = positions(offered.token, tokens)
    holders = np.sort(held[held >= 0].astype(np.int64) << 32 | offered.line[held >= 0])
    start = np.append(0, np.cumsum(np.bincount(holders >> 32, minlength=len(tokens))))
    asked = np.sort(wanted.line.astype(np.int64) << 32 | positions(wanted.token, tokens))
    # A busy line matches anything by chance.
    handicap = np.power(np.bincount(offered.line, minlength=lines), 0.25, dtype=np.float64)
    a, b = _best_matches(asked, start, holders.astype(np.int32), handicap)
    return a, b


@njit(cache=True, nogil=True)
def _place_tokens(traces: Traces, by_night: bool) -> tuple[Int32s, Keys]:
    start, site, nights, count, home = traces
    room = 2 * (len(site) + (count[:, NIGHT].astype(np.int64).sum() if by_night else 0))
    lines, tokens, found = np.empty(room, np.int32), np.empty(room, np.int64), 0
    for line in range(len(home)):
        second, most, at_home = -1, 0, 0
        for entry in range(start[line], start[line + 1]):
            if site[entry] == home[line]:
                at_home = count[entry, NIGHT]
            elif count[entry, NIGHT] > most:
                second, most = site[entry], count[entry, NIGHT]
        first_token = found
        for anchor in (np.int64(home[line]), np.int64(second)):
            if anchor != home[line] and (most == 0 or most < SECOND_HOME_SHARE * at_home):
                break
            for entry in range(start[line], start[line + 1]):
                if site[entry] == anchor:
                    continue
                tokens[found] = token = (anchor + 1) << 36 | np.int64(site[entry]) << 8
                found += 1
                for word in range(2 if by_night and site[entry] != home[line] else 0):
                    bits = nights[entry, word]
                    while bits:
                        rest = bits & (bits - np.uint64(1))
                        night = 64 * word + popcount((bits ^ rest) - np.uint64(1))
                        tokens[found], found, bits = token + 1 + night, found + 1, rest
        lines[first_token:found] = line
    return lines[:found], tokens[:found]


@njit(cache=True, nogil=True)
def _best_matches(
    asked: Keys, start: NDArray[np.int64], holder: Int32s, handicap: NDArray[np.float64]
) -> Int32s:
    rarity = np.log(2 * MOST_HOLDERS / np.arange(1, MOST_HOLDERS + 1))
    score, touched = np.zeros(len(handicap)), np.empty(len(handicap), np.int32)
    askers = (asked[-1] >> 32) + 1 if len(asked) else 0
    pairs, found, count = np.empty((2, BEST * min(askers, len(asked))), np.int32), 0, 0
    for row in range(len(asked)):
        line, token = asked[row] >> 32, asked[row] & 0xFFFFFFFF
        holders = start[token + 1] - start[token]
        if holders <= MOST_HOLDERS:
            for entry in range(start[token], start[token + 1]):
                other = holder[entry]
                if score[other] == 0:
                    touched[count], count = other, count + 1
                score[other] += rarity[holders - 1] / handicap[other]
        if row + 1 < len(asked) and asked[row + 1] >> 32 == line:
            continue
        for rank in range(min(BEST, count)):  # a partial selection sort
            best = rank
            for slot in range(rank + 1, count):
                if score[touched[slot]] > score[touched[best]]:
                    best = slot
            touched[rank], touched[best] = touched[best], touched[rank]
            pairs[0, found], pairs[1, found], found = touched[rank], line, found + 1
        for slot in range(count):
            score[touched[slot]] = 0
        count = 0
    return pairs[:, :found].copy()
