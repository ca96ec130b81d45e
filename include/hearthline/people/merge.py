"""Merge each person's lines into one, for the household and income methods to read."""

from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.combining import by_owner
from hearthline.graph.groups import Keys, pair_ends, pair_keys
from hearthline.graph.places import places_of
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import FormerLines, Int32s, Lines, Pairs, Window
from hearthline.people.persons import People

# An account or address with more lines than this is a company or a block, and not a family's.
# It is the default of the setting `largest_home`.
FAMILY_LINES = 12
OPPOSITES = {
    f"{kind}_{way}": f"{kind}_{way[::-1]}"
    for kind in ("calls", "texts", "seconds")
    for way in ("ab", "ba")
}


@dataclass(frozen=True)
class Merged:
    """Subscriber `i` of `window` is person `i`, so `result[people.person]` spreads a result."""

    window: Window
    node: Int32s  # the node in `window` of each node of the window by line


def merge_window(window: Window, people: People) -> Merged:
    """Add up the calls and places of each person's lines, former numbers included.

    Calls between a person's own lines are dropped. If no lines are linked, nothing is copied.
    """
    count, former = len(window.lines), window.former
    owner = people.of_row[: count + len(former.node)]
    absorbed = owner[count:] >= 0
    if people.count == count and not absorbed.any():
        return Merged(window, np.arange(window.nodes, dtype=np.int32))
    in_pairs = np.flatnonzero(absorbed & (former.node >= 0))
    remains = np.arange(window.nodes) >= count
    remains[former.node[in_pairs]] = False
    node = np.cumsum(remains, dtype=np.int32) + np.int32(people.count - 1)
    node[:count], node[former.node[in_pairs]] = owner[:count], owner[count:][in_pairs]
    left = np.flatnonzero(~absorbed)
    merged = replace(
        window,
        lines=_merged_lines(window, people),
        pairs=_merged_pairs(window.pairs, node, window.last_day),
        nodes=people.count + int(remains.sum()),
        former=FormerLines(
            lines_of(former.lines, left),
            np.append(node, np.int32(-1))[former.node[left]],
            former.places and places_of(former.places, left),
            former.months_gone[left],
        ),
    )
    if window.places is not None:  # the income model reads no places
        places = by_owner([window.places, former.places], owner, people.count)
        merged = replace(merged, places=places)
    return Merged(merged, node)


def _merged_pairs(pairs: Pairs, node: Int32s, window_days: int) -> Pairs:
    a, b = node[pairs.a], node[pairs.b]
    keys = pair_keys(np.minimum(a, b), np.maximum(a, b))
    keys[a == b] = -1
    keys, first, repeats, into = _collapse(keys)
    turned = [(rows, np.flatnonzero((a > b)[rows])) for rows in (first, repeats)]
    counts = pairs.counts()

    def merged(name: str) -> Int32s:
        if not len(counts[name]):
            return counts[name]
        opposite = counts[OPPOSITES.get(name, name)]
        sums, added = (counts[name].take(rows) for rows in (first, repeats))
        for values, (rows, swapped) in zip((sums, added), turned, strict=True):
            values[swapped] = opposite[rows[swapped]]
        np.add.at(sums, into, added)
        if name == "days":
            sums[into] = np.minimum(sums[into], window_days)
        return sums

    return Pairs(*pair_ends(keys), *side_by_side(*(partial(merged, name) for name in counts)))


def _collapse(keys: Keys) -> tuple[Keys, NDArray, NDArray, NDArray]:
    """The distinct keys in order and the first row of each; the other rows and their keys' places.

    Negative keys are dropped. The keys are nearly in order already, which a stable sort exploits.
    """
    order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
    keys = keys[order]
    is_first = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    repeats = np.flatnonzero(~is_first)
    return keys[is_first], order[is_first], order[repeats], repeats - np.arange(len(repeats)) - 1


def _merged_lines(window: Window, people: People) -> Lines:
    lines, former = window.lines, window.former.lines
    main = lines_of(lines, people.main_lines())
    return replace(
        main,
        account=_most_telling(lines.account, former.account, main.account, people),
        address=_most_telling(lines.address, former.address[:0], main.address, people),
    )


def _most_telling(codes: Int32s, former: Int32s, main: Int32s, people: People) -> Int32s:
    """Of each person's accounts or addresses, one that a family shares if any is, or else any.

    Among equals, a subscriber's comes before a former line's.
    """
    every = np.append(codes, former)
    person = people.of_row[: len(every)]
    several = np.bincount(person + 1, minlength=people.count + 1)[person + 1] > 1
    rows = np.flatnonzero(several & (person >= 0) & (every >= 0))
    person, code = person[rows], every[rows]
    lines = np.bincount(codes + 1, minlength=every.max(initial=0) + 2)[code + 1]
    holding = np.unique(pair_keys(person, code), return_inverse=True)[1]
    own = np.bincount(holding, rows < len(codes))[holding]
    order = np.lexsort((rows, ~((lines > own) & (lines <= FAMILY_LINES))))
    best = order[np.unique(person[order], return_index=True)[1]]
    chosen = main.copy()
    chosen[person[best]] = code[best]
    return chosen


def lines_of(lines: Lines, rows: NDArray[np.integer]) -> Lines:
    columns = (getattr(lines, field.name) for field in fields(Lines))
    return Lines(*(None if column is None else column[rows] for column in columns))  # type: ignore[arg-type]
