"""The operator's cells: their names and positions, and the `antennas` feed that lists them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.simulate.land import Floats, Ints
from hearthline.simulate.people import CityPeople
from hearthline.simulate.radio import Radio, position
from hearthline.simulate.traits import Traits

PLACEHOLDER = "0-0"  # what a record says when its cell is unknown
DEGREES_PER_SQUARE, METRES_PER_SQUARE = 0.004, 440  # the side of a square of the map
UMBRELLA_SIDE, AREA_SIDE = 4, 3  # in squares
# A site's bands relative to the median. With 3 sectors and 4 bands, the middle half of the sites
# have 6 to 15 cells, as in Anatel's licences for Lavras, Brazil.
BAND_FACTORS = (0.25, 0.5, 0.5, 0.75, 1, 1, 1.25, 1.25, 1.25, 1.5)


def site_names(site: Ints) -> pa.Array:
    return _text("S", site)


class CityCells:
    """Cells are numbered by site, sector and band. Umbrella cells follow, then femtocells."""

    def __init__(self, people: CityPeople, radio: Radio | None, traits: Traits) -> None:
        city, land, rng = people.city, people.land, traits.stream("cells")
        self._city, self._land = city, land
        sites = np.arange(land.antennas)
        factor = rng.choice(BAND_FACTORS, len(sites)) if city.uneven_sites else np.ones(len(sites))
        self.bands = np.ceil(city.bands * factor).astype(int)
        per_site = city.sectors * self.bands
        self.divided = per_site.max() > 1
        self._first = np.cumsum(per_site) - per_site
        self.on_air_from = city.new_sites_day * traits.some(city.new_sites, "new site", sites)

        self._blocks = -(-land.side // UMBRELLA_SIDE) if city.umbrella_events else 0
        block = np.divmod(np.arange(self._blocks**2), max(1, self._blocks))
        homes = np.unique(people.residence()[0]) if city.femtocells else sites[:0]
        homes = homes[traits.some(city.femtocells, "femtocell", homes)]
        self.femtocell_places = homes  # in order
        self.first_femtocell = per_site.sum() + self._blocks**2

        # An umbrella cell and a femtocell are each a site of their own.
        masts = (radio.row, radio.column) if radio else (land.row, land.column)
        umbrellas = [np.minimum((axis + 0.4) * UMBRELLA_SIDE, land.side - 1.4) for axis in block]
        self._row, self._column = (
            np.concatenate(parts)
            for parts in zip(masts, umbrellas, position(land, homes, traits), strict=True)
        )
        others = np.arange(len(sites), len(self._row))
        self._site = np.append(np.repeat(sites, per_site), others)
        cells = np.arange(len(self._site))
        self._error = rng.normal(0, city.position_error_m / np.sqrt(2), (2, len(cells)))

        unit = self._site if city.renamed_by_site else cells
        self._renamed = traits.some(city.renamed_cells, "renamed", unit)
        # Names such as 417-2093 say nothing about a cell's site, or about its earlier name.
        area_code, identity = np.divmod(rng.permutation(2 * len(cells)), 97)
        names = pc.binary_join_element_wise(_text("", 100 + identity), _text("", area_code), "-")
        old = _text("A", cells) if len(cells) == len(sites) else names[: len(cells)]
        self.names = pa.concat_arrays([old, names[len(cells) :], pa.array([PLACEHOLDER])])
        self.placeholder = len(self.names) - 1

    def macro(self, site: Ints, sector: Ints, band: Ints) -> Ints:
        return self._first[site] + sector * self.bands[site] + band

    def umbrella(self, square: Ints) -> Ints:
        row, column = self._land.row[square], self._land.column[square]
        block = row // UMBRELLA_SIDE * self._blocks + column // UMBRELLA_SIDE
        return np.asarray(self.first_femtocell - self._blocks**2 + block)

    def named(self, cell: Ints, day: int) -> Ints:
        """Where in `names` each cell's name is, on a day of the simulation."""
        if day < self._city.renamed_day or not self._city.renamed_cells:
            return cell
        return cell + self._renamed[cell] * len(self._site)

    def feed(self, first_day: int, last_day: int) -> pa.Table:
        """Every name that was in use between two days of the simulation."""
        city = self._city
        unbuilt = np.flatnonzero(self.on_air_from > last_day)
        built = np.flatnonzero(~np.isin(self._site, unbuilt))
        name = np.union1d(self.named(built, first_day), self.named(built, last_day))
        cell = name % len(self._site)
        site = self._site[cell]
        row, column = self._row[site], self._column[site]
        columns = {
            "antenna": self.names.take(name),
            "latitude": _degrees(10, row, self._error[0, cell]),
            "longitude": _degrees(20, column, self._error[1, cell]),
        }
        if city.stated_sites:
            columns["site"] = site_names(site)
        if city.stated_areas:
            down, across = ((axis + 0.5).astype(int) // AREA_SIDE for axis in (row, column))
            columns["area"] = _text("District ", 1 + down * self._land.side + across)
        table = pa.table(columns)
        return table if len(self._site) == self._land.antennas else table.sort_by("antenna")


def _degrees(origin: float, squares: Floats, error_m: Floats) -> Floats:
    return (origin + (squares + error_m / METRES_PER_SQUARE) * DEGREES_PER_SQUARE).round(6)


def _text(prefix: str, numbers: Ints) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
