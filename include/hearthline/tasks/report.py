"""Draw the month's report and store it with the build."""

from typing import Any

import sqlalchemy as sa

from hearthline.lifecycle.task import Task, computing
from hearthline.report.data import ReportData
from hearthline.report.homes import EXAMPLES
from hearthline.report.page import render
from hearthline.settings import Settings
from hearthline.summaries.sources import fetch_antennas
from hearthline.warehouse import builds, checks, deliveries, documents, figures, profiles, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import results

EXAMPLES_AMONG = 500  # the first households by ID, which is as good as at random


def report(settings: Settings, build: int) -> None:
    with computing(settings, build, "report") as task:
        pg, month = task.pg, task.build.month
        (scores,) = figures.read(pg, tables.figures.detection_scores, build)
        data = ReportData(
            month=month,
            files=deliveries.files(pg, task.build.delivery_id),
            profile=profiles.read(pg, task.build),
            outcomes=checks.of_build(pg, build),
            sizes=figures.household_sizes(pg, build),
            history=[_counts(pg, b) for b in [*builds.published_before(pg, month), task.build]],
            homes_by_antenna=_homes_by_antenna(task),
            examples=_examples(pg, task.build),
            household_figures={name: value for name, value in scores.items() if value is not None},
            income_figures=figures.read(pg, tables.figures.income_figures, build),
            income_scores=figures.read(pg, tables.figures.income_scores, build),
            notes=figures.notes(pg, build),
        )
        documents.save(pg, build, {documents.REPORT: render(data)})


def _counts(pg: Postgres, build: Build) -> dict[str, Any]:
    events = figures.read(pg, tables.figures.event_counts, build.id)
    return figures.household_counts(pg, build.id) | {
        "month": build.month,
        "events": {row["event"]: row["events"] for row in events},
    }


def _homes_by_antenna(task: Task) -> list[dict[str, Any]]:
    fetch_antennas(task.work, task.sources.deliveries)
    homes = results.households.partition(task.build.owner).c
    counts = sa.func.count().label("households"), sa.func.sum(homes.size).label("lines")
    task.work.fetch("homes", sa.select(homes.home_antenna, *counts).group_by(homes.home_antenna))
    return task.work.db.sql("""
        SELECT latitude, longitude,
            sum(households)::BIGINT AS households, sum(lines)::BIGINT AS lines
        FROM homes JOIN antennas ON antenna = home_antenna
        GROUP BY ALL ORDER BY ALL
    """).to_arrow_table().to_pylist()  # fmt: skip


def _examples(pg: Postgres, build: Build) -> list[list[dict[str, Any]]]:
    """The ties of a few households of different sizes, with their lines numbered from 0."""
    homes = results.households.partition(build.owner).c
    some = sa.select(homes.size, homes.household_id).where(homes.size > 1)
    by_size: dict[int, str] = {}
    for size, household in pg.execute(some.order_by(homes.household_id).limit(EXAMPLES_AMONG)):
        by_size.setdefault(size, household)
    examples = []
    for size in sorted(by_size)[:EXAMPLES]:
        query = results.household_ties.partition(build.owner).select()
        ties = pg.execute(query.filter_by(household_id=by_size[size])).mappings().all()
        lines = sorted({tie[end] for tie in ties for end in ("line_a", "line_b")})
        examples.append([
            {"a": lines.index(tie["line_a"]), "b": lines.index(tie["line_b"])}
            | {name: tie[name] for name in ("weight", "calls", "nights", "shared_account")}
            for tie in ties
        ])  # fmt: skip
    return examples
