"""A month, day by day: where everyone is, and the calls and sightings that this leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hearthline.months import add_months
from hearthline.simulate.contacts import HABITS, REVERSED_HABITS, Contacts, Kind
from hearthline.simulate.land import Floats, Ints
from hearthline.simulate.people import NONE, People

HOUR, DAY = 3_600, 86_400
AT_HOME = -2
# By hour from midnight: how likely a call is, how likely a sighting, and the part of the day.
RHYTHM = np.array(
    [27, 14, 7, 4, 5, 8, 18, 33, 56, 75, 86, 92, 94, 92, 90, 91, 94, 97, 99, 97, 93, 84, 68, 48]
)
SIGHTED = np.array([5] * 6 + [1] * 16 + [5] * 2)
LAST_NIGHT, DAYTIME, EVENING, TONIGHT = range(4)
PART = np.array([LAST_NIGHT] * 8 + [DAYTIME] * 10 + [EVENING] * 4 + [TONIGHT] * 2)


@dataclass(frozen=True)
class Calls:
    caller: Ints
    callee: Ints
    second: Ints  # since the month began, in order
    is_text: NDArray[np.bool_]
    seconds: Ints  # 0 for a missed call
    antenna: Ints  # NONE when the caller is off the network


@dataclass(frozen=True)
class Sightings:
    person: Ints
    second: Ints
    antenna: Ints


class Whereabouts:
    """Everyone's antenna in each part of one day, stepping through a month."""

    def __init__(self, people: People, days: int, rng: Generator) -> None:
        self._people, self._rng = people, rng
        homes = len(people.home_antenna)
        self._home = people.home_antenna[people.home]
        self._spare = people.home_spare[people.home]
        self._family_haunt = people.home_haunt[people.home]
        self._host = np.where(
            people.home[people.host] == people.home, AT_HOME, self._home[people.host]
        )
        # Trips: a family's, which not every member joins, and each person's own.
        travels = (rng.random(homes) < 0.2)[people.home] & (rng.random(len(people)) < 0.8)
        self._trips = [
            self._plan(np.flatnonzero(travels), people.home, days),
            self._plan(self._some(0.15), np.arange(len(people)), days),
        ]
        self._where = np.full((4, len(people)), AT_HOME, np.int32)
        self._where[TONIGHT] = self._beds(-1)

    def _some(self, share: float | Floats) -> Ints:
        return np.flatnonzero(self._rng.random(len(self._people), np.float32) < share)

    def _plan(self, who: Ints, party: Ints, days: int) -> tuple[Ints, Ints, Ints, Ints]:
        parties, party = np.unique(party[who], return_inverse=True)
        start = self._rng.integers(-1, days, len(parties))
        end = start + self._rng.geometric(0.3, len(parties))
        antenna = self._people.land.anywhere(len(parties), self._rng)
        return who, start[party], end[party], antenna[party]

    def _travel(self, where: Ints, day: int) -> Ints:
        for who, start, end, antenna in self._trips:
            away = (start <= day) & (day < end)
            where[who[away]] = antenna[away]
        return where

    def _beds(self, day: int) -> Ints:
        people, beds = self._people, np.full(len(self._people), AT_HOME, np.int32)
        guests = self._some(people.stays)
        beds[guests] = self._host[guests]
        working = np.flatnonzero(people.night_shift)
        working = working[self._rng.random(len(working)) < 0.45]
        beds[working] = people.work_antenna[working]
        return self._travel(beds, day)

    def begin(self, day: int, weekend: bool) -> None:
        people, where = self._people, self._where
        where[LAST_NIGHT] = where[TONIGHT]
        where[TONIGHT] = self._beds(day)
        for part in (DAYTIME, EVENING):
            where[part] = AT_HOME
            outing = self._rng.random(len(people.home_antenna), np.float32)
            together = np.flatnonzero((outing < (0.25 if weekend else 0.06))[people.home])
            where[part, together] = self._family_haunt[together]
            out = self._some(0.25)
            where[part, out] = np.where(
                self._rng.random(len(out)) < 0.25, self._host[out], people.haunt[out]
            )
        at_work = self._some(0.15 if weekend else 0.9)
        at_work = at_work[(people.workplace[at_work] != NONE) & ~people.night_shift[at_work]]
        where[DAYTIME, at_work] = people.work_antenna[at_work]
        self._travel(where[DAYTIME], day - 1)
        self._travel(where[EVENING], day)

    def antenna(self, person: Ints, second: Ints) -> Ints:
        """The antenna that serves each person then: now and again, one beside the nearest."""
        rng, where = self._rng, self._where[PART[second % DAY // HOUR], person]
        handed_over = rng.random(len(person)) < self._people.handover[person]
        at_home = np.where(handed_over, self._spare[person], self._home[person])
        antenna = np.where(where == AT_HOME, at_home, where)
        stray = rng.random(len(person)) < np.where(where == AT_HOME, 0.02, 0.12)
        antenna[stray] = self._people.land.beside(antenna[stray], rng)
        return antenna


class Month:
    def __init__(self, people: People, contacts: Contacts, month: date, rng: Generator) -> None:
        self._people, self._contacts, self._rng, city = people, contacts, rng, people.city
        self.days = (add_months(month, 1) - month).days
        self._weekend = [(month + timedelta(day)).weekday() >= 5 for day in range(self.days)]
        self._whereabouts = Whereabouts(people, self.days, rng)
        self._lines = np.flatnonzero(people.subscribed)

        habits = [(REVERSED_HABITS if city.reversed_habits else HABITS)[kind] for kind in Kind]
        self._kind, volume = contacts.this_month(habits)
        self._seconds = np.array([habit.seconds for habit in habits])
        self._peak = np.array([habit.peak for habit in habits])
        on_weekends = np.array([habit.weekend for habit in habits], np.float32)[self._kind]
        self._volume = [np.cumsum(each, dtype=float) for each in (volume, volume * on_weekends)]
        total = sum(self._volume[weekend][-1:].sum() for weekend in self._weekend)
        self._call_scale = city.calls * city.call_multiplier * len(self._lines) / (total or 1)

        self._visibility = np.cumsum(people.visibility[self._lines])
        self._sighting_scale = city.sightings / self.days

    def __iter__(self) -> Iterator[tuple[Calls, Sightings]]:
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

        columns = [caller, callee, second, is_text, seconds]
        if self._people.city.mass_texter:
            to = self._lines[1:][day :: self.days]
            texts = np.broadcast_arrays(self._lines[:1], to, self._clock(RHYTHM, len(to)), True, 0)
            columns = [np.concatenate(parts) for parts in zip(columns, texts, strict=True)]
        order = np.argsort(columns[2], stable=True)
        caller, callee, second, is_text, seconds = (column[order] for column in columns)

        ours = caller < len(self._people)
        ours[ours] = self._people.subscribed[caller[ours]]
        antenna = np.full(len(caller), NONE)
        antenna[ours] = self._whereabouts.antenna(caller[ours], second[ours])
        return Calls(caller, callee, day * DAY + second, is_text, seconds, antenna)

    def _sightings(self, day: int) -> Sightings:
        drawn = self._draw(self._visibility, self._sighting_scale)
        person = self._rng.permutation(self._lines[drawn])
        second = day * DAY + np.sort(self._clock(SIGHTED, len(person)))
        return Sightings(person, second, self._whereabouts.antenna(person, second))
