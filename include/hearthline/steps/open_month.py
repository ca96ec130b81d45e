"""Start a build: note the opt-outs, survey the files, and share them out for loading."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath

import pyarrow as pa

from hearthline.errors import NothingToDo, Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.pseudonyms import key_check
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import Extract, survey
from hearthline.quality.names import ACCEPTABLE_NAMES
from hearthline.settings import Settings
from hearthline.steps.task import folder_of, inbox_state
from hearthline.warehouse import builds, checks, deliveries, left_out, order
from hearthline.warehouse.connection import Postgres, connect, in_turn

# Small files share a task, since starting one costs about as much as loading this many bytes.
BATCH_BYTES = 256_000_000
_SUFFIXES = re.compile(r"(\.[A-Za-z]+)+$")
MOST_BATCHES = 512  # Airflow maps a task at most 1,024 times


@dataclass(frozen=True)
class Opened:
    build: int
    batches: list[int]
    shards: list[int]


def open_month(
    settings: Settings, month: date, woken: bool, accept: list[str], reason: str
) -> Opened:
    with connect(settings) as pg:
        if woken:
            build = _wake(pg, month)
        else:
            _accept(pg, month, accept, reason)
            build = receive(pg, settings, month, settings.shards)
        delivery = deliveries.get(pg, builds.get(pg, build).delivery_id)
        batches = [0] if delivery.loaded else deliveries.batches(pg, delivery.id)
        return Opened(build, batches, list(range(delivery.shards)))


def receive(
    pg: Postgres, settings: Settings, month: date, shards: int, build: int | None = None
) -> int:
    """Give a build, new unless one is named, the delivery that the inbox holds now."""
    folder, seen = folder_of(settings, month), inbox_state(settings, month)
    left_out.record_opt_outs(pg, month, read_opt_outs(settings, month))
    extracts = _without_files_of(left_out.erased(pg), survey(folder, settings))
    fingerprint = order.digest(
        [extract.model_dump(mode="json", exclude={"modified_ns"}) for extract in extracts],
        settings.of_reading(),
        key_check(settings),
        left_out.digest(pg),
    )
    with in_turn(pg):
        same = deliveries.where(
            pg, "(month, fingerprint, shards) = (%s, %s, %s) AND loaded", month, fingerprint, shards
        )
        delivery = same[-1].id if same else deliveries.register(
            pg, month, fingerprint, shards, key_check(settings), _in_batches(extracts, shards)
        )  # fmt: skip
        build = build or builds.start(pg, month)
        builds.update(pg, build, delivery_id=delivery, inbox_seen=seen)
    return build


def read_opt_outs(settings: Settings, month: date) -> dict[int, bool]:
    """Whether each listed key's opt-out is lifted. One that is listed both ways stays out."""
    folder = folder_of(settings, month)
    rows = [
        batch
        for extract in survey(folder, settings, only="opt_out")
        for batch in Reader(folder, extract, month, settings)
    ]
    if not rows:
        return {}
    wishes = pa.concat_tables(rows).group_by("key").aggregate([("lifted", "all")])
    return dict(zip(wishes["key"].to_pylist(), wishes["lifted_all"].to_pylist(), strict=True))


def _without_files_of(erased: set[int], extracts: list[Extract]) -> list[Extract]:
    """A phone's own file bears its line's name, which would be stored with it."""
    stems = [_SUFFIXES.sub("", PurePosixPath(extract.name).name) for extract in extracts]
    keys = line_keys(pa.array(stems)).tolist()
    return [extract for extract, key in zip(extracts, keys, strict=True) if key not in erased]


def _wake(pg: Postgres, month: date) -> int:
    with in_turn(pg):
        due = order.to_wake(pg, month)
        if not due:
            raise NothingToDo(f"{month:%Y-%m} is neither stale nor waiting any more.")
        build = builds.start(pg, month, due.request)
        builds.update(pg, build, delivery_id=due.delivery_id)
        return build


def _accept(pg: Postgres, month: date, names: list[str], reason: str) -> None:
    known = sorted([order.GAP, *ACCEPTABLE_NAMES])
    if unknown := sorted(set(names) - set(known)):
        raise Refusal(f"{', '.join(unknown)} cannot be accepted. These can: {', '.join(known)}.")
    if names and not reason.strip():
        raise Refusal("Give a reason for accepting a check. It is published beside the check.")
    checks.accept(pg, month, names, reason.strip())


def _in_batches(extracts: list[Extract], shards: int) -> list[tuple[int, dict[str, object]]]:
    """Deal the files to batches of about equal size, largest first."""
    wanted = max(shards, sum(extract.size for extract in extracts) // BATCH_BYTES)
    loads = [0] * min(wanted, len(extracts), MOST_BATCHES)
    batch_of = {}
    for number in sorted(range(len(extracts)), key=lambda number: -extracts[number].size):
        batch_of[number] = batch = loads.index(min(loads))
        loads[batch] += extracts[number].size
    return [(batch_of[n], extract.model_dump(mode="json")) for n, extract in enumerate(extracts)]
