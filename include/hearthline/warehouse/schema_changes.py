"""Alter tables that others may be reading, without making their queries wait.

ALTER TABLE needs its table to itself, and Postgres queues every new reader behind a session that
waits for that. So the lock is asked for only when no long transaction holds the table.
"""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.warehouse.connection import Postgres, locked_transaction, try_exclusively

log = logging.getLogger("hearthline")

# How long to wait for a table. It is chosen to outlast a dashboard's query, but not a backup or a
# forgotten session, which can take hours.
PATIENCE_S = 60
POLL_S = 0.5
_HOLDERS = sa.text("""
    SELECT DISTINCT l.virtualtransaction, l.pid, a.usename, a.application_name
    FROM pg_locks AS l
    JOIN pg_class AS c ON c.oid = l.relation
    LEFT JOIN pg_stat_activity AS a ON a.pid = l.pid
    WHERE l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND l.pid IS DISTINCT FROM pg_backend_pid()
      AND c.relnamespace = to_regnamespace('hearthline')
      AND (:table IS NULL OR to_regclass(:table) IN (c.oid, pg_partition_root(c.oid)))
""")


class _Holder(NamedTuple):
    """A transaction that has a lock on one of our tables."""

    transaction: str
    pid: int | None
    user: str | None
    application: str | None

    def __str__(self) -> str:
        if not self.pid:
            return "a prepared transaction"
        who = f"user {self.user}" if self.user else "autovacuum"
        return f"process {self.pid} ({', '.join(filter(None, [who, self.application]))})"


def change_schema(
    pg: Postgres,
    purpose: str,
    is_done: Callable[[], bool],
    change: Callable[[], object],
    table: str | None = None,
) -> None:
    """Call `change` in a transaction, unless `is_done`. It alters `table`, or else any of ours.

    While others use the table, this logs who they are, and after `PATIENCE_S` it refuses.
    `purpose` begins those messages, as in "Adding the column arpu".
    """
    deadline = time.monotonic() + PATIENCE_S
    earlier: set[_Holder] | None = None
    announced = False
    while not is_done():
        with locked_transaction(pg, "schema"):
            if is_done():
                return
            holders = _holders(pg, table)
            # A transaction that began since the last look is probably a short query.
            lasting = holders if earlier is None else holders & earlier
            if not lasting and try_exclusively(pg, change):
                return
        if time.monotonic() >= deadline:
            raise Refusal(
                f"{purpose} waited {PATIENCE_S} seconds for tables in use by "
                f"{_names(lasting or _holders(pg, None))}. Let a backup finish, and have an open "
                "transaction committed or end it with SELECT pg_terminate_backend(PROCESS). "
                "Then run this again."
            )
        if lasting and earlier is not None and not announced:
            log.warning("%s waits for tables in use by %s.", purpose, _names(lasting))
            announced = True
        earlier = holders
        time.sleep(POLL_S)


def _holders(pg: Postgres, table: str | None) -> set[_Holder]:
    return {_Holder(*row) for row in pg.execute(_HOLDERS, {"table": table})}


def _names(holders: set[_Holder]) -> str:
    return ", ".join(sorted(map(str, holders))) or "one query after another"
