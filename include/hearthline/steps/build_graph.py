"""Complete one shard of the window's evidence, most of which `reduce` has summarised already."""

from hearthline.graph.recount import recount
from hearthline.settings import Settings
from hearthline.steps.task import computing
from hearthline.warehouse import deliveries
from hearthline.workspace import Shard


def build_graph(settings: Settings, build: int, shard: int) -> None:
    with computing(settings, build, f"build_graph {shard}") as task:
        shards = deliveries.get(task.pg, task.build.delivery_id).shards
        recount(task.work, task.sources, Shard(shard, shards), settings)
