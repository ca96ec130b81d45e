"""Who is in a build's month: its subscribers, those left out, and those who have gone."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from hearthline.graph.groups import pair_keys
from hearthline.graph.lookups import codes, positions
from hearthline.queries import set_variables
from hearthline.summaries.accounts import account_codes, customer_codes
from hearthline.summaries.sources import Sources
from hearthline.summaries.staging import Keys, without_lines
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.store import Store, empty_rows
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner

_LISTED = ("key", "line", "account", "address", "person", "activated_on")


def store_numbers(work: Workspace, sources: Sources, barred: Keys) -> None:
    """Store the build's `left_out` and `numbers`. `barred` are the lines opted out or erased."""
    store = work.store
    listed = read_listed(store, sources.delivery, ["key", "activated_on", "machine"])
    listed = without_lines(listed, ["key"], barred)
    machines = listed["key"].filter(listed["machine"]).to_numpy()
    keys = np.concatenate([barred, machines])
    is_machine = np.arange(len(keys)) >= len(barred)
    store.replace(graph.left_out, sources.build, pa.table({"key": keys, "machine": is_machine}))

    before = store.read(graph.numbers.scan(sources.previous)) if sources.previous else None
    work.db.register("numbers_before", empty_rows(graph.numbers) if before is None else before)
    work.db.register("subscribed", listed.filter(pc.invert(listed["machine"])))
    set_variables(work.db, month=sources.month)
    store.replace(graph.numbers, sources.build, work.compute("numbers"))


def store_lines(work: Workspace, sources: Sources, months: int) -> None:
    """Store the build's `lines`: its subscribers, and those who left during the window."""
    store, numbers = work.store, graph.numbers.partition(sources.build).c
    parts = []
    for delivery in sources.within(months):
        gone = 12 * (sources.month.year - delivery.month.year)
        gone += sources.month.month - delivery.month.month
        if gone:
            c = records.without_duplicates(records.subscribers, delivery).c
            left_then = sa.select(numbers.key).where(numbers.last_month == delivery.month)
            listed = store.read(
                sa.select(*(c[name] for name in _LISTED)).where(c.key.in_(left_then))
            )
        else:
            listed = read_listed(store, delivery, _LISTED)
        parts.append(listed.append_column("months_gone", pa.repeat(gone, len(listed))))
    found = without_lines(pa.concat_tables(parts), ["key"], left_out(store, sources.build))
    work.db.register("listed", found)
    lines = work.db.sql(
        "SELECT * EXCLUDE (line) FROM listed ORDER BY months_gone > 0, line"
    ).to_arrow_table()
    for name, numbered in (("account", customer_codes), ("address", codes)):
        code = numbered(lines[name])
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
    lines = store.read(graph.lines.scan(build, only=only))
    return lines.take(np.argsort(lines["position"].to_numpy(), stable=True))


def read_subscribers(
    store: Store, sources: Sources, passed_through: Sequence[str] = ()
) -> pa.Table:
    """The lines to publish, in node order: key, line, account, activated_on and passed columns."""
    lines = read_lines(store, sources.build, "key", "account_code")
    has_account = account_codes(lines["account_code"].fill_null(-1).to_numpy()) >= 0
    lines = lines.append_column("has_account", [has_account]).filter(pc.field("months_gone") == 0)
    own = ["key", "line", "account", "activated_on"]
    rows = read_listed(store, sources.delivery, [*own, *map(records.passed_column, passed_through)])
    rows = in_order_of(lines["key"].to_numpy(), rows.rename_columns([*own, *passed_through]))
    accounts = pc.if_else(lines["has_account"], rows["account"], None)
    return rows.set_column(own.index("account"), "account", accounts)


def read_listed(store: Store, delivery: Owner, columns: Sequence[str]) -> pa.Table:
    """Some columns of the delivery's subscribers, with one row for each line."""
    extra = records.duplicates.partition(delivery).c
    dropped = store.read(sa.select(extra.file, extra.file_row).where(extra.feed == "subscribers"))
    if not len(dropped):
        return store.read(records.subscribers.scan(delivery, only=columns))
    rows = store.read(records.subscribers.scan(delivery, only=[*columns, "file", "file_row"]))
    all_ids, dropped_ids = (
        pair_keys(each["file"].to_numpy(), each["file_row"].to_numpy()) for each in (rows, dropped)
    )
    return rows.select(columns).filter(positions(all_ids, dropped_ids) < 0)


def in_order_of(keys: np.ndarray, rows: pa.Table) -> pa.Table:
    """The row of each key, which every key must have."""
    return rows.take(positions(keys, rows["key"])).combine_chunks()
