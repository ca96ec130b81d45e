"""Choose the candidate pairs of lines that might share a home. Record linkage calls this blocking.

Large accounts and crowded sites make no candidate pairs, since their cost is quadratic.
"""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, prefetch
from hearthline.graph.groups import (
    Keys,
    Members,
    calling_pairs,
    distinct_pairs,
    pair_ends,
    pair_keys,
    pairs_sharing,
    pairs_within,
    rows_of,
    rows_of_keys,
    same,
)
from hearthline.graph.lookups import totals
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s
from hearthline.households.colocated import colocated_pairs
from hearthline.households.facts import Profiles

# Chosen values, checked only through the accuracy on generated cities.
MOST_CONTACTS = 40  # a contact makes no candidates if more subscribers than this have it
LINKED_IN_A_HOME = 0.5  # an address is a home if most of its pairs call or share an account


def linked_pairs(profiles: Profiles) -> Keys:
    """The pairs with a call or a small account in common, wherever they live; sorted."""
    accounts = pairs_within(profiles.window.lines.account, profiles.largest_home)
    return distinct_pairs(calling_pairs(profiles.window), accounts)


def unlinked_pairs(profiles: Profiles, linked: Keys, residents: Members | None) -> Keys:
    """Other pairs with an address in common, or a usual site and a contact; sorted.

    With `residents`, also those with a usual site and rare visits in common.
    """
    nodes, stays = profiles.window.nodes, profiles.stays
    found = in_chunks(_nearby, nodes, profiles.start, profiles.contact, stays.homes)
    found.append(_at_one_address(profiles))
    if residents is not None:
        found.append(colocated_pairs(stays, residents))
    return new_pairs(found, linked)


def new_pairs(found: list[Keys], *listed: Keys) -> Keys:
    """The distinct pairs in `found` that are in none of `listed`; sorted."""
    keys = distinct_pairs(*found)
    for others in listed:
        keys = keys[rows_of_keys(others, keys) < 0]
    return keys


def two_steps_apart(lines: int, a: Int32s, b: Int32s, most: int) -> Keys:
    """The pairs that are both paired with a third line, unless it is in more than `most` pairs."""
    middle, end = np.r_[a, b], np.r_[b, a]
    degree = totals(middle, np.ones_like(middle), lines)[middle]
    rows = np.flatnonzero((degree > 1) & (degree <= most))
    return distinct_pairs(pairs_sharing(pair_keys(middle[rows], end[rows]), most))


def _at_one_address(profiles: Profiles) -> Keys:
    """Pairs at a small address, if addresses of its size are homes and not blocks of flats.

    Most lines of a home call each other or share an account. Most lines of a block do not.
    """
    lines = profiles.window.lines
    a, b = pair_ends(np.sort(pairs_within(lines.address, profiles.largest_home)))
    linked = (rows_of(profiles.keys, a, b) >= 0) | same(lines.account, a, b)
    size = profiles.address_size[a]
    homely = np.bincount(size, linked) + 1 >= LINKED_IN_A_HOME * np.bincount(size)
    return pair_keys(a, b)[homely[size]]


@compiled
def _nearby(
    first: int, stop: int, start: NDArray[np.integer], contact: Int32s, homes: Int32s
) -> Keys:
    """Pairs of subscribers who share a usual site and are contacts of one node."""
    found = []
    for node in range(first, stop):
        for entry in range(start[min(node + 4, stop)], start[min(node + 5, stop)]):
            prefetch(homes, contact[entry])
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
