"""Store each build's check outcomes, and record which stages of checks ran to their end."""

from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.warehouse.connection import Postgres, transaction
from hearthline.warehouse.tables.months import builds, checked_stages, checks

TASKS = {"delivery": "validate", "results": "validate_results"}  # each stage's task, in order


def save(pg: Postgres, build: int, stage: str, outcomes: list[Outcome]) -> None:
    """Store all of a stage's outcomes, and note which inputs they are of."""
    rows = [{"build_id": build, "stage": stage, **each.model_dump()} for each in outcomes]
    inputs = sa.select(builds.c.id, sa.literal(stage), builds.c.delivery_id, builds.c.input_digest)
    with transaction(pg):
        forget(pg, build, stage)
        pg.execute(checks.insert(), rows)
        pg.execute(
            checked_stages.insert().from_select(list(checked_stages.c), inputs.filter_by(id=build))
        )


def forget(pg: Postgres, build: int, *stages: str) -> None:
    """Delete these stages' outcomes, because the tables that they checked are about to change."""
    for table in (checked_stages, checks):
        pg.execute(table.delete().where(table.c.build_id == build, table.c.stage.in_(stages)))


def of_build(pg: Postgres, build: int) -> list[Outcome]:
    query = sa.select(*(checks.c[name] for name in Outcome.model_fields)).filter_by(build_id=build)
    return [Outcome(**row) for row in pg.execute(query.order_by(checks.c.name)).mappings()]


def refuse_if_unchecked(
    pg: Postgres, build: int, month: date, stages: Iterable[str] = TASKS
) -> None:
    """Refuse unless every stage ran to its end, on the build's current inputs."""
    done = checked_stages.c
    current = sa.select(done.stage).where(
        done.build_id == build,
        done.build_id == builds.c.id,
        done.delivery_id == builds.c.delivery_id,
        done.input_digest == builds.c.input_digest,
    )
    finished = set(pg.scalars(current))
    for task in (TASKS[stage] for stage in stages if stage not in finished):
        raise Refusal(
            f"`{task}` has not checked the present tables of {month:%Y-%m}, so it is not "
            "published. If that task was marked as a success, or an earlier one ran after it, "
            "clear it. Otherwise run the month again."
        )


def refuse_if_blocked(month: date, outcomes: list[Outcome]) -> None:
    if blocking := [outcome for outcome in outcomes if outcome.blocks]:
        causes = [f"{o.name}: {o.observed}; expected {o.expected}. {o.remedy}" for o in blocking]
        raise Refusal(
            "\n".join(
                [f"{month:%Y-%m} fails its checks, and nothing published has changed.", *causes]
            )
            + '\nIf the month is right as it is, run it with --accept CHECK --reason "WHY".'
        )
