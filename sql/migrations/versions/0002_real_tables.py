"""Records, summaries and hand-offs become rows. Format 1 kept them as "frames" of Parquet.

This must go on reading format 1 and writing format 2 whatever the library becomes, so it uses
none of the library's tables or queries.
"""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa
from alembic import op
from pyarrow import csv

from hearthline.warehouse.migrations import run_script

revision = "0002"
down_revision = "0001"

FEEDS = (
    "cdr", "locations", "subscribers", "bank", "antennas", "known_households", "opt_out",
    "corrections",
)  # fmt: skip
SHARDED = (
    "cdr", "locations", "duplicates", "monthly_pairs", "monthly_places", "stray_calls",
    "stray_sightings", "hourly_events", "antenna_events", "edges",
)  # fmt: skip
SUBSCRIBER_COLUMNS = ("key", "line", "account", "activated_on", "address", "machine", "file")
CALL_NAMES = {
    "caller": "caller_key", "callee": "callee_key", "second": "started_at", "sms": "is_text",
    "seconds": "duration_s",
}  # fmt: skip

Conversion = Callable[[pa.Table], pa.Table]


def upgrade() -> None:
    for script in ("months", "figures", "tables", "views"):
        run_script(f"0002_{script}.sql")
    pg = op.get_bind()
    # A delivery that was being loaded is loaded again from its start.
    for delivery, month in pg.execute(
        sa.text("SELECT id, month FROM hearthline.deliveries WHERE loaded")
    ).all():
        _convert_delivery(delivery, month)
    pg.execute(sa.text("UPDATE hearthline.deliveries SET shards = 1 WHERE loaded"))

    builds = pg.execute(
        sa.text(
            "SELECT id, month, state FROM hearthline.builds WHERE published_at IS NOT NULL "
            "ORDER BY month"
        )
    ).all()
    for build, month, _ in builds:
        _convert_build(build, month)
    pg.execute(
        sa.text("CREATE TEMP TABLE recounted (LIKE hearthline.monthly_pairs) ON COMMIT DROP")
    )
    for build, month, _ in [each for each in builds if each.state == "published"][-1:]:
        for piece in range(2):  # a shard's edges have two partitions, and either may hold any
            _add_partition("edges", "build_id", build, month, piece)
        for rows in map(_pairs, _parts(build, "pairs")):
            for name in ("delivery_id", "shard"):
                rows = rows.append_column(name, pa.repeat(0, len(rows)))
            _copy("recounted", rows)
    run_script("0002_derived.sql")


def _convert_delivery(delivery: int, month: date) -> None:
    conversions: dict[str, tuple[str, Conversion]] = {
        "cdr": ("cdr", _renamed(CALL_NAMES)),
        "locations": ("locations", _renamed({"second": "observed_at"})),
        "subscribers": ("subscribers", _subscribers),
        **{feed: (feed, _renamed({})) for feed in FEEDS[3:]},
        "monthly_pairs": ("pairs", lambda rows: _pairs(rows).drop_columns("month")),
        "monthly_places": ("places", _renamed({"edges": "shoulder_hours"}, drop="month")),
        "stray_calls": ("stray_calls", _renamed(CALL_NAMES, drop="file")),
        "stray_sightings": ("stray_sightings", _renamed({"second": "observed_at"})),
        "hourly_events": ("activity", _renamed({})),
        "antenna_events": ("antenna_events", _renamed({})),
    }
    _add_partition("duplicates", "delivery_id", delivery, month)
    for table, (frame, convert) in conversions.items():
        partition = _add_partition(table, "delivery_id", delivery, month)
        stored: Counter[int] = Counter()
        for rows in map(convert, _parts(delivery, frame)):
            _copy(partition, _with_row_numbers(rows, stored) if table in FEEDS else rows)


def _convert_build(build: int, month: date) -> None:
    conversions: dict[str, tuple[str, Conversion]] = {
        "left_out": ("left_out", lambda r: r.append_column("machine", pa.repeat(False, len(r)))),
        "numbers": ("people", _renamed({}, drop="founded")),
        "founders": (
            "people",
            lambda r: r.select(["key", "founded"]).filter(pc.field("founded") > 0),
        ),
        "groups": ("grouping", _renamed({})),
        "links": ("links", _renamed({})),
        "income_evidence": ("income_evidence", _renamed({})),
    }
    for table, (frame, convert) in conversions.items():
        partition = _add_partition(table, "build_id", build, month)
        for rows in _parts(build, frame):
            _copy(partition, convert(rows))


def _parts(owner: int, frame: str) -> Iterator[pa.Table]:
    """A frame's parts, one at a time, with signed keys and with times for seconds."""
    pg = op.get_bind()
    listed = "SELECT part FROM hearthline.frames WHERE owner = :owner AND frame = :frame ORDER BY 1"
    for part in pg.scalars(sa.text(listed), {"owner": owner, "frame": frame}).all():
        content = sa.text("SELECT parquet FROM hearthline.frames WHERE part = :part")
        rows = pq.read_table(pa.BufferReader(bytes(pg.scalar(content, {"part": part}))))
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        columns.pop("delivered", None)
        for name, column in columns.items():
            if column.type == pa.uint64():
                columns[name] = column.cast(pa.int64(), safe=False)
            elif name == "second" and column.type == pa.int64():
                columns[name] = column.cast(pa.timestamp("s"))
            elif pa.types.is_string(column.type):  # Postgres's text can't hold a NUL
                columns[name] = pc.replace_substring(column, "\0", "")
        yield pa.table(columns)


def _renamed(names: dict[str, str], drop: str | None = None) -> Conversion:
    return lambda rows: pa.table(
        {names.get(name, name): rows[name] for name in rows.column_names if name != drop}
    )


def _subscribers(rows: pa.Table) -> pa.Table:
    pg = op.get_bind()
    passed = {n: f"passed_{n}"[:63] for n in rows.column_names if n not in SUBSCRIBER_COLUMNS}
    present = pg.execute(sa.text("SELECT * FROM hearthline.subscribers LIMIT 0")).keys()
    for name in (name for name, column in passed.items() if column not in present):
        pg.execute(sa.text("CALL hearthline.add_subscriber_column(:name)"), {"name": name})
    return _renamed(passed)(rows)


def _pairs(rows: pa.Table) -> pa.Table:
    """`lo` was the less of the two keys as unsigned numbers, and `key_a` is as signed ones."""
    turned = pc.greater(rows["lo"], rows["hi"])
    sides = {("key_a", "key_b"): ("lo", "hi")}
    sides |= {
        (f"{n}_ab", f"{n}_ba"): (f"{n}_up", f"{n}_down") for n in ("calls", "texts", "seconds")
    }
    for (first, second), (up, down) in sides.items():
        rows = rows.append_column(first, pc.if_else(turned, rows[down], rows[up]))
        rows = rows.append_column(second, pc.if_else(turned, rows[up], rows[down]))
        rows = rows.drop_columns([up, down])
    return rows


def _with_row_numbers(rows: pa.Table, stored: Counter[int]) -> pa.Table:
    """Number each file's rows on from the `stored` ones."""
    files, numbers = rows["file"].to_numpy(), np.zeros(len(rows), np.int64)
    for file in np.unique(files).tolist():
        own = np.flatnonzero(files == file)
        numbers[own] = stored[file] + np.arange(len(own))
        stored[file] += len(own)
    return rows.append_column("file_row", [numbers])


def _add_partition(table: str, owned_by: str, owner: int, month: date, shard: int = 0) -> str:
    bounds = {"month": f"'{month}'", owned_by: owner}
    bounds |= {"shard": shard} if table in SHARDED else {}
    name = f"hearthline.{table}_{owner}" + (f"_{shard}" if table in SHARDED else "")
    *leading, last = bounds.values()
    low, high = (", ".join(map(str, [*leading, int(last) + step])) for step in (0, 1))
    defaults = ", ".join(f"{column} DEFAULT {value}" for column, value in bounds.items())
    op.execute(
        f"CREATE TABLE {name} PARTITION OF hearthline.{table} ({defaults}) "
        f"FOR VALUES FROM ({low}) TO ({high}); ALTER TABLE {name} REPLICA IDENTITY FULL"
    )
    return name


def _copy(table: str, rows: pa.Table) -> None:
    """As text on the migration's own connection, since no other can see its tables yet."""
    text = io.BytesIO()
    csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
    text.seek(0)
    columns = ", ".join(f'"{name}"' for name in rows.column_names)
    with op.get_bind().connection.cursor() as cursor:
        cursor.copy_expert(f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)", text)
