"""Find service numbers and bulk senders by their behaviour, and leave their traffic out."""

from dataclasses import replace
from functools import partial

import numpy as np

from hearthline.graph.groups import at_both_ends
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Pairs, Window
from hearthline.settings.households import HouseholdSettings

# Chosen values, checked only through the accuracy on generated cities.
ONE_WAY_SHARE = 0.8  # of a service's contacts, at least this share have traffic one way only
USUAL_REACH_TIMES = 8  # a service reaches this many times the subscribers that a usual line does
BEYOND_DOUBT_TIMES = 25  # at this many times that limit, it is a service even if people answer it
PERSONAL_CALLS = 3  # voice calls each way that mark a tie as personal


def without_services(window: Window, settings: HouseholdSettings) -> tuple[Window, int]:
    """Drop the pairs of numbers that reach far more subscribers than people do, mostly one way.

    Returns the rest, and how many such numbers there were. A subscriber who works from their
    phone also has a home, so their ties with several calls each way stay.
    """
    pairs, lines = window.pairs, len(window.lines)
    one_way = (pairs.calls_ab + pairs.texts_ab == 0) | (pairs.calls_ba + pairs.texts_ba == 0)

    def reach(chosen: np.ndarray) -> np.ndarray:
        ends = chosen & (pairs.b < lines), chosen & (pairs.a < lines)
        return at_both_ends(pairs, window.nodes, *ends)

    everyone = np.ones_like(one_way)
    reached, reached_one_way = side_by_side(partial(reach, everyone), partial(reach, one_way))
    active = reached[:lines][reached[:lines] > 0]
    usual = np.median(active) if len(active) else 0
    limit = max(settings.service_contacts, USUAL_REACH_TIMES * usual)
    service = (reached >= limit) & (reached_one_way >= ONE_WAY_SHARE * reached)
    service |= reached >= BEYOND_DOUBT_TIMES * limit
    if not service.any():
        return window, 0
    personal = (pairs.b < lines) & (np.minimum(pairs.calls_ab, pairs.calls_ba) >= PERSONAL_CALLS)
    keep = np.flatnonzero(personal | ~(service[pairs.a] | service[pairs.b]))
    columns = pairs.a, pairs.b, *pairs.counts().values()
    kept = side_by_side(*(partial(each.take, keep[: len(each)]) for each in columns))
    return replace(window, pairs=Pairs(*kept)), int(service.sum())
