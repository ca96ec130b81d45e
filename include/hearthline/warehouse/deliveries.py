"""Read and write deliveries. A delivery is one load of a month's folder, with its row counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.errors import Refusal
from hearthline.findings import FileFacts
from hearthline.warehouse.connection import Postgres, transaction
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.months import file_faults, finished_tasks, rejects
from hearthline.warehouse.tables.partitioned import Owner

c = months.deliveries.c
_files = months.files.c
ARE_PUBLISHED = c.id.in_(sa.select(months.builds.c.delivery_id).filter_by(state="published"))


@dataclass(frozen=True)
class Delivery:
    """A row of `tables.months.deliveries`, where the columns are described."""

    id: int
    month: date
    fingerprint: str | None
    shards: int
    key_check: str | None
    loaded: bool
    expired: bool
    folder: str | None

    @property
    def owner(self) -> Owner:
        return Owner(self.id, self.month, self.shards)


def where(pg: Postgres, *conditions: sa.ColumnElement[bool]) -> list[Delivery]:
    query = months.deliveries.select().where(*conditions).order_by(c.month, c.id)
    return [Delivery(**row) for row in pg.execute(query).mappings()]


def get(pg: Postgres, delivery: int) -> Delivery:
    return where(pg, c.id == delivery)[0]


def register(
    pg: Postgres,
    month: date,
    fingerprint: str,
    shards: int,
    key_check: str | None,
    extracts: list[tuple[int, dict[str, Any]]],
    delivery: int | None = None,
) -> int:
    """Record a new delivery and its files, each given with the batch that is to load it."""
    new = months.deliveries.insert().values(
        month=month, fingerprint=fingerprint, shards=shards, key_check=key_check
    )
    new = new.values(id=delivery) if delivery else new
    delivery = pg.execute(new.returning(c.id)).scalar_one()
    pg.execute(
        months.files.insert(),
        [
            {"delivery_id": delivery, "number": number, "batch": batch}
            | {name: value for name, value in extract.items() if name != "faults"}
            for number, (batch, extract) in enumerate(extracts)
        ],
    )
    for number, (_, extract) in enumerate(extracts):
        _add_faults(pg, delivery, number, extract["faults"])
    return delivery


def batches(pg: Postgres, delivery: int) -> list[int]:
    query = sa.select(_files.batch).filter_by(delivery_id=delivery).distinct()
    return list(pg.scalars(query.order_by(_files.batch)))


def in_one_batch(pg: Postgres, delivery: int) -> list[str]:
    """The feeds whose files are all loaded by one task."""
    feeds = sa.select(_files.feed).filter_by(delivery_id=delivery).group_by(_files.feed)
    return list(pg.scalars(feeds.having(sa.func.count(_files.batch.distinct()) == 1)))


def file_rows(pg: Postgres, delivery: int, **values: int) -> dict[int, dict[str, Any]]:
    """The delivery's files by number, each with its `faults`."""
    faults: dict[int, dict[str, str]] = defaultdict(dict)
    for fault in pg.execute(file_faults.select().filter_by(delivery_id=delivery)):
        faults[fault.file][fault.check_name] = fault.observed
    query = months.files.select().filter_by(delivery_id=delivery, **values).order_by(_files.number)
    return {row.number: {**row._mapping, "faults": faults[row.number]} for row in pg.execute(query)}


def files(pg: Postgres, delivery: int) -> list[FileFacts]:
    reasons: dict[int, dict[str, int]] = defaultdict(dict)
    counted = sa.select(rejects.c.file, rejects.c.reason, sa.func.count())
    counted = counted.filter_by(delivery_id=delivery).group_by(rejects.c.file, rejects.c.reason)
    for file, reason, rows in pg.execute(counted.order_by(rejects.c.reason)):
        reasons[file][reason] = rows
    return [
        FileFacts(**row, reject_reasons=reasons[number])
        for number, row in file_rows(pg, delivery).items()
    ]


def record_file(
    pg: Postgres, delivery: int, number: int, facts: FileFacts, rejected: list[tuple[int, str]]
) -> None:
    counts = facts.model_dump(include={"rows_read", "rejected", "filtered", "opted_out"})
    file = {"delivery_id": delivery, "file": number}
    with transaction(pg):
        _update_file(pg, delivery, number, **counts)
        for table in (rejects, file_faults):
            pg.execute(table.delete().filter_by(**file))
        _add_faults(pg, delivery, number, facts.faults)
        if rejected:
            rows = [file | {"line_number": line, "reason": reason} for line, reason in rejected]
            pg.execute(rejects.insert(), rows)


def rows_read(pg: Postgres, delivery: int, feed: str) -> int:
    query = sa.select(sa.func.sum(_files.rows_read)).filter_by(delivery_id=delivery, feed=feed)
    return int(pg.scalar(query) or 0)


def finishing(delivery: int, task: str, part: int) -> sa.Insert:
    """The statement that marks a task as done, to commit together with the task's rows."""
    return finished_tasks.insert().values(delivery_id=delivery, task=task, part=part)


def finished_parts(pg: Postgres, delivery: int, task: str) -> set[int]:
    query = sa.select(finished_tasks.c.part).filter_by(delivery_id=delivery, task=task)
    return set(pg.scalars(query))


def require_finished(pg: Postgres, delivery: int, task: str, parts: Iterable[int]) -> None:
    if not finished_parts(pg, delivery, task).issuperset(parts):
        raise Refusal(
            f"A `{task}` task has not finished. If it was marked as a success, clear it. "
            "Otherwise run the month again."
        )


def close(pg: Postgres, delivery: int, repeats: Mapping[int, int], faults: dict[str, str]) -> None:
    """Mark the delivery as loaded.

    `faults` are about the folder as a whole. A delivery that has any is never reused.
    """
    with transaction(pg):
        for number, rows in repeats.items():
            _update_file(pg, delivery, number, repeated=rows)
        _add_faults(pg, delivery, 0, faults)
        values = {"loaded": True} | ({"fingerprint": None} if faults else {})
        pg.execute(months.deliveries.update().filter_by(id=delivery).values(values))


def note_folder(pg: Postgres, delivery: int, folder: Path) -> None:
    pg.execute(months.deliveries.update().filter_by(id=delivery).values(folder=str(folder)))


def note_times(pg: Postgres, delivery: int, modified_ns: Mapping[str, int]) -> None:
    """Update the stored modification times of the files with these checksums."""
    for number, file in file_rows(pg, delivery).items():
        if file["checksum"] in modified_ns:
            _update_file(pg, delivery, number, modified_ns=modified_ns[file["checksum"]])


def contents_digest(pg: Postgres, delivery: int) -> str:
    """A digest that is the same for two deliveries whose files hold the same bytes."""
    checksums = sa.select(_files.checksum).filter_by(delivery_id=delivery)
    return sha256(" ".join(sorted(pg.scalars(checksums))).encode()).hexdigest()


def newest_with_bank(pg: Postgres, before: date) -> Delivery | None:
    """Of the published months before this one, the latest delivery that has bank rows."""
    banked = sa.select(_files.delivery_id).where(_files.feed == "bank", _files.stored > 0)
    found = where(pg, ARE_PUBLISHED, c.month < before, c.id.in_(banked))
    return found[-1] if found else None


def newest_month_of_feeds(pg: Postgres, before: date) -> dict[str, date]:
    """For each feed, the last published month before that one whose delivery had it."""
    query = sa.select(_files.feed, sa.func.max(c.month)).where(_files.delivery_id == c.id)
    query = query.where(ARE_PUBLISHED, c.month < before).group_by(_files.feed)
    return {feed: month for feed, month in pg.execute(query)}  # noqa: C416 (rows aren't pairs)


def _update_file(pg: Postgres, delivery: int, number: int, **values: int) -> None:
    pg.execute(months.files.update().filter_by(delivery_id=delivery, number=number).values(values))


def _add_faults(pg: Postgres, delivery: int, number: int, faults: dict[str, str]) -> None:
    for name, observed in faults.items():
        row = {"delivery_id": delivery, "file": number, "check_name": name, "observed": observed}
        pg.execute(insert(file_faults).values(row).on_conflict_do_nothing())
