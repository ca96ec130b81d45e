"""Every signal that `learned` weighs. To add one, add a row to `SIGNALS`.

A signal is any number worked out from a pair's facts, the same whichever line comes first. Its
direction and shape are fitted each month, so it need only be informative.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import NO_DATE, Floats
from hearthline.households.facts import Facts
from hearthline.households.stays import LEISURE, NIGHT, WORK

Topic = Literal[
    "calls", "habits", "contacts", "account", "address", "daytime", "places", "trips", "coverage"
]
PLACE_TOPICS: tuple[Topic, ...] = ("daytime", "places", "trips")
# The numbers in this file are chosen, not fitted. Most only shape a signal, whose worth is fitted.
USUAL_OVERLAP = 0.3  # of sites: nearly all housemates have more, and most other pairs less
USUAL_LOG_ODDS = -6.0  # of a pair whose signals are all 0, in a month with too little to fit to


@dataclass(frozen=True)
class Signal:
    topic: Topic
    value: Callable[[Facts], NDArray]
    usual_weight: float = 0  # a rule of thumb, for when there is too little data to fit to
    same_user_weight: float = 0  # towards two SIMs of one user, against two housemates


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


def _evidence(least: Floats, most: Floats) -> Floats:
    """How much there is to compare: about half the presence of either line."""
    return least * most / (least + most + 1e-6)


def apartness(least: Floats, most: Floats, overlap: Floats) -> Floats:
    """0 for lines whose sites overlap. Otherwise it grows with the sightings of both."""
    return np.log1p(_evidence(least, most)) * np.maximum(0, 1 - overlap / USUAL_OVERLAP)


def _sure(f: Facts) -> Floats:
    """From 0 with no sightings to compare, towards 1 with many."""
    evidence = _evidence(f.sites.least_presence, f.sites.most_presence)
    return evidence / (evidence + 0.5)


def _floored(ratio: Floats) -> Floats:
    """Even one person's SIMs can differ: one in thirty is taken to be left somewhere."""
    return np.log(0.03 + ratio)


def _log(ratio: Floats) -> Floats:
    return np.log(ratio + 1e-30)


def _crowd(f: Facts) -> Floats:
    """The log of the lines at their main site. Lines that were never seen get the usual crowd."""
    stays = f.profiles.stays
    residents = np.append(stays.residents, np.float32(0))
    crowd = np.maximum(*(residents[stays.homes[end, 0]] for end in (f.a, f.b)))
    return np.log1p(np.where(crowd > 0, crowd, f.profiles.usual_crowd))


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
    "same_workplace": Signal(
        "daytime", lambda f: np.log(np.maximum(1, f.sites.best[WORK])), same_user_weight=1
    ),
    "other_workplace": Signal("daytime", lambda f: _floored(f.sites.worst[WORK]), 0, 1),
    "work_meetings": Signal("daytime", lambda f: f.sites.meetings[WORK], same_user_weight=1),
    "same_places": Signal("places", lambda f: (f.sites.overlap - USUAL_OVERLAP) * _sure(f), 4.5),
    "apart": Signal("places", lambda f: apartness(*f.sites[:3]), -4),
    "beside": Signal("places", lambda f: f.sites.beside * _sure(f)),
    "night_sites": Signal("places", lambda f: f.sites.habits[NIGHT], 0.3),
    "night_best": Signal("places", lambda f: np.log(np.maximum(1, f.sites.best[NIGHT]))),
    "night_gaps": Signal("places", lambda f: _log(f.sites.gaps[NIGHT]), same_user_weight=1),
    "other_bed": Signal("places", lambda f: _floored(f.sites.worst[NIGHT]), same_user_weight=1),
    "leisure_sites": Signal("places", lambda f: f.sites.habits[LEISURE]),
    "leisure_gaps": Signal("places", lambda f: _log(f.sites.gaps[LEISURE])),
    "same_cells": Signal("places", lambda f: f.cells.same[0]),
    "alike_cells": Signal("places", lambda f: f.cells.alike[0]),
    "related_cells": Signal("places", lambda f: f.cells.related[0]),
    "same_lesser_cells": Signal("places", lambda f: f.cells.same[1]),
    "alike_lesser_cells": Signal("places", lambda f: f.cells.alike[1]),
    "related_lesser_cells": Signal("places", lambda f: f.cells.related[1]),
    "both_moved": Signal("places", lambda f: np.logical_and(*f.moved)),
    "one_moved": Signal("places", lambda f: np.logical_xor(*f.moved)),
    "night_meetings": Signal("trips", lambda f: f.sites.meetings[NIGHT], 0.3, 1),
    "leisure_meetings": Signal("trips", lambda f: f.sites.meetings[LEISURE]),
    "close_visits": Signal("trips", lambda f: f.sites.close_visits),
    "nights_apart": Signal("trips", lambda f: np.log1p(f.sites.lone_trips[NIGHT])),
    "leisure_apart": Signal("trips", lambda f: np.log1p(f.sites.lone_trips[LEISURE])),
    # A line that calls more is also seen more. Both views know it, so that it counts only once.
    "least_seen": Signal("coverage", lambda f: np.log1p(f.sites.least_presence)),
    "most_seen": Signal("coverage", lambda f: np.log1p(f.sites.most_presence)),
    "crowd": Signal("coverage", _crowd),
}
NAMES = list(SIGNALS)
TOPIC_OF = np.array([signal.topic for signal in SIGNALS.values()])


def measure(facts: Facts) -> Floats:
    """One row per signal, one column per pair."""
    values = np.empty((len(SIGNALS), len(facts.a)), np.float32)
    for row, signal in zip(values, SIGNALS.values(), strict=True):
        row[:] = signal.value(facts)
    return values
