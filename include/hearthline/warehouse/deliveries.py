"""Deliveries: each one reading of a month's folder, with what became of every file's rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from psycopg.rows import class_row

from hearthline.findings import FileFacts
from hearthline.warehouse.connection import Postgres, as_json


@dataclass(frozen=True)
class Delivery:
    """A row of `hearthline.deliveries`, where the columns are described."""

    id: int
    month: date
    fingerprint: str | None
    shards: int
    key_check: str | None
    loaded: bool
    expired: bool


def where(pg: Postgres, condition: str, *values: object) -> list[Delivery]:
    cursor = pg.cursor(row_factory=class_row(Delivery))
    query = f"SELECT * FROM hearthline.deliveries WHERE {condition} ORDER BY month, id"
    return cursor.execute(query, values).fetchall()


def get(pg: Postgres, delivery: int) -> Delivery:
    return where(pg, "id = %s", delivery)[0]


def register(
    pg: Postgres,
    month: date,
    fingerprint: str,
    shards: int,
    key_check: str | None,
    extracts: list[tuple[int, dict[str, Any]]],
) -> int:
    """Record a new delivery and its files, each given with the batch that is to load it."""
    (delivery,) = pg.execute(
        "INSERT INTO hearthline.deliveries (month, fingerprint, shards, key_check) "
        "VALUES (%s, %s, %s, %s) RETURNING id",
        [month, fingerprint, shards, key_check],
    ).fetchall()[0]
    pg.cursor().executemany(
        "INSERT INTO hearthline.files "
        "(delivery_id, number, batch, name, feed, checksum, size, extract) "
        "VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
        [
            (delivery, number, batch, e["name"], e["feed"], e["checksum"], e["size"], as_json(e))
            for number, (batch, e) in enumerate(extracts)
        ],
    )
    return delivery


def batches(pg: Postgres, delivery: int) -> list[int]:
    query = "SELECT DISTINCT batch FROM hearthline.files WHERE delivery_id = %s ORDER BY batch"
    return [batch for (batch,) in pg.execute(query, [delivery])]


def extracts(pg: Postgres, delivery: int, batch: int) -> dict[int, dict[str, Any]]:
    """The batch's files, by number."""
    rows = pg.execute(
        "SELECT number, extract FROM hearthline.files WHERE delivery_id = %s AND batch = %s "
        "ORDER BY number",
        [delivery, batch],
    )
    return dict(rows.fetchall())


def record_file(
    pg: Postgres, delivery: int, number: int, facts: FileFacts, rejects: list[tuple[int, str]]
) -> None:
    with pg.transaction():
        pg.execute(
            "UPDATE hearthline.files "
            "SET rows_read = %s, rejected = %s, filtered = %s, opted_out = %s, faults = %s "
            "WHERE delivery_id = %s AND number = %s",
            [
                facts.rows_read, facts.rejected, facts.filtered, facts.opted_out,
                as_json(facts.faults), delivery, number,
            ],
        )  # fmt: skip
        pg.execute(
            "DELETE FROM hearthline.rejects WHERE delivery_id = %s AND file = %s",
            [delivery, number],
        )
        pg.cursor().executemany(
            "INSERT INTO hearthline.rejects VALUES (%s, %s, %s, %s)",
            [(delivery, number, *reject) for reject in rejects],
        )


def rows_read(pg: Postgres, delivery: int, feed: str) -> int:
    query = "SELECT sum(rows_read) FROM hearthline.files WHERE delivery_id = %s AND feed = %s"
    return int(pg.execute(query, [delivery, feed]).fetchall()[0][0])


def finish(pg: Postgres, delivery: int, repeats: Mapping[int, int], faults: dict[str, str]) -> None:
    """Mark the delivery loaded. `faults` are the whole folder's, and bar it from being reused."""
    with pg.transaction():
        pg.cursor().executemany(
            "UPDATE hearthline.files SET repeated = %s WHERE delivery_id = %s AND number = %s",
            [(rows, delivery, number) for number, rows in repeats.items()],
        )
        pg.execute(
            "UPDATE hearthline.files SET faults = %s || faults "
            "WHERE delivery_id = %s AND number = 0",
            [as_json(faults), delivery],
        )
        pg.execute(
            "UPDATE hearthline.deliveries "
            "SET loaded = true, fingerprint = CASE WHEN NOT %s THEN fingerprint END WHERE id = %s",
            [bool(faults), delivery],
        )


def files(pg: Postgres, delivery: int) -> list[FileFacts]:
    rows = pg.execute(
        """SELECT *, coalesce((
            SELECT jsonb_object_agg(reason, rows) FROM (
                SELECT reason, count(*) AS rows FROM hearthline.rejects AS r
                WHERE r.delivery_id = f.delivery_id AND r.file = f.number GROUP BY reason
            ) AS reasons
        ), '{}') AS reject_reasons
        FROM hearthline.files AS f WHERE delivery_id = %s ORDER BY number""",
        [delivery],
    )
    return [FileFacts(**{f: getattr(row, f) for f in FileFacts.model_fields}) for row in rows]


def newest_with_bank(pg: Postgres, before: date) -> int | None:
    """Of the published months before this one, the latest delivery that has bank rows."""
    row = pg.execute(
        "SELECT delivery_id FROM hearthline.builds JOIN hearthline.files USING (delivery_id) "
        "WHERE state = 'published' AND month < %s AND feed = 'bank' AND stored > 0 "
        "ORDER BY month DESC LIMIT 1",
        [before],
    ).fetchone()
    return row.delivery_id if row else None
