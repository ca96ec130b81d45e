"""Versioned migrations, which apply themselves on the first connection that finds them due."""

from importlib.resources import files
from typing import Any

import psycopg

from hearthline.errors import Refusal

FOLDER = files("hearthline_sql") / "migrations"


def migrate(pg: psycopg.Connection[Any], url: str) -> None:
    known = sorted(s.name[:4] for s in (FOLDER / "versions").iterdir() if s.name.endswith(".py"))
    try:
        found = _version(pg)
        if found == known[-1]:
            return
        if found and found not in known:
            raise Refusal("A later hearthline has migrated this warehouse. Upgrade hearthline.")
        _upgrade(url)
        grant_roles(pg)
    except psycopg.errors.InsufficientPrivilege as error:
        raise Refusal(
            f"The database's user lacks a right: {error.diag.message_primary}. "
            "Make it the owner of the database, or grant it CREATE there."
        ) from None


def grant_roles(pg: psycopg.Connection[Any]) -> None:
    with pg.transaction():
        pg.execute("SELECT pg_advisory_xact_lock(hashtext('hearthline'), hashtext('schema'))")
        pg.execute((files("hearthline_sql") / "roles.sql").read_bytes())


def run_script(name: str) -> None:
    """For a migration: run one of the folder's SQL files."""
    from alembic import op

    op.get_bind().connection.cursor().execute((FOLDER / name).read_text(encoding="utf-8"))


def _version(pg: psycopg.Connection[Any]) -> str | None:
    if pg.execute("SELECT to_regclass('hearthline.alembic_version')").fetchall()[0][0] is None:
        return None
    return pg.execute("SELECT version_num FROM hearthline.alembic_version").fetchall()[0][0]


def _upgrade(url: str) -> None:
    # Imported here because nearly every connection finds nothing to do.
    from alembic import command, config
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(url), poolclass=NullPool
    )
    with engine.begin() as connection:
        connection.connection.cursor().execute(
            "SELECT pg_advisory_xact_lock(hashtext('hearthline'), hashtext('schema'));"
            "CREATE SCHEMA IF NOT EXISTS hearthline"
        )
        setup = config.Config(attributes={"connection": connection})
        setup.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(setup, "head")
