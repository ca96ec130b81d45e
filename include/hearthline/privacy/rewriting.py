"""Delete or rewrite the rows that a search found, and clear what Postgres keeps of the old ones."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.privacy.search import Found, Row, Wanted, holds_any, is_about, side_by_side
from hearthline.warehouse import partitions
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph, metadata
from hearthline.warehouse.tables.columns import Holds

Replacements = Mapping[Holds, Mapping[Any, Any]]  # old and new values, for each kind of column

_QUOTING = sa.text("""
    SELECT DISTINCT tablename FROM pg_stats
    WHERE schemaname = :schema
      AND most_common_vals::text::text[] || histogram_bounds::text::text[] && CAST(:texts AS text[])
""")


def rewrite(pg: Postgres, found: Found, erased: Wanted, replacements: Replacements) -> None:
    """Delete the erased lines' own rows, and put the new values in the others.

    Rows are reached by their address, so call this before anything else changes the partition.
    """
    table = found.table
    kinds = {name: kind for kind in Holds for name in table.holding(kind)}
    target = sa.table(found.partition.name, *map(sa.column, kinds), schema=metadata.schema)

    own = [row for row in found.rows if is_about(table, row, erased)]
    # The values are tested too, so that no other row is touched if it has taken an address.
    its_own = {kind: erased[kind] for kind in (Holds.KEY, Holds.LINE)}
    done = pg.execute(target.delete().where(_at(own), holds_any(table, its_own))).rowcount
    for row in (row for row in found.rows if not is_about(table, row, erased)):
        new = {
            name: replacements[kind][row[name]]
            for name, kind in kinds.items()
            if row[name] in replacements.get(kind, ())
        }
        update = target.update().where(_at([row])).filter_by(**{name: row[name] for name in new})
        if table is graph.persons and "person" in new:
            new["chain"] = new["person"]  # from which the next month takes the person's ID
        done += pg.execute(update.values(new)).rowcount
    if done != len(found.rows):
        raise Refusal(
            "Rows moved while they were being erased, as VACUUM FULL or CLUSTER makes them. "
            "Nothing was erased. Run the erasure again."
        )


def _at(rows: list[Row]) -> sa.TextClause:
    addresses = [row["ctid"] for row in rows]
    return sa.text("ctid = ANY(CAST(:addresses AS tid[]))").bindparams(addresses=addresses)


def clear_remains(pg: Postgres, changed: Collection[sa.TableClause], texts: set[str]) -> None:
    """Free the old rows' space, and renew the planner's samples that quote one of the texts."""
    quoting = pg.scalars(_QUOTING, {"schema": metadata.schema, "texts": list(texts)})
    sampled = [sa.table(name, schema=metadata.schema) for name in quoting]
    statements = [f"VACUUM {name}" for name in sorted(set(map(partitions.quoted, changed)))]
    side_by_side(pg, Postgres.exec_driver_sql, statements)
    pg.exec_driver_sql("SET default_statistics_target = 10")  # as when the tables were filled
    for table in sampled:
        pg.exec_driver_sql(f"ANALYZE {partitions.quoted(table)}")
    for partition in partitions.emptied_since_sampled(pg):  # where ANALYZE keeps the old samples
        partitions.empty(pg, partition)
