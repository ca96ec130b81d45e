"""Run the delivery's checks against the month before, and act on a verdict."""

from datetime import date

from hearthline.errors import Refusal
from hearthline.findings import FileFacts, Outcome, Profile
from hearthline.graph.sources import define_antennas
from hearthline.quality.profile import profile_delivery
from hearthline.quality.suite import Verdict
from hearthline.steps.task import Task, log
from hearthline.warehouse import builds, checks, deliveries, documents
from hearthline.warehouse.connection import Postgres
from hearthline.workspace import Workspace


def profiles(
    pg: Postgres | None,
    work: Workspace,
    delivery: int,
    month: date,
    files: list[FileFacts],
    key_check: str | None,
) -> tuple[Profile, Profile | None]:
    """The delivery's profile, and that of the last published month before it, if any."""
    earlier = builds.published_before(pg, month) if pg else []
    for frame in (
        "activity",
        "antenna_events",
        "pairs",
        "places",
        "subscribers",
        "bank",
        "known_households",
    ):
        work.open(frame, [delivery])
    define_antennas(work, {build.month: build.delivery_id for build in earlier} | {month: delivery})
    last_bank = deliveries.newest_with_bank(pg, month) if pg else None
    for frame, view, owner in (
        ("roll", "last_subscribers", earlier[-1].delivery_id if earlier else None),
        ("bank", "last_bank", last_bank),
    ):
        work.open(frame, [owner or delivery], view=f"{view}_rows")
        work.db.execute(f"CREATE VIEW {view} AS FROM {view}_rows WHERE {owner is not None}")
    last = Profile.model_validate(earlier[-1].figures["profile"]) if earlier else None
    return profile_delivery(work.db, month, files, key_check), last


def enforce(task: Task, verdict: Verdict) -> None:
    """Store the verdict, and refuse the month if a check blocks it."""
    pg, build = task.pg, task.build
    outcomes = checks.with_acceptances(verdict.outcomes, checks.accepted(pg, build.month))
    with pg.transaction():
        checks.save(pg, build.id, outcomes)
        documents.save(pg, build.id, verdict.documents)
    for outcome in outcomes:
        if not (outcome.passed or outcome.blocks):
            label = "Accepted" if outcome.accepted_because else "Warning"
            log.info("%s: %s: %s.", label, outcome.name, outcome.observed)
    refuse_if_blocked(build.month, outcomes)


def refuse_if_blocked(month: date, outcomes: list[Outcome]) -> None:
    if blocking := [outcome for outcome in outcomes if outcome.blocks]:
        causes = [f"{o.name}: {o.observed}; expected {o.expected}. {o.remedy}" for o in blocking]
        raise Refusal(
            "\n".join(
                [f"{month:%Y-%m} fails its checks, and nothing published has changed.", *causes]
            )
            + '\nIf the month is right as it is, run it with --accept CHECK --reason "WHY".'
        )
