"""The city's people, on our network or another: their homes, work, incomes and accounts."""

from datetime import date

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hearthline.simulate.cities import City
from hearthline.simulate.land import Floats, Ints, Land, Spot, place_at

NONE = -1
MEDIAN_INCOME = 340  # equal to the income paper's cut between low and high: see docs/income.md
# Log income rises until retirement, then falls quickly.
AGES, AGE_EFFECT = (14, 25, 40, 62, 70, 90), (-0.5, -0.15, 0.1, 0.35, 0.0, -0.25)
SIZE_SHAPE = 6  # of the negative binomial distribution of housemates
FOLLOWS_HOME = 0.5  # the share of people who choose their network with their home; a guess


def gather(place: Ints, likeness: Floats, size: float, rng: Generator) -> Ints:
    """Put items into groups of about `size`, each from one place and with similar `likeness`."""
    order = np.argsort(place * 100.0 + likeness)
    sizes = np.maximum(1, rng.gamma(3, size / 3, len(order)).round().astype(int))
    starts = np.cumsum(sizes)
    opens = np.diff(place[order], prepend=NONE) != 0
    opens[starts[starts < len(order)]] = True
    group = np.empty_like(order)
    group[order] = np.cumsum(opens) - 1
    return group


class CityPeople:
    """Arrays with an entry per person, except those named `home_*`, which have one per home."""

    def __init__(self, city: City, first: date, rng: Generator) -> None:
        self.city, self.land, self._rng = city, Land(city, rng), rng
        self._settle()
        self._earn()
        self._find_work()
        self._find_kin()
        self._subscribe(first)
        self.talk = rng.lognormal(0, 0.7, len(self)) * ~self._some(0.03)  # a few never call
        self.visibility = rng.gamma(3, 1 / 3, len(self))  # how often the network sights them
        if spread := city.use_spread:
            use = rng.lognormal(-(spread**2) / 2, spread, len(self))  # its mean is 1
            self.talk *= use**2  # a tie's volume follows the square root of each end's `talk`
            self.visibility *= use

    def __len__(self) -> int:
        return len(self.home)

    def residence(self) -> Ints:
        """Three rows: each person's dwelling, a neighbouring antenna, and their family's haunt.

        The neighbouring ("spare") antenna takes some of the home's traffic.
        """
        dwelling = place_at(self.home_antenna, Spot.DWELLING, self.home_dwelling)
        haunt = place_at(self.home_haunt, Spot.FAMILY_HAUNT, self.home_dwelling)
        return np.stack([dwelling, self.home_spare, haunt])[:, self.home]

    def _some(self, share: float | Floats) -> NDArray[np.bool_]:
        return self._rng.random(len(self)) < share

    def _some_homes(self, share: float | Floats) -> NDArray[np.bool_]:
        """The people of a share of the homes."""
        return (self._rng.random(len(self.home_antenna)) < share)[self.home]

    def _settle(self) -> None:
        city, rng = self.city, self._rng
        homes, chance = self._all_homes(), SIZE_SHAPE / (SIZE_SHAPE + city.housemates)
        sizes = 1 + np.minimum(rng.negative_binomial(SIZE_SHAPE, chance, homes), 8)
        self.home = np.repeat(np.arange(homes), sizes)
        self._firsts = np.cumsum(sizes) - sizes
        self._rank = np.arange(len(self)) - self._firsts[self.home]
        self.subscribed = self._first_subscribers(homes)

        self.home_dwelling: Ints = np.arange(homes)
        self.home_antenna = self.land.anywhere(homes, rng)
        lines_before: Ints = np.cumsum(self.subscribed) - self.subscribed
        self.home_antenna[lines_before[self._firsts] < city.crowded_antenna] = 0
        self.home_spare = self.land.beside(self.home_antenna, rng)
        self.home_haunt = self.land.near(self.home_antenna, 2, rng)
        # The spare antenna takes more of the traffic near a cell's edge, and from some handsets.
        self.handover = rng.beta(0.7, 6, homes)[self.home] * rng.lognormal(0, 0.35, len(self))

        self.flatmate = self._some_homes(0.06)
        eldest = np.where(sizes > 2, rng.uniform(36, 64, homes), rng.triangular(19, 38, 88, homes))
        age = eldest[self.home] + rng.normal(0, 3, len(self))
        other_generation = (self._rank > 1) | ((self._rank == 1) & self._some(0.2))
        age += other_generation * np.where((age < 38) | self._some(0.1), 27, -27)
        age = np.where(self.flatmate, rng.uniform(19, 34, len(self)), age)
        self.age = age.clip(np.where(other_generation, 12, 18), 95).astype(int)

    def _all_homes(self) -> int:
        """How many homes there are, counting those that are wholly on other networks."""
        city, share = self.city, self.city.market_share
        if share is None:
            return city.homes + city.homes // 10

        def everyone(chance: float) -> float:
            """How likely it is that something of this chance holds for all of a home's people."""
            return chance * (1 + city.housemates * (1 - chance) / SIZE_SHAPE) ** -SIZE_SHAPE

        away = (1 - FOLLOWS_HOME) * (1 - share)
        nobody = share * everyone(away) + (1 - share) * everyone(away + FOLLOWS_HOME)
        return round(city.homes / (1 - nobody))

    def _first_subscribers(self, homes: int) -> NDArray[np.bool_]:
        """Subscribers in exactly `city.homes` homes."""
        city, rng = self.city, self._rng
        if city.market_share is None:
            return (self.home < city.homes) & ((self._rank == 0) | self._some(0.8))
        if city.market_share == 1:
            return np.ones(len(self), bool)
        of_home, own = rng.random(homes)[self.home], rng.random(len(self))
        reluctance = np.where(self._some(FOLLOWS_HOME), of_home, own)
        keenest = np.sort(np.minimum.reduceat(reluctance, self._firsts))
        return np.asarray(reluctance <= keenest[city.homes - 1])

    def _earn(self) -> None:
        rng = self._rng
        self._home_means = rng.normal(self.land.wealth[self.home_antenna], 0.5)
        self.means = rng.normal(self._home_means[self.home], 0.58)
        self.means += np.interp(self.age, AGES, AGE_EFFECT)
        self.income = MEDIAN_INCOME * np.exp(self.means)
        self.banked = (self.age >= 18) & self._some(0.6 / (1 + np.exp(-0.6 * self.means)))

    def alike(self, size: float, blur: float, by_age: float = 0) -> Ints:
        """Groups of people from one region, with similar incomes give or take `blur`."""
        region = self.land.regions(self._rng)[self.home_antenna[self.home]]
        cohort = (by_age * self._rng.normal(self.age, 5)).astype(int).clip(0, 99)
        return gather(region * 100 + cohort, self._rng.normal(self.means, blur), size, self._rng)

    def alike_homes(self, place: Ints, size: float, blur: float) -> Ints:
        """Each person's group, where groups are made of whole homes."""
        return gather(place, self._rng.normal(self._home_means, blur), size, self._rng)[self.home]

    def _find_work(self) -> None:
        workplace = self.alike(30, blur=0.8)
        site = np.zeros(workplace.max() + 1, int)
        site[workplace] = self.home_antenna[self.home]
        site = self.land.near(site, self.land.reach // 3 + 1, self._rng)
        works = (self.age < 66) & self._some(0.78)
        self.workplace = np.where(works, workplace, NONE)
        self.work_antenna = np.where(works, site[workplace], NONE)
        self.night_shift = works & (self.age >= 18) & self._some(0.05)
        self.haunt = self.land.near(self.home_antenna[self.home], 2, self._rng)

    def _find_kin(self) -> None:
        """Relatives in other homes, couples who live apart, and who sleeps over where."""
        rng, antenna, everyone = self._rng, self.home_antenna, np.arange(len(self))
        next_door = self.land.antennas + antenna
        anywhere = np.full_like(antenna, 2 * self.land.antennas)
        spread = rng.choice(3, len(antenna), p=[0.6, 0.08, 0.32])
        place = np.choose(spread, [self.land.regions(rng)[antenna], next_door, anywhere])
        self.clan = self.alike_homes(place, 2.5, blur=0.6)
        elder = np.zeros(self.clan.max() + 1, int)
        elder[self.clan] = self._firsts[self.home]
        self.host = np.where(self.flatmate, everyone, elder[self.clan])
        self.stays = np.where(self._some(0.15), rng.uniform(0.03, 0.3, len(self)), 0.01)
        self._relative = self.host.copy()

        alone = np.bincount(self.home)[self.home] == 1
        free = (alone | self.flatmate | (self._rank > 1)) & (self.age >= 18) & self._some(0.25)
        single = everyone[free][np.argsort(self.alike(2, blur=0.9, by_age=0.1)[free], stable=True)]
        self.couples = single[: len(single) // 2 * 2].reshape(-1, 2).T
        guest, host = self.couples
        self.host[guest], self.stays[guest] = host, rng.uniform(0.05, 0.4, len(guest))

    def _subscribe(self, first: date) -> None:
        city, rng = self.city, self._rng
        self.number = rng.integers(2**64, size=(len(self), 2), dtype=np.uint64)
        longest = np.minimum((self.age - 11) * 365, 20 * 365)
        tenure = 1 + longest * rng.beta(1.3 * np.exp(0.12 * self.means), 2)
        self.activated_on = np.datetime64(first) - tenure.astype(int)

        payer = self._firsts[self.home]
        on_plan = self._some_homes(0.74) & self._some(0.9) & ~self.flatmate
        account = np.where(on_plan, payer, np.arange(len(self)))
        account = np.where(self._some(0.05), account[self._relative], account)
        account[self._some_homes(city.prepaid)] = NONE
        employed = (self.workplace != NONE) & (self.age >= 18)
        pays = rng.random(len(self))[self.workplace] < 0.068 * (1 - city.prepaid)
        self.account = np.where(employed & pays, len(self) + self.workplace, account)
        staff = rng.permutation(np.flatnonzero(self.subscribed))[: city.giant_account]
        self.account[staff] = 2 * len(self)
        wired = self._some_homes(1 / (1 + np.exp(0.3 - self._home_means)))
        self.broadband = wired & (self._rank == 0)

    def live_through(self, month: date) -> tuple[Ints, Ints]:
        """Apply a month's moves and switches. Returns each recycled number's old and new holder."""
        recycled = self._switch_networks(month)
        self._move_out()
        moving = np.flatnonzero(self._rng.random(len(self.home_antenna)) < 0.01)
        self._rehouse(moving)
        return recycled

    def _switch_networks(self, month: date) -> tuple[Ints, Ints]:
        rng, on = self._rng, self.subscribed
        leavers = np.flatnonzero(on & (self._some(0.011) | self._some_homes(0.004)))
        chance = 0.015 * on.sum() / max(1, (~on).sum())
        joiners = np.flatnonzero(~on & (self._some(chance * 0.7) | self._some_homes(chance * 0.3)))
        on[leavers], on[joiners] = False, True
        self.activated_on[joiners] = np.datetime64(month)

        # Half of those who switch take a new number, and a few given-up numbers are reissued.
        given_up, fresh = (who[rng.random(len(who)) < 0.5] for who in (leavers, joiners))
        givers = given_up[: int(len(fresh) * self.city.recycled_numbers)]
        reissued = self.number[givers]
        for who in (given_up, fresh):
            self.number[who] = rng.integers(2**64, size=(len(who), 2), dtype=np.uint64)
        takers = rng.permutation(fresh)[: len(givers)]
        self.number[takers] = reissued
        return givers, takers

    def _move_out(self) -> None:
        """Some adults set up on their own, and some move in with their partner."""
        shares = np.bincount(self.home)[self.home] > 1
        leaving = np.flatnonzero(shares & (self._rank > 0) & (self.age >= 18) & self._some(0.01))
        new_homes = len(self.home_antenna) + np.arange(len(leaving))
        self.home_antenna, self.home_spare, self.home_haunt, self.home_dwelling = (
            np.append(column, column[self.home[leaving]])
            for column in (self.home_antenna, self.home_spare, self.home_haunt, self.home_dwelling)
        )
        self.host[leaving] = leaving - self._rank[leaving]  # they still visit
        self.home[leaving] = new_homes
        self._rehouse(new_homes)
        guest, host = self.couples[:, self._rng.random(self.couples.shape[1]) < 0.02]
        self.home[guest] = self.home[host]

    def _rehouse(self, homes: Ints) -> None:
        antenna = self.land.near(self.home_antenna[homes], self.land.reach // 2, self._rng)
        self.home_antenna[homes] = antenna
        self.home_dwelling[homes] = self.home_dwelling.max() + 1 + np.arange(len(homes))
        self.home_spare[homes] = self.land.beside(antenna, self._rng)
        self.home_haunt[homes] = self.land.near(antenna, 2, self._rng)
