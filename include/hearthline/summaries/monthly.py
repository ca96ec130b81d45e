"""A delivery's records, reduced once to a row per pair and a row per line and antenna."""

from datetime import date, datetime, time

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from hearthline.months import add_months
from hearthline.queries import Connection, make_table, make_view, query, set_variables
from hearthline.settings import Settings
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.store import Store, empty_rows
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner, Partitioned, Shard

SORTED_AT_ONCE = 20_000_000  # digests, of 8 bytes each


def summarise_delivery(work: Workspace, delivery: Owner, shard: Shard, settings: Settings) -> None:
    """Store one shard's summaries and duplicates. The first shard takes the small feeds too."""
    db, store = work.db, work.store
    set_clock(db, delivery.month, delivery.month, settings)
    db.from_arrow(empty_rows(records.duplicates)).create("duplicates")
    for feed in (records.cdr, records.locations):
        work.fetch(feed.name, feed.scan(delivery, shard=shard))
        _drop_repeats(db, feed)
    if define_calls(db):
        db.execute(f"INSERT INTO duplicates {query('second_legs')}")
    make_view(db, "sightings")
    pairs = work.compute("monthly_pairs").drop_columns("month")
    store.replace(records.monthly_pairs, delivery, pairs, shard.number)
    # Calls are sharded by pair and places by line, so these two go to every shard.
    places = work.compute("monthly_places").drop_columns("month")
    store.append(records.monthly_places, delivery, places)
    store.append(records.stray_sightings, delivery, work.compute("stray_sightings"))
    for table in (records.stray_calls, records.hourly_events, records.antenna_events):
        store.replace(table, delivery, work.compute(table.name), shard.number)
    if shard.number == 0:
        _find_duplicates_in_small_feeds(work, delivery, settings)
    store.replace(
        records.duplicates, delivery, db.table("duplicates").to_arrow_table(), shard.number
    )


def count_repeats(store: Store, delivery: Owner) -> dict[int, int]:
    """How many rows of each file, by number, repeat another. Known once all shards are reduced."""
    rows = records.duplicates.rows(delivery).c
    counted = sa.select(rows.file, sa.func.count()).where(rows.reason == "repeat")
    files, counts = store.read(counted.group_by(rows.file)).columns
    return dict(zip(files.to_pylist(), counts.to_pylist(), strict=True))


def set_clock(db: Connection, first: date, month: date, settings: Settings) -> None:
    """Make the queries count the hours from the month `first` to the end of `month`."""
    set_variables(
        db,
        since=datetime.combine(first, time()),
        until=datetime.combine(add_months(month, 1), time()),
        night_starts=settings.window.night_starts,
        night_ends=settings.window.night_ends,
        leg_seconds=settings.window.leg_seconds,
    )
    make_table(db, "clock")


def define_calls(db: Connection) -> bool:
    """Define `calls` from the distinct records in `cdr`, and say whether it had legs to join."""
    (two_sided,) = db.execute("SELECT bool_or(incoming) FROM cdr").fetchall()[0]
    if two_sided:
        make_table(db, "legs")
        db.execute(f"CREATE OR REPLACE TABLE joined_calls AS {query('calls')}")
    db.execute(f"CREATE OR REPLACE VIEW calls AS FROM {'joined_calls' if two_sided else 'cdr'}")
    return bool(two_sided)


def _find_duplicates_in_small_feeds(work: Workspace, delivery: Owner, settings: Settings) -> None:
    """Only rows that share their first column with another are fetched and compared."""
    for feed in (each for each in records.FEEDS.values() if not each.sharded):
        if feed is records.bank and settings.bank_sends_deposits:
            continue  # equal payments are no repeats
        passed = settings.pass_through if feed is records.subscribers else []
        rows = feed.partition(delivery, more=map(records.passed_column, passed))
        first = feed.columns[0].name
        values = work.store.read(feed.scan(delivery, only=[first]))[first]
        if len(values.unique()) == len(values):
            continue
        twice = sa.select(rows.c[first]).group_by(rows.c[first]).having(sa.func.count() > 1)
        columns = [column for column in rows.c if column.name != "month"]
        work.fetch(feed.name, sa.select(*columns).where(rows.c[first].in_(twice)))
        _drop_repeats(work.db, feed)
        if feed is records.subscribers:
            work.db.execute(f"INSERT INTO duplicates {query('subscriber_conflicts')}")


def _drop_repeats(db: Connection, feed: Partitioned) -> None:
    """Move the fetched feed's repeated rows to `duplicates`. The first file to hold a row owns it.

    Repeats are few, so a hash of the leading columns finds suspects, and only they are compared
    in full.
    """
    facts = [
        f'"{c}"' for c in db.sql(f"SELECT * EXCLUDE (file, file_row) FROM {feed.name}").columns
    ]
    digest = f"hash({', '.join(facts[:3])})"
    suspects = _repeated_values(db, feed.name, digest)
    if not len(suspects):
        return
    db.register("suspects", pa.table({"digest": suspects}))
    db.execute(f"""
        INSERT INTO duplicates
            SELECT '{feed.name}', file, file_row, 'repeat' FROM {feed.name}
            WHERE {digest} IN (FROM suspects)
            QUALIFY row_number() OVER (PARTITION BY {", ".join(facts)} ORDER BY file, file_row) > 1;
        DELETE FROM {feed.name} AS rows USING duplicates AS extra
            WHERE extra.feed = '{feed.name}'
              AND extra.file = rows.file AND extra.file_row = rows.file_row
    """)


def _repeated_values(db: Connection, source: str, digest: str) -> np.ndarray:
    """NumPy sorts in a tenth of the time that grouping takes. Slices bound its memory."""
    slices = db.sql(f"SELECT count(*) FROM {source}").fetchall()[0][0] // SORTED_AT_ONCE + 1
    found = []
    for part in range(slices):
        rows = db.sql(f"SELECT {digest} AS digest FROM {source} WHERE digest % {slices} = {part}")
        values = np.sort(rows.to_arrow_table()["digest"].to_numpy())
        found.append(values[1:][values[1:] == values[:-1]])
    return np.concatenate(found)
