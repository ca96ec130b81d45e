"""Run the income papers' comparison on a published month, and store it for analysts."""

from collections.abc import Callable
from datetime import date
from typing import Any

from hearthline.graph.groups import dense_codes
from hearthline.graph.sites import at_sites, find_sites
from hearthline.income.line_places import line_places
from hearthline.income.papers import compare as papers
from hearthline.settings import Settings
from hearthline.steps.published import published_evidence
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect


def compare(
    settings: Settings, month: date, progress: Callable[[str], None]
) -> list[dict[str, Any]]:
    with connect(settings) as pg:
        build = builds.published(pg, month)
        with published_evidence(settings, pg, build) as (work, evidence):
            household = dense_codes(
                work.read("grouping", build.id, "household")["household"].to_numpy()
            )
    places = line_places(at_sites(evidence.window, find_sites(evidence.window)))
    rows = papers.compare(
        evidence.window, evidence.clients, household, places, settings.income, progress
    )
    with connect(settings) as pg:
        builds.add_figures(pg, build.id, comparison=rows)
    return rows
