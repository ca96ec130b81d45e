"""People's SIMs from month to month: second SIMs, data devices and changes of number."""

from dataclasses import replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from hearthline.simulate.changes import Changes, change_days
from hearthline.simulate.land import Bools, Ints
from hearthline.simulate.lines import CityLines, Dialling, Role
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.traits import Traits

NEVER = 10**6  # a day beyond any simulation
# We found no measurements of these four, so they are guesses.
SECOND_SIM_CHURN = 0.03  # dropped each month; as many are bought
LEFT_AT_HOME = 0.4  # of second handsets
NEW_HANDSET = 0.3  # of changes of number
OVERLAP_DAYS = 3, 45  # how long an old number goes on working, when it does


class Sims:
    """Arrays with an entry per person. Days count from the start of the simulation."""

    def __init__(self, people: CityPeople, first: date, traits: Traits) -> None:
        self._people, self._city, self._traits = people, people.city, traits
        self._rng, self._first = traits.stream("SIMs"), np.datetime64(first)
        count = len(people)
        self._everyone = np.arange(count)
        # Handsets are numbered person + count * n, so that each new one has a number of its own.
        self._handset = self._everyone.copy()
        self._has_second = self._some(self._city.second_sims)
        self._second_bought = -self._rng.integers(1, 1_100, count)
        self._has_device = self._some(self._city.data_devices)
        self._joined = np.full(count, -NEVER)
        self._first_change = np.full(count, NEVER)
        self._former = self._lines(self._everyone[:0], Role.FORMER, 0, 0)
        self._former_start = 0  # the day that `_former.closes` counts from
        self._bank_is_behind = np.zeros(count, bool)
        self._number_at_bank = np.zeros_like(people.number)

    def bank_numbers(self) -> NDArray[np.uint64]:
        """The number that the bank has for each person."""
        return np.where(self._bank_is_behind[:, None], self._number_at_bank, self._people.number)

    def month(self, changes: Changes) -> Dialling:
        """The month's lines. Call it once for each month, in order."""
        people, day = self._people, changes.day
        joins = people.subscribed & ~changes.was_subscribed
        leaves = changes.was_subscribed & ~people.subscribed
        self._joined[joins] = changes.start + day[joins]
        opens = np.where(joins, day, 0)
        closes = np.where(people.subscribed, changes.days, np.where(leaves, day, 0))

        # Whoever takes another number as they switch networks has the old one until that day.
        swaps = (people.number != changes.old_number).any(axis=1)
        who = np.flatnonzero(swaps & (day > 0))
        swapped = self._lines(who, Role.MAIN, 0, np.where(leaves, day, 0)[who])
        swapped = replace(swapped, number=changes.old_number[who])
        main_from = np.where(swaps, day, 0)

        renumbered, on_day = self._change_numbers(changes, joins | leaves)
        main_from[renumbered] = on_day
        main_opens, main_closes = np.maximum(opens, main_from), np.where(swaps & leaves, 0, closes)
        main = self._lines(self._everyone, Role.MAIN, main_opens, main_closes)
        seconds, devices = self._second_sims(changes, opens, closes), self._devices(opens, closes)

        lines = CityLines.joined([main, swapped, self._former, seconds, devices])
        rows = len(main) + np.arange(len(swapped) + len(self._former) + len(seconds))
        earlier, later = np.split(rows, [len(rows) - len(seconds)])
        former, second = np.full((2, len(people)), NONE)
        former[lines.person[earlier]], second[lines.person[later]] = earlier, later
        share, splits = np.zeros(len(people)), np.zeros(len(people), bool)
        share[seconds.person] = 0.1 + 0.5 * self._traits.uniform("second SIM's use", seconds.person)
        splits[seconds.person] = self._traits.some(
            self._city.second_sim_split_contacts, "splits contacts", seconds.person
        )
        renumbered_from = self._first_change - changes.start
        return Dialling(
            lines, self._traits, former, main_from, second, share, splits, renumbered_from
        )

    def _some(self, share: float) -> Bools:
        return self._rng.random(len(self._everyone), np.float32) < share

    def _lines(self, who: Ints, role: Role, opens: Ints | int, closes: Ints | int) -> CityLines:
        """A line for each of these people, with the details of their main line as it is now."""
        people = self._people
        return CityLines(
            number=people.number[who],
            person=who,
            role=np.full(len(who), role, np.int8),
            account=people.account[who],
            activated_on=people.activated_on[who],
            opens=np.full(len(who), opens, np.int16),
            closes=np.full(len(who), closes, np.int16),
            handset=self._handset[who],
            stays_home=np.zeros(len(who), bool),
        )

    def _numbers(self, name: str, *keys: Ints | int) -> NDArray[np.uint64]:
        return np.stack([self._traits.bits(name, half, *keys) for half in (0, 1)], axis=1)

    def _change_numbers(self, changes: Changes, switching: Bools) -> tuple[Ints, Ints]:
        """Give some subscribers a new number. Returns them, and the day of the month for each."""
        people, city, rng, old = self._people, self._city, self._rng, self._former
        closes = old.closes - (changes.start - self._former_start)
        closes[switching[old.person]] = 0
        overlapping = replace(old, closes=closes).only(closes > 0)

        free = people.subscribed & ~switching & (changes.start > 0)
        free[overlapping.person] = False
        who = np.flatnonzero(free & self._some(city.changed_numbers))
        day = change_days(city.mid_month, changes.days, self._traits, "number", changes.start, who)
        overlaps, keeps_account, goes_prepaid, new_handset, bank_not_told = (
            rng.random(len(who)) < share
            for share in (
                city.change_overlaps,
                city.change_keeps_account,
                0.5,
                NEW_HANDSET,
                city.change_unknown_to_bank,
            )
        )
        overlap = overlaps * rng.integers(*OVERLAP_DAYS, len(who), endpoint=True)
        self._former = CityLines.joined(
            [overlapping, self._lines(who, Role.FORMER, 0, day + overlap)]
        )
        self._former_start = changes.start

        self._bank_is_behind[switching] = False
        behind = who[bank_not_told & ~self._bank_is_behind[who]]
        self._number_at_bank[behind] = people.number[behind]
        self._bank_is_behind[who] = bank_not_told

        people.number[who] = self._numbers("new number", changes.start, who)
        people.activated_on[who] = np.datetime64(changes.month) + day
        unused = (3 + changes.start) * len(people) + who  # as an account, or as a handset
        prepaid = goes_prepaid | (people.account[who] == NONE)
        people.account[who[~keeps_account]] = np.where(prepaid, NONE, unused)[~keeps_account]
        self._handset[who[new_handset]] = unused[new_handset]
        self._first_change[who] = np.minimum(self._first_change[who], changes.start + day)
        return who, day

    def _second_sims(self, changes: Changes, opens: Ints, closes: Ints) -> CityLines:
        city, traits = self._city, self._traits
        if changes.start and city.second_sims:
            had = self._has_second
            chance = SECOND_SIM_CHURN * had.sum() / max(1, (~had).sum())
            buys = ~had & self._some(chance)
            self._has_second = buys | (had & ~self._some(SECOND_SIM_CHURN))
            self._second_bought[buys] = changes.start + change_days(
                city.mid_month, changes.days, traits, "SIM", changes.start, np.flatnonzero(buys)
            )
        who = np.flatnonzero(self._has_second & (opens < closes))
        since = np.maximum(self._second_bought[who], self._joined[who])
        same_handset = traits.some(city.second_sim_same_handset, "dual-SIM handset", who)
        return replace(
            self._lines(who, Role.SECOND, np.maximum(since - changes.start, 0), closes[who]),
            number=self._numbers("second SIM", since, who),
            account=np.full(len(who), NONE),
            activated_on=self._first + since,
            handset=np.where(same_handset, self._handset[who], len(self._everyone) + who),
            stays_home=~same_handset & traits.some(LEFT_AT_HOME, "left at home", who),
        )

    def _devices(self, opens: Ints, closes: Ints) -> CityLines:
        who = np.flatnonzero(self._has_device & (opens < closes))
        since = np.maximum(-1 - self._traits.below(1_100, "device's age", who), self._joined[who])
        return replace(
            self._lines(who, Role.DEVICE, opens[who], closes[who]),
            number=self._numbers("device", since, who),
            activated_on=self._first + since,
            handset=2 * len(self._everyone) + who,
            stays_home=self._traits.some(0.7, "device stays at home", who),
        )
