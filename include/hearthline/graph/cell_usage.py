"""Cluster antennas into sites, and find placeholders, from the lines that use them.

Nothing here needs positions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.groups import symmetric
from hearthline.graph.places import count_days, places_of
from hearthline.graph.window import Int32s, Pairs, Places, Window

# The least correlations at which two groups of antennas are one place, chosen on generated cities.
SAME_USERS = 0.27  # between their users
SAME_CIRCLES = 0.2  # between one's residents and the contacts of the other's
# The rest are chosen values, checked only through the accuracy on generated cities.
LEAST_USERS = 3  # an antenna that only one couple uses may as well be their holiday cottage
FEW_TIES = 1.0  # added to each antenna's ties with itself, so that one or two calls join nothing
NEAR = 0.005  # the least correlation between neighbours' users
PASSING = 0.015  # a smaller share of a line's days is left out: its pairs of sites are quadratic
NEIGHBOURS = 6  # a site has six in the hexagonal grid that networks are planned on
SAMPLED_PAIRS = 20_000  # enough to measure a correlation to within 0.01
PLACEHOLDER_SHARE = 0.02  # of all nights; a smaller odd site may be a hospital or a hotel


@dataclass(frozen=True)
class Products:
    """A symmetric matrix of how much each two sites go together."""

    matrix: sparse.csr_array  # the diagonal, and the rows and columns that were wanted
    mass: NDArray[np.float64]  # the whole matrix's row sums

    @classmethod
    def of(
        cls, left: sparse.csr_array, right: sparse.csr_array, diagonal: NDArray, wanted: NDArray
    ) -> Self:
        """`left.T @ right` plus a diagonal. A few unlisted antennas cost only their own rows."""
        mass = left.T @ right.sum(axis=1, dtype=np.float64) + diagonal
        if wanted.all():
            return cls(sparse.csr_array(left.T @ right + sparse.diags_array(diagonal)), mass)
        rows = (left @ sparse.diags_array(wanted, dtype=np.float32)).T @ right
        columns = sparse.diags_array(~wanted, dtype=np.float32) @ rows.T
        rest = sparse.diags_array(diagonal + ~wanted * (left * right).sum(axis=0))
        return cls(sparse.csr_array(rows + columns + rest), mass)

    def grouped(self, group: Int32s) -> Self:
        members = _membership(group, len(group))
        return type(self)(members.T @ self.matrix @ members, self.mass @ members)

    def correlations(self) -> tuple[Int32s, Int32s, NDArray]:
        """The pairs of sites that go together at all, both ways round, and their correlation."""
        pairs, spread = self.matrix.tocoo(), np.sqrt(self.matrix.diagonal() + 1e-9)
        other = pairs.row != pairs.col
        a, b = pairs.row[other], pairs.col[other]
        by_chance = self.mass[a] * self.mass[b] / (self.mass.sum() + 1e-9)
        return a, b, (pairs.data[other] - by_chance) / (spread[a] * spread[b])


def find_placeholders(window: Window, site: Int32s) -> NDArray[np.bool_]:
    """The sites that stand for "unknown", such as `0-0`, given each antenna's site.

    People call those they live with or near. So at a real site, however crowded, the share of
    nights that a line spends there is correlated with its contacts' share. A placeholder is a
    busy site whose correlation is surely below the other sites', and under a third of it.
    """
    pairs, places, sites = window.pairs, window.places, site.max(initial=-1) + 1
    seen = np.append(np.diff(places.start) > 0, np.zeros(window.nodes - len(window.lines), bool))
    rows = np.flatnonzero(seen[pairs.a] & seen[pairs.b])
    rows = rows[:: 1 + len(rows) // SAMPLED_PAIRS]
    if not len(rows):
        return np.zeros(sites, np.bool_)
    weight = _closeness(pairs, rows)
    weight /= weight.sum()
    ends = (places_of(places, end[rows]) for end in (pairs.a, pairs.b))
    one, two = (_shares(_days_at(end, end.nights, site)) for end in ends)
    share = weight @ (one + two) / 2
    covariance = weight @ (one * two) - share**2
    variance = weight @ (one * one + two * two) / 2 - share**2
    here = covariance / (variance + 1e-4)  # above the rounding errors where nothing varies
    elsewhere = (covariance.sum() - covariance) / (variance.sum() - variance + 1e-4)
    # The standard error of a correlation, from the pairs that have an end at the site.
    error = 1 / np.sqrt(1 + np.bincount((one + two).indices, minlength=sites))
    return (share >= PLACEHOLDER_SHARE) & (here < np.minimum(elsewhere / 3, elsewhere - 3 * error))


def join_by_use(window: Window, site: Int32s, is_listed: NDArray[np.bool_]) -> Int32s:
    """Each antenna's site, after joining the sites that are used as one. Listed ones stay apart.

    First come those that the same lines alternate between. That also heals a renamed cell, which
    has the same users under both names. But a handset may never leave its band, so groups are then
    joined if their residents call each other as much as among themselves.
    """
    places = window.places
    nights, days = (
        _days_at(places, m, site) for m in (places.nights, places.shoulders | places.days)
    )
    free = np.bincount((nights + days).indices, minlength=len(is_listed)) >= LEAST_USERS
    # The square root keeps a handset's favourite band from hiding the others.
    usage = sparse.vstack([_regular(nights).sqrt(), _regular(days).sqrt()], "csr")
    together = _co_usage(usage, ~is_listed)
    group = np.arange(len(is_listed), dtype=np.int32)
    for _ in range(2):
        group = _agglomerate(together, group, SAME_USERS, is_listed, free)
        group = _reassign(together, group, free & ~is_listed)
    group = _agglomerate(together, group, SAME_USERS, is_listed, free)

    free &= ~find_placeholders(window, group[site])[group]
    if (free & ~np.isin(group, group[is_listed])).any():
        pairs, at_home = (
            window.pairs,
            _shares(nights + 0.4 * _days_at(places, places.shoulders, site)),
        )
        at_home, rows = _regular(at_home), np.flatnonzero(pairs.b < len(window.lines))
        ties = symmetric(len(window.lines), pairs.a[rows], pairs.b[rows], _closeness(pairs, rows))
        calling = Products.of(at_home, ties @ at_home, np.full(len(group), FEW_TIES), ~is_listed)
        group = _agglomerate(calling, group, SAME_CIRCLES, is_listed, free)
    return group[site]


def _agglomerate(
    together: Products, group: Int32s, least: float, is_listed: NDArray, free: NDArray
) -> Int32s:
    """Join groups that are each other's best match, while their correlation reaches `least`."""
    everyone = np.arange(len(group), dtype=np.int32)
    while True:
        listed, movable = (np.bincount(group, each, len(group)) > 0 for each in (is_listed, free))
        a, b, likeness = together.grouped(group).correlations()
        allowed = (likeness >= least) & ~(listed[a] & listed[b]) & movable[a] & movable[b]
        best = _closest(a[allowed], b[allowed], likeness[allowed], len(group), 1)[:, 0]
        mutual = (best >= 0) & (best[best] == everyone)
        if not mutual.any():
            return group
        group = np.where(mutual, np.minimum(everyone, best), everyone)[group]


def _reassign(together: Products, group: Int32s, movable: NDArray[np.bool_]) -> Int32s:
    """Move each joined site to the group that it is most like, as k-means would.

    Half of them move at a time, so that two do not swap for ever.
    """
    count, mass = len(group), together.mass
    with_others = together.matrix - sparse.diags_array(together.matrix.diagonal())
    for turn in range(4):
        links = (with_others @ _membership(group, count)).tocoo()
        site, to = links.row, links.col
        theirs = np.bincount(group, mass, count)[to] - mass[site] * (group[site] == to)
        likeness = (links.data - mass[site] * theirs / mass.sum()) / np.sqrt(np.abs(theirs) + 1e-6)
        best = np.full(count, -np.inf)
        np.maximum.at(best, site, likeness)
        top = likeness == best[site]
        best_group = _closest(site[top], to[top], likeness[top], count, 1)[:, 0]
        moves = movable & (best_group >= 0) & (np.bincount(group)[group] > 1)
        group = np.where(moves & (np.arange(count) % 2 == turn % 2), best_group, group)
    return group


def _closeness(pairs: Pairs, rows: NDArray[np.int64]) -> NDArray[np.float64]:
    counts = pairs.calls_ab, pairs.calls_ba, pairs.texts_ab, pairs.texts_ba
    return np.log1p(sum(count[rows] for count in counts))


def neighbours(window: Window) -> Int32s:
    """For each antenna or site of a window, those that share most of its users at night.

    Returns one row of `NEIGHBOURS` for each, the closest first, padded with -1.
    """
    count = len(window.antennas.name)
    nights = _regular(_days_by_antenna(window.places, window.places.nights, count))
    a, b, likeness = _co_usage(nights, np.ones(count, np.bool_)).correlations()
    near = likeness > NEAR
    return _closest(a[near], b[near], likeness[near], count, NEIGHBOURS)


def _days_at(places: Places, masks: NDArray[np.uint64], site: Int32s) -> sparse.csr_array:
    """Lines by sites: the days in `masks`, added up over each site's antennas."""
    return _days_by_antenna(places, masks, len(site)) @ _membership(site, site.max(initial=-1) + 1)


def _days_by_antenna(places: Places, masks: NDArray[np.uint64], antennas: int) -> sparse.csr_array:
    # SciPy would widen the antennas to match a 64-bit `start`.
    start = places.start.astype(np.int32 if len(masks) < 2**31 else np.int64)
    return sparse.csr_array((count_days(masks), places.antenna, start), (len(start) - 1, antennas))


def _membership(group: Int32s, groups: int) -> sparse.csr_array:
    rows = np.arange(len(group) + 1)
    return sparse.csr_array((np.ones(len(group), np.float32), group, rows), (len(group), groups))


def _shares(counts: sparse.csr_array) -> sparse.csr_array:
    scale = np.repeat(1 / (counts.sum(axis=1) + 1e-9), np.diff(counts.indptr))
    return sparse.csr_array((counts.data * scale, counts.indices, counts.indptr), counts.shape)


def _regular(days: sparse.csr_array) -> sparse.csr_array:
    kept = days.copy()
    kept.data *= days.data >= PASSING * np.repeat(days.sum(axis=1), np.diff(days.indptr))
    kept.eliminate_zeros()
    return kept


def _co_usage(days: sparse.csr_array, wanted: NDArray[np.bool_]) -> Products:
    """How often two days of one line fall on each pair of sites.

    A line weighs as much as its days, not their square. A day is hardly paired with itself,
    which would make the sites of thinly seen lines look separate.
    """
    shares = _shares(days)
    return Products.of(days, shares, -0.9 * shares.sum(axis=0), wanted)


def _closest(a: Int32s, b: Int32s, likeness: NDArray, count: int, most: int) -> Int32s:
    """For each `a`, the `most` likest `b`, padded with -1. The lower number wins a tie."""
    order = np.lexsort((b, -likeness, a))
    a, b = a[order], b[order]
    rank = np.arange(len(a)) - np.searchsorted(a, a)
    closest = np.full((count, most), -1, np.int32)
    closest[a[rank < most], rank[rank < most]] = b[rank < most]
    return closest
