"""Drop the tables that no month needs any more. Those that a query can see stay until next time."""

from itertools import groupby

import sqlalchemy as sa

from hearthline.warehouse import builds, partitions
from hearthline.warehouse.connection import Postgres, is_locked, month_order_lock, transaction
from hearthline.warehouse.tables import graph, months
from hearthline.warehouse.visibility import settled_builds


def in_use_lock(owner: int) -> str:
    """Whoever holds this lock keeps tables that no running build accounts for."""
    return f"tables of {owner}"


def tidy(pg: Postgres) -> None:
    """Call it outside a transaction."""
    settled = settled_builds(pg)
    for build in pg.scalars(_unseen_builds(settled)).all():
        if partitions.drop(pg, partitions.of_owners(pg, [build])):
            pg.execute(months.builds.delete().filter_by(id=build))
    with month_order_lock(pg):
        pg.execute(_delete_unread_deliveries())

    # Listed first, so that no table is newer than the list of owners.
    found = partitions.existing(pg)
    owners = set(pg.scalars(sa.select(months.builds.c.id).union(sa.select(months.deliveries.c.id))))
    served = [build.id for build in builds.where(pg, builds.IS_PUBLISHED)]
    # A month's graph stays until every reader can see that a later month is published.
    followed = served[: max((at for at, build in enumerate(served) if build in settled), default=0)]
    tried = list(pg.scalars(sa.select(builds.c.id).filter_by(state="tried")))
    unread = [
        each
        for each in found
        if each.owner not in owners
        or (each.owner in served + tried and each.table is graph.ties)
        or (each.owner in followed + tried and each.table in graph.WINDOW_GRAPH)
    ]
    for owner, tables in groupby(sorted(unread, key=lambda each: each.owner), lambda e: e.owner):
        with transaction(pg):
            if not is_locked(pg, in_use_lock(owner)):
                partitions.drop(pg, list(tables))


def _unseen_builds(settled: set[int]) -> sa.Select:
    """A superseded build stays while a run reads it, or a query began before it was replaced."""
    old, other = months.builds.alias("old").c, months.builds.c
    is_read = sa.exists().where(
        other.state == "running", (other.previous_id == old.id) | (other.replaces_id == old.id)
    )
    return sa.select(old.id).where(
        old.state == "superseded", ~is_read, old.published_at.is_(None) | old.id.in_(settled)
    )


def _delete_unread_deliveries() -> sa.Delete:
    build, delivery = months.builds.c, months.deliveries.c.id
    running = sa.select(build.id).filter_by(state="running")
    inputs = months.build_inputs.c
    return months.deliveries.delete().where(
        ~sa.exists().where(build.delivery_id == delivery, ~builds.IS_TRIAL),
        ~sa.exists().where(inputs.delivery_id == delivery, inputs.build_id.in_(running)),
    )
