"""Define the views of the schema `trial` from those of `analytics`, so the two cannot drift.

A view of `analytics` picks each month's build by joining `hearthline.published` or
`hearthline.served`. Its copy in `trial` has the same SQL, but joins `hearthline.tried` instead.
"""

import re
from graphlib import TopologicalSorter

import sqlalchemy as sa

from hearthline.warehouse.connection import Postgres, locked_transaction, rolled_back
from hearthline.warehouse.schema_changes import change_schema

# Two versions of an area's figures could be subtracted, which would reveal a group that each hides.
_AREA_VIEW = re.compile(r"(^|_)areas?(_|$)")
# Postgres prints keywords in capitals, so a lower-case word after the name is an alias.
_POINTER = re.compile(r"\bhearthline\.(published|served)\b(?: ([a-z_]\w*))?")

_VIEWS = sa.text("""
    SELECT relname, pg_get_viewdef(c.oid) AS query, ARRAY(
        SELECT DISTINCT refobjid::regclass::text
        FROM pg_rewrite AS r JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
        WHERE ev_class = c.oid AND refclassid = 'pg_class'::regclass AND refobjid <> c.oid
    ) AS reads
    FROM pg_class AS c
    WHERE relnamespace = to_regnamespace(:schema) AND relkind = 'v'
      AND relowner = (SELECT relowner FROM pg_class WHERE oid = 'hearthline.tried'::regclass)
""")
_MISSING_GRANTS = sa.text("""
    SELECT format('GRANT USAGE ON SCHEMA trial TO %1$I; GRANT SELECT ON trial.%2$I TO %1$I',
        rolname, relname)
    FROM pg_class AS c, pg_roles AS r
    WHERE relnamespace = 'trial'::regnamespace AND relname = ANY(:views)
      AND rolname IN ('hearthline_households', 'hearthline_income')
      AND has_table_privilege(r.oid, to_regclass(format('analytics.%I', relname)), 'SELECT')
      AND NOT has_table_privilege(r.oid, c.oid, 'SELECT')
""")


def define_trial_views(pg: Postgres) -> None:
    """Create or replace the views that are missing or differ, and grant them as in `analytics`."""
    change_schema(
        pg,
        "Defining the views of trial",
        is_done=lambda: not _outdated(pg),
        change=lambda: _replace(pg),
        table="hearthline.tried",  # whoever reads a view of `trial` holds this one too
    )
    with locked_transaction(pg, "schema"):
        _grant(pg)


def follow_analytics(pg: Postgres) -> None:
    """Call this in a transaction that changed views of `analytics`, to change their copies too."""
    if _views(pg, "trial"):
        _replace(pg)
        _grant(pg)


def _replace(pg: Postgres) -> None:
    quote = pg.dialect.identifier_preparer.quote
    for name, query in _outdated(pg).items():
        _execute(pg, f"CREATE OR REPLACE VIEW trial.{quote(name)} AS {query}")


def _grant(pg: Postgres) -> None:
    for grant in pg.scalars(_MISSING_GRANTS, {"views": list(_wanted(pg))}).all():
        _execute(pg, grant)


def _outdated(pg: Postgres) -> dict[str, str]:
    present = {name: view.query for name, view in _views(pg, "trial").items()}
    return {name: query for name, query in _wanted(pg).items() if present.get(name) != query}


def _wanted(pg: Postgres) -> dict[str, str]:
    """Each view's query, after those of the views that it reads.

    A view that reads an area view or one of the user's own tables is left out.
    """
    views = {f"analytics.{name}": view for name, view in _views(pg, "analytics").items()}
    wanted: dict[str, str] = {}
    for name in TopologicalSorter({n: view.reads for n, view in views.items()}).static_order():
        view = views.get(name)
        if not view or _AREA_VIEW.search(view.relname):
            continue
        copied = [read for read in view.reads if not read.startswith("hearthline.")]
        if all(read.removeprefix("analytics.") in wanted for read in copied):
            query = _POINTER.sub(lambda m: f"hearthline.tried {m[2] or m[1]}", view.query)
            wanted[view.relname] = re.sub(r"(?<=[\s(])analytics\.(?=\w)", "trial.", query)
    return wanted


def _views(pg: Postgres, schema: str) -> dict[str, sa.Row]:
    with rolled_back(pg):
        pg.exec_driver_sql("SET LOCAL search_path = pg_catalog")  # so that names have their schema
        found = pg.execute(_VIEWS, {"schema": schema}).all()
    return {row.relname: row for row in found}


def _execute(pg: Postgres, statement: str) -> None:
    pg.exec_driver_sql(statement, execution_options={"no_parameters": True})
