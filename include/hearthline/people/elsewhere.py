"""Estimate how many of each household's residents are on other networks.

Such a resident shows only as a number off the network that the household is in touch with. There
are no labels for those. But a subscriber can be looked at in the same way, through its calls with a
household alone, and the households that were found say whether it lives there.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import at_both_ends, pair_ends, pair_keys
from hearthline.graph.lookups import distinct, positions, totals
from hearthline.graph.threads import in_chunks, side_by_side
from hearthline.graph.window import Int32s, Pairs, Window
from hearthline.people.matching import FEWEST_EXAMPLES, Classifier, Numbers
from hearthline.people.similarity import Features

# The models are fitted to about this many examples. More changed nothing on generated cities.
EXAMPLES = 20_000
# That a number is known to very few households is no sign: so is any number in another city.
# Only beyond this many does it count, against a shop or a service.
FEW_HOUSEHOLDS = 3
HOURS = ("night", "evening", "work", "weekend")


@dataclass(frozen=True)
class Traffic:
    """Calls and texts."""

    pairs: Pairs
    of_node: Int32s
    of_household: NDArray


@dataclass(frozen=True)
class Acquaintances:
    """One entry per household and node that some of its members are in touch with."""

    household: Int32s
    node: Int32s
    known_to: Int32s  # how many households are in touch with the node
    sums: dict[str, NDArray[np.float32]]  # over the pairs of the node and a member

    @classmethod
    def of(
        cls,
        household: Int32s,
        member: Int32s,
        other: Int32s,
        row: NDArray,
        traffic: Traffic,
        most: int,
    ) -> Self:
        """Up to `most` evenly spaced entries, from some rows of the pairs and their two ends."""
        keys, nodes = pair_keys(household[member], other), len(traffic.of_node)
        entries = distinct(keys)
        known_to = totals(entries.astype(np.int32), np.ones(len(entries), np.int32), nodes)
        entries = entries[:: len(entries) // most + 1]
        home, node = pair_ends(entries)
        wanted = np.zeros(nodes, bool)
        wanted[node] = True
        kept = np.flatnonzero(wanted[other])
        entry, row, pairs = positions(keys[kept], entries), row[kept], traffic.pairs

        def total(values: NDArray) -> NDArray[np.float32]:
            return totals(entry, values, len(entries)).astype(np.float32)

        texts = pairs.texts_ab[row], pairs.texts_ba[row]
        sent = pairs.calls_ab[row] + texts[0], pairs.calls_ba[row] + texts[1]
        sums = {name: total(getattr(pairs, name)[row]) for name in ("timed", "days", *HOURS)} | {
            "events": total(sent[0] + sent[1]),
            "answered": total(np.minimum(*sent)),
            "texts": total(texts[0] + texts[1]),
            # The limit keeps a sum within 32 bits.
            "seconds": total(np.minimum(pairs.seconds_ab[row] + pairs.seconds_ba[row], 1 << 24)),
            "members": total(np.ones_like(entry)),
            "of_members": total(traffic.of_node[member[kept]]),
        }
        return cls(home, node, known_to[node], sums)


def people_elsewhere(window: Window, household: Int32s) -> Numbers | None:
    """The expected number for each household, by its code. `window` has one line to a person.

    Returns None if too few housemates call each other to learn from, or if the calls name no
    number off the network.
    """
    pairs, lines, size = window.pairs, len(window.lines), np.bincount(household)
    of_node = at_both_ends(pairs, window.nodes, pairs.events())
    traffic = Traffic(pairs, of_node, np.bincount(household, of_node[:lines], len(size)))
    inward = np.flatnonzero(pairs.b < lines)
    outward = np.flatnonzero((pairs.a < lines) & (pairs.b >= lines))
    a, b = pairs.a[inward], pairs.b[inward]
    # Every number off the network is judged. A sample of the subscribers serves as examples.
    outside, examples = side_by_side(
        lambda: Acquaintances.of(
            household, pairs.a[outward], pairs.b[outward], outward, traffic, len(outward) + 1
        ),
        lambda: Acquaintances.of(
            household, np.r_[a, b], np.r_[b, a], np.r_[inward, inward], traffic, EXAMPLES
        ),
    )
    label = household[examples.node] == examples.household
    if min(label.sum(), (~label).sum()) < FEWEST_EXAMPLES or not len(outward):
        return None
    overall = {name: each.sum() + outside.sums[name].sum() for name, each in examples.sums.items()}
    model = Classifier.fit(_features(examples, slice(None), label, traffic, size, overall), label)

    def judge(first: int, stop: int) -> Numbers:
        return model.odds(_features(outside, slice(first, stop), False, traffic, size, overall))

    odds = np.concatenate(in_chunks(judge, len(outside.node), chunk=1 << 15))
    odds *= _prior_shift(odds, label.mean())
    # A number lives in one home at most.
    probability = odds / (1 + np.bincount(outside.node, odds)[outside.node])
    in_touch = np.bincount(outside.household, probability, len(size))

    # A quiet household may have residents whom it never called. Its share of those comes from how
    # often subscribers were in touch with the rest of their household.
    called_home, at_home = np.zeros(lines, bool), household[a] == household[b]
    called_home[a[at_home]] = called_home[b[at_home]] = True
    shared = np.flatnonzero(size[household] > 1)
    shared = shared[:: len(shared) // EXAMPLES + 1]
    homes = household[shared]
    rest = _activity(traffic.of_household[homes] - of_node[shared], size[homes] - 1)
    odds = Classifier.fit(rest, called_home[shared]).odds(_activity(traffic.of_household, size))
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


def _features(
    known: Acquaintances,
    rows: slice,
    lives_there: NDArray[np.bool_] | bool,
    traffic: Traffic,
    household_size: NDArray[np.int64],
    overall: dict[str, float],
) -> Features:
    """Nothing here uses what a subscriber does with numbers off the network, or where it is.

    A subscriber who `lives_there` is taken out of its household, to look as an outsider would.
    """
    sums, home = {name: each[rows] for name, each in known.sums.items()}, known.household[rows]
    count, members, of_members = sums["events"], sums["members"], sums["of_members"]
    size = (household_size[home] - lives_there).astype(np.float32)
    of_rest = traffic.of_household[home] - lives_there * traffic.of_node[known.node[rows]]
    of_rest = of_rest.astype(np.float32)
    usual_seconds = (overall["seconds"] + 1) / (overall["timed"] + 1)
    length = np.log((sums["seconds"] + usual_seconds) / (sums["timed"] + 1) / usual_seconds + 0.01)
    volume = np.log(count)
    columns = [
        volume,
        volume**2,
        np.log(sums["days"] + 1),
        np.log(count / of_rest),
        count / of_members,
        np.log(members),
        members / size,
        np.log(size),
        np.log1p(np.maximum(of_rest - of_members, 0)),  # the traffic of those who never called it
        (members > 1) * volume,
        np.log(np.maximum(known.known_to[rows].astype(np.float32) / FEW_HOUSEHOLDS, 1)),
        sums["answered"] / count,
        length,
        length * volume,
        np.maximum(length, 0) * volume,
    ]
    for name in (*HOURS, "texts"):
        # The excess over the usual share, in units that grow with the evidence.
        usual = overall[name] / max(overall["events"], 1)
        columns.append((sums[name] - count * usual) / np.sqrt(count + 4))
    return np.array(columns, np.float32).T
