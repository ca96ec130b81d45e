"""Connections to the warehouse, transactions, and advisory locks."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import psycopg2
import sqlalchemy as sa
from psycopg2.extensions import TRANSACTION_STATUS_IDLE, parse_dsn

from hearthline.errors import Refusal, Unreachable
from hearthline.settings import Settings
from hearthline.warehouse.pooler import refuse_shared_session

log = logging.getLogger("hearthline")

Postgres = sa.Connection
OLDEST_SERVER = 150000  # Postgres 15, as `server_version_num` gives it
# What our statements expect of a session, whatever the server's or the role's defaults are.
SESSION = {
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "standard_conforming_strings": "on",
    # A transaction that has waited for a lock must see what the lock's last holder wrote.
    "default_transaction_isolation": "read committed",
    # A task's locks live on a connection that is idle while it computes.
    "idle_session_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    # A load is one long statement, and waits its turn. Airflow limits each task's time.
    "statement_timeout": "0",
    "lock_timeout": "0",
    "transaction_timeout": "0",
    # The locks of a machine that has gone down are released in two minutes, and not two hours.
    "tcp_keepalives_idle": "60",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "6",
}
# Only those that the server knows: transaction_timeout came with Postgres 17.
_APPLY_SESSION = """
    SELECT set_config(name, value, false) FROM unnest(%s, %s) AS wanted (name, value)
    WHERE current_setting(name, true) IS NOT NULL
"""
LOCK_NOT_AVAILABLE = "55P03"


def libpq_url(settings: Settings) -> str:
    """Return the warehouse's URL, or refuse a malformed one.

    libpq's own error would quote the URL, with its password.
    """
    assert settings.database_url, "hearthline.local.postgres.warehouse fills it in"
    url = re.sub(r"^postgresql\+\w+:", "postgresql:", settings.database_url.get_secret_value())
    try:
        parts = parse_dsn(url)
    except psycopg2.ProgrammingError:
        parts = {}
    after_password = f"{parts.get('host')}{parts.get('port')}{parts.get('dbname')}"
    if not parts or "@" in after_password:
        raise Refusal(
            "HEARTHLINE_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST/DATABASE. "
            "Mend it, and percent-encode any @, / or % in the password."
        )
    return url


@cache
def engine(url: str) -> sa.Engine:
    """Each statement commits by itself, unless it is inside `transaction`. Nothing is pooled."""
    return sa.create_engine(
        "postgresql+psycopg2://",
        creator=lambda: _open(url),
        poolclass=sa.NullPool,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
    )


def _open(url: str) -> psycopg2.extensions.connection:
    """A session of our own, on a server that we support, with the settings of `SESSION`."""
    opened = _log_in(url)
    try:
        if opened.server_version < OLDEST_SERVER:
            raise Refusal("HEARTHLINE_DATABASE_URL names a Postgres older than 15. Upgrade it.")
        refuse_shared_session(opened, lambda: _log_in(url))
        with opened.cursor() as cursor:
            cursor.execute(_APPLY_SESSION, [list(SESSION), list(SESSION.values())])
    except BaseException:
        opened.close()
        raise
    return opened


def _log_in(url: str) -> psycopg2.extensions.connection:
    opened = psycopg2.connect(
        url, connect_timeout=10, fallback_application_name="hearthline", client_encoding="utf8"
    )
    opened.autocommit = True
    return opened


@contextmanager
def connect(settings: Settings) -> Iterator[Postgres]:
    """A connection to a warehouse whose schema is up to date."""
    from hearthline.warehouse.migrations import migrate  # which uses this module's locks

    try:
        pg = engine(libpq_url(settings)).connect()
    except sa.exc.OperationalError as error:
        raise Unreachable(
            f"Cannot reach the database: {str(error.orig).splitlines()[0]}. "
            "Check HEARTHLINE_DATABASE_URL, and that the server is running."
        ) from None
    with pg:
        migrate(pg)
        yield pg


@contextmanager
def transaction(pg: Postgres) -> Iterator[None]:
    """Run the block in a transaction, or in a savepoint if one is already open."""
    nested = pg.connection.get_transaction_status() != TRANSACTION_STATUS_IDLE
    pg.exec_driver_sql("SAVEPOINT step" if nested else "BEGIN")
    try:
        yield
    except BaseException:
        with suppress(sa.exc.SQLAlchemyError):  # the connection may be what failed
            pg.exec_driver_sql("ROLLBACK TO step; RELEASE step" if nested else "ROLLBACK")
        raise
    pg.exec_driver_sql("RELEASE step" if nested else "COMMIT")


@contextmanager
def rolled_back(pg: Postgres) -> Iterator[None]:
    """Run the block in a transaction that is always rolled back, for temporary rows and views."""
    with suppress(_Undo), transaction(pg):
        yield
        raise _Undo


class _Undo(Exception):
    pass


def unless_in_use(pg: Postgres, *statements: sa.Executable) -> bool:
    """Run statements that need exclusive locks. If a table is in use, do nothing: return False."""
    return try_exclusively(pg, lambda: [pg.execute(statement) for statement in statements])


def try_exclusively(pg: Postgres, change: Callable[[], object]) -> bool:
    """Call `change` in a transaction. False, with nothing done, if a lock that it needs is taken.

    Postgres queues new readers behind anyone who waits for a table, so this waits only a moment.
    """
    try:
        with transaction(pg):
            pg.exec_driver_sql("SET LOCAL lock_timeout = '200ms'")
            change()
            pg.exec_driver_sql("SET LOCAL lock_timeout = 0")
    except sa.exc.OperationalError as error:
        if sqlstate(error) != LOCK_NOT_AVAILABLE:
            raise
        return False
    return True


def is_read_only(pg: Postgres) -> bool:
    """Whether the connection can only read, as on a replica."""
    return pg.scalar(sa.select(sa.func.current_setting("transaction_read_only"))) == "on"


def sqlstate(error: BaseException) -> str | None:
    """Postgres's code for an error, from the driver or from SQLAlchemy."""
    return getattr(getattr(error, "orig", error), "pgcode", None)


def advisory_lock(pg: Postgres, name: str, shared: bool = False) -> None:
    """Wait for a lock, and keep it until the connection ends."""
    function = "advisory_lock_shared" if shared else "advisory_lock"
    if not _lock(pg, f"pg_try_{function}", name):
        log.info('Waiting for another hearthline task or command, which has the lock "%s".', name)
        _lock(pg, f"pg_{function}", name)


@contextmanager
def locked_transaction(pg: Postgres, name: str) -> Iterator[None]:
    with transaction(pg):
        _lock(pg, "pg_advisory_xact_lock", name)
        yield


def is_locked(pg: Postgres, name: str) -> bool:
    """Whether another session holds the lock. If none does, this transaction takes it."""
    return not _lock(pg, "pg_try_advisory_xact_lock", name)


@contextmanager
def month_order_lock(pg: Postgres) -> Iterator[None]:
    """Open a short transaction under the lock that serialises changes to the months' states."""
    with locked_transaction(pg, "months"):
        yield


def _lock(pg: Postgres, function: str, name: str) -> object:
    keys = sa.func.hashtext("hearthline"), sa.func.hashtext(name)
    return pg.scalar(sa.select(getattr(sa.func, function)(*keys)))
