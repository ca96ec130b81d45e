"""Drop one shard's repeats, join its call legs, and summarise it."""

from hearthline.graph.summaries import summarise_delivery
from hearthline.settings import Settings
from hearthline.steps.load import to_load
from hearthline.steps.task import loading
from hearthline.workspace import Shard


def reduce(settings: Settings, build: int, shard: int) -> None:
    with loading(settings, build, f"reduce {shard}") as task:
        if delivery := to_load(task):
            task.start_afresh()
            part = Shard(shard, delivery.shards)
            summarise_delivery(task.work, delivery.id, delivery.month, part, settings)
