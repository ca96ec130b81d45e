"""A window of calls, places and accounts, as the learned model's network."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes, pair_keys, same
from hearthline.graph.window import NO_DATE, Int32s, Window
from hearthline.income.line_places import LinePlaces
from hearthline.income.network import Floats, Grouping, Network, at_ends, standardised

FAMILY_ACCOUNT = 8  # lines at most; a larger account is an employer's
DISTRICT = 8  # sites, roughly


def build_network(window: Window, household: Int32s, places: LinePlaces) -> Network:
    """`household` is a code for each subscriber."""

    def grouping(codes: NDArray, doubt: float) -> Grouping:
        beyond = (0, window.nodes - len(codes))
        return Grouping(np.pad(codes.astype(np.int32), beyond, constant_values=-1), doubt)

    lines = window.lines
    housemates = grouping(household, 0.5)
    with ThreadPoolExecutor(1) as pool:
        own = pool.submit(_own, window, places, housemates)
        nights, days = grouping(places.home_site, 5), grouping(places.day_site, 5)
        a, b, traits = _ties(window, household, nights.codes, days.codes)
    large = group_sizes(lines.account) > FAMILY_ACCOUNT
    billing = [
        grouping(np.where(large, -1, lines.account), 1),
        grouping(np.where(large, lines.account, -1), 5),
        grouping(lines.address, 1),
    ]
    areas = [nights, grouping(_districts(places), 10), days]
    return Network(a, b, traits, own.result(), housemates, billing, areas)


def _ties(
    window: Window, household: Int32s, home: Int32s, day: Int32s
) -> tuple[Int32s, Int32s, Floats]:
    """Ties between households. Housemates are heard whether they call each other or not."""
    pairs, lines = window.pairs, len(household)
    party = np.r_[household, np.arange(lines, window.nodes, dtype=np.int32)]
    one, other = party[pairs.a], party[pairs.b]
    kept = one != other
    a, b = pairs.a[kept], pairs.b[kept]
    there, back = (pairs.calls_ab + pairs.texts_ab)[kept], (pairs.calls_ba + pairs.texts_ba)[kept]
    volume = np.maximum(there + back, 1).astype(np.float32)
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
    return a, b, np.stack(traits, dtype=np.float32)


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


def _own(window: Window, places: LinePlaces, housemates: Grouping) -> Floats:
    """How each subscriber uses the phone, moves about and lives. Other nodes count as average."""
    pairs, count = window.pairs, len(window.lines)

    def total(at_a: NDArray, at_b: NDArray | None = None) -> Floats:
        return at_ends(pairs.a, pairs.b, window.nodes, at_a, at_b)[:count]

    made, taken = total(pairs.calls_ab, pairs.calls_ba), total(pairs.calls_ba, pairs.calls_ab)
    texts = total(pairs.texts_ab, pairs.texts_ba)
    events = made + taken + texts + total(pairs.texts_ba, pairs.texts_ab) + 1
    activated = window.lines.activated_on
    tenure = standardised(np.where(activated == NO_DATE, np.nan, -activated))
    mates = housemates.others(np.ones(window.nodes, np.float32))[:count]
    measures = [
        tenure,
        np.square(tenure),
        housemates.others(np.pad(tenure, (0, window.nodes - count)))[:count] / (mates + 1),
        np.log1p(mates),
        np.log1p(group_sizes(window.lines.account)),
        np.log1p(places.sites_visited),
        np.log1p(total(np.ones(len(pairs), np.int32))),
        np.log1p(made),
        np.log1p(taken),
        np.log1p(texts),
        np.log1p(total(pairs.seconds_ab, pairs.seconds_ba) / (made + 1)),
        total(pairs.work) / events,
        total(pairs.night) / events,
        total(pairs.weekend) / events,
    ]
    own = np.zeros((len(measures), window.nodes), np.float32)
    for row, measure in zip(own, measures, strict=True):
        row[:count] = standardised(measure)
    return own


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
