"""The window's graph: its months' summaries of pairs added up, one shard at a time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.lookups import frozen, totals, words
from hearthline.settings import Settings
from hearthline.summaries import roster
from hearthline.summaries.grouping import group_rows
from hearthline.summaries.holders import Holders, day_number, day_numbers
from hearthline.summaries.recount import pair_corrections
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner, Shard
from hearthline.warehouse.tables.records import PAIR_COUNTS

EVENTS = ("calls_ab", "calls_ba", "texts_ab", "texts_ba")
Columns = dict[str, pa.ChunkedArray]  # a table whose columns can be freed one at a time


def store_graph(work: Workspace, sources: Sources, shard: Shard, settings: Settings) -> None:
    """Store one shard of the build's `edges`. The first also stores its `lines`."""
    store, months = work.store, settings.window.months
    holders = Holders(work, sources)
    with ThreadPoolExecutor(1) as beside:
        reading = beside.submit(_monthly_pairs, store, sources.within(months), shard)
        corrections = pair_corrections(work, sources, shard, settings)
        monthly = _by_column([*reading.result(), *corrections])
        del reading

        def store_edges() -> None:
            edges = _sum_pairs(monthly, holders, sources.month)
            pieces = graph.edges.pieces
            size = -(-len(edges) // pieces)
            for piece in range(pieces):
                rows = edges.slice(piece * size, size)
                store.replace(graph.edges, sources.build, rows, shard.number * pieces + piece)

        # Summing keeps only one core busy, so the lines are listed meanwhile.
        edges_stored = beside.submit(store_edges)
        if shard.number == 0:
            roster.store_lines(work, sources, months)
        edges_stored.result()


def _monthly_pairs(store: Store, deliveries: list[Owner], shard: Shard) -> list[pa.Table]:
    parts = []
    for delivery in deliveries:
        rows = store.read(records.monthly_pairs.scan(delivery, shard=shard))
        parts.append(rows.append_column("month", pa.repeat(delivery.month, len(rows))))
    return parts


def _by_column(parts: list[pa.Table]) -> Columns:
    schema = parts[0].schema
    rows = pa.concat_tables(each.select(schema.names).cast(schema) for each in parts)
    return dict(zip(rows.column_names, rows.columns, strict=True))


def _sum_pairs(monthly: Columns, holders: Holders, month: date) -> pa.Table:
    a, b = words(monthly.pop("key_a")), words(monthly.pop("key_b"))
    starts = day_numbers(monthly.pop("month"))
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
        if name in EVENTS:
            events += values
    columns["recent"] = total(events * (starts == day_number(month)))
    in_touch, edges = sum(columns[name] for name in EVENTS) > 0, pa.table(columns)
    return edges if np.all(in_touch) else edges.filter(in_touch)


def _next_months(starts: NDArray[np.int32]) -> NDArray[np.int64]:
    months = starts.astype("datetime64[D]").astype("datetime64[M]") + 1
    return months.astype("datetime64[D]").astype(np.int64)
