"""Hash joins and group sums for arrays of 64-bit keys and integer codes."""

from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from hearthline.graph.compiling import compiled, inlined, prefetch
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s

Words = NDArray[np.uint64]
Whole = TypeVar("Whole", bound=np.integer)


def positions(keys: ArrayLike, among: ArrayLike) -> Int32s:
    """Where each key stands among the others, which are distinct; -1 where it is absent.

    This is Arrow's `index_in` on threads, and a few times as fast on each.
    """
    return KeyIndex(among).positions(keys)


class KeyIndex:
    """A hash table of distinct keys, to keep when `positions` is wanted among them many times."""

    def __init__(self, keys: ArrayLike) -> None:
        self._keys = words(keys)
        self._slots = np.full(3 * len(self._keys) + 1, -1, np.int32)  # a third full
        _fill_slots(self._keys, self._slots)

    def positions(self, keys: ArrayLike) -> Int32s:
        wanted = words(keys)
        found = np.empty(len(wanted), np.int32)
        in_chunks(_find, len(wanted), wanted, self._keys, self._slots, found, chunk=1 << 19)
        return found


def distinct(keys: NDArray[Whole]) -> NDArray[Whole]:
    """The sorted distinct keys. `np.unique` hashes them first, which is slower than sorting."""
    ordered = np.sort(keys)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def mixed(bits: Words) -> Words:
    """SplitMix64's finaliser. Household and person IDs are made with it, so it never changes."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def totals(group: NDArray, values: NDArray, groups: int) -> Int32s:
    """The sum of each group's whole or boolean values. Rows of the group -1 are skipped."""
    sums = np.zeros(groups + 1, np.int32)
    _add_up(*(frozen(each.astype(np.int32, copy=False)) for each in (group, values)), sums)
    return sums[:groups]


@compiled
def _add_up(group: Int32s, values: Int32s, sums: Int32s) -> None:
    for row in range(len(group)):
        prefetch(sums, group[min(row + 32, len(group) - 1)])
        sums[group[row]] += values[row]


def codes(values: pa.ChunkedArray) -> Int32s:
    """Number the values in order of first appearance, with -1 for null."""
    return values.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()


def frozen(values: Any) -> NDArray:
    """A read-only view, as Arrow's are. Numba would compile a loop twice for the two kinds."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def words(keys: ArrayLike) -> Words:
    return frozen(np.asarray(keys).view(np.uint64))


@inlined
def home_slot(key: np.uint64, slots: int) -> int:
    mixed = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    return np.int64(mixed * np.uint64(slots) >> np.uint64(32))  # type: ignore[return-value]


@compiled
def _fill_slots(known: Words, slots: Int32s) -> None:
    """Open addressing: a key's position goes in the first free slot from its `home_slot` on."""
    for position in range(len(known)):
        prefetch(slots, home_slot(known[min(position + 16, len(known) - 1)], len(slots)))
        slot = home_slot(known[position], len(slots))
        while slots[slot] >= 0:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        slots[slot] = position


@compiled
def _find(start: int, stop: int, wanted: Words, known: Words, slots: Int32s, found: Int32s) -> None:
    hit = np.empty(512, np.bool_)
    # Loops without branches come first, since their cache misses overlap.
    for first in range(start, stop, 512):
        block = range(first, min(first + 512, stop))
        for row in block:
            found[row] = slots[home_slot(wanted[row], len(slots))]
        if not len(known):
            continue
        for row in block:
            hit[row - first] = known[found[row]] == wanted[row]
        for row in block:
            if found[row] >= 0 and not hit[row - first]:
                slot = home_slot(wanted[row], len(slots))
                while slots[slot] >= 0 and known[slots[slot]] != wanted[row]:
                    slot = slot + 1 if slot + 1 < len(slots) else 0
                found[row] = slots[slot]
