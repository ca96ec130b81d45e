"""Run the income papers' comparison on a published month, and store it for analysts."""

from collections.abc import Callable
from datetime import date
from typing import Any

from hearthline.commands.published_graph import published_graph
from hearthline.graph.groups import dense_codes
from hearthline.graph.sites import at_sites, find_sites
from hearthline.income.by_person import merge_clients
from hearthline.income.line_places import line_places
from hearthline.income.papers import compare as papers
from hearthline.people.merge import merge_window
from hearthline.settings import Settings
from hearthline.summaries.evidence import as_clients, read_incomes
from hearthline.summaries.persons import read_people
from hearthline.summaries.roster import in_order_of
from hearthline.warehouse import builds, figures, tables
from hearthline.warehouse.connection import connect


def compare(
    settings: Settings, month: date, progress: Callable[[str], None]
) -> list[dict[str, Any]]:
    with connect(settings) as pg:
        build = builds.published(pg, month)
        with published_graph(settings, pg, build) as (work, sources, graph):
            window = graph.window
            clients = as_clients(read_incomes(work, sources, settings), graph.node_keys)
            groups = work.store.read(tables.graph.groups.scan(build.owner))
            people = read_people(work.store, build.owner, window.lines.key, window.former.lines.key)
    household = dense_codes(in_order_of(window.lines.key, groups)["household"].to_numpy())
    # By person, so that no client's label reaches its own score through its other line.
    merged = merge_window(window, people)
    window, household = merged.window, household[people.main_lines()]
    clients = merge_clients(clients, people, merged).clients
    places = line_places(at_sites(window, find_sites(window)))
    rows = papers.compare(window, clients, household, places, settings.income, progress)
    with connect(settings) as pg:
        figures.save(pg, tables.figures.income_comparison, build.id, rows)
    return rows
