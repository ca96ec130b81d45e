"""Who is in a build's month: its subscribers, those left out, and those who have gone."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from hearthline.graph.lookups import codes, positions
from hearthline.queries import set_variables
from hearthline.summaries.sources import Sources
from hearthline.summaries.staging import Keys, without_lines
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.store import Store, empty_rows
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner

_LISTED = ("key", "line", "account", "address", "person", "activated_on")


def store_numbers(work: Workspace, sources: Sources, barred: Keys) -> None:
    """Store the build's `left_out` and `numbers`. `barred` are the lines opted out or erased."""
    store, rows = work.store, records.without_duplicates(records.subscribers, sources.delivery).c
    listed = store.read(sa.select(rows.key, rows.activated_on, rows.machine))
    listed = without_lines(listed, ["key"], barred)
    machines = listed["key"].filter(listed["machine"]).to_numpy()
    keys = np.concatenate([barred, machines])
    is_machine = np.arange(len(keys)) >= len(barred)
    store.replace(graph.left_out, sources.build, pa.table({"key": keys, "machine": is_machine}))

    before = store.read(graph.numbers.select(sources.previous)) if sources.previous else None
    work.db.register("numbers_before", empty_rows(graph.numbers) if before is None else before)
    work.db.register("subscribed", listed.filter(pc.invert(listed["machine"])))
    set_variables(work.db, month=sources.month)
    store.replace(graph.numbers, sources.build, work.compute("numbers"))


def store_lines(work: Workspace, sources: Sources, months: int) -> None:
    """Store the build's `lines`: its subscribers, and those who left during the window."""
    store, numbers = work.store, graph.numbers.partition(sources.build).c
    parts = []
    for delivery in sources.within(months):
        rows = records.without_duplicates(records.subscribers, delivery).c
        gone = 12 * (sources.month.year - delivery.month.year)
        gone += sources.month.month - delivery.month.month
        listed = sa.select(*(rows[name] for name in _LISTED), sa.literal(gone).label("months_gone"))
        if gone:
            left_then = sa.select(numbers.key).where(numbers.last_month == delivery.month)
            listed = listed.where(rows.key.in_(left_then))
        parts.append(store.read(listed))
    found = without_lines(pa.concat_tables(parts), ["key"], left_out(store, sources.build))
    work.db.register("listed", found)
    lines = work.db.sql(
        "SELECT * EXCLUDE (line) FROM listed ORDER BY months_gone > 0, line"
    ).to_arrow_table()
    for name in ("account", "address"):
        code = codes(lines[name])
        lines = lines.drop_columns(name).append_column(
            f"{name}_code", pa.array(code, mask=code < 0)
        )
    store.replace(
        graph.lines, sources.build, lines.append_column("position", [np.arange(len(lines))])
    )


def left_out(store: Store, build: Owner, machines: bool = True) -> Keys:
    rows = graph.left_out.partition(build).c
    query = sa.select(rows.key).where(sa.true() if machines else ~rows.machine)
    return store.read(query)["key"].to_numpy()


def read_lines(store: Store, build: Owner, *columns: str) -> pa.Table:
    """The build's `lines` in order, with all columns or with those named."""
    only = [*columns, "position", "months_gone"] if columns else []
    lines = store.read(graph.lines.select(build, only=only))
    return lines.take(np.argsort(lines["position"].to_numpy(), stable=True))


def subscriber_keys(store: Store, build: Owner) -> Keys:
    """The keys of the lines to publish, in node order."""
    lines = read_lines(store, build, "key")
    return lines["key"].to_numpy()[lines["months_gone"].to_numpy() == 0]


def read_subscribers(
    store: Store, delivery: Owner, keys: np.ndarray, passed_through: Iterable[str] = ()
) -> pa.Table:
    """Those lines as they were delivered: key, line, account, activated_on and passed columns."""
    rows = records.without_duplicates(records.subscribers, delivery, passed_through).c
    passed = (rows[records.passed_column(name)].label(name) for name in passed_through)
    query = sa.select(rows.key, rows.line, rows.account, rows.activated_on, *passed)
    return in_order_of(keys, store.read(query))


def in_order_of(keys: np.ndarray, rows: pa.Table) -> pa.Table:
    """The row of each key, which every key must have."""
    return rows.take(positions(keys, rows["key"])).combine_chunks()
