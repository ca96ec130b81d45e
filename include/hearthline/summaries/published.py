"""Read a build's result tables back, with each line's key."""

import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.keys import line_keys
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import results
from hearthline.warehouse.tables.partitioned import Owner, Partitioned


def read_keyed(store: Store, table: Partitioned, build: Owner, *columns: str) -> pa.Table:
    """A table's `line` with some other columns, or with all of them, and that line's `key`."""
    rows = store.read(table.scan(build, only=["line", *columns] if columns else []))
    return rows.append_column("key", [line_keys(rows["line"])])


def read_members(store: Store, build: Owner) -> pa.Table:
    """Each line's key, activation and place in its household, with the household's history."""
    members = read_keyed(
        store, results.household_members, build, "activated_on", "household_id", "is_head"
    )
    history = ["household_id", "first_month", "lineage_id", "home_antenna"]
    homes = store.read(results.households.scan(build, only=history))
    home = pc.index_in(members["household_id"], homes["household_id"])
    for name in homes.column_names[1:]:
        members = members.append_column(name, homes[name].take(home))
    return members
