"""The raw facts about a batch of pairs, from which signals and explanations are both made."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes, in_common, pair_keys, rows_of, same, symmetric
from hearthline.graph.places import Masks, count_days
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Floats
from hearthline.households.stays import (
    AT_HOME,
    AT_LEISURE,
    AWAY,
    LEISURE,
    NIGHTS,
    WEEKDAYS,
    Stays,
)

TINY = 1e-6
# Lines plainly live apart below this overlap, given this much evidence. After a move less will
# do, because their calls and their account still look like one home's.
APART, MOVED_APART = (0.15, 2.0), (0.3, 1.5)


class Profiles:
    """What is known of each line alone, worked out once a month."""

    def __init__(self, window: Window, largest_home: int) -> None:
        pairs, lines = window.pairs, len(window.lines)
        self.window, self.largest_home, self.stays = window, largest_home, Stays(window)
        self.keys = pair_keys(pairs.a, pairs.b)
        calls = pairs.calls_ab + pairs.calls_ba + pairs.texts_ab + pairs.texts_ba
        graph = symmetric(window.nodes, pairs.a, pairs.b, calls.astype(np.float32))
        self.start, self.contact = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
        self.calls, self.degree = graph.data, np.diff(graph.indptr).astype(np.float32)
        self.traffic = graph.sum(axis=1)[:lines]
        self.most = np.zeros(window.nodes, np.float32)  # calls with any one subscriber
        for end in (pairs.a, pairs.b):
            np.maximum.at(self.most, end, calls.astype(np.float32) * (pairs.b < lines))
        self.account_size = group_sizes(window.lines.account)
        self.address_size = group_sizes(window.lines.address)

        # The operator's usual habits, which a pair's are set against.
        hours = ("night", "evening", "work", "weekend", "recent", "texts_ab", "texts_ba")
        total = max(1, calls.sum())
        self.usual_share = {name: float(getattr(pairs, name).sum() / total) for name in hours}
        seconds = pairs.seconds_ab.sum() + pairs.seconds_ba.sum()
        self.usual_seconds = float((1 + seconds) / max(1, pairs.timed.sum()))


class Overlap:
    """How far two lines keep to the same antennas. `pair`, `i` and `j` list the shared ones."""

    def __init__(self, profiles: Profiles, a: Int32s, b: Int32s) -> None:
        stays, places = profiles.stays, profiles.window.places
        self._pairs = len(a)
        self.pair, self.i, self.j = in_common(places.start, places.antenna, a, b)
        period = np.maximum(stays.period[a], stays.period[b])  # since either last moved
        self.presence = one, two = stays.presence[a, period], stays.presence[b, period]
        self.masks = [
            [masks.take(entry, axis=0) for masks in (places.nights, places.edges, places.days)]
            for entry in (self.i, self.j)
        ]
        self.at = [stays.presence_of(masks, period[self.pair]) for masks in self.masks]
        self.shares = self.at[0] / (one[self.pair] + TINY), self.at[1] / (two[self.pair] + TINY)
        self.evidence = one * two / (one + two + TINY)  # about half the presence of either
        self.overlap = self.sum(np.minimum(*self.shares))
        self.apart = (self.overlap < APART[0]) & (self.evidence > APART[1])
        self.apart |= (
            (period > 0) & (self.overlap < MOVED_APART[0]) & (self.evidence > MOVED_APART[1])
        )

    def sum(self, values: NDArray) -> Floats:
        """Add up a value of each shared antenna, by pair."""
        return np.bincount(self.pair, values, self._pairs).astype(np.float32)


class Visits:
    """The days of one kind on which each line of a pair was at each antenna that they share."""

    def __init__(self, masks: tuple[Masks, ...], totals: list[Floats]) -> None:
        self.both = count_days(masks[0] & masks[1])
        self.counts = [count_days(mask) for mask in masks]
        self.shares = [n / (total + TINY) for n, total in zip(self.counts, totals, strict=True)]


class SharedPlaces(Overlap):
    """Day by day, whether two lines were in one place."""

    def __init__(self, profiles: Profiles, a: Int32s, b: Int32s) -> None:
        super().__init__(profiles, a, b)
        stays, places = profiles.stays, profiles.window.places
        self.moved = stays.period[a] > 0, stays.period[b] > 0
        self.residents = stays.residents[places.antenna[self.i]]
        self.unusual = ~(stays.usual[self.i] | stays.usual[self.j])
        sides = []
        for line, masks in zip((a, b), self.masks, strict=True):
            since = stays.periods.take(stays.period[line][self.pair], axis=0)
            nights, edges, days = (mask & since for mask in masks)
            weekends = days & stays.weekend
            sides.append((nights, edges | weekends, days ^ weekends, nights | edges | days))
        *kinds, self.any_hour = zip(*sides, strict=True)
        totals = [stays.totals.take(line[self.pair], axis=0) for line in (a, b)]
        self.nights, self.leisure, self.weekdays = (
            Visits(masks, [total[:, column] for total in totals])
            for column, masks in zip((NIGHTS, LEISURE, WEEKDAYS), kinds, strict=True)
        )
        one, two = stays.seen.take(a, axis=0), stays.seen.take(b, axis=0)
        self.nights_seen = count_days(
            (one[:, AT_HOME] | one[:, AWAY]) & (two[:, AT_HOME] | two[:, AWAY])
        )
        self.leisure_seen = count_days(one[:, AT_LEISURE] & two[:, AT_LEISURE])
        self.one_away = count_days(one[:, AWAY] & two[:, AT_HOME] | one[:, AT_HOME] & two[:, AWAY])


class Facts:
    """Pairs of subscribers, `a` < `b`. An attribute that is a tuple has `a`'s value, then `b`'s."""

    def __init__(self, profiles: Profiles, a: Int32s, b: Int32s) -> None:
        self.profiles, self.window, self.a, self.b = profiles, profiles.window, a, b
        self.places = SharedPlaces(profiles, a, b)

        rows = rows_of(profiles.keys, a, b)
        self._tied = np.flatnonzero(rows >= 0)
        self._rows = rows[self._tied]
        self.sent = self.column("calls_ab", "texts_ab"), self.column("calls_ba", "texts_ba")
        self.calls = self.sent[0] + self.sent[1]
        self.timed = self.column("timed")
        self.seconds = (1 + self.column("seconds_ab", "seconds_ba")) / np.maximum(1, self.timed)
        self.traffic_shares = [
            self.calls / (traffic + 3) for traffic in self.each(profiles.traffic)
        ]

        self._common, i, j = in_common(profiles.start, profiles.contact, a, b)
        self.contact_on_network = profiles.contact[i] < len(self.window.lines)
        self.contact_degree = profiles.degree[profiles.contact[i]]
        self.contact_calls = np.minimum(profiles.calls[i], profiles.calls[j])

        self.same_account = same(self.window.lines.account, a, b)
        self.same_address = same(self.window.lines.address, a, b)
        self.account_sizes = self.each(profiles.account_size)
        self.address_sizes = self.each(profiles.address_size)
        self.on_family_plan = [(n > 1) & (n <= profiles.largest_home) for n in self.account_sizes]

    def each(self, per_line: NDArray) -> tuple[NDArray, NDArray]:
        return per_line[self.a], per_line[self.b]

    def column(self, *names: str) -> Floats:
        """The sum of some columns of `Pairs`; 0 for lines that never called each other."""
        values = np.zeros(len(self.a), np.float32)
        values[self._tied] = sum(getattr(self.window.pairs, name)[self._rows] for name in names)
        return values

    def over_contacts(self, values: NDArray) -> Floats:
        """Add up a value of each contact in common, by pair."""
        return np.bincount(self._common, values, len(self.a)).astype(np.float32)
