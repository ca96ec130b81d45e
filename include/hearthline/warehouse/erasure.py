"""Remove one line from everything stored, and rename the household IDs that it founded."""

import secrets
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from psycopg.sql import SQL, Identifier

from hearthline.queries import sql_file
from hearthline.warehouse import builds, results
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.frames import Frames

# The columns of any frame that hold a line's key, and those that may hold its text or its IDs.
KEY_COLUMNS = {"key", "key_a", "key_b", "caller", "callee", "lo", "hi"}
NAME_COLUMNS = {
    "household_id", "lineage_id", "old_household_id", "new_household_id", "account", "household",
}  # fmt: skip


@dataclass(frozen=True)
class Trace:
    """All that points to a person."""

    key: int
    spellings: list[str]
    renamed: dict[str, str]  # a random name for each text that is derived from the line

    @classmethod
    def of(cls, key: int, spellings: list[str], household_ids: list[str]) -> "Trace":
        return cls(
            key,
            spellings,
            {old: f"H{secrets.token_hex(10)[1:]}" for old in (*spellings, *household_ids)},
        )


def erase_results(pg: Postgres, trace: Trace) -> dict[int, str | None]:
    """Mend the published tables. For each build that held the line, gives the new head, if any."""
    pg.execute(
        "CREATE TEMP TABLE renamed ON COMMIT DROP AS "
        'SELECT old COLLATE "C", new FROM unnest(%s::text[], %s::text[]) AS names (old, new)',
        [list(trace.renamed), list(trace.renamed.values())],
    )
    pg.execute('CREATE TEMP TABLE erased_line (line text COLLATE "C") ON COMMIT DROP')
    pg.execute("INSERT INTO erased_line SELECT unnest(%s::text[])", [trace.spellings])
    pg.execute("ANALYZE renamed, erased_line")
    pg.execute(sql_file("erase.sql").encode())
    return dict(pg.execute("SELECT build_id, heir FROM homes").fetchall())


def erase_frames(pg: Postgres, trace: Trace, heirs: dict[int, str | None]) -> int:
    """Rewrite the parts that hold the line, and say how many there were."""
    frames, changed = Frames(pg), 0
    old, new = pa.array(trace.renamed), pa.array(trace.renamed.values())
    key = pa.scalar(trace.key, pa.uint64())
    for part, owner, frame in pg.execute(
        "SELECT part, owner, frame FROM hearthline.frames"
    ).fetchall():
        rows = before = frames.table(part)
        for at, field in enumerate(before.schema):
            if field.name in KEY_COLUMNS and pc.any(hit := pc.equal(rows[at], key)).as_py():
                rows = rows.filter(pc.invert(hit))
            elif field.name in NAME_COLUMNS and pa.types.is_string(field.type):
                found = pc.index_in(rows[at], old)
                if found.null_count < len(found):
                    rows = rows.set_column(at, field, pc.coalesce(new.take(found), rows[at]))
        if frame == "members" and heirs.get(owner):
            is_head = pc.or_(rows["is_head"], pc.equal(rows["line"], heirs[owner]))
            rows = rows.set_column(rows.column_names.index("is_head"), "is_head", is_head)
        if rows is not before:
            frames.replace(part, rows)
            changed += 1
    return changed


def erase_file_names(pg: Postgres, trace: Trace) -> None:
    """Where each phone has its own file, the file bears the line's name."""
    names = pg.execute(
        "SELECT DISTINCT name FROM hearthline.files "
        r"WHERE regexp_replace(name, '^.*/|(\.[A-Za-z]+)+$', '', 'g') = ANY(%s)",
        [trace.spellings],
    ).fetchall()
    for (name,) in names:
        values = {"old": name, "new": "(erased)"}
        for statement in (
            "UPDATE hearthline.files SET name = %(new)s, checksum = '', faults = '{}', "
            "extract = '{}' WHERE name = %(old)s",
            "UPDATE hearthline.checks SET observed = replace(observed, %(old)s, %(new)s)",
            "UPDATE hearthline.builds SET message = replace(message, %(old)s, %(new)s), "
            "figures = replace(figures::text, %(old)s, %(new)s)::jsonb",
            "UPDATE hearthline.documents SET content = "
            "convert_to(replace(convert_from(content, 'UTF8'), %(old)s, %(new)s), 'UTF8') "
            "WHERE path LIKE '%%.html'",
        ):
            pg.execute(statement, values)


def discard_unpublished(pg: Postgres) -> None:
    """Results that were never published are dropped. Their runs start again when they go on."""
    for build in builds.where(pg, "published_at IS NULL"):
        results.drop(pg, build.id)
        pg.execute("DELETE FROM hearthline.frames WHERE owner = %s", [build.id])
        builds.update(pg, build.id, recipe=None)


def vacuum(pg: Postgres) -> None:
    """Free the deleted rows' space, and renew the planner's samples, which quote rows."""
    tables = [Identifier("hearthline", table) for table in ("frames", "files", *results.TABLES)]
    pg.execute(SQL("VACUUM (ANALYZE) {}").format(SQL(", ").join(tables)))
