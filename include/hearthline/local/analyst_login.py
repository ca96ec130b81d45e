"""The read-only login with which BI tools and dbt reach the embedded warehouse."""

from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from psycopg2.extensions import encrypt_password

from hearthline.local.ports import HOST, first_free
from hearthline.local.postgres import ANALYST, NAME
from hearthline.local.private_files import stored_secrets
from hearthline.warehouse.connection import Postgres, locked_transaction

# Clear of Postgres's own 5432, and below the ports that systems give to outgoing connections.
USUAL_PORTS = range(15000, 16000)
MOST_CONNECTIONS = 50  # a quarter of the server's, so that dashboards can't shut the tasks out


@dataclass(frozen=True)
class Login:
    port: int
    password: str = field(repr=False)
    host: str = HOST
    database: str = NAME
    user: str = ANALYST

    @property
    def url(self) -> str:
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{self.database}"


def choose_port(home: Path, wanted: int | None) -> int:
    """By default a home has the same port each time, or the next free one if that is taken."""
    first = wanted or USUAL_PORTS[crc32(bytes(home.resolve())) % len(USUAL_PORTS)]
    return first_free(range(first, first + (1 if wanted else 100)), "--warehouse-port")


def create_login(pg: Postgres, home: Path) -> Login | None:
    """Make or renew the role. None if the server was started without a TCP port."""
    run = pg.exec_driver_sql
    if not run("SHOW listen_addresses").scalar():
        return None
    # Base64's padding would have to be escaped in a URL.
    password = stored_secrets(home / "postgres" / "passwords.json", ANALYST)[ANALYST].rstrip("=")
    # Hashed here, so that the server never has the password to log.
    verifier = encrypt_password(password, ANALYST, pg.connection.driver_connection, "scram-sha-256")
    with locked_transaction(pg, "schema"):
        if not run("SELECT to_regrole(%s)", (ANALYST,)).scalar():
            run(f"CREATE ROLE {ANALYST} LOGIN IN ROLE hearthline_income")
        run(f"ALTER ROLE {ANALYST} CONNECTION LIMIT {MOST_CONNECTIONS} PASSWORD %s", (verifier,))
        run(f"ALTER ROLE {ANALYST} SET search_path = analytics")
        run(f"ALTER ROLE {ANALYST} SET default_transaction_read_only = on")
        run(f"REVOKE TEMPORARY ON DATABASE {NAME} FROM PUBLIC")
    return Login(int(run("SHOW port").scalar_one()), password)
