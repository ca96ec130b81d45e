"""Draw the month's report and store it with the build."""

from typing import Any

from psycopg.sql import SQL

from hearthline.findings import Profile
from hearthline.graph.sources import define_antennas
from hearthline.report.data import ReportData
from hearthline.report.page import render
from hearthline.settings import Settings
from hearthline.steps.task import Task, computing
from hearthline.warehouse import builds, checks, deliveries, documents, results

EXAMPLES = 6


def report(settings: Settings, build: int) -> None:
    with computing(settings, build, "report") as task:
        pg, month, figures = task.pg, task.build.month, task.build.figures
        earlier = builds.published_before(pg, month)
        data = ReportData(
            month=month,
            files=deliveries.files(pg, task.build.delivery_id),
            profile=Profile.model_validate(figures["profile"]),
            outcomes=checks.of_build(pg, build),
            sizes={int(size): count for size, count in figures["sizes"].items()},
            history=[
                {
                    "month": b.month,
                    "lines": b.figures["lines"],
                    "households": b.figures["households"],
                }
                | b.figures["identity"]
                for b in [*earlier, task.build]
            ],
            homes_by_antenna=_homes_by_antenna(task),
            examples=_examples(task),
            household_figures=figures["detection"],
            income_figures=figures["income"]["figures"],
            income_scores=figures["income"]["scores"],
            notes=figures["household_notes"] + figures["income_notes"],
        )
        documents.save(pg, build, {documents.REPORT: render(data)})


def _homes_by_antenna(task: Task) -> list[dict[str, Any]]:
    define_antennas(task.work, task.sources.deliveries)
    task.work.open("grouping", [task.build.id])
    return task.work.db.sql("""
        SELECT latitude, longitude, count(*) AS households, sum(size)::BIGINT AS lines
        FROM (SELECT household, home_antenna, count(*) AS size FROM grouping GROUP BY ALL)
        JOIN antennas ON antenna = home_antenna
        GROUP BY ALL ORDER BY ALL
    """).to_arrow_table().to_pylist()  # fmt: skip


def _examples(task: Task) -> list[list[dict[str, Any]]]:
    """The ties of a few households of different sizes, with their lines numbered from 0."""
    rows = task.pg.execute(
        SQL("""
            SELECT DISTINCT ON (size)
                (SELECT jsonb_agg(t) FROM {ties} AS t WHERE t.household_id = h.household_id)
            FROM (SELECT * FROM {households} WHERE size > 1 ORDER BY household_id LIMIT 500) AS h
            ORDER BY size, household_id LIMIT %s
        """).format(
            ties=results.partition("household_ties", task.build.id),
            households=results.partition("households", task.build.id),
        ),
        [EXAMPLES],
    )
    examples = []
    for ties in filter(None, (ties for (ties,) in rows)):
        lines = sorted({tie[end] for tie in ties for end in ("line_a", "line_b")})
        examples.append([
            {"a": lines.index(tie["line_a"]), "b": lines.index(tie["line_b"])}
            | {name: tie[name] for name in ("weight", "calls", "nights", "shared_account")}
            for tie in ties
        ])  # fmt: skip
    return examples
