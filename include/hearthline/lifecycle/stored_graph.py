"""Build a published month's graph again, since only the newest month's is kept."""

from dataclasses import replace

from hearthline.errors import Refusal
from hearthline.lifecycle.task import STORED_DATA
from hearthline.lifecycle.tidy import in_use_lock
from hearthline.settings import Settings
from hearthline.summaries.roster import store_lines
from hearthline.summaries.sources import Sources
from hearthline.summaries.totals import store_graph
from hearthline.summaries.workspace import workspace
from hearthline.warehouse import deliveries, partitions
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, advisory_lock
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import graph
from hearthline.warehouse.tables.partitioned import Owner, Partitioned, Shard


def ensure_graph(settings: Settings, pg: Postgres, build: Build) -> tuple[Settings, Sources]:
    """Returns what to read it with. It stays at least as long as the connection does."""
    advisory_lock(pg, STORED_DATA, shared=True)
    advisory_lock(pg, in_use_lock(build.id))
    window = type(settings.window).model_validate(build.settings["window"])
    settings = settings.model_copy(update={"window": window})
    # A stale month's own deliveries may be gone, so it is given those that it would read now.
    served = deliveries.where(pg, deliveries.ARE_PUBLISHED, deliveries.c.month <= build.month)
    shards = served[-1].shards
    sources = Sources(replace(build.owner, shards=shards), [each.owner for each in served], None)
    if any(each.expired and each.month >= sources.first_of(window.months) for each in served):
        raise Refusal(f"Retention has dropped events of {build.month:%Y-%m}. Choose a later month.")
    with postgres_store(settings) as store, workspace(settings, store) as work:
        if not _is_stored(pg, graph.edges, sources.build):
            for shard in range(shards):
                store_graph(work, sources, Shard(shard, shards), settings)
                store.commit()
        if not _is_stored(pg, graph.lines, sources.build):
            store_lines(work, sources, window.months)
    return settings, sources


def _is_stored(pg: Postgres, table: Partitioned, build: Owner) -> bool:
    return len(partitions.of_owners(pg, [build.id], [table])) >= len(table.shards(build))
