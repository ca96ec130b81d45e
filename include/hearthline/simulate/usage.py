"""Drop some events of people who seldom use their phone, or who turn it off at night."""

from datetime import date

import numpy as np

from hearthline.simulate.land import Bools, Floats, Ints
from hearthline.simulate.lines import CityLines, Role
from hearthline.simulate.people import CityPeople
from hearthline.simulate.traits import Traits
from hearthline.simulate.whereabouts import DAY, HOUR

OFF_FROM, OFF_UNTIL = 23 * HOUR, 7 * HOUR
SPARSE_LEAST, SPARSE_MOST = 0.02, 0.25  # the range of the share of events that a light user keeps


class Usage:
    def __init__(self, people: CityPeople, traits: Traits, month: date) -> None:
        city, everyone = people.city, np.arange(len(people))
        self._rng = traits.stream(f"usage in {month}")
        self._all_happen = not (city.sparse_lines or city.off_at_night)
        # The last entry of each array stands for every number outside the city.
        self._kept = np.ones(len(people) + 1)
        sparse = np.flatnonzero(traits.some(city.sparse_lines, "sparse", everyone))
        how_much = traits.uniform("how sparse", sparse)
        self._kept[sparse] = SPARSE_LEAST + (SPARSE_MOST - SPARSE_LEAST) * how_much
        self._turns_off = np.append(traits.some(city.off_at_night, "off at night", everyone), False)

    def chances(self, calls: int) -> Floats:
        """A uniform number for each end of each call, with which a person picks a SIM."""
        return self._rng.random((2, calls), np.float32)

    def calls(self, caller: Ints, callee: Ints, second: Ints) -> Bools:
        """Which of these calls between people happen."""
        if self._all_happen:
            return np.ones(len(second), bool)
        ends = np.minimum([caller, callee], len(self._kept) - 1)
        return self._happens(self._kept[ends].min(axis=0), self._turns_off[ends].any(0), second)

    def sightings(self, lines: CityLines, line: Ints, second: Ints) -> Bools:
        """Which of these sightings of lines happen."""
        if self._all_happen:
            return np.ones(len(second), bool)
        person = lines.person[line]
        turns_off = self._turns_off[person] & (lines.role[line] != Role.DEVICE)
        return self._happens(self._kept[person], turns_off, second)

    def _happens(self, kept: Floats, turns_off: Bools | np.bool_, second: Ints) -> Bools:
        at_night = (second % DAY >= OFF_FROM) | (second % DAY < OFF_UNTIL)
        return np.asarray((self._rng.random(len(second)) < kept) & ~(turns_off & at_night))
