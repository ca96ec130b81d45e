"""Read one batch of the delivery's files into frames."""

from hearthline.feeds.survey import Extract
from hearthline.settings import Settings
from hearthline.steps import limits
from hearthline.steps.staging import Stage, key_table
from hearthline.steps.task import Task, folder_of, is_mended, loading, log
from hearthline.warehouse import deliveries, left_out
from hearthline.warehouse.deliveries import Delivery


def load(settings: Settings, build: int, batch: int) -> None:
    with loading(settings, build, f"load {batch}") as task:
        if not (delivery := to_load(task)):
            return
        task.start_afresh()
        stage = Stage(task.work, delivery.id, delivery.month, delivery.shards, settings)
        if batch == 0:
            stage.begin()
        folder, skipped = folder_of(settings, delivery.month), key_table(left_out.keys(task.pg))
        rows = rejected = 0
        for number, extract in deliveries.extracts(task.pg, delivery.id, batch).items():
            facts, rejects = stage.add(folder, number, Extract.model_validate(extract), skipped)
            deliveries.record_file(task.pg, delivery.id, number, facts, rejects)
            if facts.feed == "subscribers":
                limits.refuse_many_lines(deliveries.rows_read(task.pg, delivery.id, facts.feed))
            rows, rejected = rows + facts.rows_read, rejected + facts.rejected
        log.info("Read %s rows and rejected %s.", f"{rows:,}", f"{rejected:,}")


def to_load(task: Task) -> Delivery | None:
    """The build's delivery, unless it is stored already or `validate` is about to replace it."""
    delivery = deliveries.get(task.pg, task.build.delivery_id)
    return None if delivery.loaded or is_mended(task) else delivery
