"""Drop what nothing reads any more."""

from hearthline.warehouse import results
from hearthline.warehouse.connection import Postgres, in_turn

# Frames that only a build's own tasks read.
WORKING_FRAMES = ["ties"]

# A superseded build stays while a run reads it, or a query began before it was replaced.
_UNSEEN_BUILDS = """
    SELECT id FROM hearthline.builds AS old
    WHERE state = 'superseded'
      AND NOT EXISTS (
        SELECT FROM hearthline.builds
        WHERE state = 'running' AND old.id IN (previous_id, replaces_id)
      )
      AND (published_at IS NULL OR NOT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()
          AND age(backend_xmin) >= age(old.retired_in)
      ))
"""
_UNREAD_DELIVERIES = """
    DELETE FROM hearthline.deliveries AS d WHERE NOT EXISTS (
        SELECT FROM hearthline.builds
        WHERE delivery_id = d.id
           OR state = 'running' AND d.id::text IN (SELECT value FROM jsonb_each_text(deliveries))
    )
"""
_UNREAD_FRAMES = """
    DELETE FROM hearthline.frames
    WHERE owner NOT IN (
        SELECT id FROM hearthline.builds UNION ALL SELECT id FROM hearthline.deliveries
    )
       OR frame = ANY(%s) AND owner IN (SELECT build_id FROM hearthline.published)
"""


def tidy(pg: Postgres) -> None:
    for (build,) in pg.execute(_UNSEEN_BUILDS).fetchall():
        if results.drop(pg, build):
            pg.execute("DELETE FROM hearthline.builds WHERE id = %s", [build])
    with in_turn(pg):
        pg.execute(_UNREAD_DELIVERIES)
    pg.execute(_UNREAD_FRAMES, [WORKING_FRAMES])
    # A task that was under way when its build was dropped may have left tables.
    with_tables = results.builds_with_tables(pg)
    for build in with_tables - {
        build for (build,) in pg.execute("SELECT id FROM hearthline.builds")
    }:
        results.drop(pg, build)
