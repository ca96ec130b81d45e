"""How two builds of one month differ. A trial prints this, and `restatement` judges it."""

from typing import Any

from pydantic import BaseModel

from hearthline.settings.changes import changed_methods
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import figures, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import results

_COMPARED = {
    "members": (results.household_members, ["line", "household_id"]),
    "incomes": (results.line_income, ["line", "category", "band", "likely_high"]),
    "homes": (results.household_income, ["household_id", "category"]),
}


class BuildScores(BaseModel):
    """A build's scores. None means that the month had nothing to measure it on."""

    auc: float | None = None
    calibration_error: float | None = None
    coverage: float | None = None
    lines: int = 0  # the held-out bank clients behind those three
    held_out_f1: float | None = None
    held_out_f1_low: float | None = None
    expected_f1: float | None = None


class Differences(BaseModel):
    """The counts are those of `sql/tables/differences.sql`."""

    revision: int  # of the older build
    settings: dict[str, tuple[Any, Any]]  # each changed key's old and new value
    before: BuildScores
    after: BuildScores
    lines: int
    ids_changed: int = 0
    homes_before: int = 0
    homes_after: int = 0
    homes_split: int = 0  # old homes whose lines are now in several
    homes_merged: int = 0  # new homes that hold lines of several old ones
    low_to_high: int = 0
    high_to_low: int = 0
    categories_gained: int = 0
    categories_lost: int = 0
    bands_changed: int = 0
    likely_high_flipped: int = 0
    homes_flipped: int = 0


def compare_builds(pg: Postgres, work: Workspace, old: Build, new: Build) -> Differences:
    for side, build in (("old", old), ("new", new)):
        for name, (table, columns) in _COMPARED.items():
            work.fetch(f"{side}_{name}", table.scan(build.owner, only=columns))
    (counts,) = work.compute("differences").to_pylist()
    return Differences(
        revision=old.revision,
        settings=changed_methods(old.settings, new.settings),
        before=_scores(pg, old),
        after=_scores(pg, new),
        **counts,
    )


def _scores(pg: Postgres, build: Build) -> BuildScores:
    (households,) = figures.read(pg, tables.figures.detection_scores, build.id)
    segments = figures.read(pg, tables.figures.income_scores, build.id)
    income = next((row for row in segments if row["scope"] == "overall"), {})
    return BuildScores(**households | income)
