"""From a build's frames to the numbered arrays that the methods read."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.graph.sources import Sources, define_antennas, define_people
from hearthline.graph.window import NO_DATE, Antennas, Clients, Int32s, Lines, Pairs, Places, Window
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


def gather(work: Workspace, sources: Sources, settings: Settings) -> Evidence:
    db = work.db
    define_people(work, sources)
    subscribers = read_subscribers(work, sources)
    work.open("window_pairs", [sources.build])
    work.open("window_places", [sources.build])
    keys, pairs = _number_pairs(db.sql("FROM window_pairs").to_arrow_table(), subscribers["key"])
    define_antennas(work, sources.deliveries)
    antennas, places = _number_places(work, subscribers["key"])
    day_zero = sources.first_of(settings.window.months) - timedelta(days=1)
    window = Window(
        lines=Lines(
            key=subscribers["key"].to_numpy(),
            account=codes(subscribers["account"]),
            address=codes(subscribers["address"]),
            activated_on=subscribers["activated_on"].cast(pa.int32()).fill_null(NO_DATE).to_numpy(),
        ),
        pairs=pairs,
        places=places,
        antennas=antennas,
        nodes=len(keys),
        day_zero=day_zero,
        month_starts=tuple((m - day_zero).days for m in sources.within(settings.window.months)),
        last_day=(add_months(sources.month, 1) - day_zero).days - 1,
    )
    return Evidence(window, subscribers, _clients(work, sources, keys, settings))


def read_subscribers(work: Workspace, sources: Sources) -> pa.Table:
    """The lines to publish, in node order."""
    lines = work.read("lines", sources.delivery)
    left_out = pc.is_in(lines["key"], work.read("left_out", sources.build)["key"])
    return lines.filter(pc.invert(pc.or_(lines["machine"], left_out)))


def codes(values: pa.ChunkedArray) -> Int32s:
    """Number the values in order of first appearance, with -1 for null."""
    return values.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()


def positions(keys: pa.ChunkedArray, among: pa.ChunkedArray | pa.Array) -> Int32s:
    """Where each key stands among the others, or -1."""
    return pc.index_in(keys, among).fill_null(-1).to_numpy()


def _number_pairs(totals: pa.Table, subscribers: pa.ChunkedArray) -> tuple[pa.Array, Pairs]:
    """Every node's key, and the pairs between nodes."""
    ends = np.concatenate([totals["lo"].to_numpy(), totals["hi"].to_numpy()])
    node = positions(pa.chunked_array([ends]), subscribers).copy()
    outside = node < 0
    others, rank = np.unique(ends[outside], return_inverse=True)
    node[outside] = len(subscribers) + rank
    lo, hi = np.split(node, 2)
    a, b = np.minimum(lo, hi), np.maximum(lo, hi)
    order = np.argsort((a.astype(np.int64) << 32) | b)
    upward = (lo < hi)[order]
    columns = {name: totals[name].to_numpy()[order] for name in totals.column_names[2:]}
    for name in ("calls", "texts", "seconds"):
        up, down = columns.pop(f"{name}_up"), columns.pop(f"{name}_down")
        columns[f"{name}_ab"] = np.where(upward, up, down)
        columns[f"{name}_ba"] = np.where(upward, down, up)
    keys = pa.array(np.concatenate([subscribers.to_numpy(), others]))
    return keys, Pairs(a=a[order], b=b[order], **columns)


def _number_places(work: Workspace, subscribers: pa.ChunkedArray) -> tuple[Antennas, Places]:
    totals = work.db.sql("FROM window_places").to_arrow_table()
    listed = work.db.sql(
        "SELECT antenna, latitude, longitude FROM (SELECT DISTINCT antenna FROM window_places) "
        "LEFT JOIN antennas USING (antenna) ORDER BY antenna"
    ).to_arrow_table()
    line = positions(totals["key"], subscribers)
    antenna = positions(totals["antenna"], listed["antenna"])
    order = np.argsort((line.astype(np.int64) << 32) | antenna)[np.count_nonzero(line < 0) :]
    masks = {
        name: np.column_stack([totals[f"{name}_{word}"].to_numpy()[order] for word in (0, 1)])
        for name in ("nights", "days", "edges")
    }
    start = np.searchsorted(line[order], np.arange(len(subscribers) + 1))
    antennas = Antennas(
        listed["antenna"].to_pylist(), listed["latitude"].to_numpy(), listed["longitude"].to_numpy()
    )
    return antennas, Places(start=start, antenna=antenna[order], **masks)


def _clients(work: Workspace, sources: Sources, nodes: pa.Array, settings: Settings) -> Clients:
    months = settings.window.bank_months
    work.open("bank", sources.within(months).values())
    set_variables(work.db, bank_since=sources.first_of(months))
    clients = work.db.sql(query("clients")).to_arrow_table()
    return Clients(
        node=positions(clients["key"], nodes),
        income=clients["income"].to_numpy(),
        age=clients["age"].to_numpy(),
    )
