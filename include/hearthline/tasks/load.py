"""Read one batch of the delivery's files into its feeds' tables."""

from hearthline.feeds.extract import Extract
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.task import loading, log
from hearthline.settings import Settings
from hearthline.summaries.limits import refuse_many_lines
from hearthline.summaries.staging import Stage, signed
from hearthline.warehouse import deliveries, left_out


def load(settings: Settings, build: int, batch: int) -> None:
    with loading(settings, build, f"load {batch}") as task:
        pg = task.pg
        delivery = deliveries.get(pg, task.build.delivery_id)
        if delivery.loaded or batch in deliveries.finished_parts(pg, delivery.id, "load"):
            return
        folder, barred = folder_of(settings, delivery.month), signed(left_out.keys(pg))
        stage = Stage(task.store, delivery.owner, folder, barred, settings)
        rows = rejected = 0
        for number, file in deliveries.file_rows(pg, delivery.id, batch=batch).items():
            facts, rejects = stage.add(number, Extract.model_validate(file))
            deliveries.record_file(pg, delivery.id, number, facts, rejects)
            if facts.feed == "subscribers":
                refuse_many_lines(deliveries.rows_read(pg, delivery.id, facts.feed))
            rows, rejected = rows + facts.rows_read, rejected + facts.rejected
        left_out.record_matches(pg, stage.matched)
        task.store.with_appends(deliveries.finishing(delivery.id, "load", batch))
        log.info("Read %s rows and rejected %s.", f"{rows:,}", f"{rejected:,}")
