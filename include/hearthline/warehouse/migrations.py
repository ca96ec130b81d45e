"""Alembic migrations, which are applied by the first connection that finds the schema out of date.

All pending migrations run in one transaction, so a killed upgrade leaves the warehouse as it was.
"""

import logging
from importlib.resources import files

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.warehouse.connection import Postgres, locked_transaction, sqlstate
from hearthline.warehouse.schema_changes import change_schema

log = logging.getLogger("hearthline")

FOLDER = files("hearthline_sql") / "migrations"
INSUFFICIENT_PRIVILEGE = "42501"
_VERSION = sa.table("alembic_version", sa.column("version_num"), schema="hearthline")


def migrate(pg: Postgres) -> None:
    known = sorted(s.name[:4] for s in (FOLDER / "versions").iterdir() if s.name.endswith(".py"))
    try:
        found = _version(pg)
        if found == known[-1]:
            return
        if found and found not in known:
            raise Refusal("A later hearthline has migrated this warehouse. Upgrade hearthline.")
        if found:
            log.warning("Upgrading the warehouse. Allow a minute per million lines and month.")
        change_schema(
            pg,
            "Upgrading the warehouse",
            is_done=lambda: _version(pg) == known[-1],
            change=lambda: _upgrade(pg),
        )
        grant_roles(pg)
    except sa.exc.ProgrammingError as error:
        if sqlstate(error) != INSUFFICIENT_PRIVILEGE:
            raise
        raise Refusal(
            f"The database's user lacks a right: {str(error.orig).splitlines()[0]}. "
            "Make it the owner of the database, or grant it CREATE there."
        ) from None


def grant_roles(pg: Postgres) -> None:
    with locked_transaction(pg, "schema"):
        _run(pg, (files("hearthline_sql") / "roles.sql").read_text(encoding="utf-8"))


def run_script(name: str) -> None:
    """For a migration: run one of the folder's SQL files."""
    from alembic import op

    _run(op.get_bind(), (FOLDER / name).read_text(encoding="utf-8"))


def _run(pg: Postgres, script: str) -> None:
    pg.exec_driver_sql(script, execution_options={"no_parameters": True})


def _version(pg: Postgres) -> str | None:
    if pg.scalar(sa.select(sa.func.to_regclass("hearthline.alembic_version"))) is None:
        return None
    return pg.scalar(_VERSION.select())


def _upgrade(pg: Postgres) -> None:
    # Imported here because nearly every connection finds nothing to do.
    from alembic import command, config

    pg.execute(sa.schema.CreateSchema("hearthline", if_not_exists=True))
    setup = config.Config(attributes={"connection": pg})
    setup.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(setup, "head")
