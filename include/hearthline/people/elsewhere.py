"""Estimate how many of each household's residents are on other networks.

Such a resident shows only as a number off the network that the household is in touch with. There
are no labels for those. But a subscriber can be looked at in the same way, through its calls with a
household alone, and the households that were found say whether it lives there.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import at_both_ends, pair_ends, pair_keys
from hearthline.graph.lookups import distinct, positions, totals
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Int32s, Window
from hearthline.people.matching import FEWEST_EXAMPLES, Classifier, Numbers
from hearthline.people.similarity import Features

# The models are fitted to about this many examples. More changed nothing on generated cities.
EXAMPLES = 20_000
# That a number is known to very few households is no sign: so is any number in another city.
# Only beyond this many does it count, against a shop or a service.
FEW_HOUSEHOLDS = 3


@dataclass(frozen=True)
class Acquaintances:
    """One entry per household and node that some of its members are in touch with.

    Every number off the network is there, and a sample of the subscribers, as examples.
    """

    household: Int32s
    node: Int32s
    lives_there: NDArray[np.bool_]
    features: Features
    called_home: NDArray[np.bool_]  # per subscriber: it was in touch with its own household


def people_elsewhere(window: Window, household: Int32s) -> Numbers | None:
    """The expected number for each household, by its code. `window` has one line to a person.

    Returns None if too few housemates call each other to learn from, or if the calls name no
    number off the network.
    """
    lines, size = len(window.lines), np.bincount(household)
    pairs = window.pairs
    events = pairs.events()
    of_node = at_both_ends(pairs, window.nodes, events).astype(np.float64)
    traffic = np.bincount(household, of_node[:lines], len(size))
    known = _acquaintances(window, household, events, of_node, traffic)
    examples = np.flatnonzero(known.node < lines)
    outside = np.flatnonzero(known.node >= lines)
    label = known.lives_there[examples]
    if min(label.sum(), (~label).sum()) < FEWEST_EXAMPLES or not len(outside):
        return None
    odds = Classifier.fit(known.features[examples], label).odds(known.features[outside])
    odds *= _prior_shift(odds, label.mean())
    # A number lives in one home at most.
    probability = odds / (1 + np.bincount(known.node[outside], odds)[known.node[outside]])
    in_touch = np.bincount(known.household[outside], probability, len(size))

    # A quiet household may have residents whom it never called. Its share of those comes from how
    # often subscribers were in touch with the rest of their household.
    shared = np.flatnonzero(size[household] > 1)
    shared = shared[:: len(shared) // EXAMPLES + 1]
    rest = _activity(traffic[household[shared]] - of_node[shared], size[household[shared]] - 1)
    odds = Classifier.fit(rest, known.called_home[shared]).odds(_activity(traffic, size))
    reached = odds / (1 + odds)
    return in_touch + (1 - reached) * in_touch.sum() / reached.sum()


def _activity(traffic: NDArray, size: NDArray) -> Features:
    return np.column_stack([np.log1p(np.maximum(traffic, 0)), np.log(size)]).astype(np.float32)


def _prior_shift(odds: Numbers, share: float) -> float:
    """What to multiply the odds by, if housemates are rarer or commoner off the network.

    This is the EM of Saerens, Latinne and Decaestecker. `share` is theirs among the examples.
    """
    odds, shift = odds[:: len(odds) // EXAMPLES + 1], 1.0
    for _ in range(20):
        found = np.clip(np.mean(shift * odds / (1 + shift * odds)), 1e-6, 1 - 1e-6)
        shift = found / (1 - found) * (1 - share) / share
    return shift


def _acquaintances(
    window: Window, household: Int32s, events: Int32s, of_node: NDArray, traffic: NDArray
) -> Acquaintances:
    """Nothing here uses what a subscriber does with numbers off the network, or where it is."""
    pairs, lines = window.pairs, len(window.lines)
    on_network, outward = (
        np.flatnonzero(pairs.b < lines),
        np.flatnonzero((pairs.a < lines) & (pairs.b >= lines)),
    )
    a, b = pairs.a[on_network], pairs.b[on_network]
    called_home = np.zeros(lines, bool)
    at_home = household[a] == household[b]
    called_home[a[at_home]] = called_home[b[at_home]] = True

    # A row is a pair, seen from a member of a household.
    sides = [
        (np.r_[on_network, on_network], np.r_[a, b], np.r_[b, a], EXAMPLES),
        (outward, pairs.a[outward], pairs.b[outward], len(outward) + 1),
    ]
    inside, outside = side_by_side(
        *(partial(_entries, household, window.nodes, *side) for side in sides)
    )
    home, node, known_to, row, member = (
        np.r_[one, two] for one, two in zip(inside[1:], outside[1:], strict=True)
    )
    entry = np.r_[inside[0], outside[0] + len(inside[1])]

    def total(values: NDArray) -> NDArray[np.float32]:
        return totals(entry, values[row], len(home)).astype(np.float32)

    lives_there = np.append(household, -1)[np.minimum(node, lines)] == home
    count, members = total(events), total(np.ones_like(events))
    size = np.bincount(household)[home] - lives_there
    of_rest = traffic[home] - lives_there * of_node[node]
    of_members = np.bincount(entry, of_node[member])
    seconds = total(np.minimum(pairs.seconds_ab + pairs.seconds_ba, 1 << 24))
    timed = total(pairs.timed)
    usual_seconds = (seconds.sum() + 1) / (timed.sum() + 1)
    length = np.log((seconds + usual_seconds) / (timed + 1) / usual_seconds + 0.01)
    one_way = total(np.minimum(pairs.calls_ab + pairs.texts_ab, pairs.calls_ba + pairs.texts_ba))
    volume = np.log(count)
    columns = [
        volume,
        volume**2,
        np.log(total(pairs.days) + 1),
        np.log(count / of_rest),
        count / of_members,
        np.log(members),
        members / size,
        np.log(size),
        np.log1p(np.maximum(of_rest - of_members, 0)),  # the traffic of those who never called it
        (members > 1) * volume,
        np.log(np.maximum(known_to / FEW_HOUSEHOLDS, 1)),
        one_way / count,
        length,
        length * volume,
        np.maximum(length, 0) * volume,
    ]
    for part in (
        pairs.night,
        pairs.evening,
        pairs.work,
        pairs.weekend,
        pairs.texts_ab + pairs.texts_ba,
    ):
        within = total(part)
        # The excess over the usual share, in units that grow with the evidence.
        columns.append((within - count * (within.sum() / max(count.sum(), 1))) / np.sqrt(count + 4))
    return Acquaintances(home, node, lives_there, np.array(columns, np.float32).T, called_home)


def _entries(
    household: Int32s, nodes: int, row: NDArray, member: Int32s, other: Int32s, most: int
) -> tuple[NDArray, ...]:
    """Up to `most` evenly spaced entries, each a household and a node that it is in touch with.

    Returns the entry of each row that has one; each entry's household, its node and the number of
    households that know the node; and those rows, with their members.
    """
    keys = pair_keys(household[member], other)
    entries = distinct(keys)
    known_to = totals(entries.astype(np.int32), np.ones(len(entries), np.int32), nodes)
    entries = entries[:: len(entries) // most + 1]
    home, node = pair_ends(entries)
    wanted = np.zeros(nodes, bool)
    wanted[node] = True
    kept = np.flatnonzero(wanted[other])
    entry = positions(keys[kept], entries)
    kept = kept[entry >= 0]
    return entry[entry >= 0], home, node, known_to[node], row[kept], member[kept]
