"""Define the views of the schema `trial` from those of `analytics`, so the two cannot drift.

A view of `analytics` picks each month's build by joining `hearthline.published` or
`hearthline.served`. Its copy in `trial` has the same SQL, but joins `hearthline.tried` instead.
"""

import re

import sqlalchemy as sa

from hearthline.warehouse.connection import Postgres, locked_transaction, rolled_back
from hearthline.warehouse.schema_changes import change_schema

# Listed by name, since users may keep views of their own in `analytics`. Each comes after those
# that it reads. `areas` and `area_income` are left out: two versions of an area's figures could be
# subtracted, which would reveal a group that each hides.
COPIED = (
    "months", "check_results", "antennas", "id_changes", "households", "household_members",
    "household_ties", "household_events", "household_scores", "line_income", "household_income",
    "income_scores", "income_thresholds", "income_comparison", "current_households",
    "current_household_members", "current_line_income", "current_household_income",
)  # fmt: skip
# Postgres prints keywords in capitals, so a lower-case word after the name is an alias.
_POINTER = re.compile(r"\bhearthline\.(published|served)\b(?: ([a-z_]\w*))?")

_VIEWS = sa.text("""
    SELECT relname, pg_get_viewdef(oid) AS query FROM pg_class
    WHERE relnamespace = to_regnamespace(:schema) AND relkind = 'v' AND relname = ANY(:views)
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
    for grant in pg.scalars(_MISSING_GRANTS, {"views": list(COPIED)}).all():
        _execute(pg, grant)


def _outdated(pg: Postgres) -> dict[str, str]:
    present = _views(pg, "trial")
    return {name: query for name, query in _wanted(pg).items() if present.get(name) != query}


def _wanted(pg: Postgres) -> dict[str, str]:
    """The query of each view of `trial`, in the order of `COPIED`."""
    originals = _views(pg, "analytics")
    return {name: _for_trial(originals[name]) for name in COPIED}


def _for_trial(query: str) -> str:
    query = _POINTER.sub(lambda m: f"hearthline.tried {m[2] or m[1]}", query)
    return re.sub(r"(?<=[\s(])analytics\.(?=\w)", "trial.", query)


def _views(pg: Postgres, schema: str) -> dict[str, str]:
    """The query of each view of `COPIED` that the schema has."""
    with rolled_back(pg):
        pg.exec_driver_sql("SET LOCAL search_path = pg_catalog")  # so that names have their schema
        found = pg.execute(_VIEWS, {"schema": schema, "views": list(COPIED)}).all()
    return {row.relname: row.query for row in found}


def _execute(pg: Postgres, statement: str) -> None:
    pg.exec_driver_sql(statement, execution_options={"no_parameters": True})
