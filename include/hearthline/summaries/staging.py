"""A delivery's files, turned into rows of its feeds' tables."""

from collections import Counter
from collections.abc import Collection, Iterable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.feeds.extract import Extract
from hearthline.feeds.reader import Reader
from hearthline.feeds.schemas import PERSON
from hearthline.findings import FileFacts
from hearthline.graph.lookups import positions
from hearthline.settings import Settings
from hearthline.summaries.stand_ins import StandIns
from hearthline.warehouse.store import Store, empty_rows
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.columns import Holds
from hearthline.warehouse.tables.partitioned import Owner, Partitioned

Keys = NDArray[np.int64]
Rejects = list[tuple[int, str]]  # each rejected row's line number and reason
# The reader's names for columns, where the tables have others.
_COLUMN_NAMES = {
    "cdr": {
        "caller": "caller_key", "callee": "callee_key", "at": "started_at", "sms": "is_text",
        "seconds": "duration_s",
    },
    "locations": {"at": "observed_at"},
    "subscribers": {PERSON: "person"},
}  # fmt: skip
# One `Stage` must load all files of such a feed, so that a name has one stand-in in them all.
FEEDS_WITH_NAMES = {feed for feed, table in records.FEEDS.items() if table.holding(Holds.NAME)}


def create_shared_tables(store: Store, delivery: Owner, loaded_alone: Collection[str] = ()) -> None:
    """Make the tables that several tasks append to, and those of absent feeds.

    A table's only writer makes it itself, which lets Postgres fill it faster. `loaded_alone`
    names the feeds whose files are all in one batch.
    """
    shared = [table for feed, table in records.FEEDS.items() if feed not in loaded_alone]
    if delivery.shards > 1:
        shared += [records.monthly_places, records.stray_sightings]
    for table in shared:
        store.create(table, delivery)


@dataclass(frozen=True)
class Stage:
    store: Store
    delivery: Owner
    folder: Path
    left_out: Keys  # no row that names one of these lines is stored
    settings: Settings
    abandoned: Event = field(default_factory=Event)  # another thread sets it to stop this one
    matched: set[int] = field(default_factory=set)  # those of `left_out` that a row has named
    stand_ins: StandIns = field(default_factory=StandIns)

    def add(self, number: int, extract: Extract) -> tuple[FileFacts, Rejects]:
        """Store a file's rows, and say what became of them. Repeats are found later."""
        table = records.FEEDS[extract.feed]
        barred = self.left_out.view(np.uint64).tolist()
        reader = Reader(self.folder, extract, self.delivery.month, self.settings, barred)
        stored = opted_out = 0
        self.store.append(table, self.delivery, empty_rows(table))  # the file may have no rows
        for batch in reader:
            if self.abandoned.is_set():
                raise CancelledError
            kept = self.add_rows(number, extract.feed, batch, stored)
            stored, opted_out = stored + kept, opted_out + len(batch) - kept
        facts = FileFacts(
            **extract.model_dump(include={"name", "feed", "checksum", "size"}),
            rows_read=reader.rows_read,
            stored=stored,
            rejected=reader.rejected,
            filtered=reader.filtered,
            opted_out=opted_out,
            faults={**extract.faults, **reader.faults},
            reject_reasons=Counter(reason for _, reason in reader.rejects),
        )
        return facts, reader.rejects

    def add_rows(self, number: int, feed: str, batch: pa.Table, first_row: int) -> int:
        """Store a batch that a `Reader` gave, and return how many of its rows were allowed."""
        table = records.FEEDS[feed]
        rows = self._allowed(table, self._renamed(feed, batch))
        rows = rows.append_column("file", [np.full(len(rows), number, np.int32)])
        rows = rows.append_column("file_row", [np.arange(first_row, first_row + len(rows))])
        if table is records.bank:
            deposits = self.settings.bank_sends_deposits
            rows = rows.append_column("is_deposit", pa.repeat(deposits, len(rows)))
        self.store.append(table, self.delivery, rows)
        return len(rows)

    def _renamed(self, feed: str, rows: pa.Table) -> pa.Table:
        passed = self.settings.pass_through if feed == "subscribers" else []
        names = _COLUMN_NAMES.get(feed, {}) | {name: records.passed_column(name) for name in passed}
        return rows.rename_columns([names.get(name, name) for name in rows.column_names])

    def _allowed(self, table: Partitioned, rows: pa.Table) -> pa.Table:
        """The opt-out list itself is not subject to the list."""
        if not len(self.left_out) or table is records.opt_out:
            return rows
        barred = np.zeros(len(rows), bool)
        for column in table.holding(Holds.KEY):
            found = positions(rows[column], self.left_out)
            self.matched.update(self.left_out[np.unique(found[found >= 0])].tolist())
            barred |= found >= 0
        rows = rows.filter(~barred)
        for column in table.holding(Holds.NAME):
            names = self.stand_ins.replace(rows[column], self.left_out)
            rows = rows.set_column(rows.column_names.index(column), column, names)
        return rows


def without_lines(rows: pa.Table, key_columns: Iterable[str], keys: Keys) -> pa.Table:
    for column in key_columns if len(keys) else ():
        rows = rows.filter(positions(rows[column], keys) < 0)
    return rows


def signed(keys: Iterable[int]) -> Keys:
    """Keys as the tables hold them, from keys of either sign."""
    return np.array([key % 2**64 for key in keys], np.uint64).view(np.int64)
