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
from hearthline.graph.window import (
    NO_DATE,
    Antennas,
    Clients,
    FormerLines,
    Int32s,
    Lines,
    Places,
    Window,
)
from hearthline.months import add_months
from hearthline.queries import query, set_variables
from hearthline.settings import Settings
from hearthline.workspace import Workspace

LINE_COLUMNS = ["key", "account", "address", "activated_on"]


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
        former = _former_lines(work, sources, months, subscribers)
        listed = pa.concat_tables([rows.select(LINE_COLUMNS) for rows in (subscribers, former)])
        everyone = listed["key"].to_numpy()
        columns = (
            everyone,
            codes(listed["account"]),
            codes(listed["address"]),
            listed["activated_on"].cast(pa.int32()).fill_null(NO_DATE).to_numpy(),
        )
        first_days = _first_days(work, everyone, day_zero)
        names, seen = total_places(places, everyone, first, first_days)
    nodes, pair_totals = pairs_totalled.result()
    window = Window(
        lines=Lines(*(column[: len(keys)] for column in columns)),
        pairs=pair_totals,
        places=_places_of(seen, 0, len(keys)),
        antennas=_antennas(work, sources, names),
        nodes=len(nodes),
        day_zero=day_zero,
        month_starts=tuple((month - day_zero).days for month in sources.within(months)),
        last_day=(add_months(sources.month, 1) - day_zero).days - 1,
        former=FormerLines(
            Lines(*(column[len(keys) :] for column in columns)),
            positions(former["key"], nodes),
            _places_of(seen, len(keys), len(everyone)),
            former["months_gone"].to_numpy(),
        ),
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


def _former_lines(work: Workspace, sources: Sources, months: int, now: pa.Table) -> pa.Table:
    deliveries = list(sources.within(months).values())
    known, found = [now["key"], work.read("left_out", sources.build)["key"]], []
    for gone, delivery in enumerate(reversed(deliveries)):
        lines = work.read("lines", delivery, "line", "machine", *LINE_COLUMNS)
        new = positions(lines["key"], np.concatenate(known)) < 0
        lines = lines.filter(new & ~lines["machine"].to_numpy())
        known.append(lines["key"])
        found.append(lines.append_column("months_gone", [np.full(len(lines), gone, np.int32)]))
    return pa.concat_tables(found).sort_by("line")


def _places_of(places: Places, first: int, stop: int) -> Places:
    rows = slice(places.start[first], places.start[stop])
    columns = places.antenna, places.nights, places.days, places.edges
    return Places(places.start[first : stop + 1] - rows.start, *(each[rows] for each in columns))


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
