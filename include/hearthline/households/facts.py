"""Gather the facts about each line and pair, from which signals and explanations are made."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.cell_usage import neighbours
from hearthline.graph.groups import group_sizes, in_common, pair_keys, rows_of, same, symmetric
from hearthline.graph.sites import Sites, at_sites
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Floats, Int32s, Window
from hearthline.households.shared_cells import SharedCells, UsualCells
from hearthline.households.shared_sites import SharedSites
from hearthline.households.stays import Stays


class Profiles:
    """What is known of each line alone, worked out once a month."""

    neighbours: Int32s  # per site: the sites beside it
    stays: Stays

    def __init__(self, window: Window, sites: Sites, largest_home: int) -> None:
        self.window, self.largest_home = at_sites(window, sites), largest_home
        self.account_size = group_sizes(window.lines.account)
        self.address_size = group_sizes(window.lines.address)
        _, self.neighbours, _ = side_by_side(
            lambda: self._describe_places(window, sites),
            lambda: neighbours(self.window),
            self._describe_calls,
        )

    def release_comparisons(self) -> None:
        """Free what only `Facts` reads, which is most of the memory, once all pairs are weighed."""
        del self.keys, self.start, self.contact, self.calls, self.degree
        per_entry = ("days_seen", "presence_here", "shares", "nearby_shares")
        emptied = {name: getattr(self.stays, name)[:0].copy() for name in per_entry}
        self.stays = self.stays._replace(**emptied)

    def _describe_places(self, by_cell: Window, sites: Sites) -> None:
        self.stays = Stays.find(self.window)
        self.cells = UsualCells.find(by_cell, sites, self.stays.since)
        residents = self.stays.residents.astype(np.float64)
        self.usual_crowd = np.float32(residents @ residents / max(1, residents.sum()))

    def _describe_calls(self) -> None:
        window, pairs, lines = self.window, self.window.pairs, len(self.window.lines)
        self.keys = pair_keys(pairs.a, pairs.b)
        calls = pairs.events()
        graph = symmetric(window.nodes, pairs.a, pairs.b, calls.astype(np.float32))
        self.start, self.contact = graph.indptr, graph.indices.astype(np.int32, copy=False)
        self.calls, self.degree = graph.data, np.diff(graph.indptr).astype(np.float32)
        self.traffic = (graph @ np.ones(window.nodes, np.float32))[:lines]
        self.most = np.zeros(lines, np.float32)  # calls with any one subscriber
        on_network = np.flatnonzero(pairs.b < lines)
        for end in (pairs.a, pairs.b):
            np.maximum.at(self.most, end[on_network], calls[on_network].astype(np.float32))

        # The operator's usual habits, which a pair's are set against.
        hours = ("night", "evening", "work", "weekend", "recent", "texts_ab", "texts_ba")
        total = max(1, calls.sum())
        self.usual_share = {name: float(getattr(pairs, name).sum() / total) for name in hours}
        seconds = pairs.seconds_ab.sum() + pairs.seconds_ba.sum()
        self.usual_seconds = float((1 + seconds) / max(1, pairs.timed.sum()))


class Facts:
    """Pairs of subscribers, `a` < `b`. An attribute that is a tuple has `a`'s value, then `b`'s."""

    def __init__(self, profiles: Profiles, a: Int32s, b: Int32s) -> None:
        self.profiles, self.window, self.a, self.b = profiles, profiles.window, a, b
        self._ends = a.astype(np.intp), b.astype(np.intp)  # NumPy would convert them at each use
        self.sites = SharedSites.measure(profiles.stays, profiles.neighbours, a, b)
        self.cells = SharedCells.measure(profiles.cells, a, b)
        self.moved = [since > 0 for since in self.each(profiles.stays.since)]

        rows = rows_of(profiles.keys, a, b)
        self._tied = np.flatnonzero(rows >= 0)
        self._rows = rows[self._tied].astype(np.intp)
        self.sent = self.column("calls_ab", "texts_ab"), self.column("calls_ba", "texts_ba")
        self.calls = self.sent[0] + self.sent[1]
        self.timed = self.column("timed")
        self.seconds = (1 + self.column("seconds_ab", "seconds_ba")) / np.maximum(1, self.timed)
        self.traffic_shares = [
            self.calls / (traffic + 3) for traffic in self.each(profiles.traffic)
        ]

        self._common, i, j = in_common(profiles.start, profiles.contact, a, b)
        contact = profiles.contact[i]
        self.contact_on_network = contact < len(self.window.lines)
        self.contact_degree = profiles.degree[contact]
        self.contact_calls = np.minimum(profiles.calls[i], profiles.calls[j])

        self.same_account = same(self.window.lines.account, a, b)
        self.same_address = same(self.window.lines.address, a, b)
        self.account_sizes = self.each(profiles.account_size)
        self.address_sizes = self.each(profiles.address_size)
        self.on_family_plan = [(n > 1) & (n <= profiles.largest_home) for n in self.account_sizes]

    def each(self, per_line: NDArray) -> tuple[NDArray, NDArray]:
        return per_line.take(self._ends[0]), per_line.take(self._ends[1])

    def column(self, *names: str) -> Floats:
        """The sum of some columns of `Pairs`; 0 for lines that never called each other."""
        values = np.zeros(len(self.a), np.float32)
        values[self._tied] = sum(getattr(self.window.pairs, name)[self._rows] for name in names)
        return values

    def over_contacts(self, values: NDArray) -> Floats:
        """Add up a value of each contact in common, by pair."""
        return np.bincount(self._common, values, len(self.a)).astype(np.float32)
