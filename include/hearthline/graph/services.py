"""Find service numbers and bulk senders by their behaviour, and leave their traffic out."""

from dataclasses import fields, replace

import numpy as np

from hearthline.graph.window import Pairs, Window
from hearthline.settings.households import HouseholdSettings

ONE_WAY_SHARE = 0.8  # of a service's contacts, at least this share never call back or are called
USUAL_REACH_TIMES = 8  # a service reaches this many times the subscribers that a usual line does
BEYOND_DOUBT_TIMES = 25  # this many times further again, answers no longer make it a person
PERSONAL_CALLS = 3  # voice calls each way that mark a tie as personal


def without_services(window: Window, settings: HouseholdSettings) -> tuple[Window, int]:
    """Drop the pairs of numbers that reach far more subscribers than people do, mostly one way.

    Returns the rest, and how many such numbers there were. A subscriber who works from their
    phone also has a home, so their ties with several calls each way stay.
    """
    pairs, lines = window.pairs, len(window.lines)
    one_way = (pairs.calls_ab + pairs.texts_ab == 0) | (pairs.calls_ba + pairs.texts_ba == 0)

    def reach(chosen: np.ndarray | bool) -> np.ndarray:
        ends = pairs.a[chosen & (pairs.b < lines)], pairs.b[chosen & (pairs.a < lines)]
        return np.bincount(np.concatenate(ends), minlength=window.nodes)

    reached = reach(True)
    active = reached[:lines][reached[:lines] > 0]
    usual = np.median(active) if len(active) else 0
    limit = max(settings.service_contacts, USUAL_REACH_TIMES * usual)
    service = (reached >= limit) & (reach(one_way) >= ONE_WAY_SHARE * reached)
    service |= reached >= BEYOND_DOUBT_TIMES * limit
    if not service.any():
        return window, 0
    personal = (pairs.b < lines) & (np.minimum(pairs.calls_ab, pairs.calls_ba) >= PERSONAL_CALLS)
    keep = personal | ~(service[pairs.a] | service[pairs.b])
    kept = Pairs(**{field.name: getattr(pairs, field.name)[keep] for field in fields(pairs)})
    return replace(window, pairs=kept), int(service.sum())
