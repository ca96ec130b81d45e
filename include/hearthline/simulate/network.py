"""Which cell serves a handset at a given place and time, and what the record then says."""

import numpy as np

from hearthline.simulate.cells import CityCells
from hearthline.simulate.land import Bools, Ints, Spot, spot_of, square_of
from hearthline.simulate.lines import CityLines
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.radio import Radio
from hearthline.simulate.traits import Traits
from hearthline.simulate.whereabouts import DAY

# These three were tuned so that a phone's nights at home spread over cells as they do on 56 real
# phones, in the sample traces of the R package movr. docs/simulator.md compares the figures.
RANKS = (0.76, 0.21, 0.03)  # events on a handset's first choice, its second and its third
SWAPPED_NIGHTS = 0.35  # nights on which its first two choices change places
# A handset "slips" when it uses its second choice of the sector or band that it usually keeps to.
# This is the share of such events for the handset that slips most. The mean is a ninth of it.
MOST_SLIPS = 0.6
ON_FEMTOCELL = 0.8  # of events in a home that has one; a guess
OUTAGE_PERIOD, OUTAGE_DAYS = 30, (2, 10)  # a site that fails is down for 2 to 10 days in 30


class RadioNetwork:
    def __init__(self, people: CityPeople, traits: Traits) -> None:
        self._city, self._land, self._traits = people.city, people.land, traits
        self._rng = traits.stream("network")
        self._radio = Radio(self._city, self._land, traits) if self._city.radio else None
        self.cells = CityCells(people, self._radio, traits)

    def antenna(self, lines: CityLines, line: Ints, site: Ints, place: Ints, second: Ints) -> Ints:
        """Each event's index in `cells.names`, or NONE where none of our cells serves it.

        `site` serves the event unless the radio model decides. `second` counts from the start of
        the simulation, and the events are all of one day.
        """
        if not len(line):
            return line
        city, traits = self._city, self._traits
        day, night = int(second[0]) // DAY, (second + DAY // 2) // DAY
        handset = lines.handset[line]
        if self._radio:
            site, sector, served = self._radio.strongest(
                place, handset, night, lambda sites: self._refuses(sites, handset, day, night)
            )
        else:
            site, served = self._reroute(site, place, handset, day, night)
        cell = site
        if self.cells.divided:
            # A handset favours the cells that are best at the place, or has preferences of its own.
            chooser = np.where(traits.some(city.cell_agreement, "agrees", handset), ~place, handset)
            sector_rank, band_rank = self._ranks(place, handset, chooser, night)
            if not self._radio:
                sector = self._ranked(city.sectors, sector_rank, "sector", place, site)
            band = self._ranked(self.cells.bands[site], band_rank, "band", chooser)
            cell = self.cells.macro(site, sector, band)
        name = self.cells.named(self._other_layers(cell, place, handset), day)

        if city.placeholder_lines or city.placeholder_events:
            hidden = traits.some(city.placeholder_lines, "placeholder", lines.number[line, 0])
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

    def _ranks(self, place: Ints, handset: Ints, chooser: Ints, night: Ints) -> tuple[Ints, Ints]:
        """How far down the handset's lists of sectors and of bands each event falls, from 0.

        A handset wanders over one of the lists, and slips to second place on the other less often.
        """
        city, traits, rng = self._city, self._traits, self._rng
        wanders = rng.choice(len(RANKS), len(place), p=RANKS)
        wanders ^= (wanders < 2) & traits.some(SWAPPED_NIGHTS, "swapped night", chooser, night)
        slips = rng.random(len(place)) < MOST_SLIPS * traits.uniform("slips", place, chooser) ** 8
        loyal = traits.some(city.band_loyalty, "loyal to its band", handset)
        return np.where(loyal, wanders, slips), np.where(loyal, slips, wanders)

    def _ranked(self, count: Ints | int, rank: Ints, name: str, *keys: Ints) -> Ints:
        """The sector or band at each rank: a favourite, then the others in a ring."""
        others = np.maximum(count - 1, 1)
        step = 1 + (self._traits.below(others, f"second {name}", *keys) + rank - 1) % others
        return (self._traits.below(count, f"favourite {name}", *keys) + step * (rank > 0)) % count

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
