"""Which cell serves a handset at a given place and time, and what the record then says."""

import numpy as np

from hearthline.simulate.cells import Cells
from hearthline.simulate.land import Bools, Ints, Spot, spot_of, square_of
from hearthline.simulate.lines import Lines
from hearthline.simulate.people import NONE, People
from hearthline.simulate.radio import Radio
from hearthline.simulate.traits import Traits
from hearthline.simulate.whereabouts import DAY

# These three are set so that a phone's nights at home spread over cells as measured on real
# phones. docs/simulator.md compares the figures.
BAND_RANKS = (0.70, 0.24, 0.04, 0.02)  # events on a handset's first band, its second, and so on
SWAPPED_NIGHTS = 0.36  # nights on which its first two bands change places
MOST_ON_NEXT_SECTOR = 0.6  # for a handset at a sector's very edge; the mean is a ninth of this
ON_FEMTOCELL = 0.8  # of events in a home that has one; a guess
OUTAGE_PERIOD, OUTAGE_DAYS = 30, (2, 10)


class Network:
    def __init__(self, people: People, traits: Traits) -> None:
        self._city, self._land, self._traits = people.city, people.land, traits
        self._rng = traits.stream("network")
        self._radio = Radio(self._city, self._land, traits) if self._city.radio else None
        self.cells = Cells(people, self._radio, traits)

    def antenna(self, lines: Lines, line: Ints, site: Ints, place: Ints, second: Ints) -> Ints:
        """Each event's index in `cells.names`, or NONE where none of our cells serves it.

        `site` serves the event unless the radio model decides. `second` counts from the start of
        the simulation, and the events are all of one day.
        """
        if not len(line):
            return line
        city, traits = self._city, self._traits
        day, night = int(second[0]) // DAY, (second + DAY // 2) // DAY
        handset = lines.handset[line]
        # A handset favours the cells that are best at the place, or has preferences of its own.
        chooser = np.where(traits.some(city.cell_agreement, "agrees", handset), ~place, handset)
        if self._radio:
            site, sector, served = self._radio.strongest(
                place, handset, lambda sites: self._refuses(sites, handset, day, night)
            )
        else:
            site, served = self._reroute(site, place, handset, day, night)
            sector = self._sector(site, place, chooser)
        cell = self.cells.macro(site, sector, self._band(site, chooser, night))
        name = self.cells.named(self._other_layers(cell, place, handset), day)

        hidden = traits.some(city.placeholder_lines, "placeholder", lines.number[line, 0])
        if city.placeholder_events:
            hidden |= self._rng.random(len(line)) < city.placeholder_events
        name[hidden] = self.cells.placeholder
        name[~served | (spot_of(place) == Spot.ABROAD)] = NONE
        return name

    def _refuses(self, site: Ints, handset: Ints, day: int, night: Ints) -> Bools:
        """Whether each site is not yet built, has failed, or is turning this handset away."""
        city, traits = self._city, self._traits
        refuses = self.cells.on_air_from[site] > day
        if city.outages:
            sites, (period, today) = np.arange(self._land.antennas), divmod(day, OUTAGE_PERIOD)
            least, most = OUTAGE_DAYS
            length = least + traits.below(most - least + 1, "outage's length", period, sites)
            start = traits.below(OUTAGE_PERIOD - length + 1, "outage's start", period, sites)
            fails = traits.some(city.outages, "outage", period, sites)
            refuses |= (fails & (start <= today) & (today < start + length))[site]
        if city.load_balancing:
            busy = traits.some(city.load_balancing, "busy site", night, site)
            refuses |= busy & traits.some(0.5, "turned away", night, handset, site)
        return refuses

    def _reroute(
        self, site: Ints, place: Ints, handset: Ints, day: int, night: Ints
    ) -> tuple[Ints, Bools]:
        """Without a radio model, the four sites next door stand in for one that refuses."""
        serving, waiting = site.copy(), np.flatnonzero(self._refuses(site, handset, day, night))
        for turn in range(4):
            direction = (self._traits.below(4, "next site", place[waiting]) + turn) % 4
            serving[waiting] = self._land.towards(site[waiting], direction)
            refused = self._refuses(serving[waiting], handset[waiting], day, night[waiting])
            waiting = waiting[refused]
        served = np.ones(len(site), bool)
        served[waiting] = False
        return serving, served

    def _sector(self, site: Ints, place: Ints, chooser: Ints) -> Ints:
        """The sector that faces the place, or at times the next one."""
        sectors = self._city.sectors
        if sectors == 1:
            return np.zeros_like(site)
        on_next = MOST_ON_NEXT_SECTOR * self._traits.uniform("sector's edge", place, chooser) ** 8
        facing = self._traits.below(sectors, "sector", place, site)
        return (facing + (self._rng.random(len(site)) < on_next)) % sectors

    def _band(self, site: Ints, chooser: Ints, night: Ints) -> Ints:
        if self._city.bands == 1 and not self._city.uneven_sites:
            return np.zeros_like(site)
        bands, traits = self.cells.bands[site], self._traits
        rank = self._rng.choice(len(BAND_RANKS), len(site), p=BAND_RANKS)
        rank ^= (rank < 2) & traits.some(SWAPPED_NIGHTS, "bands swap", chooser, night)
        # The other bands follow the favourite in a ring, which starts at any of them.
        others = np.maximum(bands - 1, 1)
        step = 1 + (traits.below(others, "second band", chooser) + rank - 1) % others
        return (traits.below(bands, "favourite band", chooser) + step * (rank > 0)) % bands

    def _other_layers(self, cell: Ints, place: Ints, handset: Ints) -> Ints:
        """Move some events to the umbrella cell overhead, or to the home's own femtocell."""
        if share := self._city.umbrella_events:
            liking = 2 * self._traits.uniform("likes the umbrella", handset)
            above = self._rng.random(len(cell)) < share * liking
            cell[above] = self.cells.umbrella(square_of(place[above]))
        if len(homes := self.cells.femtocell_places):
            home = np.searchsorted(homes, place).clip(max=len(homes) - 1)
            indoors = (homes[home] == place) & (self._rng.random(len(cell)) < ON_FEMTOCELL)
            cell[indoors] = self.cells.first_femtocell + home[indoors]
        return cell
