"""Start a build: note the opt-outs, survey the files, and share them out for loading."""

from dataclasses import dataclass
from datetime import date

from hearthline.errors import BadRequest, NothingToDo
from hearthline.feeds.extract import Extract
from hearthline.feeds.pseudonyms import key_check
from hearthline.feeds.survey import survey
from hearthline.lifecycle import order
from hearthline.lifecycle.inbox import digest, folder_of, inbox_state
from hearthline.lifecycle.liveness import at_work, record_lost_runs
from hearthline.lifecycle.retention import apply_retention
from hearthline.lifecycle.states import move
from hearthline.privacy.hiding import hide_opt_outs
from hearthline.privacy.opt_outs import read_opt_outs
from hearthline.privacy.stated_links import follow_stated_links
from hearthline.quality.names import acceptable_names
from hearthline.settings import Settings
from hearthline.summaries.staging import FEEDS_WITH_NAMES, create_shared_tables
from hearthline.warehouse import acceptances, builds, deliveries, left_out, passed_through
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect, month_order_lock
from hearthline.warehouse.deliveries import Delivery
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import months

# One task loads this much in about twenty seconds. A feed that is split between tasks costs more to
# write, so a delivery is split only past this size, or to give each shard's worker a part.
BATCH_BYTES = 2_000_000_000
MOST_BATCHES = 512  # Airflow maps a task at most 1,024 times


@dataclass(frozen=True)
class Opened:
    build: int
    batches: list[int]
    shards: list[int]
    files: str = ""  # a digest of the delivery's contents, which a trial has no use for


@dataclass(frozen=True)
class Request:
    """What a run was asked."""

    month: date
    run_id: str
    accept: list[str]
    reason: str


def open_month(
    settings: Settings, month: date, run_id: str, woken: bool, accept: list[str], reason: str
) -> Opened:
    """If the run has a build under way, that goes on, with the inbox's files if they are new."""
    request = Request(month, run_id, accept, reason.strip())
    _refuse_bad_acceptances(settings, request)
    with connect(settings) as pg, at_work(pg, run_id, "open_month"):
        record_lost_runs(settings)  # or this month might wait for one of them
        newest = builds.where(pg, builds.IS_PUBLISHED)[-1:]
        if settings.retention_months and newest and newest[0].month == month:
            apply_retention(settings)  # its last run may have been killed just after publishing
        if earlier := _build_of_run(pg, month, run_id):
            build = earlier.id
            if _has_new_files(settings, earlier):
                _receive(pg, settings, request, build)
        else:
            build = _wake(pg, month, run_id) if woken else _receive(pg, settings, request)
        delivery = deliveries.get(pg, builds.get(pg, build).delivery_id)
        batches = [0] if delivery.loaded else _prepare_loading(pg, settings, delivery)
        files = deliveries.contents_digest(pg, delivery.id)
        return Opened(build, batches, list(range(delivery.shards)), files)


def _prepare_loading(pg: Postgres, settings: Settings, delivery: Delivery) -> list[int]:
    passed_through.add_to_subscribers(pg, settings)
    with postgres_store(settings) as store:
        create_shared_tables(store, delivery.owner, deliveries.in_one_batch(pg, delivery.id))
    return deliveries.batches(pg, delivery.id)


def _build_of_run(pg: Postgres, month: date, run_id: str) -> Build | None:
    c = builds.c
    unfinished = c.state.in_(["running", "refused", "crashed"])
    with month_order_lock(pg):
        for build in builds.where(pg, c.month == month, c.run_id == run_id, unfinished)[-1:]:
            if build.state != "running":
                move(pg, "resume", build.id, message=None, resumed=True)
            return builds.get(pg, build.id)
    return None


def _has_new_files(settings: Settings, build: Build) -> bool:
    """A woken build has not looked at the inbox, and does so only when someone clears its tasks."""
    if build.inbox_seen:
        return build.inbox_seen != inbox_state(settings, build.month)
    return build.resumed and folder_of(settings, build.month).is_dir()


def _receive(pg: Postgres, settings: Settings, request: Request, build: int | None = None) -> int:
    """Give a build, new unless one is named, the delivery that the inbox holds now."""
    month = request.month
    folder, seen = folder_of(settings, month), inbox_state(settings, month)
    left_out.record_opt_outs(pg, month, read_opt_outs(settings, month, left_out.keys(pg)))
    follow_stated_links(pg, settings, month)
    hide_opt_outs(pg, settings)
    extracts = survey(folder, settings)
    fingerprint = digest(
        [extract.model_dump(mode="json", exclude={"modified_ns"}) for extract in extracts],
        settings.of_reading(),
        key_check(settings),
        left_out.digest(pg),
    )
    c, shards = deliveries.c, settings.shards
    with month_order_lock(pg):
        # One that retention has emptied serves only to see that the month is published already.
        usable = c.loaded & (~c.expired | deliveries.ARE_PUBLISHED)
        same = deliveries.where(
            pg, c.month == month, c.fingerprint == fingerprint, c.shards == shards, usable
        )
        delivery = same[-1].id if same else deliveries.register(
            pg, month, fingerprint, shards, key_check(settings), _in_batches(extracts, shards)
        )  # fmt: skip
        deliveries.note_folder(pg, delivery, folder)
        build = build or builds.start(pg, month, run_id=request.run_id)
        # A cleared run that takes new files becomes the month's latest request.
        latest = months.ids.next_value()
        builds.update(pg, build, request=latest, delivery_id=delivery, inbox_seen=seen)
        acceptances.accept(pg, builds.get(pg, build), request.accept, request.reason)
    return build


def _wake(pg: Postgres, month: date, run_id: str) -> int:
    with month_order_lock(pg):
        due = order.to_wake(pg, month)
        if not due:
            raise NothingToDo(f"{month:%Y-%m} is neither stale nor waiting any more.")
        build = builds.start(pg, month, due.request, run_id)
        # If a task after `validate` was cleared, mended files are loaded but not yet checked.
        seen = None if deliveries.get(pg, due.delivery_id).loaded else due.inbox_seen
        builds.update(pg, build, delivery_id=due.delivery_id, inbox_seen=seen)
        return build


def _refuse_bad_acceptances(settings: Settings, request: Request) -> None:
    known = sorted([order.GAP, *acceptable_names(settings)]) if request.accept else []
    if unknown := sorted(set(request.accept) - set(known)):
        raise BadRequest(f"{', '.join(unknown)} cannot be accepted. These can: {', '.join(known)}.")
    if request.accept and not request.reason:
        raise BadRequest("Give a reason for accepting a check. It is published beside the check.")


def _in_batches(extracts: list[Extract], shards: int) -> list[tuple[int, dict[str, object]]]:
    """Deal the files to batches of about equal size, largest first."""
    wanted = max(shards, sum(extract.size for extract in extracts) // BATCH_BYTES)
    loads = [0] * min(wanted, len(extracts), MOST_BATCHES)
    batch_of = {}
    batch_of_feed: dict[str, int] = {}
    for number in sorted(range(len(extracts)), key=lambda number: -extracts[number].size):
        feed, batch = extracts[number].feed, loads.index(min(loads))
        if feed in FEEDS_WITH_NAMES:
            batch = batch_of_feed.setdefault(feed, batch)
        batch_of[number] = batch
        loads[batch] += extracts[number].size
    return [(batch_of[n], extract.model_dump(mode="json")) for n, extract in enumerate(extracts)]
