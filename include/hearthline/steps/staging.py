"""A delivery's files, turned into frames of typed rows."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.keys import line_keys
from hearthline.feeds.reader import Reader
from hearthline.feeds.schemas import SCHEMAS, schema_of
from hearthline.feeds.survey import Extract
from hearthline.findings import FileFacts
from hearthline.settings import Settings
from hearthline.workspace import Workspace

# The columns of each feed that name a line. The opt-out list itself is not subject to the list.
LINE_COLUMNS = {
    "cdr": ("caller", "callee"),
    "corrections": ("key_a", "key_b"),
    "antennas": (),
    "opt_out": (),
}


@dataclass(frozen=True)
class Stage:
    work: Workspace
    delivery: int
    month: date
    shards: int
    settings: Settings

    def begin(self) -> None:
        """Give every feed a frame, so that an absent feed reads as an empty one."""
        for feed in SCHEMAS:
            self._save(feed, 0, schema_of(feed, self.settings.pass_through).empty_table(), 1)

    def add(
        self, folder: Path, number: int, extract: Extract, left_out: pa.Table
    ) -> tuple[FileFacts, list[tuple[int, str]]]:
        """Save a file's rows, less those that name a line in `left_out`.

        Returns what became of them, and the rejects. Repeats cross files, and are found later.
        """
        reader = Reader(folder, extract, self.month, self.settings)
        opted_out = 0
        for batch in reader:
            kept = without_lines(batch, LINE_COLUMNS.get(extract.feed, ("key",)), left_out["key"])
            opted_out += len(batch) - len(kept)
            self._save(extract.feed, number, _without_names(kept, left_out["key"]), self.shards)
        facts = FileFacts(
            **extract.model_dump(include={"name", "feed", "checksum", "size"}),
            rows_read=reader.rows_read,
            stored=reader.rows_read - reader.rejected - reader.filtered - opted_out,
            rejected=reader.rejected,
            filtered=reader.filtered,
            opted_out=opted_out,
            faults={**extract.faults, **reader.faults},
            reject_reasons=Counter(reason for _, reason in reader.rejects),
        )
        return facts, reader.rejects

    def _save(self, feed: str, number: int, rows: pa.Table, shards: int) -> None:
        if "at" in rows.column_names:
            at = rows.column_names.index("at")
            rows = rows.set_column(at, "second", rows["at"].cast(pa.int64()))
        for name, value in (("file", pa.scalar(number, pa.int32())), ("delivered", self.month)):
            rows = rows.append_column(name, pa.repeat(value, len(rows)))
        self.work.write(feed, self.delivery, rows, shards)


def without_lines(rows: pa.Table, columns: tuple[str, ...], keys: pa.ChunkedArray) -> pa.Table:
    for column in columns if len(keys) else ():
        rows = rows.filter(~pc.field(column).isin(keys))
    return rows


def _without_names(rows: pa.Table, keys: pa.ChunkedArray) -> pa.Table:
    """Blank an account that is named for one of the lines."""
    if not len(keys) or "account" not in rows.column_names:
        return rows
    named = pc.is_in(pa.array(line_keys(rows["account"].fill_null(""))), keys)
    accounts = pc.if_else(named, None, rows["account"])
    return rows.set_column(rows.column_names.index("account"), "account", accounts)


def key_table(keys: list[int]) -> pa.Table:
    return pa.table({"key": pa.array(keys, pa.uint64())})


def count_repeats(work: Workspace, delivery: int) -> dict[int, int]:
    """How many rows of each file, by number, repeat another. Known once all shards are reduced."""
    work.open("repeats", [delivery], view="all_repeats")
    return dict(
        work.db.sql("SELECT file, sum(rows)::BIGINT FROM all_repeats GROUP BY 1").fetchall()
    )
