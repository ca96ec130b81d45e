"""Where everyone is in each part of a day: at home, at work, out, or away on a trip."""

import numpy as np
from numpy.random import Generator

from hearthline.simulate.changes import Changes
from hearthline.simulate.land import Bools, Floats, Ints, Spot, place_at, square_of
from hearthline.simulate.people import NONE, People
from hearthline.simulate.traits import Traits

HOUR, DAY = 3_600, 86_400
AT_HOME = -2
LAST_NIGHT, DAYTIME, EVENING, TONIGHT = range(4)
PART = np.array([LAST_NIGHT] * 8 + [DAYTIME] * 10 + [EVENING] * 4 + [TONIGHT] * 2)  # by hour
DEPARTURE_DAYS = 12  # holidays begin over this many days

Trip = tuple[Ints, Ints, Ints, Ints]  # who goes, their first day, the day they are back, and where


class Whereabouts:
    """Everyone's place in each part of one day, stepping through a month."""

    def __init__(self, people: People, changes: Changes, traits: Traits, rng: Generator) -> None:
        self._people, self._changes, self._rng = people, changes, rng
        homes, everyone = len(people.home_antenna), np.arange(len(people))
        self._new_residence, self._residence = people.residence(), changes.old_residence.copy()
        self._home, self._spare, self._family_haunt = self._residence
        self._movers = np.flatnonzero(self._new_residence[0] != self._home)
        self._move_house(0)
        self._work = place_at(people.work_antenna, Spot.WORKPLACE, people.workplace)
        self._haunt = place_at(people.haunt, Spot.OWN_HAUNT, everyone)
        # Trips: a family's, which not every member joins, and each person's own.
        travels = (rng.random(homes) < 0.2)[people.home] & (rng.random(len(people)) < 0.8)
        self._trips = [
            self._plan(np.flatnonzero(travels), people.home, Spot.FAMILY_TRIP),
            self._plan(self._some(0.15), everyone, Spot.OWN_TRIP),
            self._holidays(traits),
        ]
        self._where = np.full((4, len(people)), AT_HOME)
        self._where[TONIGHT] = self._beds(-1)

    def _some(self, share: float | Floats) -> Ints:
        return np.flatnonzero(self._rng.random(len(self._people), np.float32) < share)

    def _plan(self, who: Ints, party: Ints, spot: Spot) -> Trip:
        parties, party = np.unique(party[who], return_inverse=True)
        start = self._rng.integers(-1, self._changes.days, len(parties))
        end = start + self._rng.geometric(0.3, len(parties))
        antenna = self._people.land.anywhere(len(parties), self._rng)
        return who, start[party], end[party], place_at(antenna, spot, parties)[party]

    def _holidays(self, traits: Traits) -> Trip:
        people, city = self._people, self._people.city
        who = np.flatnonzero(traits.some(city.holiday_homes, "holiday", people.home))
        who = who[~traits.some(city.holiday_stay_behind, "stays behind", who)]
        home = people.home[who]
        start = city.holiday_day + traits.below(DEPARTURE_DAYS, "departure", home)
        start -= self._changes.start
        square = traits.below(people.land.antennas, "resort", home)
        spot = np.where(traits.some(city.holiday_abroad, "abroad", home), Spot.ABROAD, Spot.HOLIDAY)
        return who, start, start + city.holiday_length, place_at(square, spot, home)

    def _move_house(self, day: int) -> None:
        moving = self._movers[self._changes.day[self._movers] == day]
        self._residence[:, moving] = self._new_residence[:, moving]

    def _hosts_home(self, guests: Ints) -> Ints:
        home = self._home[self._people.host[guests]]
        return np.where(home == self._home[guests], AT_HOME, home)

    def _travel(self, where: Ints, day: int) -> Ints:
        for who, start, end, place in self._trips:
            away = (start <= day) & (day < end)
            where[who[away]] = place[away]
        return where

    def _beds(self, day: int) -> Ints:
        people, beds = self._people, np.full(len(self._people), AT_HOME)
        guests = self._some(people.stays)
        beds[guests] = self._hosts_home(guests)
        working = np.flatnonzero(people.night_shift)
        working = working[self._rng.random(len(working)) < 0.45]
        beds[working] = self._work[working]
        return self._travel(beds, day)

    def begin(self, day: int, weekend: bool) -> None:
        people, where = self._people, self._where
        self._move_house(day)
        where[LAST_NIGHT] = where[TONIGHT]
        where[TONIGHT] = self._beds(day)
        for part in (DAYTIME, EVENING):
            where[part] = AT_HOME
            outing = self._rng.random(len(people.home_antenna), np.float32)
            together = np.flatnonzero((outing < (0.25 if weekend else 0.06))[people.home])
            where[part, together] = self._family_haunt[together]
            out = self._some(0.25)
            where[part, out] = np.where(
                self._rng.random(len(out)) < 0.25, self._hosts_home(out), self._haunt[out]
            )
        at_work = self._some(0.15 if weekend else 0.9)
        at_work = at_work[(people.workplace[at_work] != NONE) & ~people.night_shift[at_work]]
        where[DAYTIME, at_work] = self._work[at_work]
        self._travel(where[DAYTIME], day - 1)
        self._travel(where[EVENING], day)

    def locate(self, person: Ints, second: Ints, left_at_home: Bools) -> tuple[Ints, Ints]:
        """The site that serves each handset, at times one beside the nearest, and its place."""
        rng, where = self._rng, self._where[PART[second % DAY // HOUR], person]
        where[left_at_home] = AT_HOME
        place = np.where(where == AT_HOME, self._home[person], where)
        handed_over = rng.random(len(person)) < self._people.handover[person]
        antenna = np.where(handed_over & (where == AT_HOME), self._spare[person], square_of(place))
        stray = rng.random(len(person)) < np.where(where == AT_HOME, 0.02, 0.12)
        antenna[stray] = self._people.land.beside(antenna[stray], rng)
        return antenna, place
