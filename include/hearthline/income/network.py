"""All that the learned model may know about nodes, apart from their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

from hearthline.graph.groups import group_sizes
from hearthline.graph.window import Int32s

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Grouping:
    """Nodes that may be alike because they share something, such as an account or an antenna."""

    codes: Int32s  # one per node, -1 for none
    doubt: float  # a group's mean is shrunk as if it had this many more members, all average

    def others(self, values: NDArray) -> Floats:
        """For each node, the sum of `values` over the rest of its group."""
        sums = np.bincount(self.codes + 1, values).astype(np.float32)[self.codes + 1] - values
        return np.where(self.codes >= 0, sums, 0)

    def lean(self, values: Floats, weight: Floats) -> Floats:
        """For each node, how far the weighted mean of the rest of its group is from everyone's."""
        leans = np.zeros(values.shape, np.float32)
        _lean(self.codes, values.ravel(), weight.ravel(), float(self.doubt), leans.ravel())
        return leans


@dataclass(frozen=True)
class Network:
    a: Int32s  # each tie once, sorted by `a`
    b: Int32s
    traits: Floats  # (traits, ties): what may make a tie tell more or less; the first is all 1
    own: Floats  # (measures, nodes), each `standardised`
    household: Grouping | None = None
    accounts: Sequence[Grouping] = ()
    places: Sequence[Grouping] = ()

    @property
    def nodes(self) -> int:
        return self.own.shape[1]

    @cached_property
    def degree(self) -> Floats:
        return at_ends(self.a, self.b, self.nodes, np.ones_like(self.a))

    @cached_property
    def _starts(self) -> Int32s:
        return np.r_[0, np.bincount(self.a, minlength=self.nodes).cumsum()].astype(np.int32)

    def linked(self) -> NDArray[np.bool_]:
        """Whether each node has a tie, or shares a group with another."""
        linked = self.degree > 0
        for grouping in filter(None, [self.household, *self.accounts, *self.places]):
            linked |= group_sizes(grouping.codes) > 1
        return linked

    def around(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Sum (nodes, channels) over each node's ties. A tie counts by its traits' `weights`."""
        strength = self.traits[0] if weights is None else weights @ self.traits
        upper = sparse.csr_array((strength, self.b, self._starts), shape=(self.nodes, self.nodes))
        return upper @ values + upper.T @ values

    def by_trait(self, rows: NDArray) -> sparse.csr_array:
        """The matrix that does `around` for a few sorted nodes, trait after trait."""
        chosen = np.zeros(self.nodes, bool)
        chosen[rows] = True
        at_a, at_b = np.flatnonzero(chosen[self.a]), np.flatnonzero(chosen[self.b])
        near = np.searchsorted(rows, np.r_[self.a[at_a], self.b[at_b]])
        far, count = np.r_[self.b[at_a], self.a[at_b]], len(self.traits)
        cells = (np.arange(count)[:, None] * len(rows) + near).ravel(), np.tile(far, count)
        strengths = self.traits[:, np.r_[at_a, at_b]].ravel()
        return sparse.csr_array((strengths, cells), shape=(count * len(rows), self.nodes))


def at_ends(a: Int32s, b: Int32s, nodes: int, at_a: Int32s, at_b: Int32s | None = None) -> Floats:
    """Add up a count of each tie at its ends. `at_b` is for a count that differs between them."""
    totals = np.zeros(nodes, np.float32)
    _sum_ends(a, b, at_a, at_a if at_b is None else at_b, totals)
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


@njit(cache=True, nogil=True)
def _sum_ends(a: Int32s, b: Int32s, at_a: Int32s, at_b: Int32s, totals: Floats) -> None:
    for tie in range(len(a)):
        totals[a[tie]] += at_a[tie]
        totals[b[tie]] += at_b[tie]


@njit(cache=True, nogil=True)
def _lean(codes: Int32s, values: Floats, weight: Floats, doubt: float, leans: Floats) -> None:
    totals = np.zeros((codes.max() + 1, 2), np.float32)
    total = mass = 0.0
    for node, code in enumerate(codes):
        if code >= 0:
            totals[code, 0] += values[node] * weight[node]
            totals[code, 1] += weight[node]
            total += values[node] * weight[node]
            mass += weight[node]
    level = total / max(mass, 1)
    for node, code in enumerate(codes):
        if code >= 0:
            rest = totals[code, 1] - weight[node]
            leans[node] = (totals[code, 0] - values[node] * weight[node] - level * rest) / (
                rest + doubt
            )
