"""A window of calls, places and accounts, as the learned model's network."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes, same
from hearthline.graph.places import day_antennas, usual_antennas
from hearthline.graph.window import NO_DATE, Antennas, Int32s, Window
from hearthline.income.network import Floats, Grouping, Network, at_ends, standardised

FAMILY_ACCOUNT = 8  # lines at most; a larger account is an employer's
DISTRICT = 8  # antennas, roughly


def describe(window: Window, household: Int32s, home: Int32s) -> Network:
    """`household` and `home`, the home antenna, are codes for each subscriber."""

    def nodes(codes: NDArray) -> Int32s:
        return np.pad(codes.astype(np.int32), (0, window.nodes - len(codes)), constant_values=-1)

    places, lines = window.places, window.lines
    if (home < 0).any():
        anytime = usual_antennas(window, places.nights | places.days | places.edges)
        home = np.where(home < 0, anytime, home)
    district = _districts(window.antennas)[home]
    household, home, day = nodes(household), nodes(home), nodes(day_antennas(window))
    large = group_sizes(lines.account) > FAMILY_ACCOUNT
    housemates = Grouping(household, 0.5)

    # Housemates are heard through the household, whether they call each other or not.
    pairs = window.pairs
    outside = ~same(household, pairs.a, pairs.b)
    a, b = pairs.a[outside], pairs.b[outside]
    return Network(
        a=a,
        b=b,
        traits=_traits(window, outside, same(home, a, b), same(day, a, b)),
        own=_own(window, housemates),
        household=housemates,
        groupings={
            "account": [
                Grouping(nodes(np.where(large, -1, lines.account)), 1),
                Grouping(nodes(np.where(large, lines.account, -1)), 5),
                Grouping(nodes(lines.address), 1),
            ],
            "places": [Grouping(home, 5), Grouping(nodes(district), 10), Grouping(day, 5)],
        },
    )


def _traits(window: Window, kept: NDArray, neighbours: NDArray, colleagues: NDArray) -> Floats:
    pairs = window.pairs
    there, back = (pairs.calls_ab + pairs.texts_ab)[kept], (pairs.calls_ba + pairs.texts_ba)[kept]
    volume = np.maximum(there + back, 1).astype(np.float32)
    traits = np.ones((7, len(volume)), np.float32)
    traits[1] = neighbours
    traits[2] = colleagues & ~neighbours
    traits[3] = (there == 0) | (back == 0)
    traits[4] = pairs.b[kept] >= len(window.lines)
    traits[5] = standardised(np.log(volume))
    traits[6] = standardised(pairs.work[kept].astype(np.float32) / volume)
    return traits


def _own(window: Window, housemates: Grouping) -> Floats:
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
        np.log1p(np.diff(window.places.start)),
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


def _districts(antennas: Antennas) -> Int32s:
    """A code per antenna, shared by those close by, and a last entry of -1 for no antenna."""
    codes = np.full(len(antennas.name) + 1, -1, np.int32)
    placed = np.flatnonzero(np.isfinite(antennas.latitude + antennas.longitude))
    side = max(round((len(placed) / DISTRICT) ** 0.5), 1)
    by_latitude = placed[np.argsort(antennas.latitude[placed], kind="stable")]
    for row, strip in enumerate(np.array_split(by_latitude, side)):
        by_longitude = strip[np.argsort(antennas.longitude[strip], kind="stable")]
        codes[by_longitude] = row * side + np.arange(len(strip)) * side // max(len(strip), 1)
    return codes
