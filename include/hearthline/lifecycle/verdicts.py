"""Run the delivery's checks against the month before, and act on a verdict."""

import sqlalchemy as sa

from hearthline.findings import FileFacts, Profile
from hearthline.lifecycle.task import Task, log
from hearthline.quality.profile import profile_delivery
from hearthline.quality.suite import Verdict
from hearthline.summaries.sources import fetch_antennas
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import builds, checks, deliveries, documents
from hearthline.warehouse.connection import Postgres, transaction
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner


def profiles(
    pg: Postgres, work: Workspace, delivery: Owner, files: list[FileFacts], key_check: str | None
) -> tuple[Profile, Profile | None]:
    """The delivery's profile, and that of the last published month before it, if any."""
    month = delivery.month
    earlier = deliveries.where(pg, deliveries.ARE_PUBLISHED, deliveries.c.month < month)
    pairs = records.monthly_pairs.rows(delivery).c
    listed = ["key", "account", "activated_on", "address", "machine"]
    work.fetch("activity", records.hourly_events.select(delivery))
    work.fetch("antenna_events", records.antenna_events.select(delivery))
    work.fetch("pairs", sa.select(pairs.key_a.label("lo"), pairs.key_b.label("hi")))
    work.fetch("places", records.monthly_places.scan(delivery, only=["key"]))
    work.fetch("subscribers", records.subscribers.scan(delivery, only=listed))
    work.fetch("known_households", records.known_households.select(delivery))
    work.fetch("bank", records.incomes(delivery).select())
    fetch_antennas(work, [*(each.owner for each in earlier), delivery])
    before = records.without_duplicates(
        records.subscribers, (earlier[-1].owner if earlier else delivery)
    )
    work.fetch("last_subscribers", sa.select(before.c.key).where(sa.literal(bool(earlier))))
    banked = deliveries.newest_with_bank(pg, month)
    last_bank = records.incomes(banked.owner if banked else delivery).select()
    work.fetch("last_bank", last_bank.where(sa.literal(bool(banked))))
    last = [build.figures["profile"] for build in builds.published_before(pg, month)[-1:]]
    profile = profile_delivery(work.db, month, files, key_check)
    return profile, Profile.model_validate(last[0]) if last else None


def enforce(task: Task, verdict: Verdict) -> None:
    """Store the verdict, and refuse the month if a check blocks it."""
    pg, build = task.pg, task.build
    outcomes = checks.with_acceptances(verdict.outcomes, checks.accepted(pg, build.month))
    with transaction(pg):
        checks.save(pg, build.id, outcomes)
        documents.save(pg, build.id, verdict.documents)
    for outcome in outcomes:
        if not (outcome.passed or outcome.blocks):
            label = "Accepted" if outcome.accepted_because else "Warning"
            log.info("%s: %s: %s.", label, outcome.name, outcome.observed)
    checks.refuse_if_blocked(build.month, outcomes)
