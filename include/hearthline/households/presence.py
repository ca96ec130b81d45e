"""Measure a line's presence at a place: its days there, weighted by what the hour says of home."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import inlined, popcount, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.places import Masks
from hearthline.graph.window import DAYS, Int32s, Window

# What a sighting counts for, beside 1 for a night: roughly how much likelier it is to be at home
# than anywhere else. Results hardly depend on them.
SHOULDER_HOURS, WEEKEND_DAY, WEEKDAY = 0.4, 0.25, 0.05


def day_mask(days: Iterable[int]) -> Masks:
    bits = sum(1 << day for day in days)
    return np.array([bits % 2**64, bits >> 64], np.uint64)


class Sightings(NamedTuple):
    """`Places` and its calendar, in a form that compiled loops can take."""

    start: NDArray[np.int64]
    place: Int32s
    nights: Masks
    shoulders: Masks
    days: Masks
    weekend: Masks
    onward: Masks  # row `d` has the days from `d` on
    last_month: int  # the first day of the month before this one, or 0
    this_month: int
    last_day: int

    @classmethod
    def of(cls, window: Window) -> Self:
        places = window.places
        weekend = day_mask(d for d in range(DAYS) if (window.day_zero.weekday() + d) % 7 >= 5)
        onward = np.packbits(~np.tri(DAYS + 1, DAYS, -1, np.bool_), axis=1, bitorder="little")
        last_month, this_month = (0, 0, *window.month_starts)[-2:]
        masks = places.nights, places.shoulders, places.days, weekend, onward.view(np.uint64)
        arrays = map(frozen, (places.start, places.antenna, *masks))
        return cls(*arrays, last_month, this_month, window.last_day)  # type: ignore[call-arg, arg-type]


@inlined
def prefetch_entries(seen: Sightings, line: int) -> None:
    """Start loading a line's entries. Its `start` should have been prefetched some steps before."""
    for entry in (seen.start[line], seen.start[line + 1] - 1):
        prefetch(seen.place, entry)
        prefetch(seen.nights, entry)
        prefetch(seen.shoulders, entry)
        prefetch(seen.days, entry)


@inlined
def presence(seen: Sightings, entry: int, since: int, stop: int = DAYS) -> float:
    """The presence of one entry of `Places`, on the days from `since` to before `stop`."""
    total = 0.0
    for word in range(2):
        period = seen.onward[since, word] & ~seen.onward[stop, word]
        days = seen.days[entry, word] & period
        total += (
            popcount(seen.nights[entry, word] & period)
            + SHOULDER_HOURS * popcount(seen.shoulders[entry, word] & period)
            + WEEKEND_DAY * popcount(days & seen.weekend[word])
            + WEEKDAY * popcount(days & ~seen.weekend[word])
        )
    return total
