"""From a build's stored graph to the numbered arrays that the methods read."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from hearthline.graph.groups import pair_keys
from hearthline.graph.lookups import Words, codes, distinct, positions, words
from hearthline.graph.threads import thread_count
from hearthline.graph.window import (
    NO_DATE,
    Antennas,
    Clients,
    FormerLines,
    Int32s,
    Lines,
    Pairs,
    Places,
    Window,
)
from hearthline.months import add_months
from hearthline.queries import set_variables
from hearthline.settings import Settings
from hearthline.summaries.accounts import account_codes
from hearthline.summaries.places import read_places
from hearthline.summaries.roster import read_lines
from hearthline.summaries.sources import Sources, fetch_antennas, fetch_new_holders
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.columns import Holds

EDGE_COUNTS = (*records.PAIR_COUNTS, "recent")


@dataclass(frozen=True)
class Graph:
    window: Window
    node_keys: Words  # of the subscribers, and then of the numbers off the network
    customers: Int32s  # each subscriber's account as delivered, however large; -1 for none


def read_graph(
    work: Workspace,
    sources: Sources,
    settings: Settings,
    only: list[int] | None = None,
    with_places: bool = True,
    counts: Sequence[str] = EDGE_COUNTS,
) -> Graph:
    """With `only`, the window holds just the pairs and places of the lines with those keys.

    The pairs' columns that `counts` does not name are left empty.
    """
    store, months = work.store, settings.window.months
    day_zero = sources.first_of(months) - timedelta(days=1)
    listed = read_lines(store, sources.build)
    everyone, gone = words(listed["key"]), listed["months_gone"].to_numpy().astype(np.int32)
    count = int((gone == 0).sum())

    ends = graph.edges.holding(Holds.KEY)
    edges = graph.edges.scan(sources.build, only=[*ends, *counts])
    with ThreadPoolExecutor(1) as beside:
        numbering = beside.submit(
            lambda: _number_pairs(
                store.read(edges.naming(only, ends) if only else edges), everyone[:count]
            )
        )
        names, places = (
            read_places(work, sources, settings, everyone, only)
            if with_places
            else ([], _no_places(len(everyone)))
        )
        nodes, pairs = numbering.result()
    customers = listed["account_code"].fill_null(-1).to_numpy()
    columns: tuple[NDArray, ...] = (
        everyone,
        account_codes(customers),
        listed["address_code"].fill_null(-1).to_numpy(),
        listed["activated_on"].cast(pa.int32()).fill_null(NO_DATE).to_numpy(),
        codes(listed["person"]),
    )
    window = Window(
        lines=Lines(*(column[:count] for column in columns)),
        pairs=pairs,
        places=_places_of(places, 0, count),
        antennas=_antennas(work, sources, names),
        nodes=len(nodes),
        day_zero=day_zero,
        month_starts=tuple((each.month - day_zero).days for each in sources.within(months)),
        last_day=(add_months(sources.month, 1) - day_zero).days - 1,
        former=FormerLines(
            Lines(*(column[count:] for column in columns)),
            positions(everyone[count:], nodes),
            _places_of(places, count, len(everyone)),
            gone[count:],
        ),
    )
    return Graph(window, nodes, customers[:count])


def read_incomes(work: Workspace, sources: Sources, settings: Settings) -> pa.Table:
    """Each bank client's key, mean income and age."""
    months = settings.window.bank_months
    c = records.incomes(*sources.within(months)).c
    work.fetch("bank", sa.select(c.month, c.key, c.income_month, c.income, c.age))
    work.fetch("left_out", graph.left_out.select(sources.build))
    fetch_new_holders(work, sources)
    set_variables(work.db, bank_since=sources.first_of(months))
    return work.compute("clients")


def as_clients(incomes: pa.Table, node_keys: Words) -> Clients:
    return Clients(
        node=positions(incomes["key"], node_keys),
        income=incomes["income"].to_numpy(),
        age=incomes["age"].to_numpy(),
        key=words(incomes["key"]),
    )


def _number_pairs(edges: pa.Table, subscribers: Words) -> tuple[Words, Pairs]:
    """Every node's key, and the pairs between nodes."""
    ends = words(pa.chunked_array(edges["key_a"].chunks + edges["key_b"].chunks, pa.int64()))
    node = positions(ends, subscribers)
    outside = np.flatnonzero(node < 0)
    others = distinct(ends[outside])
    node[outside] = len(subscribers) + positions(ends[outside], others)
    one, other = np.split(node, 2)
    keys = pair_keys(np.minimum(one, other), np.maximum(one, other))
    order, turned = np.argsort(keys), one > other
    keys = keys[order]
    columns = {"a": (keys >> 32).astype(np.int32), "b": keys.astype(np.int32)}
    columns |= dict.fromkeys(EDGE_COUNTS, np.empty(0, np.int32))

    def in_order(name: str) -> Int32s:
        values = edges[name].to_numpy()
        if opposite := {"ab": "ba", "ba": "ab"}.get(name[-2:]):
            values = np.where(turned, edges[name[:-2] + opposite].to_numpy(), values)
        return values.take(order)

    with ThreadPoolExecutor(min(thread_count(), 4)) as pool:
        names = edges.column_names[2:]
        columns |= dict(zip(names, pool.map(in_order, names), strict=True))
    return np.concatenate([subscribers, others]), Pairs(**columns)


def _no_places(lines: int) -> Places:
    masks = np.empty((0, 2), np.uint64)
    return Places(np.zeros(lines + 1, np.int64), np.empty(0, np.int32), masks, masks, masks)


def _places_of(places: Places, first: int, stop: int) -> Places:
    rows = slice(places.start[first], places.start[stop])
    columns: tuple[NDArray, ...] = places.antenna, places.nights, places.days, places.shoulders
    return Places(places.start[first : stop + 1] - rows.start, *(each[rows] for each in columns))


def _antennas(work: Workspace, sources: Sources, names: list[str]) -> Antennas:
    fetch_antennas(work, sources.deliveries)
    return antennas_named(work.db.table("antennas").to_arrow_table(), names)


def antennas_named(listed: pa.Table, names: list[str]) -> Antennas:
    """Some antennas, with what the table `antennas` says of them."""
    listed = listed.take(pc.index_in(pa.array(names, pa.string()), listed["antenna"]))
    site_names = pc.unique(listed["site"]).drop_null().sort()
    stated: Int32s = pc.index_in(listed["site"], site_names).fill_null(-1).to_numpy()
    latitude, longitude = (listed[name].to_numpy() for name in ("latitude", "longitude"))
    return Antennas(names, latitude, longitude, stated, site_names.to_pylist())
