"""Detect a connection pooler that shares one Postgres session between clients.

A task's advisory locks and settings belong to its session. A pooler in transaction or statement
mode, such as PgBouncer, passes that session on to other clients, with the locks and settings in it.
"""

from collections.abc import Callable
from contextlib import closing

from psycopg2.extensions import connection

from hearthline.errors import Refusal

# How many times the sessions are compared. It is chosen so that other clients' traffic is unlikely
# to make two pooled connections look unshared by chance.
ROUNDS = 8


def refuse_shared_session(opened: connection, open_another: Callable[[], connection]) -> None:
    """Refuse if a pooler shares the connection's session with other clients.

    Both connections must be in autocommit. The test sets and locks nothing.
    """
    if _server_process(opened) == opened.info.backend_pid:
        return  # a pooler makes up the process ID that it gives at login
    # An idle pool hands a lone client the same session each time, but it hands that session to a
    # second client too. A busy or rotating pool changes the first client's session.
    own, others = set(), set()
    with closing(open_another()) as second:
        for _ in range(ROUNDS):
            own |= {_server_process(opened), _server_process(opened)}
            others.add(_server_process(second))
    if len(own) > 1 or len(others) > 1 or own == others:
        raise Refusal(
            "The database is behind a connection pooler in transaction or statement mode, such as "
            "PgBouncer, which would pass hearthline's locks on to other clients. Connect to "
            "Postgres directly, or set pool_mode = session for hearthline's database or user."
        )


def _server_process(opened: connection) -> int:
    with opened.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchall()[0][0]
