"""Find one shard's repeats, join its call legs, and summarise it."""

from hearthline.lifecycle.task import loading
from hearthline.settings import Settings
from hearthline.summaries.limits import refuse_much_text
from hearthline.summaries.monthly import summarise_delivery
from hearthline.warehouse import deliveries, partitions
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Shard


def reduce(settings: Settings, build: int, shard: int) -> None:
    with loading(settings, build, f"reduce {shard}") as task:
        pg = task.pg
        delivery = deliveries.get(pg, task.build.delivery_id)
        if delivery.loaded or shard in deliveries.finished_parts(pg, delivery.id, "reduce"):
            return
        deliveries.require_finished(pg, delivery.id, "load", deliveries.batches(pg, delivery.id))
        if shard == 0:
            refuse_much_text(pg, delivery.owner, settings.pass_through)
        summarise_delivery(task.work, delivery.owner, Shard(shard, delivery.shards), settings)
        # With this, a late record has only the days around it read again.
        partitions.index_by_range(pg, records.cdr.partition(delivery.owner, shard), "started_at")
        task.store.with_appends(deliveries.finishing(delivery.id, "reduce", shard))
