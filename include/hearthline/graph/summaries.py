"""A delivery's records, reduced once to a row per pair and per line and antenna."""

from datetime import date, datetime, time

import numpy as np
import pyarrow as pa

from hearthline.months import add_months
from hearthline.queries import Connection, make_table, make_view, query, set_variables
from hearthline.settings import Settings
from hearthline.workspace import Shard, Workspace

SUMMARIES = ("pairs", "places", "stray_calls", "stray_sightings", "activity", "antenna_events")
SORTED_AT_ONCE = 20_000_000
SMALL_FEEDS = ("subscribers", "bank", "antennas", "known_households", "opt_out", "corrections")


def summarise_delivery(
    work: Workspace, delivery: int, month: date, shard: Shard, settings: Settings
) -> None:
    """Save the summaries of one shard, and how many of each file's rows were repeats."""
    db = work.db
    set_clock(db, month, month, settings)
    work.open("cdr", [delivery], shard)
    work.open("locations", [delivery], shard)
    define_calls_and_sightings(db)
    for frame in SUMMARIES:
        work.save(frame, delivery, query(frame), shard.of)
    if shard.number == 0:
        for feed in SMALL_FEEDS:
            work.open(feed, [delivery])
            drop_repeats(db, feed, f"distinct_{feed}")
        lines = db.sql(query("lines")).order("line").to_arrow_table()
        work.write("lines", delivery, lines)
        # Most readers need no text, and this is a tenth of the size.
        work.write("roll", delivery, lines.select(["key", "activated_on", "machine"]))
    work.save("repeats", delivery, "FROM repeats")


def set_clock(db: Connection, first: date, month: date, settings: Settings) -> None:
    """Make the queries count the hours from the month `first` to the end of `month`."""
    set_variables(
        db,
        month=month,
        since=datetime.combine(first, time()),
        until=datetime.combine(add_months(month, 1), time()),
        night_starts=settings.window.night_starts,
        night_ends=settings.window.night_ends,
        leg_seconds=settings.window.leg_seconds,
    )
    make_table(db, "clock")


def define_calls_and_sightings(db: Connection) -> None:
    """Derive the views `calls` and `sightings` from the records in `cdr` and `locations`."""
    db.execute("CREATE TABLE repeats (file INT, rows BIGINT)")
    drop_repeats(db, "cdr", "legs")
    drop_repeats(db, "locations", "distinct_locations")
    (two_sided,) = db.execute("SELECT bool_or(incoming) FROM legs").fetchall()[0]
    if two_sided:
        make_table(db, "calls")
    else:
        db.execute("CREATE VIEW calls AS FROM legs")
    make_view(db, "sightings")


def drop_repeats(db: Connection, source: str, view: str) -> None:
    """Define `view` as the source's distinct rows, and add each file's repeats to `repeats`.

    Repeats are few, so a hash of the leading columns finds suspects, and only they are compared
    in full. The first file to hold a row owns it.
    """
    columns = [
        f'"{c}"' for c in db.sql(f"SELECT * EXCLUDE (file, delivered) FROM {source}").columns
    ]
    facts = ", ".join(columns)
    digest = f"hash({', '.join(columns[:3])})"
    suspects = _repeated_values(db, source, digest)
    if not len(suspects):
        db.execute(f"CREATE VIEW {view} AS SELECT {facts} FROM {source}")
        return
    db.register(f"{view}_suspects", pa.table({"digest": suspects}))
    db.execute(f"""
        CREATE TABLE {view}_copies AS
            SELECT {facts}, list_sort(list(file)) AS files FROM {source}
            WHERE {digest} IN (FROM {view}_suspects) GROUP BY ALL;
        INSERT INTO repeats
            SELECT file, count(*) FROM (SELECT unnest(files[2:]) AS file FROM {view}_copies)
            GROUP BY file;
        CREATE VIEW {view} AS
            SELECT {facts} FROM {source} WHERE {digest} NOT IN (FROM {view}_suspects)
            UNION ALL SELECT * EXCLUDE (files) FROM {view}_copies;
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
