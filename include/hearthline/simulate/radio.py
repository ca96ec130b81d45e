"""A radio model: the sector with the strongest signal at a handset's position serves it.

Path loss, the sector's beam and the spread of shadowing are values customary in planning urban
networks. How shadowing divides between street, building and room is a guess, and so is fading.
"""

from collections.abc import Callable

import numpy as np

from hearthline.simulate.cities import City
from hearthline.simulate.land import Bools, Floats, Ints, Land, square_of
from hearthline.simulate.traits import Traits

LOSS_DB_PER_DECADE = 37.6
BEAM_DEGREES, BACK_LOSS_DB = 70, 25  # for three sectors
STREET_DB, BUILDING_DB = 5.0, 6.2  # shadowing, 8 dB together
STREETS_PER_SQUARE = 8  # along each side, so street shadowing changes every 55 m
NIGHT_DB, FADING_DB = 4.0, 4.0  # where the phone is put down that night, and each event's own
NEAREST = 0.08  # in squares: a mast's height keeps it about 35 m from anyone
SITE_SCATTER = 0.9  # a site stands anywhere in this much of its square's width
DOWN, ACROSS = np.mgrid[-1:2, -1:2].reshape(2, -1)


def position(land: Land, place: Ints, traits: Traits) -> tuple[Floats, Floats]:
    """Each place's row and column on the map, in squares. It lies anywhere in its square."""
    square = square_of(place)
    return (
        land.row[square] + traits.uniform("row", place) - 0.5,
        land.column[square] + traits.uniform("column", place) - 0.5,
    )


class Radio:
    def __init__(self, city: City, land: Land, traits: Traits) -> None:
        self._city, self._land, self._traits = city, land, traits
        self._rng = traits.stream("radio")
        down, across = SITE_SCATTER * (self._rng.random((2, land.antennas)) - 0.5)
        self.row, self.column = land.row + down, land.column + across
        self._azimuth = self._rng.random(land.antennas)  # of the first sector, in turns

    def strongest(
        self, place: Ints, handset: Ints, night: Ints, refuses: Callable[[Ints], Bools]
    ) -> tuple[Ints, Ints, Bools]:
        """The best site and sector among the nine squares around, and whether any will serve."""
        land, traits, sectors = self._land, self._traits, self._city.sectors
        row, column = position(land, place, traits)
        rows = land.row[square_of(place)] + DOWN[:, None]
        columns = land.column[square_of(place)] + ACROSS[:, None]
        on_map = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < land.side)
        site = np.where(on_map, rows * land.side + columns, 0)

        down, across = row - self.row[site], column - self.column[site]
        signal = -LOSS_DB_PER_DECADE * np.log10(np.hypot(np.hypot(down, across), NEAREST))
        street = [np.floor(axis * STREETS_PER_SQUARE).astype(int) for axis in (row, column)]
        signal += STREET_DB * traits.normal("street shadow", *street, site)
        # Housemates who agree on cells share the shadow indoors; others have their own room's.
        shared = self._city.cell_agreement
        signal += BUILDING_DB * np.sqrt(shared) * traits.normal("building shadow", place, site)
        signal += BUILDING_DB * np.sqrt(1 - shared) * traits.normal("room", place, handset, site)
        signal += NIGHT_DB * traits.normal("night", handset, night, site)
        signal += FADING_DB * self._rng.standard_normal(site.shape)

        # Reflections scatter the bearing, so a place between two sectors uses both.
        bearing = np.arctan2(across, down) / (2 * np.pi) - self._azimuth[site]
        bearing = sectors * (bearing + self._rng.normal(0, 12 / 360, site.shape))
        sector = np.round(bearing)
        if sectors > 1:
            signal -= np.minimum(12 * ((bearing - sector) * 120 / BEAM_DEGREES) ** 2, BACK_LOSS_DB)

        signal[~on_map | refuses(site)] = -np.inf
        best = signal.argmax(axis=0), np.arange(len(place))
        return site[best], sector[best].astype(int) % sectors, np.isfinite(signal[best])
