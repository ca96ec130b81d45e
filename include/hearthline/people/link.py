"""Decide which of the month's lines are one person."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.combining import by_owner
from hearthline.graph.groups import Keys, calling_pairs, dense_codes, pair_ends, pair_keys
from hearthline.graph.lookups import distinct
from hearthline.graph.places import home_antennas
from hearthline.graph.sites import Sites, at_sites, find_sites
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Int32s, Lines, Places, Window
from hearthline.people.changed_numbers import IN_USE, SILENT, Turnover, find_changed_numbers
from hearthline.people.corroboration import signs_of
from hearthline.people.enrol import Known, enrol, month_of
from hearthline.people.merge import lines_of
from hearthline.people.persons import People
from hearthline.people.register import Edges, Register, edges_within
from hearthline.people.second_sims import SitesSeen, find_second_sims
from hearthline.people.traces import days_seen

__all__ = ["Known", "People", "find_people"]

# A line that is still listed has fallen silent once it has missed this many days with a record,
# at its own usual rate. Chance does that to one line in twenty.
SILENT_DAYS = 3.0
# An old number may be used beside the new one for this many months. After that they are two SIMs.
OVERLAP_MONTHS = 2


@dataclass(frozen=True)
class LinkInputs:
    """What both searches read. `turnover` has neither old nor new lines marked yet."""

    by_cell: Window
    sites: Sites
    window: Window  # at the level of sites
    turnover: Turnover
    apart: Edges  # subscribers that are known to be different people


def find_people(
    window: Window,
    known: Known | None = None,
    infer: bool = True,
    sites: Sites | None = None,
    by_site: Window | None = None,
) -> People:
    """Obey the stated persons and, if `infer`, link changed numbers and second SIMs as well.

    Pass each month's `People.register` to the next in `known`, so that links and IDs last.
    `sites`, and `by_site` from `at_sites`, save working them out again.
    """
    known = known or Known()
    register, evidence = side_by_side(
        lambda: enrol(window, known),
        lambda: _evidence(window, sites, by_site, known) if infer else None,
    )
    statement = register.statements()
    stated = edges_within(statement, none=-1)
    second_sims: Edges = (np.empty(0, np.int32), np.empty(0, np.int32))
    if infer:
        register = _without_contradictions(register, statement, evidence)
        register = _with_changed_numbers(register, statement, evidence)
        register = _without_contradictions(register, statement, evidence)
        oldest = register.oldest(register.chains, stated)
        second_sims = _second_sims(register, statement, oldest, evidence)
    else:
        register = register.unchained(_followers(register.oldest(register.chains)))
    oldest = register.oldest(register.chains, stated, second_sims)
    return People.of(replace(register, person=register.chain[oldest]), len(window.lines))


def _evidence(
    by_cell: Window, sites: Sites | None, by_site: Window | None, known: Known
) -> LinkInputs:
    sites = find_sites(by_cell) if sites is None else sites
    window = by_site or at_sites(by_cell, sites)
    former = window.former
    names = [field.name for field in fields(Lines) if field.name != "stated_person"]
    lines = Lines(*(np.append(getattr(window.lines, n), getattr(former.lines, n)) for n in names))
    node = np.append(np.arange(len(window.lines), dtype=np.int32), former.node)
    nobody = np.full(len(node), -1, np.int32)
    turnover = Turnover(lines, node, nobody, nobody)
    apart = np.empty((0, 2), np.int32) if known.apart is None else known.apart
    return LinkInputs(by_cell, sites, window, turnover, (apart[:, 0], apart[:, 1]))


def _followers(oldest: Int32s) -> NDArray[np.int64]:
    return np.flatnonzero(oldest != np.arange(len(oldest)))


def _without_contradictions(
    register: Register, statement: Int32s, evidence: LinkInputs
) -> Register:
    """Take out of its chain a row that the feeds say is someone else, or whose old number lives."""
    window = evidence.window
    oldest = register.oldest(register.chains)
    rows = register.chains[0]
    rows = rows[np.argsort(-register.since[rows], kind="stable")]  # so the oldest is written last
    chain, wrong = oldest[rows], np.zeros(len(register), bool)
    first_statement = np.full(len(register), -1)
    first_statement[chain[statement[rows] >= 0]] = statement[rows][statement[rows] >= 0]
    # Another stated person than the chain's first.
    wrong[rows] = (statement[rows] >= 0) & (statement[rows] != first_statement[chain])

    # An older number that is still in use, well after this one came.
    listed = rows[rows < len(window.lines)]
    in_use = listed[days_seen(window.places, listed)[1] >= window.month_starts[-1]]
    first_in_use = np.full(len(register), month_of(window))
    first_in_use[oldest[in_use]] = register.since[in_use]
    settled = register.since[listed] <= month_of(window) - OVERLAP_MONTHS
    wrong[listed] |= settled & (first_in_use[oldest[listed]] < register.since[listed])

    # The younger of two lines that a correction keeps apart.
    a, b = evidence.apart
    wrong[np.where(register.since[a] > register.since[b], a, b)[oldest[a] == oldest[b]]] = True
    return register.unchained(np.flatnonzero(wrong & (oldest != np.arange(len(register)))))


def _with_changed_numbers(register: Register, statement: Int32s, evidence: LinkInputs) -> Register:
    window, month = evidence.window, month_of(evidence.window)
    count, listed = len(window.lines), len(evidence.turnover.node)
    oldest = register.oldest(register.chains, edges_within(statement, none=-1))
    newest = register.since.copy()
    np.maximum.at(newest, oldest, register.since)
    has_successor = (newest[oldest] > register.since) & (newest[oldest] >= register.until - 1)
    is_first = oldest == np.arange(len(register))

    arrived = np.where(is_first, month - register.since, -1)[:listed]
    arrived[(arrived > len(window.month_starts) - 2) | (np.arange(listed) >= count)] = -1
    stopped = (SILENT + month - register.until)[:listed]
    stopped[:count][~_fell_silent(window)] = IN_USE
    stopped[(has_successor | (register.since == month))[:listed]] = -1
    turnover = replace(evidence.turnover, arrived=arrived, stopped=stopped)
    links = find_changed_numbers(window, turnover, pair_keys(window.pairs.a, window.pairs.b))
    allowed = (statement[links.a] < 0) | (statement[links.b] < 0)
    allowed &= register.since[links.a] < register.since[links.b]
    oldest = register.oldest(register.chains, (links.a[allowed], links.b[allowed]))
    return replace(register, chain=register.chain[oldest])


def _fell_silent(window: Window) -> NDArray[np.bool_]:
    """The subscribers that stopped being seen. A month's list has the lines that closed in it."""
    first, last, days = days_seen(window.places)
    rate = (days - 1) / np.maximum(last - first, 1)
    return (last >= 0) & (rate * (window.last_day - last) >= SILENT_DAYS)


def _second_sims(
    register: Register, statement: Int32s, oldest: Int32s, evidence: LinkInputs
) -> Edges:
    """Link the groups of rows that `oldest` gives, two by two."""
    window, count = evidence.window, len(evidence.window.lines)
    group = dense_codes(oldest)  # subscribers come first, so their groups are 0 .. groups - 1
    groups = group[:count].max(initial=-1) + 1
    line = np.empty(groups, np.int32)
    line[group[:count][::-1]] = np.arange(count)[::-1]
    is_stated = np.bincount(group, statement >= 0)[:groups] > 0
    if is_stated.all() or not len(window.places.antenna):
        return line[:0], line[:0]

    def between_groups(a: NDArray, b: NDArray) -> Keys:
        a, b = group[a], group[b]
        return distinct(pair_keys(np.minimum(a, b), np.maximum(a, b))[a != b])

    calling = pair_ends(calling_pairs(window))
    different, last_month, home = side_by_side(
        lambda: between_groups(*map(np.append, calling, evidence.apart)),
        lambda: between_groups(*edges_within(register.person)),
        lambda: home_antennas(window),
    )
    owner = group[: len(evidence.turnover.node)]

    def places_of_groups(chosen: NDArray[np.int64]) -> Places:
        place = np.full(len(register), -1, np.int32)
        place[chosen] = np.arange(len(chosen))
        return by_owner([window.places, window.former.places], place[owner], len(chosen))

    first_site = np.append(window.places.antenna, -1)[window.places.start[:-1]]
    home = np.where((home < 0) & (np.diff(window.places.start) > 0), first_site, home)
    links = find_second_sims(
        lines_of(window.lines, line),
        SitesSeen(len(window.antennas.name), home[line], places_of_groups),
        different,
        last_month[last_month & 0xFFFFFFFF < groups],
        lambda a, b: signs_of(evidence.by_cell, evidence.sites.of_antenna, line[a], line[b]),
    )
    # A group has one link at most, so no path of links joins two stated persons.
    ends = np.column_stack([links.a, links.b])[~(is_stated[links.a] & is_stated[links.b])]
    is_surest = np.zeros(ends.size, bool)
    is_surest[np.unique(ends, return_index=True)[1]] = True
    a, b = line[ends[is_surest.reshape(-1, 2).all(axis=1)].T]
    return a, b
