"""Choose the candidate pairs of lines to compare: those that have a rare token in common.

A token is anything that can be matched exactly, such as a contact, or a home site together with
another site. Record linkage calls this blocking.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, lowest_bit, prefetch
from hearthline.graph.groups import Keys, pair_keys
from hearthline.graph.lookups import KeyIndex, distinct, totals
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s
from hearthline.people.traces import NIGHT, Traces

# A token that more lines hold makes no candidates, so the cost per line is bounded in any crowd.
# Like `SECOND_HOME_SHARE`, it is a chosen value, checked only through recall on generated cities.
MOST_HOLDERS = 40
RARITY = np.log(2 * MOST_HOLDERS / np.arange(1, MOST_HOLDERS + 1))  # of a token, by its holders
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

    def per_line(self, lines: int) -> Int32s:
        return totals(self.line, np.ones_like(self.line), lines)


def place_tokens(traces: Traces, by_night: bool = False) -> Tokens:
    """A line's home together with each of its other sites, and `by_night`, each night there."""
    return Tokens(*_place_tokens(0, len(traces.home), traces, by_night))


def place_tokens_among(traces: Traces, wanted: NDArray[np.integer]) -> tuple[Tokens, Int32s]:
    """Those of `place_tokens` that are wanted, and how many each line has in all."""
    index = KeyIndex(distinct(wanted))

    def some(first: int, stop: int) -> tuple[NDArray, ...]:
        line, token = _place_tokens(first, stop, traces, False)
        keep = np.flatnonzero(index.positions(token) >= 0)
        return line[keep], token[keep], totals(line - first, np.ones_like(line), stop - first)

    chunks = in_chunks(some, len(traces.home), chunk=1 << 14)
    line, token, held = map(np.concatenate, zip(*chunks, strict=True))
    return Tokens(line, token), held


def best_matches(
    wanted: Tokens, offered: Tokens, held: NDArray[np.integer]
) -> tuple[Int32s, Int32s]:
    """For each line of `wanted`, the `BEST` lines of `offered`, by rare tokens in common.

    `held` counts each offered line's tokens, with any that were left out because nobody wants them.
    Returns the offered and the wanted line of each pair.
    """
    tokens = distinct(wanted.token)
    index = KeyIndex(tokens)
    token = index.positions(offered.token)
    holders = np.sort(pair_keys(token, offered.line)[token >= 0])
    start = np.append(0, np.cumsum(totals(token, np.ones_like(token), len(tokens))))
    asked = np.sort(pair_keys(wanted.line, index.positions(wanted.token)))
    askers = wanted.line.max(initial=-1) + 1
    asked_start = np.append(0, np.cumsum(totals(wanted.line, np.ones_like(wanted.line), askers)))
    handicap = np.sqrt(np.sqrt(held, dtype=np.float64))  # a busy line matches anything by chance
    best = np.full((askers, BEST), -1, np.int32)
    lists = asked_start, asked.astype(np.int32), start, holders.astype(np.int32)
    in_chunks(_best_matches, askers, *lists, handicap, best, chunk=max(1 << 14, askers // 8))
    return best[best >= 0], np.nonzero(best >= 0)[0].astype(np.int32)


@compiled
def _place_tokens(first: int, stop: int, traces: Traces, by_night: bool) -> tuple[Int32s, Keys]:
    start, site, nights, count, home = traces
    room = 0
    for entry in range(start[first], start[stop]):
        room += 2 * (1 + int(count[entry, NIGHT]) * by_night)
    lines, tokens, found = np.empty(room, np.int32), np.empty(room, np.int64), 0
    for line in range(first, stop):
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
                        tokens[found] = token + 1 + 64 * word + lowest_bit(bits)
                        found, bits = found + 1, bits & (bits - np.uint64(1))
        lines[first_token:found] = line
    return lines[:found], tokens[:found]


@compiled
def _best_matches(
    first: int,
    stop: int,
    asked_start: NDArray[np.int64],
    asked: Int32s,
    start: NDArray[np.int64],
    holder: Int32s,
    handicap: NDArray[np.float64],
    best: Int32s,
) -> None:
    """Line `i` wants `asked[asked_start[i]:asked_start[i + 1]]`. Likewise for a token's holders."""
    score, touched = np.zeros(len(handicap)), np.empty(len(handicap), np.int32)
    for line in range(first, stop):
        count = 0
        for row in range(asked_start[line], asked_start[line + 1]):
            prefetch(start, asked[min(row + 12, len(asked) - 1)])
            prefetch(holder, start[asked[min(row + 8, len(asked) - 1)]])
            ahead, token = asked[min(row + 4, len(asked) - 1)], asked[row]
            if start[ahead + 1] - start[ahead] <= MOST_HOLDERS:
                for entry in range(start[ahead], start[ahead + 1]):
                    prefetch(score, holder[entry])
                    prefetch(handicap, holder[entry])
            holders = start[token + 1] - start[token]
            if holders > MOST_HOLDERS:
                continue
            for entry in range(start[token], start[token + 1]):
                other = holder[entry]
                if score[other] == 0:
                    touched[count], count = other, count + 1
                score[other] += RARITY[holders - 1] / handicap[other]
        for rank in range(min(BEST, count)):  # a partial selection sort
            top = rank
            for slot in range(rank + 1, count):
                if score[touched[slot]] > score[touched[top]]:
                    top = slot
            touched[rank], touched[top] = touched[top], touched[rank]
            best[line, rank] = touched[rank]
        for slot in range(count):
            score[touched[slot]] = 0
