"""The month's persons, and what each of their lines inherits from the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.lookups import Words, positions
from hearthline.graph.window import NO_DATE, Int32s
from hearthline.people.register import Register, edges_within, own_chain, person_ids

# A line may prove to be a changed number for as long as the longest window.
NEW_MONTHS = 4


@dataclass(frozen=True)
class Handovers:
    """The first two arrays have an entry for each of last month's lines."""

    heir: NDArray[np.int64]  # if its holder gave it up, a subscriber that they still have; else -1
    # The heir came no earlier than the line's last month, or was inferred to follow it. If not,
    # the person has only dropped a SIM.
    renumbered: NDArray[np.bool_]
    activated_on: Int32s  # per subscriber: the earliest of the lines that its person gave up

    @classmethod
    def none(cls, before: int, now: int) -> Self:
        return cls(np.full(before, -1), np.zeros(before, bool), np.full(now, NO_DATE, np.int32))


@dataclass(frozen=True)
class People:
    """Persons with a subscriber are numbered from 0, in the order of their first lines."""

    register: Register  # the subscribers in node order, the window's former lines, and older rows
    of_row: Int32s  # each row's person; -1 if that person has no subscriber this month
    lines: int  # how many rows are subscribers
    count: int

    @classmethod
    def of(cls, register: Register, lines: int) -> Self:
        """`register` has its `lines` subscribers first."""
        rows, others = edges_within(register.person)
        first = np.arange(len(register))
        np.minimum.at(first, others, rows)
        first[rows] = first[others]
        leads = first[:lines] == np.arange(lines)
        code = np.append(np.cumsum(leads, dtype=np.int32) - 1, np.int32(-1))
        return cls(register, code[np.minimum(first, lines)], lines, int(leads.sum()))

    @property
    def person(self) -> Int32s:
        """Each subscriber's person."""
        return self.of_row[: self.lines]

    def ids(self) -> pa.Array:
        """Each subscriber's `person_id`."""
        return person_ids(self.register.person[: self.lines])

    def main_lines(self) -> Int32s:
        """The line that stands for each person: the one with the earliest activation."""
        days = self.register.activated_on[: self.lines].astype(np.int64)
        earliest = np.full(self.count, np.iinfo(np.int64).max)
        np.minimum.at(earliest, self.person, days << 32 | np.arange(self.lines))
        return earliest.astype(np.int32)

    def handovers(self, keys: Words) -> Handovers:
        """What passes from the lines that persons gave up. `keys` are last month's lines."""
        register = self.register
        gone = self.lines + np.flatnonzero(self.of_row[self.lines :] >= 0)
        # Of a line's earlier holders, only the last one can have been listed last month.
        gone = gone[np.argsort(-register.until[gone], kind="stable")]
        gone = gone[np.unique(register.key[gone], return_index=True)[1]]
        now = positions(register.key[gone], register.key[: self.lines])
        gone = gone[(now < 0) | (register.since[now] == register.until[now])]

        heirs = np.flatnonzero(np.isin(self.person, self.of_row[gone]))
        heirs = heirs[np.argsort(-register.since[heirs], kind="stable")]  # the newest first
        chains, first = np.unique(register.chain[heirs], return_index=True)
        in_chain = np.append(heirs[first], -1)[positions(register.chain[gone], chains)]
        persons, first = np.unique(self.person[heirs], return_index=True)
        newest = heirs[first][np.searchsorted(persons, self.of_row[gone])]
        heir = np.where(in_chain >= 0, in_chain, newest)
        is_newer = register.since[heir] > register.since[gone]
        renumbered = is_newer & ((in_chain >= 0) | (register.since[heir] >= register.until[gone]))
        found = positions(keys, register.key[gone])

        earliest = np.full(self.count + 1, NO_DATE, np.int32)  # the last entry is for the person -1
        np.minimum.at(earliest, self.of_row[self.lines :], register.activated_on[self.lines :])
        return Handovers(
            heir=np.append(heir, -1)[found],
            renumbered=np.append(renumbered, False)[found],
            activated_on=earliest[self.person],
        )

    def rows_before(self, keys: Words) -> Int32s:
        """For each subscriber, its place among last month's lines, or that of the line it follows.

        It is -1 for a subscriber who is new, as the new holder of a recycled number is.
        """
        register = self.register
        row = positions(register.key[: self.lines], keys)
        row[(register.since == register.until)[: self.lines]] = -1
        heir = self.handovers(keys).heir
        given_up = np.flatnonzero(heir >= 0)
        given_up = given_up[row[heir[given_up]] < 0]
        row[heir[given_up]] = given_up
        return row

    def notable(self) -> Register:
        """The rows that say more than that a line is a person of its own, and has long been."""
        return self.register.take(np.flatnonzero(self._is_notable()))

    def remembered(self) -> Register:
        """What the next month needs: the notable rows, and which other lines are subscribers."""
        is_subscriber = np.arange(len(self.register)) < self.lines
        return self.register.take(np.flatnonzero(self._is_notable() | is_subscriber))

    def _is_notable(self) -> NDArray[np.bool_]:
        register = self.register
        is_new = register.since > register.until.max(initial=0) - NEW_MONTHS
        notable = is_new | (register.chain != own_chain(register.key, 0)) | (register.stated != 0)
        notable[edges_within(register.person)[0]] = True
        return notable
