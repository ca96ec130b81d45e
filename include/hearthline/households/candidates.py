"""The pairs of lines worth weighing. No crowd, of an antenna or an account, is ever paired off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import (
    Keys,
    calling_pairs,
    distinct_pairs,
    pair_keys,
    pairs_within,
    rows_of,
    same,
)
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s
from hearthline.households.detection import Hints
from hearthline.households.facts import Profiles

MOST_CONTACTS = 40  # having a number in common means little if more subscribers have it
LINKED_IN_A_HOME = 0.5


@dataclass(frozen=True)
class Candidates:
    """Sorted by (a, b). A pair that is neither direct nor indirect comes from the hints."""

    a: Int32s
    b: Int32s
    direct: NDArray[np.bool_]  # a call or a small account, wherever they live
    indirect: NDArray[np.bool_]  # only an address, or a contact and a usual antenna, in common

    @classmethod
    def find(cls, profiles: Profiles, hints: Hints) -> Self:
        window, largest = profiles.window, profiles.largest_home
        direct = [calling_pairs(window), pairs_within(window.lines.account, largest)]
        indirect = in_chunks(
            _nearby, window.nodes, profiles.start, profiles.contact, profiles.stays.homes
        )
        indirect.append(_at_one_address(profiles))
        hinted = [pairs_within(codes, largest) for codes in (hints.previous, hints.known)]
        a, b, source = distinct_pairs(direct, indirect, hinted)
        return cls(a, b, source == 0, source == 1)


def _at_one_address(profiles: Profiles) -> Keys:
    """Pairs at a small address, if addresses of its size are homes and not blocks of flats.

    Most lines of a home call each other or share an account. Most lines of a block do not.
    """
    lines = profiles.window.lines
    a, b, _ = distinct_pairs([pairs_within(lines.address, profiles.largest_home)])
    linked = (rows_of(profiles.keys, a, b) >= 0) | same(lines.account, a, b)
    size = profiles.address_size[a]
    homely = np.bincount(size, linked) + 1 >= LINKED_IN_A_HOME * np.bincount(size)
    return pair_keys(a, b)[homely[size]]


@njit(cache=True, nogil=True)
def _nearby(
    first: int, stop: int, start: NDArray[np.int64], contact: Int32s, homes: Int32s
) -> Keys:
    """Pairs of subscribers who share a usual antenna and are contacts of one node."""
    found = []
    for node in range(first, stop):
        end = start[node]
        while end < start[node + 1] and contact[end] < len(homes):
            end += 1
        if end - start[node] > MOST_CONTACTS:
            continue
        for i in range(start[node], end):
            main, second = homes[contact[i], 0], homes[contact[i], 1]
            for j in range(i + 1, end):
                for antenna in (homes[contact[j], 0], homes[contact[j], 1]):
                    if antenna >= 0 and (antenna == main or antenna == second):  # noqa: SIM109
                        found.append(np.int64(contact[i]) << 32 | contact[j])
                        break
    return np.array(found, np.int64)
