"""Find the builds whose tables are safe to drop, since no reader or replica can still see them.

Dropping a table ignores snapshots: a reader whose snapshot still has the old pointer would find
the old build's partitions gone, and get no rows. Removing an old row version does respect them.
VACUUM keeps it while a session here, a replica with `hot_standby_feedback` or a replication slot
may need it. Any other replica cancels the readers that needed it when it replays the removal,
which is before it replays a later DROP. So a build's tables are safe to drop once VACUUM has
removed the earlier versions of its row in `builds`.
"""

import sqlalchemy as sa

from hearthline.warehouse.connection import Postgres

# No row version that a transaction before `relfrozenxid` replaced is left in the table.
_SETTLED = sa.text("""
    SELECT id FROM hearthline.builds AS b
    WHERE age(b.xmin) > (SELECT age(relfrozenxid) FROM pg_class WHERE oid = b.tableoid)
""")


def settled_builds(pg: Postgres) -> set[int]:
    """The builds whose earlier states no reader can see. Call it outside a transaction."""
    # Unlike VACUUM FREEZE, and without the two steps left out, this never waits for a reader.
    pg.exec_driver_sql("SET vacuum_freeze_min_age = 0")
    pg.exec_driver_sql("VACUUM (INDEX_CLEANUP off, TRUNCATE off) hearthline.builds")
    pg.exec_driver_sql("RESET vacuum_freeze_min_age")
    return set(pg.scalars(_SETTLED))
