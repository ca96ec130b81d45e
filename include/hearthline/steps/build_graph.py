"""Add up one shard of the window's evidence."""

from hearthline.graph.totals import total_window
from hearthline.settings import Settings
from hearthline.steps.task import computing
from hearthline.warehouse import deliveries
from hearthline.workspace import Shard


def build_graph(settings: Settings, build: int, shard: int) -> None:
    with computing(settings, build, f"build_graph {shard}") as task:
        shards = deliveries.get(task.pg, task.build.delivery_id).shards
        total_window(task.work, task.sources, Shard(shard, shards), settings)
