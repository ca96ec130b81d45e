"""What changes in a month, and on which day: moves, and people who join or leave the network."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from hearthline.months import add_months
from hearthline.simulate.land import Bools, Ints
from hearthline.simulate.people import CityPeople
from hearthline.simulate.traits import Traits


@dataclass(frozen=True)
class Changes:
    """Each person's state before their change this month, and the day of that change.

    `CityPeople` holds the state at the end of the month.
    """

    month: date
    start: int  # the month's first day, counted from the start of the simulation
    days: int
    day: Ints  # the day of the month, from 0, on which the person's move or switch happens
    was_subscribed: Bools
    old_number: NDArray[np.uint64]
    old_residence: Ints


def change_days(share: float, days: int, traits: Traits, name: str, *keys: Ints | int) -> Ints:
    """Choose each change's day of the month: a random later day for `share` of them, else 0."""
    day = traits.some(share, f"{name} in mid-month", *keys).astype(int)
    if share:
        day *= 1 + traits.below(days - 1, f"day of {name}", *keys)
    return day


def advance(people: CityPeople, first: date, month: date, traits: Traits) -> Changes:
    """Bring `people` to the end of `month`. Nothing changes in the first month."""
    start, days = (month - first).days, (add_months(month, 1) - month).days
    was_subscribed, old_number = people.subscribed.copy(), people.number.copy()
    old_residence, day = people.residence(), np.zeros(len(people), int)
    if month != first:
        givers, takers = people.live_through(month)
        # Housemates who move or switch networks do so on the same day.
        day = change_days(people.city.mid_month, days, traits, "change", start, people.home)
        day[takers] = np.maximum(day[takers], day[givers])  # a number has one holder at a time
        joined = people.subscribed & ~was_subscribed
        people.activated_on[joined] += day[joined]
    return Changes(month, start, days, day, was_subscribed, old_number, old_residence)
