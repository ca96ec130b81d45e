"""Add up one shard of the window's summaries, and store it as the build's graph."""

from hearthline.lifecycle.task import computing
from hearthline.settings import Settings
from hearthline.summaries.totals import store_graph
from hearthline.warehouse.tables.partitioned import Shard


def build_graph(settings: Settings, build: int, shard: int) -> None:
    with computing(settings, build, f"build_graph {shard}") as task:
        sources = task.sources
        store_graph(task.work, sources, Shard(shard, sources.build.shards), settings)
