"""The pairs of lines worth weighing.

A large account or a crowded site makes no pairs of its own, since their number is quadratic.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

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
from hearthline.households.colocated import Residents, colocated_pairs
from hearthline.households.facts import Profiles

MOST_CONTACTS = 40  # having a number in common means little if more subscribers have it
LINKED_IN_A_HOME = 0.5


def linked_pairs(profiles: Profiles) -> Keys:
    """The pairs with a call or a small account in common, wherever they live; sorted."""
    accounts = pairs_within(profiles.window.lines.account, profiles.largest_home)
    return pair_keys(*distinct_pairs([calling_pairs(profiles.window), accounts])[:2])


def unlinked_pairs(profiles: Profiles, linked: Keys, residents: Residents | None) -> Keys:
    """Other pairs with an address in common, or a usual site and a contact; sorted.

    With `residents`, also those with a usual site and rare visits in common.
    """
    nodes, stays = profiles.window.nodes, profiles.stays
    found = in_chunks(_nearby, nodes, profiles.start, profiles.contact, stays.homes)
    found.append(_at_one_address(profiles))
    if residents is not None:
        found += colocated_pairs(stays, residents)
    return new_pairs(found, linked)


def new_pairs(found: list[Keys], *listed: Keys) -> Keys:
    """The distinct pairs in `found` that are in none of `listed`; sorted."""
    a, b, source = distinct_pairs(list(listed), found)
    return pair_keys(a, b)[source == 1]


def two_steps_apart(lines: int, a: Int32s, b: Int32s, most: int) -> Keys:
    """The pairs that are both paired with a third line, unless it is in more than `most` pairs."""
    graph = sparse.csr_array(
        (np.ones(2 * len(a), np.bool_), (np.r_[a, b], np.r_[b, a])), (lines, lines)
    )
    graph = graph[np.flatnonzero(np.diff(graph.indptr) <= most)]
    reached = sparse.triu(graph.T @ graph, 1, "coo")
    return pair_keys(reached.row, reached.col)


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
    """Pairs of subscribers who share a usual site and are contacts of one node."""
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
                for site in (homes[contact[j], 0], homes[contact[j], 1]):
                    if site >= 0 and (site == main or site == second):  # noqa: SIM109
                        found.append(np.int64(contact[i]) << 32 | contact[j])
                        break
    return np.array(found, np.int64)
