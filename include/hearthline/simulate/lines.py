"""One month's lines: whose they are, when they work, and which of them a person uses for a call."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hearthline.simulate.land import Bools, Floats, Ints
from hearthline.simulate.people import NONE
from hearthline.simulate.traits import Traits

# The share of contacts who keep calling a person's old number for as long as it works. A guess.
STILL_ON_OLD_NUMBER = 0.35


class Role(IntEnum):
    MAIN = 0
    SECOND = 1
    FORMER = 2  # the number before a change
    DEVICE = 3


@dataclass(frozen=True)
class CityLines:
    """An entry per line. Person `p`'s main line is entry `p`; second SIMs and the like follow."""

    number: NDArray[np.uint64]
    person: Ints
    role: Ints
    account: Ints
    activated_on: NDArray[np.datetime64]
    opens: Ints  # the first day of the month on our network, from 0
    closes: Ints  # the day after the last; no later than `opens` for a line on another network
    handset: Ints
    stays_home: Bools

    @staticmethod
    def joined(parts: list["CityLines"]) -> "CityLines":
        names = [column.name for column in fields(CityLines)]
        return CityLines(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in names)
        )

    def only(self, kept: Bools) -> "CityLines":
        return CityLines(*(getattr(self, column.name)[kept] for column in fields(CityLines)))

    def __len__(self) -> int:
        return len(self.person)

    def ours(self) -> Ints:
        """The lines that are on our network at some time in the month."""
        return np.flatnonzero(self.opens < self.closes)

    def is_open(self, line: Ints, day: int) -> Bools:
        """Whether each line is on our network that day. Numbers outside the city never are."""
        is_open = np.append((self.opens <= day) & (day < self.closes), False)
        return is_open.take(line, mode="clip")


@dataclass(frozen=True)
class Dialling:
    """Which line each person uses. Every array has an entry per person."""

    lines: CityLines
    traits: Traits
    former: Ints  # the line with the person's earlier number, or NONE
    main_from: Ints  # the day of the month from which the present number is in use
    second: Ints  # the person's second SIM, or NONE
    second_share: Floats  # of the person's calls
    splits_contacts: Bools
    renumbered_from: Ints  # the day of the month of their first change of number; may be far off

    def line(self, node: Ints, tie: Ints, chance: Floats, day: int) -> Ints:
        """The line at one end of each call. Numbers outside the city come after all the lines."""
        people = len(self.former)
        line = np.where(node < people, node, node - people + len(self.lines))
        if len(self.lines) == people:
            return line
        calls = np.flatnonzero(node < people)

        some = calls[self.former[node[calls]] != NONE]
        person, old = node[some], self.former[node[some]]
        lingers = self.traits.some(STILL_ON_OLD_NUMBER, "uses the old number", tie[some], person)
        on_old = (day < self.main_from[person]) | (lingers & self.lines.is_open(old, day))
        line[some[on_old]] = old[on_old]

        some = calls[self.second[node[calls]] != NONE]
        person, second = node[some], self.second[node[some]]
        by_tie = self.traits.uniform("knows the second SIM", tie[some], person)
        draw = np.where(self.splits_contacts[person], by_tie, chance[some])
        on_second = (draw < self.second_share[person]) & self.lines.is_open(second, day)
        line[some[on_second]] = second[on_second]
        return line

    def has_renumbered(self, node: Ints, day: int) -> Bools:
        inside = node < len(self.former)
        return inside & (self.renumbered_from[np.where(inside, node, 0)] <= day)
