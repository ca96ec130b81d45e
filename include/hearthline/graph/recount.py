"""What a window needs beyond its months' summaries: late records and recycled numbers."""

from hearthline.graph.sources import Sources, define_people
from hearthline.graph.summaries import define_calls_and_sightings, set_clock
from hearthline.queries import make_table, make_view, query
from hearthline.settings import Settings
from hearthline.workspace import Shard, Workspace


def recount(work: Workspace, sources: Sources, shard: Shard, settings: Settings) -> None:
    """Save one shard of the build's own `pairs` and `places`, which add to the deliveries'."""
    db, months = work.db, settings.window.months
    window = sources.within(months).values()
    define_people(work, sources)
    set_clock(db, sources.first_of(months), sources.month, settings)
    db.execute("CREATE TABLE handovers AS FROM new_holders WHERE held_since > getvariable('since')")
    # The delivery before the window may hold the window's first moments.
    for frame in ("stray_calls", "stray_sightings"):
        work.open(frame, sources.within(months + 1).values(), shard)
    if db.sql("SELECT 1 FROM stray_calls UNION ALL SELECT 1 FROM handovers LIMIT 1").fetchall():
        work.open("pairs", window, shard, view="delivered_pairs")
        work.open("cdr", window, shard, view="delivered_cdr")
        make_table(db, "recounted")
        make_table(db, "recounted_cdr")
        pairs = query("pair_corrections")
    else:
        db.execute("CREATE VIEW recounted_cdr AS FROM stray_calls")
        pairs = "FROM pairs"
    db.execute("""
        CREATE VIEW cdr AS FROM recounted_cdr;
        CREATE VIEW locations AS SELECT *, 0 AS file, NULL AS delivered FROM stray_sightings;
    """)
    define_calls_and_sightings(db)
    # A call's antennas are in the months' places already, or among the stray sightings.
    db.execute("CREATE OR REPLACE VIEW sightings AS FROM stray_sightings")
    make_view(db, "pairs")
    work.save("pairs", sources.build, pairs)
    work.save("places", sources.build, query("places"))
