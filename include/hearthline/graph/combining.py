"""Combine rows of `Places`: the antennas of one site, or the lines of one person."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled
from hearthline.graph.groups import Members
from hearthline.graph.lookups import frozen
from hearthline.graph.places import Masks
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Int32s, Places


def by_site(places: Places, site: Int32s) -> Places:
    """Merge each line's entries by their antennas' site, and drop those of the site -1."""
    if np.array_equal(site, np.arange(len(site))):
        return places
    lines = len(places.start) - 1
    return _combined(
        [places], Members(np.arange(lines + 1), np.arange(lines, dtype=np.int32)), site
    )


def by_owner(parts: list[Places], owner: Int32s, owners: int) -> Places:
    """The places of each owner, which are those of all its lines. The owner -1 is dropped.

    `owner` has an entry for each line of the first part, then for each of the second, and so on.
    """
    antennas = max(part.antenna.max(initial=-1) for part in parts) + 1
    return _combined(parts, Members.of(owner, owners), np.arange(antennas, dtype=np.int32))


def _combined(parts: list[Places], owned: Members, site: Int32s) -> Places:
    offsets = np.cumsum([0, *(len(part.antenna) for part in parts)])
    starts = [part.start[1:] + offset for part, offset in zip(parts, offsets, strict=False)]
    start = np.concatenate([[0], *starts])
    antenna = np.concatenate([part.antenna for part in parts])
    new_start, new_antenna = np.zeros(len(owned.start), np.int64), np.empty_like(antenna)
    target = np.full(len(antenna), -1, np.int32)
    _plan(start, antenna, frozen(site), *owned, new_start, new_antenna, target)
    entries = new_start[-1]

    def united(*masks: Masks) -> Masks:
        union = np.zeros((entries, 2), np.uint64)
        for mask, targets in zip(masks, np.split(target, offsets[1:-1]), strict=True):
            _unite(frozen(mask), targets, union)
        return union

    kinds = zip(*(part.masks for part in parts), strict=True)
    masks = side_by_side(*(partial(united, *kind) for kind in kinds))
    return Places(new_start, new_antenna[:entries].copy(), *masks)


@compiled
def _plan(
    start: NDArray[np.int64],
    antenna: Int32s,
    site: Int32s,
    owned_start: NDArray[np.int64],
    owned: Int32s,
    new_start: NDArray[np.int64],
    new_site: Int32s,
    target: Int32s,
) -> None:
    """Fill in each owner's sorted sites, and the new entry that each old entry goes into."""
    entry_of = np.empty(len(site), np.int64)  # by site; below `first` unless this owner has it
    entry_of[:] = -1
    count = 0
    for owner in range(len(new_start) - 1):
        first = count
        for row in range(owned_start[owner], owned_start[owner + 1]):
            for entry in range(start[owned[row]], start[owned[row] + 1]):
                code = target[entry] = site[antenna[entry]]
                if code >= 0 and entry_of[code] < first:
                    entry_of[code] = slot = count
                    while slot > first and new_site[slot - 1] > code:  # an insertion sort
                        new_site[slot] = new_site[slot - 1]
                        slot -= 1
                    new_site[slot] = code
                    count += 1
        for slot in range(first, count):
            entry_of[new_site[slot]] = slot
        for row in range(owned_start[owner], owned_start[owner + 1]):
            for entry in range(start[owned[row]], start[owned[row] + 1]):
                if target[entry] >= 0:
                    target[entry] = entry_of[target[entry]]
        new_start[owner + 1] = count


@compiled
def _unite(masks: Masks, target: Int32s, union: Masks) -> None:
    for entry in range(len(target)):
        if target[entry] >= 0:
            union[target[entry], 0] |= masks[entry, 0]
            union[target[entry], 1] |= masks[entry, 1]
