"""A delivery's tables: the records that `load` writes, and the summaries that `reduce` writes."""

import sqlalchemy as sa
from sqlalchemy import REAL, BigInteger, Boolean, Column, Date, DateTime, Double, Integer, Text

from hearthline.warehouse.tables.columns import DayMask, counts, derived_name, line_key, line_text
from hearthline.warehouse.tables.partitioned import Owner, Partitioned

PAIR_COUNTS = (
    "calls_ab", "calls_ba", "texts_ab", "texts_ba", "seconds_ab", "seconds_ba",
    "timed", "night", "evening", "work", "weekend", "days",
)  # fmt: skip
DAY_MASKS = ("nights", "days", "shoulder_hours")


def _feed(name: str, *columns: Column, shard_by: tuple[str, ...] | None = None) -> Partitioned:
    """A record is known by its file's number and its place among that file's stored rows."""
    source = Column("file", Integer), Column("file_row", BigInteger)
    return Partitioned(name, "delivery_id", *columns, *source, shard_by=shard_by)


def _call_columns() -> list[Column]:
    return [
        line_key("caller_key"),
        line_key("callee_key"),
        Column("started_at", DateTime),
        Column("duration_s", Integer),
        Column("is_text", Boolean),
        Column("incoming", Boolean),  # the callee's leg of a call
        Column("service", Boolean),
        Column("antenna", Text),
        Column("callee_antenna", Text),
    ]


def _sighting_columns() -> list[Column]:
    return [line_key(), Column("observed_at", DateTime), Column("antenna", Text)]


cdr = _feed("cdr", *_call_columns(), shard_by=("caller_key", "callee_key"))
locations = _feed("locations", *_sighting_columns(), shard_by=("key",))
# Passed-through columns follow these: see `passed_column`.
subscribers = _feed(
    "subscribers",
    line_key(),
    line_text(),
    derived_name("account"),
    Column("activated_on", Date),
    Column("address", Text),
    Column("machine", Boolean),
    Column("person", BigInteger),  # a digest of the operator's key
)
bank = _feed(
    "bank",
    line_key(),
    Column("client", Text),
    Column("income_month", Date),
    Column("income", Double),
    Column("age", REAL),
    Column("is_deposit", Boolean),  # one of several payments that add up to the month's income
)
antennas = _feed(
    "antennas",
    Column("antenna", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    Column("site", Text),
    Column("area", Text),
)
known_households = _feed("known_households", line_key(), derived_name("household"))
opt_out = _feed("opt_out", line_key(), Column("lifted", Boolean))
corrections = _feed(
    "corrections", line_key("key_a"), line_key("key_b"), Column("together", Boolean)
)
FEEDS = {
    table.name: table
    for table in (
        cdr, locations, subscribers, bank, antennas, known_households, opt_out, corrections
    )
}  # fmt: skip

# Records that add nothing, because they are a `repeat` of another, the `second leg` of a call, or
# the losing side of a `conflict` between two rows of one subscriber.
duplicates = Partitioned(
    "duplicates",
    "delivery_id",
    Column("feed", Text),
    Column("file", Integer),
    Column("file_row", BigInteger),
    Column("reason", Text),
    shard_by=(),
)
# `key_a` is less than `key_b`. The counts are described in `hearthline.graph.window.Pairs`.
monthly_pairs = Partitioned(
    "monthly_pairs",
    "delivery_id",
    line_key("key_a"),
    line_key("key_b"),
    *counts(*PAIR_COUNTS),
    shard_by=("key_a", "key_b"),
)
# Bit d of a mask is day d of the month, and bit 0 is the last day of the month before. A line and
# antenna may have a row from each shard of calls.
monthly_places = Partitioned(
    "monthly_places",
    "delivery_id",
    line_key(),
    *(Column(name, DayMask) for name in DAY_MASKS),
    Column("antenna", Text),
    shard_by=("key",),
)
# Records dated outside the delivery's month, or so near its ends that a leg may be in another.
stray_calls = Partitioned(
    "stray_calls", "delivery_id", *_call_columns(), shard_by=("caller_key", "callee_key")
)
stray_sightings = Partitioned(
    "stray_sightings", "delivery_id", *_sighting_columns(), shard_by=("key",)
)
# Events by local hour and by antenna, for the checks and the report.
hourly_events = Partitioned(
    "hourly_events",
    "delivery_id",
    Column("feed", Text),
    Column("day", Date),
    Column("hour", Integer),
    *(Column(name, BigInteger) for name in ("events", "self_calls", "missed", "service")),
    shard_by=(),
)
antenna_events = Partitioned(
    "antenna_events",
    "delivery_id",
    Column("antenna", Text),
    Column("events", BigInteger),
    shard_by=(),
)


def passed_column(name: str) -> str:
    """The column of `subscribers` that holds a passed-through one, whatever its name."""
    return f"passed_{name}"[:63]


def without_duplicates(feed: Partitioned, delivery: Owner) -> sa.Subquery:
    """The rows of a feed that has no shards, less its `duplicates`."""
    rows = feed.partition(delivery)
    extra = duplicates.partition(delivery)
    is_duplicate = sa.exists().where(
        extra.c.feed == feed.name, extra.c.file == rows.c.file, extra.c.file_row == rows.c.file_row
    )
    return rows.select().where(~is_duplicate).subquery()


def incomes(*deliveries: Owner) -> sa.Subquery:
    """The bank's rows as `raw.bank` has them: each one a client's income in a month."""
    parts = []
    for rows in (without_duplicates(bank, delivery).c for delivery in deliveries):
        whose = rows.month, rows.key, rows.client, rows.income_month
        paid = sa.func.sum(rows.income.cast(sa.Numeric(38, 6))).cast(Double)
        parts.append(sa.select(*whose, rows.income, rows.age).where(~rows.is_deposit))
        parts.append(
            sa.select(*whose, paid, sa.func.max(rows.age)).where(rows.is_deposit).group_by(*whose)
        )
    return sa.union_all(*parts).subquery()
