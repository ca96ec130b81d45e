"""A month's small tables: subscribers, the bank's clients and the truth.

Neither the order of the rows nor the names of accounts and persons reveal who lives together.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray

from hearthline.simulate.cells import site_names
from hearthline.simulate.land import Ints
from hearthline.simulate.lines import CityLines, Role
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.traits import Traits

PLACEHOLDER_PERSON = "0" * 16


def hexadecimal(numbers: NDArray[np.uint64]) -> pa.Array:
    """Each row of numbers as one string of hexadecimal digits."""
    digits = np.frombuffer(numbers.tobytes().hex().encode(), f"S{16 * numbers.shape[1]}")
    return pa.array(digits, pa.large_binary()).cast(pa.large_string())


def listed_lines(people: CityPeople, lines: CityLines, days: int) -> Ints:
    """The lines of the month's `subscribers`. A recycled number is listed for its new holder."""
    ours = lines.ours()
    if people.city.month_end_subscribers:
        ours = ours[lines.closes[ours] >= days]
    ours = ours[np.lexsort((-lines.opens[ours], lines.number[ours, 0]))]
    return ours[np.unique(lines.number[ours, 0], return_index=True)[1]]


def subscribers(people: CityPeople, lines: CityLines, listed: Ints, traits: Traits) -> pa.Table:
    city, account, person = people.city, lines.account[listed], lines.person[listed]
    scrambled = (account + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    broadband = people.broadband[person] & (lines.role[listed] != Role.SECOND)
    columns = {
        "line": hexadecimal(lines.number[listed]),
        "account": pc.if_else(account == NONE, None, hexadecimal(scrambled[:, None])),
        "activated_on": lines.activated_on[listed],
        "broadband": pc.if_else(broadband, "yes", "no"),
    }
    if city.stated_persons or city.placeholder_persons:
        number = lines.number[listed, 0]
        key = hexadecimal(traits.bits("person's key", person)[:, None])
        key = pc.if_else(traits.some(city.stated_persons, "person is stated", number), key, None)
        meaningless = traits.some(city.placeholder_persons, "person is a placeholder", number)
        columns["person"] = pc.if_else(meaningless, PLACEHOLDER_PERSON, key)
    return pa.table(columns)


def bank(people: CityPeople, numbers: NDArray[np.uint64], rng: Generator) -> pa.Table:
    clients = np.flatnonzero(people.banked)
    clients = clients[np.argsort(numbers[clients, 0])]
    return pa.table(
        {
            "line": hexadecimal(numbers[clients]),
            "income": (people.income[clients] * rng.lognormal(0, 0.2, len(clients))).round(2),
            "age": people.age[clients],
        }
    )


def truth(
    people: CityPeople, lines: CityLines, listed: Ints, bank_numbers: NDArray[np.uint64]
) -> pa.Table:
    person = lines.person[listed]
    home = people.home[person]
    known_to_bank = lines.number[listed, 0] == bank_numbers[person, 0]
    return pa.table(
        {
            "line": hexadecimal(lines.number[listed]),
            "household": home,
            "income": people.income[person].round(2),
            "banked": people.banked[person] & known_to_bank,
            "person": person,
            "residents": np.bincount(people.home)[home],
            "dwelling": people.home_dwelling[home],
            "site": site_names(people.home_antenna[home]),
            "role": pa.array([role.name.lower() for role in Role]).take(lines.role[listed]),
        }
    )
