"""Corrections to the monthly summaries of pairs, for late records and for recycled numbers.

A late record may repeat one that its own month's delivery held, or be the other leg of one. So
the records of its pair on the days around it are counted again with it, and what those records
had added to their month's summary is subtracted. The same is done for a number that changed hands
within a month, for the days before the handover. No other call record is read.
"""

from datetime import date, timedelta
from functools import partial
from itertools import chain

import pyarrow as pa
import sqlalchemy as sa

from hearthline.graph.threads import side_by_side
from hearthline.months import add_months
from hearthline.queries import Connection, query
from hearthline.settings import Settings
from hearthline.summaries.monthly import define_calls, set_clock
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner, Shard

DAY = timedelta(days=1)


def pair_corrections(
    work: Workspace, sources: Sources, shard: Shard, settings: Settings
) -> list[pa.Table]:
    """Rows to add to the window's `monthly_pairs`, with their `month`. Needs `new_holders`."""
    db, months = work.db, settings.window.months
    # The delivery before the window may hold the window's first moments.
    strays = records.stray_calls.rows(*sources.within(months + 1), shard=shard)
    work.fetch("strays", strays.select())
    db.execute("CREATE OR REPLACE TABLE near_records AS FROM strays")
    wanted = {each: _near_records(db, each, strays, shard) for each in sources.within(months)}
    reads = (partial(work.store.read, rows) for rows in chain(*wanted.values()))
    for rows in side_by_side(*reads):
        db.from_arrow(rows).insert_into("near_records")
    if not db.sql("FROM near_records LIMIT 1").fetchall():
        return []
    corrections = []
    for delivery in (each for each, queries in wanted.items() if queries):
        set_clock(db, delivery.month, delivery.month, settings)
        _define_calls_of(work, f"FROM near_records WHERE month = '{delivery.month}'")
        negated = "SELECT key_a, key_b, month, -COLUMNS(* EXCLUDE (key_a, key_b, month))"
        corrections.append(db.sql(f"{negated} FROM ({query('monthly_pairs')})").to_arrow_table())
    set_clock(db, sources.first_of(months), sources.month, settings)
    _define_calls_of(work, query("current_holders_records"))
    return [*corrections, work.compute("monthly_pairs")]


def _near_records(
    db: Connection, delivery: Owner, strays: sa.Subquery, shard: Shard
) -> list[sa.Select]:
    """The queries, if any, for the delivery's records that must be counted again."""
    start, end = delivery.month, add_months(delivery.month, 1)
    cdr = records.cdr.rows(delivery, shard=shard)
    calls = sa.select(*(cdr.c[column.name] for column in strays.c))
    wanted = []

    days = db.sql(
        "SELECT DISTINCT started_at::DATE FROM strays "
        "WHERE started_at >= $start AND started_at < $end ORDER BY 1",
        params={"start": start - DAY, "end": end + DAY},
    ).fetchall()
    if spans := _spans_around([day for (day,) in days]):
        # The spans repeat what the join says, in a form that the index of times can serve.
        in_spans = sa.or_(*(_between(cdr, *span) for span in spans))
        near_a_stray = sa.exists().where(
            _between(strays, start - DAY, end + DAY),
            *(ours == theirs for ours, theirs in zip(_pair(cdr), _pair(strays), strict=True)),
            (_day(cdr) - _day(strays)).between(-1, 1),
        )
        wanted.append(calls.where(in_spans, near_a_stray))

    handovers = db.sql(
        "SELECT key, held_since FROM new_holders WHERE held_since > $start AND held_since < $end",
        params={"start": start, "end": end},
    ).fetchall()
    if handovers:
        keys, since = zip(*handovers, strict=True)
        of_a_handover = cdr.c.caller_key.in_(keys) | cdr.c.callee_key.in_(keys)
        wanted.append(calls.where(_between(cdr, start, max(since) + DAY), of_a_handover))
    return wanted


def _spans_around(days: list[date]) -> list[tuple[date, date]]:
    """Sorted days, each with its eve and its morrow, as few ranges that exclude their ends."""
    spans: list[tuple[date, date]] = []
    for day in days:
        start = spans.pop()[0] if spans and spans[-1][1] >= day - DAY else day - DAY
        spans.append((start, day + 2 * DAY))
    return spans


def _pair(calls: sa.Subquery) -> list[sa.ColumnElement[int]]:
    ends = calls.c.caller_key, calls.c.callee_key
    return [sa.func.least(*ends), sa.func.greatest(*ends)]


def _day(calls: sa.Subquery) -> sa.ColumnElement[date]:
    return sa.cast(calls.c.started_at, sa.Date)


def _between(calls: sa.Subquery, start: date, end: date) -> sa.ColumnElement[bool]:
    since, until = (sa.cast(sa.literal(day), sa.DateTime) for day in (start, end))
    return (calls.c.started_at >= since) & (calls.c.started_at < until)


def _define_calls_of(work: Workspace, rows: str) -> None:
    work.db.execute(
        f"CREATE OR REPLACE TABLE cdr AS SELECT DISTINCT * EXCLUDE (month) FROM ({rows})"
    )
    define_calls(work.db)
