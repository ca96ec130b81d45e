"""From a build's frames to the numbered arrays that the methods read."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from hearthline.graph.lookups import Words, positions
from hearthline.graph.sources import Sources, define_antennas, define_people
from hearthline.graph.totals import total_pairs, total_places
from hearthline.graph.window import NO_DATE, Antennas, Clients, Int32s, Lines, Window
from hearthline.months import add_months
from hearthline.queries import query, set_variables
from hearthline.settings import Settings
from hearthline.workspace import Workspace


@dataclass(frozen=True)
class Evidence:
    window: Window
    subscribers: pa.Table  # the month's lines with their columns as delivered, in node order
    clients: Clients
    services: int = 0  # how many service numbers and bulk senders were taken out of the window


def gather(
    work: Workspace, sources: Sources, settings: Settings, only: list[int] | None = None
) -> Evidence:
    """With `only`, the window holds just the pairs and places of those keys."""
    months = settings.window.months
    first = sources.first_of(months)
    day_zero = first - timedelta(days=1)
    define_people(work, sources)
    subscribers = read_subscribers(work, sources)
    keys = subscribers["key"].to_numpy()
    silenced = work.db.sql(
        "FROM left_out UNION SELECT key FROM roll WHERE machine"
    ).to_arrow_table()
    owners = [*sources.within(months).values(), sources.build]
    pairs = _rows_of(work.dataset("pairs", owners), ("lo", "hi"), only)
    # Each total has stretches on one core, which the other fills.
    with ThreadPoolExecutor(1) as beside:
        pairs_totalled = beside.submit(
            total_pairs, pairs, keys, silenced["key"].to_numpy(), sources.month
        )
        places = _rows_of(work.dataset("places", owners, coded="antenna"), ("key",), only)
        lines = Lines(
            key=keys,
            account=codes(subscribers["account"]),
            address=codes(subscribers["address"]),
            activated_on=subscribers["activated_on"].cast(pa.int32()).fill_null(NO_DATE).to_numpy(),
        )
        names, place_totals = total_places(places, keys, first, _first_days(work, keys, day_zero))
    nodes, pair_totals = pairs_totalled.result()
    window = Window(
        lines=lines,
        pairs=pair_totals,
        places=place_totals,
        antennas=_antennas(work, sources, names),
        nodes=len(nodes),
        day_zero=day_zero,
        month_starts=tuple((month - day_zero).days for month in sources.within(months)),
        last_day=(add_months(sources.month, 1) - day_zero).days - 1,
    )
    return Evidence(window, subscribers, _clients(work, sources, nodes, settings))


def read_subscribers(work: Workspace, sources: Sources) -> pa.Table:
    """The lines to publish, in node order."""
    lines = work.read("lines", sources.delivery)
    left_out = pc.is_in(lines["key"], work.read("left_out", sources.build)["key"])
    unwanted = pc.or_(lines["machine"], left_out)
    return (
        lines.filter(pc.invert(unwanted)) if pc.any(unwanted).as_py() else lines
    ).combine_chunks()


def codes(values: pa.ChunkedArray) -> Int32s:
    """Number the values in order of first appearance, with -1 for null."""
    return values.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()


def _rows_of(rows: ds.Dataset, columns: tuple[str, ...], keys: list[int] | None) -> ds.Dataset:
    if not keys:
        return rows
    named = (pc.field(column).isin(pa.array(keys, pa.uint64())) for column in columns)
    return ds.dataset(rows.to_table(filter=reduce(or_, named)))


def _first_days(work: Workspace, keys: Words, day_zero: date) -> Int32s:
    """The day of the window from which each subscriber's number has been theirs."""
    holders = work.db.sql(
        "SELECT key, greatest(held_since - $day, 0)::INT AS day FROM new_holders",
        params={"day": day_zero},
    ).to_arrow_table()
    return np.append(holders["day"].to_numpy(), np.int32(0))[positions(keys, holders["key"])]


def _antennas(work: Workspace, sources: Sources, names: list[str]) -> Antennas:
    define_antennas(work, sources.deliveries)
    listed = work.db.sql("FROM antennas").to_arrow_table()
    listed = listed.take(pc.index_in(pa.array(names, pa.string()), listed["antenna"]))
    return Antennas(names, listed["latitude"].to_numpy(), listed["longitude"].to_numpy())


def _clients(work: Workspace, sources: Sources, nodes: Words, settings: Settings) -> Clients:
    months = settings.window.bank_months
    work.open("bank", sources.within(months).values())
    set_variables(work.db, bank_since=sources.first_of(months))
    clients = work.db.sql(query("clients")).to_arrow_table()
    return Clients(
        node=positions(clients["key"], nodes),
        income=clients["income"].to_numpy(),
        age=clients["age"].to_numpy(),
    )
