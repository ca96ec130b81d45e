"""Turn stored rows into what their subject may see: their own side, and nobody else's.

Columns are treated by what `warehouse.tables` declares them to hold, so a new table that names
lines is redacted like the others.
"""

import math
import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from hearthline.feeds.phone_numbers import PHONE_LIKE, SURELY_A_PHONE
from hearthline.people.register import own_chain
from hearthline.privacy import search
from hearthline.privacy.lookup import keys_of
from hearthline.privacy.persons import as_ids
from hearthline.privacy.search import Found, Row, rows_of
from hearthline.settings import Settings
from hearthline.warehouse import left_out
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph, records, results
from hearthline.warehouse.tables.columns import Holds
from hearthline.warehouse.tables.partitioned import Partitioned

THIS_LINE, ANOTHER_LINE = "this line", "another line"
WITHHELD = "withheld, since it names another line"
OTHERS_INCOME = "withheld, since it is the bank's figure for another line"
_INCOME_TABLES = (results.line_income, results.household_income)
# Where a row is kept and how tasks number it, which says nothing about anyone.
_BOOKKEEPING = {
    "month", "delivery_id", "build_id", "shard", "file", "file_row", "position", "account_code",
    "address_code",
}  # fmt: skip
_IDS = {Holds.HOUSEHOLD_ID: "household", Holds.PERSON_ID: "person", Holds.PERSON: "person"}
_WORD = re.compile(r"[^\W_]{7,}")  # as long as the shortest phone number
_HASHED_NUMBER = re.compile(r"[0-9a-f]{64}")


class Redactor:
    def __init__(
        self, pg: Postgres, settings: Settings, lines: dict[int, list[str]], found: list[Found]
    ) -> None:
        self._named = search.naming(lines)
        self._own = {*self._named[Holds.KEY], *self._named[Holds.LINE]}
        self.line = next(iter(lines.values()))[0]
        self._shown_ids = self._ids_to_show(pg, settings, found)
        self._naming_others = self._texts_naming_others(pg, settings, found)
        # An inferred link may be wrong, so an income that came over one may be someone else's.
        evidence = rows_of(found, graph.income_evidence)
        self._builds_with_others_income = {
            row["build_id"] for row in evidence if row["over_inferred_link"]
        }
        self._labels: dict[str, dict[Any, str]] = defaultdict(dict)

    def listed(self, row: Row) -> dict[str, Any]:
        """A row of one of the small lists, such as the opt-outs."""
        return {name: value for name, value in row.items() if name not in ("key", "line")}

    def row(self, table: Partitioned, stored: Row) -> dict[str, Any]:
        """Passed-through columns are set apart, so that their names can't clash with any other."""
        row, passed = search.declared(table, stored), search.passed_through(table, stored)
        ends = table.holding(Holds.KEY) or table.holding(Holds.LINE)
        if any(row[end] is not None for end in ends) and not self._own & {row[e] for e in ends}:
            return self._row_of_another(table, row)
        kinds = {name: kind for kind in Holds for name in table.holding(kind)}
        shown = {
            name: self._value(table, row, name, kinds.get(name))
            for name in row
            if name not in _BOOKKEEPING
        }
        if passed:
            shown["passed_through"] = {name: self._screened(text) for name, text in passed.items()}
        if len(ends) == 1:
            shown.pop("key", None)
        if len(ends) == 2:
            return _from_own_side(shown, *ends)
        return shown

    def _row_of_another(self, table: Partitioned, row: Row) -> dict[str, Any]:
        """Only where it names the subject, as the account or as the number given up."""
        columns = [*table.holding(Holds.MENTION), *table.holding(Holds.NAME)]
        named = {name: THIS_LINE for name in columns if row[name] in self._own}
        return {"line": ANOTHER_LINE, **named} | ({"event": row["event"]} if "event" in row else {})

    def _value(self, table: Partitioned, row: Row, name: str, kind: Holds | None) -> Any:
        value = row[name]
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if kind in (Holds.KEY, Holds.LINE, Holds.MENTION) or name == "head_line":
            return THIS_LINE if value in self._own else ANOTHER_LINE
        if kind in _IDS:
            text = as_ids([value])[0] if kind is Holds.PERSON else value
            return text if text in self._shown_ids else self._label(_IDS[kind], text)
        if table in _INCOME_TABLES and row["build_id"] in self._builds_with_others_income:
            return value if name == "source" else OTHERS_INCOME
        if table is records.bank and name == "client":
            return self._label("client", value)
        if table is records.monthly_places and name in records.DAY_MASKS:
            return _days(value, row["month"])
        if isinstance(value, datetime):
            return value.isoformat(" ")
        return self._screened(value)

    def _screened(self, value: Any) -> Any:
        return WITHHELD if isinstance(value, str) and value in self._naming_others else value

    def _label(self, noun: str, value: Any) -> str:
        """`household 1`, the same throughout the file."""
        labels = self._labels[noun]
        return labels.setdefault(value, f"{noun} {len(labels) + 1}")

    def _ids_to_show(self, pg: Postgres, settings: Settings, found: list[Found]) -> set[str]:
        """An ID is a digest of a line. Where lines can be guessed, it would confirm a guess.

        So the subject sees the IDs made from their own line and, if lines are themselves hashes,
        those under which they were published.
        """
        keys = np.array(sorted(self._named[Holds.KEY]), np.int64)
        ids = search.households_founded(pg, keys.tolist())
        ids |= set(as_ids(own_chain(keys.view(np.uint64), 0).view(np.int64)))
        options = [*settings.feeds.values(), *settings.layouts.values()]
        if "opaque" not in (settings.identifiers, *(each.identifiers for each in options)):
            members = rows_of(found, results.household_members)
            own = [row for row in members if row["line"] in self._own]
            ids |= {row[name] for row in own for name in ("household_id", "person_id")}
        return ids

    def _texts_naming_others(
        self, pg: Postgres, settings: Settings, found: list[Found]
    ) -> set[str]:
        """Of the operator's free text, such as accounts, the values that hold someone's line."""
        words = {
            text: {text, *_WORD.findall(text)} - self._own
            for each in found
            for row in each.rows
            for text in _free_text(each.table, row)
            if text not in self._own
        }
        distinct = sorted(set().union(*words.values()))
        key_of = dict(zip(distinct, keys_of(distinct), strict=True))
        wanted: search.Wanted = {Holds.KEY: set(key_of.values()), Holds.LINE: distinct}
        listed = search.find_rows(pg, wanted, [records.subscribers, results.household_members])
        lines = {*left_out.keys(pg), *keys_of([row["line"] for f in listed for row in f.rows])}
        for each in found:  # the other parties of its calls, who may be on other networks
            lines |= {row[name] for name in each.table.holding(Holds.KEY) for row in each.rows}

        def is_a_line(word: str) -> bool:
            is_number = re.fullmatch(PHONE_LIKE, word) and re.fullmatch(SURELY_A_PHONE, word)
            is_hashed_number = settings.hashes_numbers and _HASHED_NUMBER.fullmatch(word)
            return bool(is_number or is_hashed_number or key_of[word] in lines)

        return {text for text, parts in words.items() if any(map(is_a_line, parts))}


def _free_text(table: Partitioned, row: Row) -> list[str]:
    """Accounts, addresses, survey names and passed-through columns."""
    values = [row.get(name) for name in (*table.holding(Holds.NAME), "address")]
    values += search.passed_through(table, row).values()
    return [value for value in values if isinstance(value, str)]


def _from_own_side(shown: dict[str, Any], first: str, second: str) -> dict[str, Any]:
    """A row about two lines, without the other's place and without which of them sorts first."""
    ends = shown.pop(first), shown.pop(second)
    is_first = ends[0] == THIS_LINE
    if first == "caller_key":
        antennas = shown.pop("antenna"), shown.pop("callee_antenna")
        shown["logged_for"] = "callee" if shown.pop("incoming") else "caller"
        own = {"caller": ends[0], "callee": ends[1], "own_antenna": antennas[not is_first]}
        return {"started_at": shown["started_at"], **own, **shown}
    outward, inward = ("_ab", "_ba") if is_first else ("_ba", "_ab")
    directed = {
        f"{name.removesuffix('_ab')}_{direction}": shown[name.removesuffix("_ab") + suffix]
        for name in shown
        if name.endswith("_ab")
        for direction, suffix in (("out", outward), ("in", inward))
    }
    rest = {name: value for name, value in shown.items() if not name.endswith(("_ab", "_ba"))}
    return {"with": ends[is_first], **directed, **rest}


def _days(mask: int, month: date) -> list[date]:
    """Bit d of a mask is day d of the month, and bit 0 its eve."""
    return [month + timedelta(day - 1) for day in range(mask.bit_length()) if mask >> day & 1]
