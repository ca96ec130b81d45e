"""What label propagation runs on: the ties between nodes, and the groups that lines share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.compiling import compiled, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.window import Floats, Int32s

# A node's audience is the mean of its neighbours, shrunk as if it had this many more, all average.
# With the first, every node's audience counts, and with the second mostly a hub's. The regression
# mixes the two, so they only need to lie on either side of a usual degree.
AUDIENCE_SHRINKAGES = np.array([3, 30], np.float32)
AHEAD = 48  # how many steps early a loop prefetches; 24 to 64 were equally quick


@dataclass(frozen=True)
class Network:
    a: Int32s  # each tie once
    b: Int32s
    traits: Floats  # (traits, ties): what may make a tie tell more or less; the first is all 1
    nodes: int

    @cached_property
    def degree(self) -> Floats:
        """As a column: (nodes, 1)."""
        return at_ends(self.a, self.b, self.nodes, np.ones_like(self.a))[:, None]

    @cached_property
    def audience_shares(self) -> Floats:
        """(shrinkages, nodes, 1): what each one of a node's neighbours counts in its audience."""
        return 1 / (self.degree + AUDIENCE_SHRINKAGES[:, None, None])

    @cached_property
    def own_shares(self) -> Floats:
        """Likewise: what a node itself counts in all its neighbours' audiences together."""
        return np.stack([self.neighbour_sum(share) for share in self.audience_shares])

    def neighbour_sum(self, values: NDArray, strength: Floats | None = None) -> Floats:
        """Sum (nodes, channels) over each node's neighbours, each times its tie's `strength`."""
        values = np.ascontiguousarray(values, np.float32)
        strength = self.traits[0] if strength is None else strength
        sums = np.zeros_like(values)
        if values.shape[1] == 1:
            _sum_numbers(*self._ends, strength, values.ravel(), sums.ravel())
        else:
            _sum_rows(*self._ends, strength, values, sums)
        return sums

    def two_neighbour_sums(self, weighed: Floats, strength: Floats, plain: Floats) -> Floats:
        """`neighbour_sum(weighed, strength) + neighbour_sum(plain)`.

        One channel takes a single pass, over a table that keeps a node's numbers side by side.
        """
        if weighed.shape[1] > 1:
            return self.neighbour_sum(weighed, strength) + self.neighbour_sum(plain)
        table, sums = np.empty((self.nodes, 4), np.float32), np.empty_like(weighed)
        _sum_two(*self._ends, strength, weighed.ravel(), plain.ravel(), table, sums.ravel())
        return sums

    @property
    def _ends(self) -> tuple[Int32s, Int32s]:
        return frozen(self.a), frozen(self.b)

    def adjacency_by_trait(self, rows: NDArray) -> list[sparse.coo_array]:
        """For each trait, the rows of a few sorted nodes in the adjacency matrix that it weighs."""
        chosen = np.zeros(self.nodes, bool)
        chosen[rows] = True
        at_a, at_b = np.flatnonzero(chosen[self.a]), np.flatnonzero(chosen[self.b])
        near = np.searchsorted(rows, np.r_[self.a[at_a], self.b[at_b]])
        cells, shape = (near, np.r_[self.b[at_a], self.a[at_b]]), (len(rows), self.nodes)
        return [
            sparse.coo_array((each, cells), shape) for each in self.traits[:, np.r_[at_a, at_b]]
        ]


@dataclass(frozen=True)
class SharedGroups:
    """Lines that may be alike because they share something, such as an account or a site."""

    codes: Int32s  # one per line, -1 for none
    shrinkage: float  # a group's mean is shrunk as if it had this many more members, all average

    def sum_of_others(self, values: NDArray) -> Floats:
        """For each line, the sum of `values` over the rest of its group."""
        sums = np.bincount(self.codes + 1, values).astype(np.float32)[self.codes + 1] - values
        return np.where(self.codes >= 0, sums, 0)

    def mean_of_others(self, values: Floats, weight: Floats, out: Floats | None = None) -> Floats:
        """For each line, the weighted mean of the rest of its group, less everyone's."""
        means = np.empty(len(self.codes), np.float32) if out is None else out
        totals = np.zeros((self._groups + 1, 2), np.float32)
        _mean_of_others(
            self._slots, totals, values.ravel(), weight.ravel(), float(self.shrinkage), means
        )
        return means

    @cached_property
    def _slots(self) -> NDArray[np.uint32]:
        return (self.codes + 1).astype(np.uint32)

    @cached_property
    def _groups(self) -> int:
        return int(self.codes.max(initial=-1)) + 1


def at_ends(a: Int32s, b: Int32s, nodes: int, at_a: Int32s, at_b: Int32s | None = None) -> Floats:
    """Add up a count of each tie at its ends. `at_b` is for a count that differs between them."""
    totals = np.zeros(nodes, np.float32)
    _sum_ends(*map(frozen, (a, b, at_a, at_a if at_b is None else at_b)), totals)
    return totals


def standardised(values: NDArray) -> Floats:
    """Mean 0 and spread 1, with outliers drawn in and NaN at the mean."""
    values = values.astype(np.float32)
    unknown = np.flatnonzero(np.isnan(values))
    count = max(len(values) - len(unknown), 1)
    values[unknown] = 0
    values -= values.sum(dtype=np.float64) / count
    values[unknown] = 0
    values /= max(np.sqrt(np.square(values).sum() / count), 1e-3)
    return values.clip(-4, 4, out=values)


@compiled
def _sum_ends(a: Int32s, b: Int32s, at_a: Int32s, at_b: Int32s, totals: Floats) -> None:
    for tie in range(len(a)):
        prefetch(totals, b[min(tie + AHEAD, len(a) - 1)])
        totals[a[tie]] += at_a[tie]
        totals[b[tie]] += at_b[tie]


@compiled
def _sum_numbers(a: Int32s, b: Int32s, strength: Floats, values: Floats, sums: Floats) -> None:
    for tie in range(len(a)):
        ahead = b[min(tie + AHEAD, len(a) - 1)]
        prefetch(values, ahead)
        prefetch(sums, ahead)
        one, other = np.uint32(a[tie]), np.uint32(b[tie])  # unsigned indexes need no sign check
        sums[one] += strength[tie] * values[other]
        sums[other] += strength[tie] * values[one]


@compiled
def _sum_two(
    a: Int32s,
    b: Int32s,
    strength: Floats,
    weighed: Floats,
    plain: Floats,
    table: Floats,
    sums: Floats,
) -> None:
    for node in range(len(sums)):
        table[node, 0], table[node, 1], table[node, 2] = weighed[node], plain[node], 0
    for tie in range(len(a)):
        prefetch(table, b[min(tie + AHEAD, len(a) - 1)])
        one, other, times = np.uint32(a[tie]), np.uint32(b[tie]), strength[tie]
        table[one, 2] += times * table[other, 0] + table[other, 1]
        table[other, 2] += times * table[one, 0] + table[one, 1]
    for node in range(len(sums)):
        sums[node] = table[node, 2]


@compiled
def _sum_rows(a: Int32s, b: Int32s, strength: Floats, values: Floats, sums: Floats) -> None:
    for tie in range(len(a)):
        for near, far in (a[tie], b[tie]), (b[tie], a[tie]):
            total, row, times = sums[near], values[far], strength[tie]
            for channel in range(len(row)):
                total[channel] += times * row[channel]


@compiled
def _mean_of_others(
    slots: NDArray[np.uint32],
    totals: Floats,
    values: Floats,
    weight: Floats,
    shrinkage: float,
    means: Floats,
) -> None:
    """Slot 0 holds the lines that are in no group."""
    total = mass = 0.0
    for line in range(len(slots)):
        prefetch(totals, slots[min(line + AHEAD, len(slots) - 1)])
        slot = slots[line]
        counted = weight[line] * np.float32(slot > 0)
        totals[slot, 0] += values[line] * counted
        totals[slot, 1] += counted
        total += values[line] * counted
        mass += counted
    overall, extra = np.float32(total / max(mass, 1)), np.float32(shrinkage)
    for line in range(len(slots)):
        prefetch(totals, slots[min(line + AHEAD, len(slots) - 1)])
        slot = slots[line]
        counted = weight[line] * np.float32(slot > 0)
        rest = totals[slot, 1] - counted
        means[line] = (totals[slot, 0] - values[line] * counted - overall * rest) / (rest + extra)
