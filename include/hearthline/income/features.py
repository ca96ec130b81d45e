"""The income model's features, from a window of calls, places and accounts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes, pair_keys, same
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import NO_DATE, Floats, Int32s, Window
from hearthline.income.line_places import LinePlaces
from hearthline.income.network import Network, SharedGroups, at_ends, standardised

# Chosen values, checked only through the accuracy on generated cities.
FAMILY_ACCOUNT = 8  # lines at most; a larger account is an employer's
DISTRICT = 8  # sites, roughly: one and those around it
# A line's call length and hours are shrunk as if it had this many more events, all average. It is
# about the fewest calls of a line that the model learns from.
RATE_SHRINKAGE = 5
SAMPLED_LINES = 20_000  # enough to find a measure's 1st and 99th percentiles


@dataclass(frozen=True)
class Features:
    """All that the model may know apart from labels. Only `network` has non-subscribers."""

    network: Network
    own: Floats  # (measures, subscribers), each `standardised`
    household: SharedGroups
    accounts: list[SharedGroups]
    places: list[SharedGroups]

    def linked(self) -> NDArray[np.bool_]:
        """Whether each subscriber has a tie, or shares a group with another."""
        linked = self.network.degree[: len(self.household.codes), 0] > 0
        for groups in self.household, *self.accounts, *self.places:
            linked |= group_sizes(groups.codes) > 1
        return linked


def build_features(
    window: Window, household: Int32s, places: LinePlaces, active: NDArray[np.bool_]
) -> Features:
    """`active` marks the nodes with enough calls to be learned from, clients or not."""
    lines, housemates = window.lines, SharedGroups(household, shrinkage=0.5)
    network, own = side_by_side(
        lambda: _ties(window, household, places),
        lambda: _own(window, places, housemates, active[: len(lines)]),
    )
    large = group_sizes(lines.account) > FAMILY_ACCOUNT
    # The larger and looser a kind of group, the more its mean is shrunk.
    accounts = [
        SharedGroups(np.where(large, -1, lines.account), shrinkage=1),
        SharedGroups(np.where(large, lines.account, -1), shrinkage=5),
        SharedGroups(lines.address, shrinkage=1),
    ]
    areas = [
        SharedGroups(places.home_site, shrinkage=5),
        SharedGroups(_districts(places), shrinkage=10),
        SharedGroups(places.day_site, shrinkage=5),
    ]
    return Features(network, own, housemates, accounts, areas)


def _ties(window: Window, household: Int32s, places: LinePlaces) -> Network:
    """Ties between households. Housemates are heard whether they call each other or not."""
    pairs, lines = window.pairs, len(household)
    party = np.r_[household, np.arange(lines, window.nodes, dtype=np.int32)]
    one, other = party[pairs.a], party[pairs.b]
    kept = np.flatnonzero(one != other)
    a, b = pairs.a[kept], pairs.b[kept]
    there, back = (pairs.calls_ab + pairs.texts_ab)[kept], (pairs.calls_ba + pairs.texts_ba)[kept]
    volume = np.maximum(there + back, 1).astype(np.float32)
    home, day = (
        np.pad(sites, (0, window.nodes - lines), constant_values=-1)
        for sites in (places.home_site, places.day_site)
    )
    neighbours = same(home, a, b)
    traits = [
        np.ones(len(a), bool),
        neighbours,
        same(day, a, b) & ~neighbours,
        # Several ties between the same two households partly repeat one another.
        _repeated(pair_keys(np.minimum(one, other), np.maximum(one, other))[kept]),
        (there == 0) | (back == 0),
        b >= lines,
        standardised(np.log(volume)),
        standardised(pairs.work[kept].astype(np.float32) / volume),
    ]
    return Network(a, b, np.stack(traits, dtype=np.float32), window.nodes)


def _repeated(keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each key occurs again, but for a few in a million that only share a hash.

    Sorting hashes that carry their positions in the low bits is several times faster than argsort.
    """
    bits = len(keys).bit_length()
    packed = hashed(keys.view(np.uint64)) >> bits << bits | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    twins = np.flatnonzero((packed[1:] ^ packed[:-1]) >> bits == 0)
    repeated = np.zeros(len(keys), bool)
    repeated[packed[np.r_[twins, twins + 1]] % (1 << bits)] = True
    return repeated


def hashed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scrambled, so that the high bits depend on the whole key."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> 32
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


def _own(
    window: Window, places: LinePlaces, housemates: SharedGroups, active: NDArray[np.bool_]
) -> Floats:
    """How each subscriber uses the phone, moves about and lives.

    Weights are learned from active lines and used on quiet ones too. So each measure is held to
    the active lines' range, and a rate that rests on few events is close to everyone's.
    """
    pairs, count = window.pairs, len(window.lines)

    def total(at_a: NDArray, at_b: NDArray | None = None) -> Floats:
        return at_ends(pairs.a, pairs.b, window.nodes, at_a, at_b)[:count]

    def rate(amount: Floats, events: Floats) -> Floats:
        usual = amount.sum() / max(events.sum(), 1)
        return (amount + RATE_SHRINKAGE * usual) / (events + RATE_SHRINKAGE)

    made, taken = total(pairs.calls_ab, pairs.calls_ba), total(pairs.calls_ba, pairs.calls_ab)
    texts = total(pairs.texts_ab, pairs.texts_ba)
    events = made + taken + texts + total(pairs.texts_ba, pairs.texts_ab)
    activated = window.lines.activated_on
    tenure = standardised(np.where(activated == NO_DATE, np.nan, -activated))
    mates = housemates.sum_of_others(np.ones(count, np.float32))
    measures = [
        tenure,
        np.square(tenure),
        housemates.sum_of_others(tenure) / (mates + 1),
        np.log1p(mates),
        np.log1p(group_sizes(window.lines.account)),
        np.log1p(places.sites_visited),
        np.log1p(total(np.ones(len(pairs), np.int32))),
        np.log1p(made),
        np.log1p(taken),
        np.log1p(texts),
        np.log1p(rate(total(pairs.seconds_ab, pairs.seconds_ba), made)),
        rate(total(pairs.work), events),
        rate(total(pairs.night), events),
        rate(total(pairs.weekend), events),
    ]
    sample = np.flatnonzero(active) if active.any() else np.arange(count)
    sample = sample[:: len(sample) // SAMPLED_LINES + 1]
    return np.stack(
        [standardised(each.clip(*np.percentile(each[sample], [1, 99]))) for each in measures]
    )


def _districts(places: LinePlaces) -> Int32s:
    """A code for each line, shared by the lines of nearby home sites; -1 without a position."""
    # The last entry is for the site -1.
    latitude, longitude = np.full((2, places.home_site.max(initial=0) + 2), np.nan)
    latitude[places.home_site], longitude[places.home_site] = places.latitude, places.longitude
    codes = np.full(len(latitude), -1, np.int32)
    placed = np.flatnonzero(np.isfinite(latitude + longitude))
    side = max(round((len(placed) / DISTRICT) ** 0.5), 1)
    by_latitude = placed[np.argsort(latitude[placed], kind="stable")]
    for row, strip in enumerate(np.array_split(by_latitude, side)):
        by_longitude = strip[np.argsort(longitude[strip], kind="stable")]
        codes[by_longitude] = row * side + np.arange(len(strip)) * side // max(len(strip), 1)
    return codes[places.home_site]
