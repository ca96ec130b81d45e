"""The window's graph: its months' summaries added up, one shard at a time."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.lookups import frozen, positions, totals, words
from hearthline.settings import Settings
from hearthline.summaries import roster
from hearthline.summaries.grouping import group_rows, united_masks
from hearthline.summaries.monthly import set_clock
from hearthline.summaries.recount import pair_corrections
from hearthline.summaries.sources import Sources, fetch_new_holders
from hearthline.summaries.staging import Keys
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.arrow_types import as_bytes
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Partitioned, Shard
from hearthline.warehouse.tables.records import DAY_MASKS, PAIR_COUNTS

EPOCH = date(1970, 1, 1)
EVENTS = ("calls_ab", "calls_ba", "texts_ab", "texts_ba")


class Holders:
    """Whose records count: none of a line that is left out, nor of a number's earlier holder."""

    def __init__(self, left_out: Keys, new_holders: pa.Table) -> None:
        current = new_holders.filter(positions(new_holders["key"], left_out) < 0)
        self._keys = np.concatenate([left_out, current["key"].to_numpy()])
        never = np.full(len(left_out), _days(date.max), np.int32)
        self._since = np.concatenate(
            [never, _day_numbers(current["held_since"]), np.zeros(1, np.int32)]
        )

    def since(self, keys: NDArray) -> NDArray[np.int32]:
        """The day, counted from 1970, from which each line's records count."""
        return self._since[positions(keys, self._keys)]


def store_graph(work: Workspace, sources: Sources, shard: Shard, settings: Settings) -> None:
    """Store one shard of the build's `edges` and `places`. The first also stores its `lines`."""
    store, months = work.store, settings.window.months
    fetch_new_holders(work, sources)
    holders = Holders(
        roster.left_out(store, sources.build), work.db.table("new_holders").to_arrow_table()
    )
    late_pairs = pair_corrections(work, sources, shard, settings)
    late_places = _late_places(work, sources, shard, settings)

    def store_edges() -> None:
        monthly = _monthly(store, records.monthly_pairs, sources, shard, months, late_pairs)
        edges = _sum_pairs(monthly, holders, sources.month)
        store.replace(graph.edges, sources.build, edges, shard.number)

    # Reading keeps Postgres busy and summing keeps this process busy, so two run side by side.
    with ThreadPoolExecutor(1) as beside:
        edges_stored = beside.submit(store_edges)
        monthly = _monthly(store, records.monthly_places, sources, shard, months, [late_places])
        places = _unite_places(monthly, holders, sources.first_of(months))
        store.replace(graph.places, sources.build, places, shard.number)
        del monthly, places
        if shard.number == 0:
            roster.store_lines(work, sources, months)
        edges_stored.result()


def _late_places(work: Workspace, sources: Sources, shard: Shard, settings: Settings) -> pa.Table:
    """A day's bit can be set twice, so late sightings need no recount."""
    months = settings.window.months
    work.fetch(
        "sightings", records.stray_sightings.select(*sources.within(months + 1), shard=shard)
    )
    set_clock(work.db, sources.first_of(months), sources.month, settings)
    return work.compute("monthly_places")


def _monthly(
    store: Store, table: Partitioned, sources: Sources, shard: Shard, months: int,
    late: list[pa.Table],
) -> dict[str, pa.ChunkedArray]:  # fmt: skip
    """The window's summaries and their corrections, by column, so that each can be freed."""
    parts = []
    for delivery in sources.within(months):
        rows = store.read(table.scan(delivery, shard=shard))
        parts.append(rows.append_column("month", pa.repeat(delivery.month, len(rows))))
    schema = parts[0].schema
    rows = pa.concat_tables([*parts, *(each.select(schema.names).cast(schema) for each in late)])
    return dict(zip(rows.column_names, rows.columns, strict=True))


def _sum_pairs(monthly: dict[str, pa.ChunkedArray], holders: Holders, month: date) -> pa.Table:
    a, b = words(monthly.pop("key_a")), words(monthly.pop("key_b"))
    starts = _day_numbers(monthly.pop("month"))
    # `recount` has dealt with a handover within a month, and this drops the months before it.
    since = np.maximum(holders.since(a), holders.since(b))
    doubtful = np.flatnonzero(since > starts)
    dropped = doubtful[since[doubtful] >= _next_months(starts[doubtful])]
    group, first = group_rows(a, b)
    group[dropped] = -1

    def total(values: NDArray) -> NDArray[np.int32]:
        return totals(group, frozen(values), len(first))

    columns: dict[str, NDArray] = {"key_a": a[first], "key_b": b[first]}
    events = np.zeros(len(group), np.int32)
    for name in PAIR_COUNTS:
        values = monthly.pop(name).to_numpy()
        columns[name] = total(values)
        events += values if name in EVENTS else 0
    columns["recent"] = total(events * (starts == _days(month)))
    return _rows_where(columns, total(events) > 0)


def _unite_places(monthly: dict[str, pa.ChunkedArray], holders: Holders, first: date) -> pa.Table:
    keys = words(monthly.pop("key"))
    antennas = monthly.pop("antenna").dictionary_encode().combine_chunks()
    group, leader = group_rows(keys, words(antennas.indices.to_numpy().astype(np.int64)))
    shifts = _day_numbers(monthly.pop("month")) - np.int32(_days(first))
    keys = keys[leader]
    first_bit = holders.since(keys) - _days(first - timedelta(days=1))
    cut = np.flatnonzero(first_bit > 0)
    held = np.packbits(np.arange(128) >= first_bit[cut, None], axis=1, bitorder="little")
    columns: dict[str, NDArray | pa.Array] = {"key": keys}
    seen = np.zeros(len(keys), bool)
    for name in DAY_MASKS:
        masks = united_masks(group, words(monthly.pop(name)), shifts, len(keys))
        masks[cut] &= held.view(np.uint64)
        columns[name] = as_bytes(masks)
        seen |= (masks[:, 0] | masks[:, 1]) != 0
    return _rows_where(columns | {"antenna": antennas.take(leader)}, seen)


def _rows_where(columns: Mapping[str, NDArray | pa.Array], kept: NDArray[np.bool_]) -> pa.Table:
    rows = pa.table(columns)
    return rows if kept.all() else rows.filter(kept)


def _days(day: date) -> int:
    return (day - EPOCH).days


def _day_numbers(days: pa.ChunkedArray) -> NDArray[np.int32]:
    return days.cast(pa.int32()).to_numpy()


def _next_months(starts: NDArray[np.int32]) -> NDArray[np.int64]:
    months = starts.astype("datetime64[D]").astype("datetime64[M]") + 1
    return months.astype("datetime64[D]").astype(np.int64)
