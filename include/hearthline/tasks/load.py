"""Read one batch of the delivery's files into its feeds' tables."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from hearthline.feeds.extract import Extract
from hearthline.findings import FileFacts
from hearthline.lifecycle.inbox import folder_of
from hearthline.lifecycle.task import loading, log
from hearthline.settings import Settings
from hearthline.summaries.limits import refuse_many_lines
from hearthline.summaries.staging import Stage, signed
from hearthline.warehouse import deliveries, left_out
from hearthline.warehouse.connection import connect
from hearthline.warehouse.store import postgres_store

FEEDS_AT_ONCE = 2  # one connection can't keep up with reading, and only two feeds are large


def load(settings: Settings, build: int, batch: int) -> None:
    with loading(settings, build, f"load {batch}") as task:
        pg = task.pg
        delivery = deliveries.get(pg, task.build.delivery_id)
        if delivery.loaded or batch in deliveries.finished_parts(pg, delivery.id, "load"):
            return
        feeds: dict[str, dict[int, Extract]] = {}
        for number, file in deliveries.file_rows(pg, delivery.id, batch=batch).items():
            extract = Extract.model_validate(file)
            feeds.setdefault(extract.feed, {})[number] = extract
        folder, barred = folder_of(settings, delivery.month), signed(left_out.keys(pg))
        stage = Stage(task.store, delivery.owner, folder, barred, settings)
        with ThreadPoolExecutor(FEEDS_AT_ONCE) as pool:
            loads = [
                pool.submit(_load_feed, stage, batch, feed, files)
                for feed, files in sorted(feeds.items(), key=lambda item: -_size(item[1]))
            ]
            try:
                read = [facts for each in as_completed(loads) for facts in each.result()]
            finally:
                stage.abandoned.set()  # so that a refusal does not wait for the other feeds
        pg.execute(deliveries.finishing(delivery.id, "load", batch))
        rows, rejected = sum(f.rows_read for f in read), sum(f.rejected for f in read)
        log.info("Read %s rows and rejected %s.", f"{rows:,}", f"{rejected:,}")


def _size(files: dict[int, Extract]) -> int:
    return sum(extract.size for extract in files.values())


def _load_feed(shared: Stage, batch: int, feed: str, files: dict[int, Extract]) -> list[FileFacts]:
    """Store all of the batch's files of one feed, or none. A later try skips what is stored."""
    settings, delivery = shared.settings, shared.delivery
    with connect(settings) as pg, postgres_store(settings) as store:
        if batch in deliveries.finished_parts(pg, delivery.id, f"load {feed}"):
            return []
        stage, read = replace(shared, store=store, matched=set()), []
        for number, extract in files.items():
            facts, rejects = stage.add(number, extract)
            deliveries.record_file(pg, delivery.id, number, facts, rejects)
            if feed == "subscribers":
                refuse_many_lines(deliveries.rows_read(pg, delivery.id, feed))
            read.append(facts)
        left_out.record_matches(pg, stage.matched)
        store.with_appends(deliveries.finishing(delivery.id, f"load {feed}", batch))
    return read
