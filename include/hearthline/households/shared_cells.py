"""Compare two lines' cells within the sites that they share.

Housemates face the same sector, but each handset favours its own band. So this is finer evidence
than the site, and how much it is worth is learned. Names say nothing: two cells are related if the
same lines use both, as with two bands of a sector, or a cell before and after it was renamed.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.sites import Sites
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Floats, Int32s, Window
from hearthline.households.presence import Sightings, presence

KEPT = 8  # cells for each line. A phone at home uses about six (Chen and others, 2017).
RANKS = 32  # cells told apart in a site, which has about 12; the quieter ones share the last rank
# Added to two cells' joint use and to what chance would give, so that one sighting proves nothing.
SMOOTHING = 0.3


class UsualCells(NamedTuple):
    cell: Int32s  # (lines, KEPT): each line's busiest cells, in the order of their sites; then -1
    weight: Floats  # the square root of its presence at each, so that no favourite hides the rest
    site: Int32s  # per cell; -1 for a placeholder or the only cell of a site
    share: Floats  # per cell: its share of its site's presence
    rank: Int32s  # per cell: its place in its site, busiest first
    related: Floats  # (cells, RANKS): how much more than by chance one line uses both

    @classmethod
    def find(cls, window: Window, sites: Sites, since: Int32s) -> Self:
        site = sites.of_antenna
        site = np.where(np.bincount(site + 1)[site + 1] > 1, site, np.int32(-1))
        shape = len(since), KEPT * int((site >= 0).any())
        cell, here = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        if cell.size:
            in_chunks(_busiest, len(since), Sightings.of(window), since, site, cell, here)
        total = np.bincount(cell.ravel() + 1, here.ravel(), len(site) + 1)[1:] + 0.5
        share = (total / np.bincount(site + 1, total)[site + 1]).astype(np.float32)
        order, rank = np.lexsort((-share, site)), np.empty(len(site), np.int32)
        rank[order] = np.arange(len(site)) - np.searchsorted(site[order], site[order])
        rank, weight = np.minimum(rank, RANKS - 1), np.sqrt(here, out=here)

        joint = np.zeros((len(site), RANKS))
        _add_joint_use(cell, weight, site, rank, joint)
        use, by_site = joint.sum(axis=1), np.zeros((len(sites) + 1, RANKS))
        np.add.at(by_site, (site, rank), use)
        by_chance = use[:, None] * (by_site / (by_site.sum(axis=1, keepdims=True) + 1e-6))[site]
        related = (joint + SMOOTHING) / (by_chance + SMOOTHING)
        return cls(cell, weight, site, share, rank, related.astype(np.float32))


class SharedCells(NamedTuple):
    """A row for the site where both lines are most, and one for their other sites together.

    Each is about 0 for two strangers, and exactly 0 where sites have one cell.
    """

    same: Floats  # the log of how much more than by chance they are on one cell
    alike: Floats  # the Bhattacharyya coefficient of their shares of cells
    related: Floats  # the log of how related their different cells are

    @classmethod
    def measure(cls, cells: UsualCells, a: Int32s, b: Int32s) -> Self:
        found = np.zeros((3, 2, len(a)), np.float32)
        _compare(cells, frozen(a), frozen(b), found)
        return cls(*found)


@compiled
def _busiest(
    first: int, stop: int, seen: Sightings, since: Int32s, site: Int32s, cell: Int32s, here: Floats
) -> None:
    """Two insertion sorts: by presence, to keep the busiest, and then by site."""
    for line in range(first, stop):
        kept = 0
        for entry in range(seen.start[line], seen.start[line + 1]):
            weight = presence(seen, entry, since[line])
            if site[seen.place[entry]] < 0 or weight <= here[line, KEPT - 1]:
                continue
            slot, kept = min(kept, KEPT - 1), min(kept + 1, KEPT)
            while slot and here[line, slot - 1] < weight:
                cell[line, slot], here[line, slot] = cell[line, slot - 1], here[line, slot - 1]
                slot -= 1
            cell[line, slot], here[line, slot] = seen.place[entry], weight
        for last in range(1, kept):
            moving, weight, slot = cell[line, last], here[line, last], last
            while slot and site[cell[line, slot - 1]] > site[moving]:
                cell[line, slot], here[line, slot] = cell[line, slot - 1], here[line, slot - 1]
                slot -= 1
            cell[line, slot], here[line, slot] = moving, weight


@inlined
def _site_ends(cell: Int32s, site: Int32s, line: int, first: int) -> int:
    """The slot after a line's last cell at the site of its slot `first`."""
    stop = first + 1
    while (
        stop < KEPT and cell[line, stop] >= 0 and site[cell[line, stop]] == site[cell[line, first]]
    ):
        stop += 1
    return stop


@compiled
def _add_joint_use(
    cell: Int32s, weight: Floats, site: Int32s, rank: Int32s, joint: NDArray
) -> None:
    for line in range(len(cell)):
        first = 0
        while first < cell.shape[1] and cell[line, first] >= 0:
            stop = _site_ends(cell, site, line, first)
            total = 0.0
            for i in range(first, stop):
                total += weight[line, i]
            for i in range(first, stop):
                for j in range(first, stop):
                    both = weight[line, i] * weight[line, j] / total
                    joint[cell[line, i], rank[cell[line, j]]] += both * (i != j)
            first = stop


@compiled
def _compare(cells: UsualCells, a: Int32s, b: Int32s, found: Floats) -> None:
    cell, weight, site = cells.cell, cells.weight, cells.site
    for pair in range(len(a)):
        for line in (a[min(pair + 6, len(a) - 1)], b[min(pair + 6, len(a) - 1)]):
            prefetch(cell, line)
            prefetch(weight, line)
        one, two, i, j, most = a[pair], b[pair], 0, 0, 0.0
        while max(i, j) < cell.shape[1] and min(cell[one, i], cell[two, j]) >= 0:
            site_i, site_j = site[cell[one, i]], site[cell[two, j]]
            i_stop = _site_ends(cell, site, one, i) if site_i <= site_j else i
            j_stop = _site_ends(cell, site, two, j) if site_j <= site_i else j
            if site_i == site_j:
                n = m = same = alike = related = different = 0.0
                for y in range(j, j_stop):
                    m += weight[two, y] ** 2
                for x in range(i, i_stop):
                    n += weight[one, x] ** 2
                    for y in range(j, j_stop):
                        both = weight[one, x] * weight[two, y]
                        if cell[one, x] == cell[two, y]:
                            same += both**2 / cells.share[cell[one, x]]
                            alike += both
                        else:
                            related += both * cells.related[cell[one, x], cells.rank[cell[two, y]]]
                            different += both
                # Each measure is shrunk towards 0 where either line was seldom seen.
                sure, least = n / (n + 0.5) * m / (m + 0.5), min(n, m)
                values = (
                    math.log1p(0.9 * sure * (same / (n * m) - 1)),
                    (alike / math.sqrt(n * m) - 0.5) * least / (least + 3),
                    math.log((sure * related + 1) / (sure * different + 1)),
                )
                for k in range(3):
                    found[k, 1, pair] += found[k, 0, pair] if least > most else values[k]
                    found[k, 0, pair] = values[k] if least > most else found[k, 0, pair]
                most = max(most, least)
            i, j = i_stop, j_stop
