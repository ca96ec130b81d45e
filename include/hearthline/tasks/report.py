"""Draw the month's report and store it with the build."""

from typing import Any

import sqlalchemy as sa

from hearthline.lifecycle.task import computing
from hearthline.report.data import ReportData
from hearthline.report.homes import EXAMPLES
from hearthline.report.page import render
from hearthline.settings import Settings
from hearthline.warehouse import builds, checks, deliveries, documents, figures, profiles, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import results

EXAMPLES_AMONG = 500  # the first households by ID, which is as good as at random
MONTHS_SHOWN = 12


def report(settings: Settings, build: int) -> None:
    with computing(settings, build, "report") as task:
        pg, month = task.pg, task.build.month
        (scores,) = figures.read(pg, tables.figures.detection_scores, build)
        notes = figures.read(pg, tables.figures.notes, build)
        months = [*builds.published_before(pg, month), task.build][-MONTHS_SHOWN:]
        data = ReportData(
            month=month,
            files=deliveries.files(pg, task.build.delivery_id),
            profile=profiles.read(pg, task.build),
            outcomes=checks.of_build(pg, build),
            sizes=figures.household_sizes(pg, build),
            totals=figures.totals(pg, build),
            history=[_counts(pg, each) for each in months],
            examples=_examples(pg, task.build),
            areas=figures.read(pg, tables.figures.areas, build),
            detection_scores=scores,
            household_scores=figures.read(pg, tables.figures.household_scores, build),
            income_figures=figures.read(pg, tables.figures.income_figures, build),
            income_scores=figures.read(pg, tables.figures.income_scores, build),
            household_notes=[row["note"] for row in notes if row["topic"] == "households"],
            income_notes=[row["note"] for row in notes if row["topic"] == "income"],
            cut_is_median=settings.income.cut is None,
        )
        documents.save(pg, build, {documents.REPORT: render(data)})


def _counts(pg: Postgres, build: Build) -> dict[str, Any]:
    events = figures.read(pg, tables.figures.event_counts, build.id)
    changes = {row["event"]: row["events"] for row in events}
    changes |= {name: int(value) for name, value in figures.totals(pg, build.id).items()}
    return figures.household_counts(pg, build.id) | {"month": build.month, "changes": changes}


def _examples(pg: Postgres, build: Build) -> list[list[dict[str, Any]]]:
    """The ties of a few households of different sizes, with their lines numbered from 0."""
    homes = results.households.partition(build.owner).c
    some = sa.select(homes.size, homes.household_id).where(homes.size > 1)
    by_size: dict[int, str] = {}
    for size, household in pg.execute(some.order_by(homes.household_id).limit(EXAMPLES_AMONG)):
        by_size.setdefault(size, household)
    chosen = [by_size[size] for size in sorted(by_size)[:EXAMPLES]]
    table = results.household_ties.partition(build.owner)
    query = table.select().where(table.c.household_id.in_(chosen))
    all_ties = pg.execute(query.order_by(table.c.line_a, table.c.line_b)).all()
    examples = []
    for household in chosen:
        ties = [tie for tie in all_ties if tie.household_id == household]
        lines = sorted({line for tie in ties for line in (tie.line_a, tie.line_b)})
        examples.append([
            {"a": lines.index(tie.line_a), "b": lines.index(tie.line_b)}
            | {"weight": tie.weight, "shared_account": tie.shared_account}
            for tie in ties
        ])  # fmt: skip
    return examples
