"""Generate a month's calls and sightings, one day at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hearthline.simulate.changes import Changes
from hearthline.simulate.contacts import HABITS, REVERSED_HABITS, Contacts, Kind
from hearthline.simulate.land import Bools, Floats, Ints
from hearthline.simulate.lines import Dialling
from hearthline.simulate.network import RadioNetwork
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.usage import Usage
from hearthline.simulate.whereabouts import DAY, HOUR, Whereabouts

# The relative frequency of calls (`RHYTHM`) and of sightings (`SIGHTED`) in each hour from
# midnight.
RHYTHM = np.array(
    [27, 14, 7, 4, 5, 8, 18, 33, 56, 75, 86, 92, 94, 92, 90, 91, 94, 97, 99, 97, 93, 84, 68, 48]
)
SIGHTED = np.array([5] * 6 + [1] * 16 + [5] * 2)


@dataclass(frozen=True)
class Calls:
    caller: Ints
    callee: Ints
    second: Ints  # since the month began, in order
    is_text: Bools
    seconds: Ints  # 0 for a missed call
    antenna: Ints  # NONE when the caller is off the network


@dataclass(frozen=True)
class SightingRows:
    line: Ints
    second: Ints
    antenna: Ints


class Month:
    """Iterating over it yields each day's calls and sightings."""

    def __init__(
        self,
        people: CityPeople,
        contacts: Contacts,
        network: RadioNetwork,
        changes: Changes,
        dialling: Dialling,
        rng: Generator,
    ) -> None:
        self._people, self._contacts, self._rng, city = people, contacts, rng, people.city
        self._network, self._dialling, self._lines = network, dialling, dialling.lines
        month, self._start, self._days = changes.month, changes.start, changes.days
        self._weekend = [(month + timedelta(day)).weekday() >= 5 for day in range(self._days)]
        self._whereabouts = Whereabouts(people, changes, dialling.traits, rng)
        self._usage = Usage(people, dialling.traits, month)
        self._ours = self._lines.ours()
        subscribed = np.bincount(self._lines.person[self._ours], minlength=len(people)) > 0
        self._subscribers = np.flatnonzero(subscribed)

        habits = [(REVERSED_HABITS if city.reversed_habits else HABITS)[kind] for kind in Kind]
        self._kind, volume = contacts.this_month(habits, subscribed)
        self._seconds = np.array([habit.seconds for habit in habits])
        self._peak = np.array([habit.peak for habit in habits])
        on_weekends = np.array([habit.weekend for habit in habits], np.float32)[self._kind]
        self._volume = [np.cumsum(each, dtype=float) for each in (volume, volume * on_weekends)]
        total = sum(self._volume[weekend][-1:].sum() for weekend in self._weekend)
        self._call_scale = city.calls * city.call_multiplier * subscribed.sum() / (total or 1)

        self._visibility = np.cumsum(people.visibility[self._lines.person[self._ours]])
        self._sighting_scale = city.sightings / self._days

    def __iter__(self) -> Iterator[tuple[Calls, SightingRows]]:
        for day, weekend in enumerate(self._weekend):
            self._whereabouts.begin(day, weekend)
            yield self._calls(day, weekend), self._sightings(day)

    def _draw(self, running_total: Floats, scale: float) -> Ints:
        """Each index a Poisson number of times, with its weight times `scale` as the mean."""
        total = running_total[-1:].sum()
        points = np.sort(self._rng.uniform(0, total, self._rng.poisson(total * scale)))
        return np.searchsorted(running_total, points, side="right")

    def _clock(self, by_hour: Floats, count: int) -> Ints:
        hour = self._rng.choice(24, count, p=by_hour / by_hour.sum())
        return hour * HOUR + self._rng.integers(0, HOUR, count)

    def _calls(self, day: int, weekend: bool) -> Calls:
        contacts, rng = self._contacts, self._rng
        tie = self._draw(self._volume[weekend], self._call_scale)
        kind, count = self._kind[tie], len(tie)
        forward = rng.random(count) < contacts.lean[tie]
        a, b = contacts.a[tie], contacts.b[tie]
        caller, callee = np.where(forward, a, b), np.where(forward, b, a)
        is_text = rng.random(count) < contacts.texts[tie]
        length = self._seconds[kind] * contacts.length[tie] * rng.lognormal(0, 0.9, count)
        seconds = np.ceil(length).astype(int) * (rng.random(count) > 0.07)

        # Of two times drawn from the city's rhythm, a tie takes the one nearer its own peak.
        one, other = self._clock(RHYTHM, count), self._clock(RHYTHM, count)
        peak = (self._peak[kind] + contacts.hour_shift[tie]) * HOUR
        nearer = np.cos((one - peak) * 2 * np.pi / DAY) > np.cos((other - peak) * 2 * np.pi / DAY)
        second = np.where(nearer | (rng.random(count) < 0.3), one, other)

        columns: list[NDArray[Any]] = [caller, callee, tie, second, is_text, seconds]
        if self._people.city.mass_texter:
            to = self._subscribers[1:][day :: self._days]
            sent = self._clock(RHYTHM, len(to))
            texts = np.broadcast_arrays(self._subscribers[:1], to, NONE, sent, True, 0)
            columns = [np.concatenate(parts) for parts in zip(columns, texts, strict=True)]
        order = np.argsort(columns[3], stable=True)
        return self._record(day, *(column[order] for column in columns))

    def _record(
        self,
        day: int,
        caller: Ints,
        callee: Ints,
        tie: Ints,
        second: Ints,
        is_text: Bools,
        seconds: Ints,
    ) -> Calls:
        """Turn calls between people into the records between lines that the operator sees."""
        happens = self._usage.calls(caller, callee, second)
        if self._people.city.changed_numbers:
            happens &= ~self._lost_touch(caller, callee, tie, day)
        chance = self._usage.chances(len(tie))
        caller = self._dialling.line(caller, tie, chance[0], day)
        callee = self._dialling.line(callee, tie, chance[1], day)
        ours = self._lines.is_open(caller, day)
        happens &= ours | self._lines.is_open(callee, day)
        ours &= happens
        second = day * DAY + second
        antenna = np.full(len(caller), NONE)
        antenna[ours] = self._antenna(caller[ours], second[ours])
        columns: list[NDArray[Any]] = [caller, callee, second, is_text, seconds, antenna]
        return Calls(*(column[happens] for column in columns))

    def _lost_touch(self, caller: Ints, callee: Ints, tie: Ints, day: int) -> Bools:
        """Calls on ties that ended when one of the two changed number. Families keep in touch."""
        dialling, share = self._dialling, self._people.city.change_loses_contacts
        changed = dialling.has_renumbered(caller, day) | dialling.has_renumbered(callee, day)
        can_end = (tie != NONE) & (self._kind[tie] != Kind.FAMILY)
        return np.asarray(changed & can_end & dialling.traits.some(share, "loses touch", tie))

    def _sightings(self, day: int) -> SightingRows:
        drawn = self._draw(self._visibility, self._sighting_scale)
        line = self._rng.permutation(self._ours[drawn])
        second = day * DAY + np.sort(self._clock(SIGHTED, len(line)))
        seen = self._lines.is_open(line, day) & self._usage.sightings(self._lines, line, second)
        line, second = line[seen], second[seen]
        antenna = self._antenna(line, second)
        served = antenna != NONE
        return SightingRows(line[served], second[served], antenna[served])

    def _antenna(self, line: Ints, second: Ints) -> Ints:
        lines = self._lines
        site, place = self._whereabouts.locate(lines.person[line], second, lines.stays_home[line])
        return self._network.antenna(lines, line, site, place, self._start * DAY + second)
