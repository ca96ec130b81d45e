"""Tell apart the people who have held one number, since each may see only their own records."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from hearthline.errors import Refusal
from hearthline.months import add_months
from hearthline.privacy.search import Found, Row, Wanted, declared, filtered, is_about, rows_of
from hearthline.warehouse.tables import graph, records, results
from hearthline.warehouse.tables.partitioned import Partitioned

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class NumberHistory:
    changes: list[date]  # the days on which the number passed to someone else, in order
    first_activated: date  # records from before this are of nobody that the feeds have listed

    @classmethod
    def of(cls, numbers: list[Row]) -> Self:
        """From the line's rows of the table `numbers`."""
        activations = {row["activated_on"] for row in numbers} - {None}
        changes = {row["held_since"] for row in numbers} - {None}
        return cls(sorted(changes), min(activations, default=date.min))

    @property
    def are_several(self) -> bool:
        return bool(self.changes)

    def since_activation(self, found: list[Found], named: Wanted) -> list[Found]:
        """Without the rows from before the first known activation, and the sums that count them.

        No change of holder is recorded for that day, so `edges` may count calls from before it.
        """

        def is_earlier(table: Partitioned, row: Row) -> bool:
            return min(_days_covered(table, row, named)) < self.first_activated

        earlier_pairs = {
            (row["key_a"], row["key_b"])
            for row in rows_of(found, records.monthly_pairs)
            if is_earlier(records.monthly_pairs, row)
        }

        def is_kept(table: Partitioned, row: Row) -> bool:
            sums_earlier = table is graph.edges and (row["key_a"], row["key_b"]) in earlier_pairs
            return not (sums_earlier or is_earlier(table, row))

        return filtered(found, is_kept)

    def rows_of_one(self, found: list[Found], named: Wanted, held_on: date | None) -> list[Found]:
        """The rows of whoever held the number on that day, or holds it last.

        A month's summary that mixes two holders' records is neither's.
        """
        if held_on and held_on < self.first_activated:
            raise Refusal(
                "The line was activated after that day, so what is stored may be a later holder's. "
                "If the requester still had the number then, give a later day with --held-on."
            )
        holder = bisect_right(self.changes, held_on or date.max)

        def is_theirs(table: Partitioned, row: Row) -> bool:
            days = _days_covered(table, row, named)
            return all(bisect_right(self.changes, day) == holder for day in days)

        return filtered(found, is_theirs)


def _days_covered(table: Partitioned, stored: Row, named: Wanted) -> list[date]:
    """Most rows are about whoever held the number when their month ended."""
    row = declared(table, stored)
    month, is_own = row["month"], is_about(table, row, named)
    if moment := row.get("started_at") or row.get("observed_at"):
        return [moment.date()]
    if table in (records.monthly_pairs, records.monthly_places):
        return [month, _last_day(month)]
    if table is results.household_events and (row["event"] == "left" or not is_own):
        return [month - _DAY]  # it is about last month's member
    if table is graph.persons:
        return [_last_day(row["last_month"])]
    return [_last_day(row.get("income_month") or month)]


def _last_day(month: date) -> date:
    return add_months(month, 1) - _DAY
