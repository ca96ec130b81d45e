"""Every signal that `learned` weighs. To add one, add a row to `SIGNALS`.

A signal is any number worked out from a pair's facts, the same whichever line comes first. Its
direction and shape are fitted each month, so it need only be informative.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import NO_DATE
from hearthline.households.detection import Floats
from hearthline.households.facts import TINY, Facts, Visits, count_days

Topic = Literal["calls", "habits", "contacts", "account", "address", "places", "trips", "coverage"]
USUAL_LOG_ODDS = -6.0  # of a pair whose signals are all 0


@dataclass(frozen=True)
class Signal:
    topic: Topic
    value: Callable[[Facts], NDArray]
    usual_weight: float = 0  # common sense, for when there is too little data to fit to


def _damp(values: NDArray) -> NDArray:
    return np.copysign(np.log1p(np.abs(values)), values)


def _habit(*columns: str) -> Signal:
    """How far a share of the pair's calls is from everyone's. A few calls say little."""

    def lean(f: Facts) -> NDArray:
        usual = sum(f.profiles.usual_share[name] for name in columns)
        return (f.column(*columns) - usual * f.calls) / (f.calls + 10)

    return Signal("habits", lean)


def _call_length(f: Facts) -> Floats:
    return np.log(f.seconds / f.profiles.usual_seconds) * f.timed / (f.timed + 8)


def _favourite(f: Facts) -> Floats:
    """Near 1 when each is the subscriber that the other talks to most."""
    return f.calls / (np.maximum(*f.each(f.profiles.most)) + 3)


def _joined_together(f: Facts) -> NDArray:
    one, two = f.each(f.window.lines.activated_on)
    return (one == two) & (one != NO_DATE)


def _same_places(f: Facts) -> Floats:
    return (f.places.overlap - 0.3) * f.places.evidence / (f.places.evidence + 0.5)


def _lesser_places(f: Facts) -> Floats:
    """How alike the two lines' antennas are once the main one is left out.

    Neighbours share an antenna, but a second one in range or a haunt belongs to the home.
    """
    places = f.places
    joint = np.sqrt(places.shares[0] * places.shares[1])
    main = np.zeros(len(f.a), np.float32)
    np.maximum.at(main, places.pair, joint)
    lesser = joint < main[places.pair]
    one, two = (
        total * np.maximum(0, 1 - places.sum(share * ~lesser))
        for total, share in zip(places.presence, places.shares, strict=True)
    )
    shared = places.sum(joint * lesser) * np.sqrt(places.presence[0] * places.presence[1])
    likeness = shared / np.sqrt((one + 0.5) * (two + 0.5))
    return (likeness - 0.5) * np.sqrt(one * two / (one + two + TINY))


def _haunts(f: Facts) -> Floats:
    one, two = f.places.at
    minor = np.maximum(*f.places.shares) < 0.5
    return _damp(f.places.sum(minor * np.minimum(one, two) ** 2 / (one + two + 1)))


def _seclusion(f: Facts) -> Floats:
    """High when few other lines keep to the antennas that the two share."""
    places = f.places
    return np.log(1e-4 + places.sum(places.shares[0] * places.shares[1] / (places.residents + 1)))


def _coincidence(f: Facts, visits: Visits, days_seen: Floats) -> Floats:
    """Days together beyond what their habits would bring about, the rarer the place the more."""
    chance = visits.shares[0] * visits.shares[1]
    excess = visits.both - days_seen[f.places.pair] * chance
    return _damp(f.places.sum(excess * -np.log(chance + TINY)) / 4)


def _nights_away(f: Facts) -> Floats:
    nights = f.places.nights
    surprise = np.log1p(f.window.last_day / (nights.counts[0] * nights.counts[1] + TINY))
    return _damp(f.places.sum(f.places.unusual * nights.both * surprise) / 3)


def _same_trips(f: Facts) -> Floats:
    """Visits to a place unusual for both within a day of each other: sightings can be few."""
    (one, two), day = f.places.any_hour, np.uint64(1)
    close = count_days(one & two) + sum(
        count_days(mine & (theirs << day | theirs >> day) & ~theirs) / 2
        for mine, theirs in ((one, two), (two, one))
    )
    by_chance = 3 * count_days(one) * count_days(two) / f.window.last_day
    return _damp(f.places.sum((f.places.unusual & (close > 0)) * (close - by_chance)))


def _differ(sizes: tuple[NDArray, NDArray], same: NDArray) -> NDArray:
    return (np.minimum(*sizes) > 0) & ~same


SIGNALS = {
    "volume": Signal("calls", lambda f: np.log1p(f.calls), 0.3),
    "tied": Signal("calls", lambda f: f.calls > 0),
    "least_share": Signal("calls", lambda f: np.sqrt(np.minimum(*f.traffic_shares)), 3),
    "most_share": Signal("calls", lambda f: np.sqrt(np.maximum(*f.traffic_shares))),
    "favourite": Signal("calls", _favourite, 4.5),
    "both_ways": Signal("calls", lambda f: np.minimum(*f.sent) / (f.calls + 2)),
    "circle": Signal("calls", lambda f: np.log1p(f.each(f.profiles.degree)).sum(axis=0)),
    "length": Signal("habits", _call_length),
    "regular": Signal("habits", lambda f: f.column("days") / (f.calls + 1)),
    "texts": _habit("texts_ab", "texts_ba"),
    "night": _habit("night"),
    "evening": _habit("evening"),
    "work": _habit("work"),
    "weekend": _habit("weekend"),
    "recent": _habit("recent"),
    "contacts": Signal("contacts", lambda f: np.log1p(f.over_contacts(f.contact_on_network))),
    "close_contacts": Signal(
        "contacts",
        lambda f: np.log1p(
            f.over_contacts(
                f.contact_on_network * np.log1p(f.contact_calls) / np.sqrt(f.contact_degree)
            )
        ),
        0.7,
    ),
    "outside_contacts": Signal(
        "contacts",
        lambda f: np.log1p(f.over_contacts(~f.contact_on_network / (f.contact_degree - 1))),
        0.7,
    ),
    "same_account": Signal("account", lambda f: f.same_account & f.on_family_plan[0], 6),
    "account_size": Signal("account", lambda f: f.same_account * np.log1p(f.account_sizes[0])),
    "other_plans": Signal("account", lambda f: ~f.same_account * np.sum(f.on_family_plan, axis=0)),
    "one_prepaid": Signal("account", lambda f: np.count_nonzero(f.account_sizes, axis=0) == 1),
    "both_prepaid": Signal("account", lambda f: np.maximum(*f.account_sizes) == 0),
    "joined_together": Signal("account", _joined_together),
    "same_address": Signal(
        "address", lambda f: f.same_address & (f.address_sizes[0] <= f.profiles.largest_home), 7
    ),
    "address_size": Signal("address", lambda f: f.same_address * np.log1p(f.address_sizes[0])),
    "other_address": Signal("address", lambda f: _differ(f.address_sizes, f.same_address), -4),
    "apart": Signal("places", lambda f: f.places.apart),
    "same_places": Signal("places", _same_places, 4.5),
    "same_nights": Signal("places", lambda f: f.places.sum(np.minimum(*f.places.nights.shares))),
    "same_days": Signal("places", lambda f: f.places.sum(np.minimum(*f.places.weekdays.shares))),
    "lesser_places": Signal("places", _lesser_places, 0.7),
    "haunts": Signal("places", _haunts),
    "seclusion": Signal("places", _seclusion),
    "both_moved": Signal("places", lambda f: np.logical_and(*f.places.moved)),
    "one_moved": Signal("places", lambda f: np.logical_xor(*f.places.moved)),
    "nights_away": Signal("trips", _nights_away, 1),
    "same_trips": Signal("trips", _same_trips),
    "one_away": Signal("trips", lambda f: f.places.one_away / (f.places.nights_seen + 3)),
    "nights": Signal("trips", lambda f: _coincidence(f, f.places.nights, f.places.nights_seen)),
    "outings": Signal("trips", lambda f: _coincidence(f, f.places.leisure, f.places.leisure_seen)),
    # A line that calls more is also seen more. Both views know it, so that it counts only once.
    "least_seen": Signal("coverage", lambda f: np.log1p(np.minimum(*f.places.presence))),
    "most_seen": Signal("coverage", lambda f: np.log1p(np.maximum(*f.places.presence))),
}
NAMES = list(SIGNALS)
TOPIC_OF = np.array([signal.topic for signal in SIGNALS.values()])


def measure(facts: Facts) -> Floats:
    """One row per signal, one column per pair."""
    return np.array([signal.value(facts) for signal in SIGNALS.values()], np.float32)
