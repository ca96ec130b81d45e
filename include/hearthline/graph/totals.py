"""A window's evidence per pair and per place: its months' summaries, added up."""

from hearthline.graph.sources import Sources, define_people
from hearthline.graph.summaries import define_calls_and_sightings, set_clock
from hearthline.queries import make_table, make_view, query
from hearthline.settings import Settings
from hearthline.workspace import Shard, Workspace


def total_window(work: Workspace, sources: Sources, shard: Shard, settings: Settings) -> None:
    """Save one shard of the frames `window_pairs` and `window_places`."""
    db, months = work.db, settings.window.months
    window = sources.within(months).values()
    define_people(work, sources)
    set_clock(db, sources.first_of(months), sources.month, settings)
    db.execute("""
        CREATE OR REPLACE TABLE silenced AS FROM left_out UNION SELECT key FROM lines WHERE machine;
        CREATE OR REPLACE TABLE handovers AS
            FROM new_holders WHERE held_since > getvariable('since');
        CREATE OR REPLACE TABLE repeats (file INT, rows BIGINT);
        -- A month's 32-bit mask, moved `shift` days into the window's two words.
        CREATE OR REPLACE MACRO low_word(mask, shift) AS
            CASE WHEN shift < 64 THEN (mask & (~0::UBIGINT >> shift)) << shift ELSE 0 END;
        CREATE OR REPLACE MACRO high_word(mask, shift) AS
            CASE WHEN shift < 64 THEN mask >> (64 - shift)::UBIGINT ELSE mask << (shift - 64)::UBIGINT END;
    """)
    work.open("pairs", window, shard, view="delivered_pairs")
    work.open("places", window, shard, view="delivered_places")
    # The delivery before the window may hold the window's first moments.
    for frame in ("stray_calls", "stray_sightings"):
        work.open(frame, sources.within(months + 1).values(), shard)
    _recount(work, list(window), shard)
    for frame in ("window_pairs", "window_places"):
        work.save(frame, sources.build, query(frame))


def _recount(work: Workspace, window: list[int], shard: Shard) -> None:
    """Define `pairs` and `places` from the records that the months' summaries don't settle."""
    db = work.db
    make_table(db, "recounted")
    if db.execute("FROM recounted LIMIT 1").fetchall():
        work.open("cdr", window, shard, view="delivered_cdr")
    else:
        db.execute("CREATE OR REPLACE VIEW delivered_cdr AS FROM stray_calls LIMIT 0")
    db.execute(f"""
        CREATE OR REPLACE TABLE recounted_cdr AS {query("recounted_cdr")};
        CREATE OR REPLACE VIEW cdr AS FROM recounted_cdr;
        CREATE OR REPLACE VIEW locations AS
            SELECT *, 0 AS file, NULL AS delivered FROM stray_sightings;
    """)
    define_calls_and_sightings(db)
    # A call's antennas are in the months' places already, or among the stray sightings.
    db.execute("CREATE OR REPLACE VIEW sightings AS FROM stray_sightings")
    make_view(db, "pairs")
    make_view(db, "places")
