"""Estimate income with each person's lines merged, and then give the result for every line."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.graph.lookups import positions
from hearthline.graph.window import Clients, Int32s, Window
from hearthline.income.estimate import Estimate, estimate
from hearthline.income.line_places import LinePlaces
from hearthline.income.published_rows import household_income
from hearthline.people.merge import Merged, merge_window
from hearthline.people.persons import People
from hearthline.settings.income import IncomeSettings


@dataclass(frozen=True)
class PersonClients:
    clients: Clients  # one entry per person, and one per line that is no subscriber's
    vouched: NDArray[np.float64]  # per subscriber: the income that needs no inferred link, or NaN


def estimate_by_person(
    window: Window,
    clients: Clients,
    people: People,
    household: Int32s,
    places: LinePlaces,
    settings: IncomeSettings,
    frugal: bool = False,
) -> Estimate:
    """`estimate`, with every argument and result by line.

    The model sees each person once, so a client's label can't reach its own held-out score
    through its other line. An income that passed over an inferred link has the source `inferred`.
    """
    merged = merge_window(window, people)
    by_person = merge_clients(clients, people, merged)
    main, person = people.main_lines(), people.person
    places = LinePlaces.from_table(places.to_table().take(main))
    found = estimate(merged.window, by_person.clients, household[main], places, settings, frugal)
    found = replace(found, held_out=replace(found.held_out, line=main[found.held_out.line]))
    if by_person.clients is clients:
        return _with_links(found, np.zeros(people.lines, bool))
    lines = found.lines.take(person)
    income = np.full(merged.window.nodes + 1, np.nan)
    income[by_person.clients.node] = by_person.clients.income
    from_bank = pc.equal(lines["source"], "bank").to_numpy()
    passed = from_bank & ~_same_class(by_person.vouched, income[person], found)
    source = pc.if_else(passed, "inferred", lines["source"])
    lines = lines.set_column(lines.column_names.index("source"), "source", source)
    households = household_income(lines, household)
    found = replace(found, lines=lines, households=households, evidence=found.evidence.take(person))
    return _with_links(found, passed)


def _with_links(found: Estimate, passed: NDArray[np.bool_]) -> Estimate:
    return replace(found, evidence=found.evidence.append_column("over_inferred_link", [passed]))


def merge_clients(clients: Clients, people: People, merged: Merged) -> PersonClients:
    """Give each person one client, from any line that it has had.

    Lines that are stated to be one person count as their mean. Lines that are only inferred to be
    are never mixed, as the link may be wrong: a subscriber's income stands before a former line's.
    """
    register = people.register
    if people.count == np.count_nonzero(people.of_row >= 0):
        return PersonClients(clients, np.empty(0))
    assert clients.key is not None
    held = np.flatnonzero(~register.reissued & (people.of_row >= 0))
    row = np.append(held, -1)[positions(clients.key, register.key[held])]
    theirs, others = np.flatnonzero(row >= 0), np.flatnonzero(row < 0)
    row = row[theirs]

    statement = register.statements()
    holder = np.where(statement >= 0, len(register) + statement, np.arange(len(register)))
    rows, total = (
        np.bincount(holder[row], w, holder.max() + 1) for w in (None, clients.income[theirs])
    )
    mean = np.where(rows > 0, total / np.maximum(rows, 1), np.nan)
    order = np.lexsort((row, register.activated_on[row], -register.until[row]))
    persons, first = np.unique(people.of_row[row[order]], return_index=True)
    chosen = order[first]
    return PersonClients(
        Clients(
            np.append(persons, np.append(merged.node, np.int32(-1))[clients.node[others]]),
            np.append(mean[holder[row[chosen]]], clients.income[others]),
            clients.age[np.append(theirs[chosen], others)],
            clients.key[np.append(theirs[chosen], others)],
        ),
        mean[holder[: people.lines]],
    )


def _same_class(own: NDArray, published: NDArray, found: Estimate) -> NDArray[np.bool_]:
    """Whether a line's own income is in the category and band that were published for it."""
    if found.cut is None or found.bands is None:
        return own == published
    cuts = np.sort([found.cut, *found.bands])
    classes = (np.searchsorted(cuts, income, "right") for income in (own, published))
    return np.equal(*classes) & ~np.isnan(own)
