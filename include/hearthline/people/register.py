"""The register of which lines belong to which person. Each month passes it on to the next.

A row is one holder's use of one line. Rows belong to one person in three ways:

- a *chain* of changed numbers, which is inferred once and then kept;
- a key in the feed's `person` column, which is obeyed;
- a link between two SIMs, which is inferred again each month.
"""

from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hearthline.graph.groups import group_sizes
from hearthline.graph.lookups import Words, distinct, mixed, positions
from hearthline.graph.window import NO_DATE, Int32s

# A `person` on more lines than this is a placeholder, such as "unknown", and links nothing.
MOST_STATED_LINES = 10
SALT = np.uint64(0x706572736F6E2121)

Edges = tuple[NDArray[np.integer], NDArray[np.integer]]


@dataclass(frozen=True)
class Register:
    """One entry per row. Months are numbered by `month_number`."""

    key: Words  # the line
    since: Int32s  # the month in which this holder was first listed; 0 if that is not known
    until: Int32s  # the last month so far
    activated_on: Int32s  # as it was last listed: days since 1970, NO_DATE for none
    reissued: NDArray[np.bool_]  # the line has since passed to someone else
    stated: Words  # the digest of the feed's `person`; 0 for none
    chain: Words  # the same for an old number and the new ones that were inferred to follow it
    person: Words  # the `chain` of the person's oldest row

    def __len__(self) -> int:
        return len(self.key)

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.append, self._columns(), other._columns()))

    @classmethod
    def of_lines(cls, key: Words, until: Int32s | int, since: Int32s | int = 0) -> Self:
        """Lines of which nothing more is known, each a person of its own."""
        count, chain = len(key), own_chain(key, 0)
        since, until, days = (np.full(count, each, np.int32) for each in (since, until, NO_DATE))
        stated = np.zeros(count, np.uint64)
        return cls(key, since, until, days, np.zeros(count, bool), stated, chain, chain.copy())

    def take(self, rows: NDArray) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def led_by(self, lines: Self) -> Self:
        """For each line, its present holder's row or else the row given; and then the rest."""
        held = np.flatnonzero(~self.reissued)
        row = np.append(held, -1)[positions(lines.key, self.key[held])]
        rest = np.ones(len(self), bool)
        rest[row[row >= 0]] = False
        rest = np.flatnonzero(rest)
        rest = rest[np.lexsort((self.since[rest], self.key[rest]))]  # however they were stored
        first = np.where(row >= 0, row, len(self) + np.arange(len(lines)))
        return (self + lines).take(np.append(first, rest))

    def without(self, keys: Words) -> Self:
        """The register with no trace of some lines, such as those that opted out.

        A chain that they were in gets a new name, since the old one may be a digest of theirs.
        """
        dropped = positions(self.key, distinct(keys)) >= 0
        rest = self.take(np.flatnonzero(~dropped))
        rows = np.flatnonzero(positions(rest.chain, distinct(self.chain[dropped])) >= 0)
        oldest = rest.oldest(rest.chains)[rows]
        chain = rest.chain.copy()
        chain[rows] = own_chain(rest.key[oldest], rest.since[oldest])
        return replace(rest, chain=chain)

    def unchained(self, rows: NDArray) -> Self:
        """The register in which these rows no longer follow any other."""
        if not len(rows):
            return self
        chain = self.chain.copy()
        chain[rows] = own_chain(self.key[rows], self.since[rows])
        return replace(self, chain=chain)

    def statements(self) -> Int32s:
        """A code for each row's stated person; -1 for none and for a placeholder."""
        code = positions(self.stated, distinct(self.stated[self.stated != 0]))
        return np.where(group_sizes(code) > MOST_STATED_LINES, np.int32(-1), code)

    @cached_property
    def chains(self) -> Edges:
        return edges_within(self.chain)

    def oldest(self, *edges: Edges) -> Int32s:
        """For each row, the oldest row that the edges connect it to, which may be itself.

        Rows are aged by the month in which they were first listed, and then by activation.
        """
        ends = np.concatenate([np.stack(pairs) for pairs in edges], axis=1)
        rows, ends = np.unique(ends, return_inverse=True)
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), ends), shape=(len(rows),) * 2)
        component = connected_components(graph, directed=False)[1]
        by_age = np.lexsort((self.key[rows], self.activated_on[rows], self.since[rows]))
        first = by_age[np.unique(component[by_age], return_index=True)[1]]
        oldest = np.arange(len(self), dtype=np.int32)
        oldest[rows] = rows[first[component]]
        return oldest

    def _columns(self) -> list[NDArray]:
        return [getattr(self, field.name) for field in fields(self)]


def edges_within(values: NDArray[np.integer], none: int | None = None) -> Edges:
    """Edges that connect the rows with equal values. The value `none` connects nothing."""
    ordered = np.sort(values)
    repeated = distinct(ordered[1:][ordered[1:] == ordered[:-1]])
    repeated = repeated[repeated != none].astype(np.int64)
    code = positions(values.astype(np.int64), repeated)
    rows = np.flatnonzero(code >= 0)
    one_of = np.empty(len(repeated), np.int64)
    one_of[code[rows]] = rows
    return rows, one_of[code[rows]]


def month_number(month: date) -> int:
    return 12 * month.year + month.month - 1


def own_chain(key: Words, salt: NDArray[np.integer] | int) -> Words:
    """The name of a chain that starts with this line. Changing this would change every ID.

    `salt` is 0 for a line's first holder, and otherwise a month.
    """
    return mixed(mixed(key ^ SALT) + np.asarray(salt).astype(np.uint64))


def person_ids(person: Words) -> pa.Array:
    """`P` and 16 hexadecimal digits."""
    text = np.full((len(person), 17), ord("P"), np.uint8)
    digits = person.astype(">u8").tobytes().hex().encode()
    text[:, 1:] = np.frombuffer(digits, np.uint8).reshape(-1, 16)
    return pa.array(text.view("S17").ravel(), pa.binary()).cast(pa.string())
