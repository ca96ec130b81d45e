"""Who calls whom, and the habits of each kind of tie."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator

from hearthline.simulate.land import Bools, Floats, Ints
from hearthline.simulate.people import NONE, CityPeople

SERVICES = 200  # how many service numbers there are, such as taxis and banks


class Kind(IntEnum):
    """The relationship between the two ends of a tie."""

    FAMILY = 0
    RELATIVE = 1
    PARTNER = 2
    FRIEND = 3
    COLLEAGUE = 4
    NEIGHBOUR = 5
    SERVICE = 6
    SELF = 7


@dataclass(frozen=True)
class Habit:
    """How much, how long and when one kind of tie calls. The values below are chosen."""

    volume: float  # calls and texts, relative to other kinds of tie
    seconds: float  # the median length of a call
    peak: float  # the hour that calls lean towards
    weekend: float  # a weekend day's volume, relative to a weekday's


HABITS = {
    Kind.FAMILY: Habit(volume=2.6, seconds=42, peak=16.5, weekend=0.9),
    Kind.RELATIVE: Habit(volume=1.0, seconds=95, peak=18, weekend=1.3),
    Kind.PARTNER: Habit(volume=3.5, seconds=80, peak=20, weekend=1.0),
    Kind.FRIEND: Habit(volume=1.0, seconds=80, peak=20, weekend=1.2),
    Kind.COLLEAGUE: Habit(volume=1.0, seconds=60, peak=11.5, weekend=0.25),
    Kind.NEIGHBOUR: Habit(volume=0.6, seconds=50, peak=17, weekend=1.1),
    Kind.SERVICE: Habit(volume=0.25, seconds=70, peak=12, weekend=0.6),
    Kind.SELF: Habit(volume=0.5, seconds=20, peak=14, weekend=1.0),
}
REVERSED_HABITS = HABITS | {
    Kind.FAMILY: Habit(volume=0.7, seconds=110, peak=20.5, weekend=1.2),
    Kind.RELATIVE: Habit(volume=1.0, seconds=45, peak=16, weekend=0.9),
    Kind.FRIEND: Habit(volume=1.6, seconds=42, peak=16.5, weekend=0.9),
}


class Contacts:
    """One entry per tie. `a` is a person; `b` is one too, or a number outside the city."""

    def __init__(self, people: CityPeople, rng: Generator) -> None:
        self._people, self._rng = people, rng
        self._sociable = rng.gamma(3, 1 / 3, len(people))
        self._nodes = len(people)
        antenna, everyone = people.home_antenna, np.arange(len(people))
        kin = np.where(people.flatmate, NONE, people.clan)
        family = np.where(people.flatmate, NONE, people.home)
        circle = people.alike(5, blur=0.45, by_age=0.07)
        family_friends = people.alike_homes(people.land.regions(rng)[antenna], 2, blur=0.4)
        ties = [
            (Kind.RELATIVE, self._among(family, reach=8, chance=0.88, by_temper=False)),
            (Kind.FRIEND, self._among(np.where(people.flatmate, people.home, NONE), 8, 0.9)),
            (Kind.RELATIVE, self._apart(self._among(kin, reach=6, chance=0.35))),
            (Kind.PARTNER, people.couples),
            (Kind.FRIEND, self._among(circle, reach=4, chance=0.45)),
            (Kind.FRIEND, self._apart(self._among(family_friends, reach=5, chance=0.2))),
            (Kind.FRIEND, self._among(rng.permutation(everyone) // 2, reach=1, chance=0.5)),
            (Kind.COLLEAGUE, self._among(people.workplace, reach=4, chance=0.25)),
            (Kind.NEIGHBOUR, self._apart(self._among(antenna[people.home], 5, 0.05))),
            (Kind.RELATIVE, self._outside(family, chance=0.4)),
            (Kind.RELATIVE, self._outside(kin, chance=0.3)),
            (Kind.FRIEND, self._outside(circle, chance=0.2)),
            (Kind.FRIEND, self._outside(everyone, chance=0.5)),
            (Kind.SERVICE, self._outside((SERVICES ** rng.random(len(people))).astype(int), 0.4)),
            (Kind.SELF, np.tile(everyone[rng.random(len(people)) < 0.05], (2, 1))),
        ]
        self.a, self.b = np.concatenate([ends for _, ends in ties], axis=1, dtype=np.int32)
        self._kind = np.concatenate([np.full(e.shape[1], kind, np.int8) for kind, e in ties])
        outside = self._nodes - len(people)
        self.outside_numbers = rng.integers(2**64, size=(outside, 2), dtype=np.uint64)

        talk = np.append(np.sqrt(people.talk), np.ones(outside)).astype(np.float32)
        self._strength = talk[self.a] * talk[self.b] * np.exp(self._quirk(0.95))
        self.lean = 1 / (1 + np.exp(self._quirk(0.9)))  # the share of calls that `a` makes
        self.length = np.exp(self._quirk(0.5))
        self.texts = 1 / (1 + np.exp(2.1 + self._quirk(1.2)))
        self.hour_shift = self._quirk(2.0)

    def this_month(self, habits: list[Habit], subscribed: Bools) -> tuple[Ints, Floats]:
        """Each tie's kind, which follows who lives with whom now, and its relative volume.

        `subscribed` marks the people who are on our network at some time in the month.
        """
        beyond = (0, self._nodes - len(self._people))
        home = np.pad(self._people.home, beyond, constant_values=NONE)
        subscribed = np.pad(subscribed, beyond)
        close = (self._kind == Kind.RELATIVE) | (self._kind == Kind.PARTNER)
        kind = np.where(close & (home[self.a] == home[self.b]), np.int8(Kind.FAMILY), self._kind)
        volume = np.array([habit.volume for habit in habits], np.float32)[kind]
        recorded = subscribed[self.a] | subscribed[self.b]
        return kind, volume * self._strength * np.exp(self._quirk(0.4)) * recorded

    def _quirk(self, spread: float) -> Floats:
        return spread * self._rng.standard_normal(len(self.a), np.float32)

    def _among(self, group: Ints, reach: int, chance: float, by_temper: bool = True) -> Ints:
        """Make ties within groups: each member is tied to each of the next `reach` by `chance`."""
        members = np.flatnonzero(group != NONE)
        members = members[np.argsort(group[members], stable=True)]
        group = group[members]
        temper = self._sociable[members] if by_temper else np.ones(len(members))
        ties = []
        for step in range(1, reach + 1):
            one = np.flatnonzero(group[:-step] == group[step:])
            one = one[self._rng.random(len(one)) < chance * temper[one] * temper[one + step]]
            ties.append(members[[one, one + step]])
        return np.concatenate(ties, axis=1)

    def _apart(self, ties: Ints) -> Ints:
        one, other = self._people.home[ties]
        return ties[:, one != other]

    def _outside(self, group: Ints, chance: float) -> Ints:
        """A number outside the city for each group, which some of its members call."""
        members = np.flatnonzero((group != NONE) & (self._rng.random(len(group)) < chance))
        groups, number = np.unique(group[members], return_inverse=True)
        self._nodes += len(groups)
        return np.stack([members, self._nodes - len(groups) + number])
