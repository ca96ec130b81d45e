"""All that the learned model may know about nodes, apart from their labels."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.window import Int32s

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Grouping:
    """Nodes that may be alike because they share something, such as an account or an antenna."""

    codes: Int32s  # one per node, -1 for none
    doubt: float  # a group's mean is shrunk as if it had this many more members, all average

    def others(self, values: NDArray) -> Floats:
        """For each node, the sum of `values` over the rest of its group."""
        sums = np.empty(len(values), np.float32)
        _sum_others(self.codes, values, sums)
        return sums


@dataclass(frozen=True)
class Network:
    a: Int32s  # each tie once
    b: Int32s
    traits: Floats  # (traits, ties): what may make a tie tell more or less; the first is all 1
    own: Floats  # (measures, nodes), each `standardised`
    household: Grouping | None = None
    groupings: dict[str, list[Grouping]] = field(default_factory=dict)  # by kind of evidence

    @property
    def nodes(self) -> int:
        return self.own.shape[1]

    @cached_property
    def degree(self) -> Floats:
        return at_ends(self.a, self.b, self.nodes, np.ones_like(self.a))

    def around(self, values: Floats, traits: int | None = None) -> Floats:
        """Sum (nodes, channels) over each node's ties, once weighted by each of the first traits.

        The result is (nodes, channels, traits).
        """
        weights = self.traits[:traits]
        sums = np.zeros((*values.shape, len(weights)), np.float32)
        _sum_ties(self.a, self.b, weights, values, sums)
        return sums


def at_ends(a: Int32s, b: Int32s, nodes: int, at_a: Int32s, at_b: Int32s | None = None) -> Floats:
    """Add up a count of each tie at its ends. `at_b` is for a count that differs between them."""
    totals = np.zeros(nodes, np.float32)
    _sum_ends(a, b, at_a, at_a if at_b is None else at_b, totals)
    return totals


def standardised(values: NDArray) -> Floats:
    """Mean 0 and spread 1, with outliers drawn in and NaN at the mean."""
    values = values.astype(np.float32)
    known = ~np.isnan(values)
    if not known.any():
        return np.zeros_like(values)
    centred = np.where(known, values - np.float32(values[known].mean(dtype=np.float64)), 0)
    spread = np.sqrt(np.square(centred).sum() / known.sum())
    return np.clip(centred / np.float32(max(spread, 1e-3)), -4, 4)


@njit(cache=True, nogil=True)
def _sum_ends(a: Int32s, b: Int32s, at_a: Int32s, at_b: Int32s, totals: Floats) -> None:
    for tie in range(len(a)):
        totals[a[tie]] += at_a[tie]
        totals[b[tie]] += at_b[tie]


@njit(cache=True, nogil=True)
def _sum_ties(a: Int32s, b: Int32s, weights: Floats, values: Floats, sums: Floats) -> None:
    for tie in range(len(a)):
        i, j = a[tie], b[tie]
        for channel in range(values.shape[1]):
            at_i, at_j = values[i, channel], values[j, channel]
            for trait in range(len(weights)):
                sums[i, channel, trait] += weights[trait, tie] * at_j
                sums[j, channel, trait] += weights[trait, tie] * at_i


@njit(cache=True, nogil=True)
def _sum_others(codes: Int32s, values: Floats, sums: Floats) -> None:
    totals = np.zeros(codes.max() + 1)
    for node, code in enumerate(codes):
        if code >= 0:
            totals[code] += values[node]
    for node, code in enumerate(codes):
        sums[node] = totals[code] - values[node] if code >= 0 else 0
