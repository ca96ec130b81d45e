"""Store and read a build's rows of the small tables in `tables.figures`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from hearthline.warehouse.connection import Postgres, transaction
from hearthline.warehouse.tables import figures


def save(
    pg: Postgres, table: sa.Table, build: int, rows: Iterable[Mapping[str, Any]], **part: str
) -> None:
    """Replace the build's rows, or those of its rows that have the values in `part`.

    A `position` column keeps their order, and a figure that is undefined becomes NULL.
    """
    values = [
        {name: _plain(value) for name, value in row.items()}
        | ({"position": position} if "position" in table.c else {})
        | {"build_id": build, **part}
        for position, row in enumerate(rows)
    ]
    with transaction(pg):
        pg.execute(table.delete().filter_by(build_id=build, **part))
        if values:
            pg.execute(table.insert(), values)


def read(pg: Postgres, table: sa.Table, build: int) -> list[dict[str, Any]]:
    """The build's rows, in the order of the table's key."""
    columns = [column for column in table.c if column.name not in ("build_id", "position")]
    query = sa.select(*columns).where(table.c.build_id == build).order_by(*table.primary_key)
    return [dict(row) for row in pg.execute(query).mappings()]


def save_notes(pg: Postgres, build: int, topic: str, texts: list[str]) -> None:
    save(pg, figures.notes, build, [{"note": text} for text in texts], topic=topic)


def notes(pg: Postgres, build: int) -> list[str]:
    return [row["note"] for row in read(pg, figures.notes, build)]


def save_totals(pg: Postgres, build: int, topic: str, totals: Mapping[str, float]) -> None:
    rows = [{"name": name, "value": value} for name, value in totals.items()]
    save(pg, figures.totals, build, rows, topic=topic)


def totals(pg: Postgres, build: int) -> dict[str, float]:
    return {row["name"]: row["value"] for row in read(pg, figures.totals, build)}


def household_counts(pg: Postgres, build: int) -> dict[str, int]:
    (row,) = read(pg, figures.household_counts, build)
    return row


def household_sizes(pg: Postgres, build: int) -> dict[int, int]:
    """How many households there are of each size."""
    return {row["size"]: row["households"] for row in read(pg, figures.household_sizes, build)}


def _plain(value: Any) -> Any:
    """The driver knows Python's numbers, and not NumPy's."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
