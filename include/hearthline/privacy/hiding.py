"""Hide lines that have opted out from every view and month, at once and without restating any.

The views leave out what `hidden_lines` and `hidden_households` list. Opt-outs are kept as keys
and results name lines by their text, so each new key is looked for in the stored results once.
That includes a line that is barred because its stated person was erased.
"""

import numpy as np
import sqlalchemy as sa

from hearthline.feeds.keys import line_keys
from hearthline.graph.lookups import positions
from hearthline.settings import Settings
from hearthline.warehouse import builds, documents, left_out, partitions
from hearthline.warehouse.connection import Postgres, locked_transaction
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import results
from hearthline.warehouse.tables.months import hidden_households, hidden_lines

# Ties and previous lines name only lines that one of these does.
_NAMING_LINES = (results.household_members, results.household_events, results.id_changes)


def hide_opt_outs(pg: Postgres, settings: Settings) -> None:
    """Make what is hidden follow the opt-out list, in which some may have been lifted."""
    with locked_transaction(pg, "hidden lines"):
        lifted = _forget_lifted(pg)
        new = pg.scalars(left_out.KEYS.subquery().select().except_(sa.select(hidden_lines.c.key)))
        if keys := new.all():
            found = _lines_in_results(pg, settings, np.array(keys, np.int64))
            rows = [{"key": key, "line": line} for line, key in found.items()]
            rows += [{"key": key, "line": None} for key in set(keys) - set(found.values())]
            pg.execute(hidden_lines.insert(), rows)
        if keys or lifted:
            _list_households(pg)


def after_erasure(pg: Postgres, keys: list[int]) -> None:
    """An erased line has nothing left to hide, and its households have new IDs."""
    pg.execute(hidden_lines.delete().where(hidden_lines.c.key.in_(keys)))
    _list_households(pg)


def _forget_lifted(pg: Postgres) -> int:
    opted_out = left_out.KEYS.subquery().c.key
    stands = sa.exists().where(opted_out == hidden_lines.c.key)
    return pg.execute(hidden_lines.delete().where(~stands)).rowcount


def _lines_in_results(pg: Postgres, settings: Settings, keys: np.ndarray) -> dict[str, int]:
    parents = ", ".join(partitions.quoted(table.parent) for table in _NAMING_LINES)
    pg.exec_driver_sql(f"LOCK {parents} IN ACCESS SHARE MODE")  # so that none is dropped meanwhile
    owners = {build.id: build.owner for build in builds.where(pg)}
    found: dict[str, int] = {}
    with postgres_store(settings) as store:
        for each in partitions.of_owners(pg, owners, _NAMING_LINES):
            # Some billing systems name an account after its holder's line.
            columns = [name for name in ("line", "account") if name in each.table.parent.c]
            for texts in store.read(each.table.scan(owners[each.owner], only=columns)).columns:
                at = positions(line_keys(texts), keys)
                lines = texts.filter(at >= 0).to_pylist()
                found |= dict(zip(lines, keys[at[at >= 0]].tolist(), strict=True))
    return found


def _list_households(pg: Postgres) -> None:
    members, homes = results.household_members.parent, results.households.parent
    home = members.c["month", "build_id", "household_id"]
    counted = (
        sa.select(*home, sa.func.count().label("hidden"))
        .join(hidden_lines, hidden_lines.c.line == members.c.line)
        .where(members.c.build_id.in_(sa.select(builds.c.id)))
        .group_by(*home)
        .subquery()
    )
    same_home = (counted.c[column.name] == homes.c[column.name] for column in home)
    listed = sa.select(homes.c.build_id, homes.c.household_id, counted.c.hidden >= homes.c.size)
    pg.execute(hidden_households.delete())
    pg.execute(
        hidden_households.insert().from_select(hidden_households.c.keys(), listed.where(*same_home))
    )
    documents.note_removed_lines(pg, sa.select(hidden_households.c.build_id))
