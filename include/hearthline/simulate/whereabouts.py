"""Where everyone is in each part of a day: at home, at work, out, or away on a trip."""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from hearthline.simulate.changes import Changes
from hearthline.simulate.land import Bools, Floats, Ints, Spot, place_at, square_of
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.traits import Traits

HOUR, DAY = 3_600, 86_400
LAST_NIGHT, DAYTIME, EVENING, TONIGHT = range(4)
PART = np.array([LAST_NIGHT] * 8 + [DAYTIME] * 10 + [EVENING] * 4 + [TONIGHT] * 2)  # by hour
DEPARTURE_DAYS = 12  # holidays begin over this many days


class At(IntEnum):
    """Each of the places that a person goes to."""

    HOME = 0
    HOSTS_HOME = 1
    WORK = 2
    FAMILY_HAUNT = 3
    OWN_HAUNT = 4
    FAMILY_TRIP = 5
    OWN_TRIP = 6
    HOLIDAY = 7


Trip = tuple[Ints, Ints, Ints, At]  # who goes, their first day, the day they are back, and where


class Whereabouts:
    """Everyone's place in each part of one day, stepping through a month."""

    def __init__(
        self, people: CityPeople, changes: Changes, traits: Traits, rng: Generator
    ) -> None:
        self._people, self._changes, self._rng = people, changes, rng
        homes, everyone = len(people.home_antenna), np.arange(len(people))
        self._places = np.zeros((len(At), len(people)), np.int64)  # a row for each member of `At`
        self._places[At.WORK] = place_at(people.work_antenna, Spot.WORKPLACE, people.workplace)
        self._places[At.OWN_HAUNT] = place_at(people.haunt, Spot.OWN_HAUNT, everyone)
        self._spare, residence = np.zeros(len(people), np.int32), people.residence()
        self._settle(everyone, changes.old_residence)
        self._movers = np.flatnonzero(residence[0] != self._places[At.HOME])
        self._movers_residence = residence[:, self._movers]
        self._move_house(0)
        # Trips: a family's, which not every member joins, and each person's own.
        travels = (rng.random(homes) < 0.2)[people.home] & (rng.random(len(people)) < 0.8)
        self._trips = [
            self._plan(np.flatnonzero(travels), people.home, At.FAMILY_TRIP),
            self._plan(self._some(0.15), everyone, At.OWN_TRIP),
            self._holidays(traits),
        ]
        self._where = np.full((4, len(people)), At.HOME, np.int8)
        self._where[TONIGHT] = self._beds(-1)

    def _some(self, share: float | Floats) -> Ints:
        return np.flatnonzero(self._rng.random(len(self._people), np.float32) < share)

    def _plan(self, who: Ints, party: Ints, trip: At) -> Trip:
        parties, party = np.unique(party[who], return_inverse=True)
        start = self._rng.integers(-1, self._changes.days, len(parties))
        end = start + self._rng.geometric(0.3, len(parties))
        antenna = self._people.land.anywhere(len(parties), self._rng)
        self._places[trip, who] = place_at(antenna, Spot[trip.name], parties)[party]
        return who, start[party], end[party], trip

    def _holidays(self, traits: Traits) -> Trip:
        people, city = self._people, self._people.city
        who = np.flatnonzero(traits.some(city.holiday_homes, "holiday", people.home))
        who = who[~traits.some(city.holiday_stay_behind, "stays behind", who)]
        home = people.home[who]
        start = city.holiday_day + traits.below(DEPARTURE_DAYS, "departure", home)
        start -= self._changes.start
        square = traits.below(people.land.antennas, "resort", home)
        spot = np.where(traits.some(city.holiday_abroad, "abroad", home), Spot.ABROAD, Spot.HOLIDAY)
        self._places[At.HOLIDAY, who] = place_at(square, spot, home)
        return who, start, start + city.holiday_length, At.HOLIDAY

    def _settle(self, who: Ints, residence: Ints) -> None:
        places = self._places
        places[At.HOME, who], self._spare[who], places[At.FAMILY_HAUNT, who] = residence
        places[At.HOSTS_HOME] = places[At.HOME, self._people.host]

    def _move_house(self, day: int) -> None:
        if (today := self._changes.day[self._movers] == day).any():
            self._settle(self._movers[today], self._movers_residence[:, today])

    def _travel(self, where: Ints, day: int) -> Ints:
        for who, start, end, trip in self._trips:
            away = (start <= day) & (day < end)
            where[who[away]] = trip
        return where

    def _beds(self, day: int) -> Ints:
        people, beds = self._people, np.full(len(self._people), At.HOME, np.int8)
        beds[self._some(people.stays)] = At.HOSTS_HOME
        working = np.flatnonzero(people.night_shift)
        working = working[self._rng.random(len(working)) < 0.45]
        beds[working] = At.WORK
        return self._travel(beds, day)

    def begin(self, day: int, weekend: bool) -> None:
        people, where = self._people, self._where
        self._move_house(day)
        where[LAST_NIGHT] = where[TONIGHT]
        where[TONIGHT] = self._beds(day)
        for part in (DAYTIME, EVENING):
            where[part] = At.HOME
            outing = self._rng.random(len(people.home_antenna), np.float32)
            together = np.flatnonzero((outing < (0.25 if weekend else 0.06))[people.home])
            where[part, together] = At.FAMILY_HAUNT
            out = self._some(0.25)
            where[part, out] = np.where(
                self._rng.random(len(out)) < 0.25, At.HOSTS_HOME, At.OWN_HAUNT
            )
        at_work = self._some(0.15 if weekend else 0.9)
        at_work = at_work[(people.workplace[at_work] != NONE) & ~people.night_shift[at_work]]
        where[DAYTIME, at_work] = At.WORK
        self._travel(where[DAYTIME], day - 1)
        self._travel(where[EVENING], day)

    def locate(self, person: Ints, second: Ints, left_at_home: Bools) -> tuple[Ints, Ints]:
        """Return each handset's serving site, which at times is a neighbour, and its place."""
        rng, where = self._rng, self._where[PART[second % DAY // HOUR], person]
        where[left_at_home] = At.HOME
        place = self._places[where, person]
        at_home = place == self._places[At.HOME, person]
        handed_over = rng.random(len(person)) < self._people.handover[person]
        antenna = np.where(handed_over & at_home, self._spare[person], square_of(place))
        stray = rng.random(len(person)) < np.where(at_home, 0.02, 0.12)
        antenna[stray] = self._people.land.beside(antenna[stray], rng)
        return antenna, place
