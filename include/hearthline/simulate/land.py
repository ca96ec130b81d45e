"""The map: a grid of squares with a site in each, some busier and some richer than others.

Here and in `people`, an "antenna" is a square and its site. `cells` divides a site into cells.
"""

import math
from enum import IntEnum

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hearthline.simulate.cities import City

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]

HOMES_PER_REGION = 2_500  # most friendships and commutes stay within a region of this size
SQUARE_BITS, SPOT_BITS = 24, 3  # the widths of the fields that `place_at` packs into one number


class Spot(IntEnum):
    """A kind of place. A haunt is somewhere near home that a person or a family often visits."""

    DWELLING = 0
    WORKPLACE = 1
    FAMILY_HAUNT = 2
    OWN_HAUNT = 3
    FAMILY_TRIP = 4
    OWN_TRIP = 5
    HOLIDAY = 6
    ABROAD = 7


def place_at(square: Ints, spot: Spot | Ints, which: Ints) -> Ints:
    """A place as one number, such as dwelling 17 in square 4. People at one place share it."""
    return (which.astype(np.int64) << SPOT_BITS | spot) << SQUARE_BITS | square


def square_of(place: Ints) -> Ints:
    return place & (2**SQUARE_BITS - 1)


def spot_of(place: Ints) -> Ints:
    return place >> SQUARE_BITS & (2**SPOT_BITS - 1)


class Land:
    def __init__(self, city: City, rng: Generator) -> None:
        self.side = max(2, round(math.sqrt(city.homes / city.homes_per_antenna)))
        self.antennas = self.side**2
        self.row, self.column = np.divmod(np.arange(self.antennas), self.side)
        self.reach = max(2, round(math.sqrt(HOMES_PER_REGION / city.homes_per_antenna)))
        density = rng.lognormal(0, 0.5, self.antennas)
        self._density = density / density.sum()
        district = self.row // 2 * self.side + self.column // 2
        of_district, of_antenna = rng.normal(0, 0.24, (2, self.antennas))
        self.wealth = of_district[district] + of_antenna  # added to log income

    def anywhere(self, count: int, rng: Generator) -> Ints:
        return rng.choice(self.antennas, count, p=self._density)

    def near(self, antenna: Ints, steps: int, rng: Generator) -> Ints:
        """An antenna up to `steps` away along each axis. The grid wraps at its edges."""
        down, across = rng.integers(-steps, steps + 1, (2, len(antenna)))
        return self._shifted(antenna, down, across)

    def beside(self, antenna: Ints, rng: Generator) -> Ints:
        """One of the four antennas next door."""
        return self.towards(antenna, rng.integers(0, 4, len(antenna)))

    def towards(self, antenna: Ints, direction: Ints) -> Ints:
        """The antenna next door in a direction from 0 to 3."""
        down, across = np.array([[0, 0, 1, -1], [1, -1, 0, 0]])[:, direction]
        return self._shifted(antenna, down, across)

    def regions(self, rng: Generator) -> Ints:
        """Each antenna's region. The borders fall elsewhere on every call."""
        down, across = rng.integers(0, self.reach, 2)
        rows = (self.row + down) % self.side // self.reach
        return rows * self.side + (self.column + across) % self.side // self.reach

    def _shifted(self, antenna: Ints, down: Ints, across: Ints) -> Ints:
        row, column = self.row[antenna] + down, self.column[antenna] + across
        return row % self.side * self.side + column % self.side
