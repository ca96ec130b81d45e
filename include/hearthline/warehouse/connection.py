"""Connections to the warehouse, and the locks that order its users."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

from hearthline.errors import Refusal, Unreachable
from hearthline.settings import Settings
from hearthline.warehouse.migrations import migrate

Postgres = psycopg.Connection[Any]
OLDEST_SERVER = 150000


def libpq_url(settings: Settings) -> str:
    """The warehouse's URL, once it is known to parse: libpq quotes one that doesn't."""
    assert settings.database_url, "hearthline.local.postgres.warehouse fills it in"
    url = re.sub(r"^postgresql\+\w+:", "postgresql:", settings.database_url.get_secret_value())
    try:
        parts = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        parts = {}
    after_password = f"{parts.get('host')}{parts.get('port')}{parts.get('dbname')}"
    if not parts or "@" in after_password:
        raise Refusal(
            "HEARTHLINE_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST/DATABASE. "
            "Mend it, and percent-encode any @, / or % in the password."
        )
    return url


@contextmanager
def connect(settings: Settings) -> Iterator[Postgres]:
    """A connection in autocommit mode, to a warehouse whose schema is up to date."""
    url = libpq_url(settings)
    try:
        pg = psycopg.connect(
            url, autocommit=True, row_factory=namedtuple_row, connect_timeout=10,
            fallback_application_name="hearthline", client_encoding="utf8",
        )  # fmt: skip
    except psycopg.OperationalError as error:
        raise Unreachable(
            f"Cannot reach the database: {str(error).splitlines()[0]}. "
            "Check HEARTHLINE_DATABASE_URL, and that the server is running."
        ) from None
    with pg:
        if pg.info.server_version < OLDEST_SERVER:
            raise Refusal("HEARTHLINE_DATABASE_URL names a Postgres older than 15. Upgrade it.")
        migrate(pg, url)
        yield pg


@contextmanager
def in_turn(pg: Postgres) -> Iterator[None]:
    """A short transaction that sees and changes the months' states with no one else doing so."""
    with pg.transaction():
        pg.execute("SELECT pg_advisory_xact_lock(hashtext('hearthline'), hashtext('months'))")
        yield


def hold(pg: Postgres, name: str, shared: bool = False) -> None:
    """Wait for a lock, and keep it until the connection ends."""
    lock = "pg_advisory_lock_shared" if shared else "pg_advisory_lock"
    pg.execute(f"SELECT {lock}(hashtext('hearthline'), hashtext(%s))", [name])


def as_json(value: Any) -> Jsonb:
    """A `jsonb` parameter. JSON has no NaN, so a figure that is undefined becomes null."""
    return Jsonb(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))
