"""Reduce a delivery's tables to the figures from which the checks work out their bounds.

Postgres only scans and filters. Whatever needs a join is done on a sample, in DuckDB.
"""

import sqlalchemy as sa

from hearthline.findings import Profile, Share
from hearthline.quality import incomes, matching
from hearthline.quality.suite import checked_rows
from hearthline.settings import Settings
from hearthline.summaries.sources import fetch_antennas
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import deliveries, profiles
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph, months, records
from hearthline.warehouse.tables.partitioned import Owner

_ANTENNAS = """
    SELECT count(DISTINCT antenna), coalesce(sum(events), 0),
           coalesce(sum(events) FILTER (antenna NOT IN (SELECT antenna FROM antennas)), 0),
           EXISTS (FROM antennas),
           count(DISTINCT antenna) FILTER (antenna NOT IN (FROM called_from)),
           EXISTS (FROM called_from)
    FROM antenna_events WHERE antenna IS NOT NULL
"""


def profile_delivery(
    pg: Postgres, work: Workspace, build: Build, previous: Build | None, settings: Settings
) -> Profile:
    """Measure the build's delivery. `previous` is the newest published month before this one."""
    delivery = deliveries.get(pg, build.delivery_id)
    earlier = deliveries.where(pg, deliveries.ARE_PUBLISHED, deliveries.c.month < build.month)
    profile = profiles.from_summaries(pg, delivery)
    _add_files(pg, build, settings, profile)
    _add_subscribers(pg, build, settings, profile)
    conflicts = checked_rows("subscriber_conflicts", build, settings.checks)
    profile.conflicting_lines = len(pg.execute(conflicts).all())
    _add_opt_outs(pg, delivery.owner, profile)
    matching.add_matches(work, delivery.owner, previous.owner if previous else None, profile)
    _add_antennas(work, [each.owner for each in (*earlier, delivery)], profile)
    incomes.add_income_changes(pg, work, delivery.owner, profile)
    return profile


def _add_files(pg: Postgres, build: Build, settings: Settings, profile: Profile) -> None:
    judged = pg.execute(checked_rows("files", build, settings.checks)).all()
    profile.rejected_shares = {(file.feed, file.name): file.rejected_share for file in judged}
    profile.event_files = {file.event_file: file.name for file in judged if file.event_file}
    profile.delivered = sorted({file.delivered_feed for file in judged} - {None})
    profile.last_delivered = deliveries.newest_month_of_feeds(pg, before=build.month)


def _add_subscribers(pg: Postgres, build: Build, settings: Settings, profile: Profile) -> None:
    optional, passed = ("account", "activated_on", "address"), settings.pass_through
    rows = checked_rows("subscribers", build, settings.checks).columns().subquery()
    counts = sa.select(
        sa.func.count(),
        sa.func.count().filter(sa.column("machine")),
        *(sa.func.count(sa.column(name)) for name in (*optional, *passed)),
    )
    profile.subscribers, profile.machines, *filled = pg.execute(counts.select_from(rows)).one()
    shares = [Share(part=count, whole=profile.subscribers) for count in filled]
    profile.filled = dict(zip(optional, shares, strict=False))
    profile.passed_through = dict(zip(passed, shares[len(optional) :], strict=True))


def _add_opt_outs(pg: Postgres, delivery: Owner, profile: Profile) -> None:
    """An opt-out is new until a month that lists it is published, however often it was loaded."""
    listed, before = records.opt_out.partition(delivery).c, records.opt_out.parent.c
    published = sa.select(deliveries.c.id).where(deliveries.ARE_PUBLISHED)
    query = sa.except_(
        sa.select(listed.key).where(listed.lifted.is_not(True)),
        sa.select(before.key).where(before.delivery_id.in_(published)),
        sa.select(months.erased.c.key),
    )
    new = list(pg.scalars(query))
    profile.new_opt_outs = len(new)
    among_new = sa.any_(sa.cast(new, sa.ARRAY(sa.BigInteger)))
    pairs, opt_outs = records.monthly_pairs.parent.c, months.opt_outs.c
    # The search stops at the first match, so the large tables are read only for a wrong list.
    searches = (
        (opt_outs.key == among_new) & opt_outs.matched,
        graph.numbers.parent.c.key == among_new,
        records.bank.parent.c.key == among_new,
        (pairs.key_a == among_new) | (pairs.key_b == among_new),
        records.monthly_places.parent.c.key == among_new,
    )
    profile.opt_outs_match = bool(new) and any(
        pg.scalar(sa.select(sa.exists().where(search))) for search in searches
    )


def _add_antennas(work: Workspace, deliveries_so_far: list[Owner], profile: Profile) -> None:
    fetch_antennas(work, deliveries_so_far)
    work.fetch("antenna_events", records.antenna_events.select(deliveries_so_far[-1]))
    ((active, placed, unlisted, has_list, without_calls, has_calls),) = work.db.sql(
        _ANTENNAS
    ).fetchall()
    profile.active_antennas = active
    if has_list:
        profile.unlisted = Share(part=unlisted, whole=placed)
    if has_calls:
        profile.without_calls = Share(part=without_calls, whole=active)
    # Every sighting has an antenna, so the rest of the placed events are calls.
    sightings, calls = profile.events("locations"), profile.events("cdr")
    profile.filled["antenna"] = Share(part=min(max(placed - sightings, 0), calls), whole=calls)
