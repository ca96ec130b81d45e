"""Split lines into the groups that fairness scores compare: by area, payment and any column.

A scope is one way to split them, such as `payment`. A segment is one of its groups, such as
`prepaid`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.disclosure import may_show
from hearthline.graph.groups import pair_keys

Codes = NDArray[np.integer]

OWN_SCOPES = ("overall", "age", "region", "area", "payment")
# A column of whole numbers up to this holds counts or codes, such as children. Others may hold
# amounts, so their segments are named for their rank and never for a value.
LARGEST_CODE = 12
RANKS = {
    1: ["all"],
    2: ["lower", "higher"],
    3: ["low", "middle", "high"],
    4: ["lowest quarter", "second quarter", "third quarter", "highest quarter"],
}
# From this agreement on, a scope is taken to follow the areas. It is halfway between a scope that
# has nothing to do with them (0) and one that is made of them (1).
GEOGRAPHIC = 0.5


@dataclass(frozen=True)
class Segments:
    """One scope's split of some lines."""

    names: Sequence[str]
    code: Codes  # per line: its place in `names`, or -1 for a line in no segment

    @classmethod
    def of_values(cls, values: pa.ChunkedArray | pa.Array) -> Self:
        """A segment for each distinct value, in the values' order."""
        distinct = pc.unique(values).drop_null().sort()
        code = pc.index_in(values, distinct).fill_null(-1).to_numpy()
        return cls(distinct.cast(pa.string()).to_pylist(), code)

    def take(self, rows: Codes) -> Self:
        return type(self)(self.names, self.code[rows])

    def sums(self, weights: NDArray | None = None) -> NDArray:
        """Each segment's number of lines, or the sum of their weights."""
        return np.bincount(self.code + 1, weights, len(self.names) + 1)[1:]


@dataclass(frozen=True)
class Population:
    """What is known of every subscriber line, to split any sample of them by."""

    area: Segments
    shown_areas: NDArray[np.bool_]  # per area: whether the area tables show it
    account: Codes  # per line, as published; -1 for none
    customer: Codes  # per line: its account as delivered, however large; -1 for none
    columns: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)  # passed through

    @classmethod
    def unknown(cls, lines: int) -> Self:
        nothing = np.full(lines, -1)
        return cls(Segments([], nothing), np.zeros(0, bool), nothing, nothing)

    def groups(self, lines: Codes, **own: Segments) -> Iterator[tuple[str, str, Codes]]:
        """The scope, name and positions in `lines` of each segment that may be published.

        `own` are further scopes, which split `lines` alone.
        """
        area, account = self.area.take(lines), self.account[lines]
        scopes = own | {"area": area}
        if (self.account >= 0).any():  # a feed with no accounts does not say who is prepaid
            scopes["payment"] = Segments(["prepaid", "contract"], (account >= 0).astype(int))
        allowed = {}
        for name, values in self.columns.items():
            scope = f"subscribers.{name}" if name in OWN_SCOPES else name
            scopes[scope] = _column_segments(values, lines)
            allowed[scope] = ~_is_one_customer(scopes[scope], self.customer[lines])

        in_hidden_area = np.append(~self.shown_areas, False)[area.code]
        for scope, segments in scopes.items():
            count, code = len(segments.names), segments.code
            if in_hidden_area.any() and (scope == "area" or _follows(segments, area)):
                # A province less its shown areas would give the hidden one. So each hidden area
                # becomes a segment of its own, which is not allowed.
                code = np.where(in_hidden_area, count + area.code, code)
            sizes = np.bincount(code + 1, minlength=count + 1)
            may = np.zeros(len(sizes) - 1, bool)
            may[:count] = allowed.get(scope, True)
            order, ends = np.argsort(code, stable=True), np.cumsum(sizes)
            for shown in np.flatnonzero(may_show(sizes[1:], may)).tolist():
                yield scope, segments.names[shown], order[ends[shown] : ends[shown + 1]]


def _column_segments(values: pa.ChunkedArray, lines: Codes) -> Segments:
    """Text and booleans by value, and numbers by quartile. `values` are those of all lines."""
    if not pa.types.is_floating(values.type):
        return Segments.of_values(values.take(lines))
    numbers = values.to_numpy()
    known = numbers[np.isfinite(numbers)]
    if ((known >= 0) & (known <= LARGEST_CODE) & (known == known.round())).all():
        return Segments.of_values(pa.array(numbers[lines], mask=~np.isfinite(numbers[lines])))
    # Equal numbers share a segment, so a column that is mostly one number has fewer than four.
    edges = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="lower"))
    if edges[-1] == known.max():
        edges = np.unique(np.minimum(edges, known[known < edges[-1]].max(initial=-np.inf)))
        edges = edges[np.isfinite(edges)]
    code = np.where(np.isfinite(numbers[lines]), np.searchsorted(edges, numbers[lines]), -1)
    return Segments(RANKS[len(edges) + 1], code)


def _is_one_customer(segments: Segments, customer: Codes) -> NDArray[np.bool_]:
    """Whether most of each segment's lines are on one account, as for a company's name or key."""
    both = (segments.code >= 0) & (customer >= 0)
    pairs, lines = np.unique(pair_keys(segments.code[both], customer[both]), return_counts=True)
    largest = np.zeros(len(segments.names), int)
    np.maximum.at(largest, pairs >> 32, lines)
    return 2 * largest > segments.sums()


def _follows(segments: Segments, area: Segments) -> bool:
    """Whether the segments are groups of areas or parts of areas, like provinces or postcodes.

    The measure is the adjusted Wallace coefficient: how much likelier than chance it is that two
    lines which share a group in one split share a group in the other.
    """
    both = (segments.code >= 0) & (area.code >= 0)
    first, second = segments.code[both], area.code[both]

    def pairs(code: Codes) -> float:
        sizes = np.unique(code, return_counts=True)[1]
        return float((sizes * (sizes - 1)).sum())

    in_first, in_second, in_both = pairs(first), pairs(second), pairs(pair_keys(first, second))
    by_chance = in_first * in_second / max(len(first) * (len(first) - 1), 1)
    return in_both - by_chance > GEOGRAPHIC * (min(in_first, in_second) - by_chance)
