"""Estimate each line's and household's income, and fill their tables."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hearthline.graph.lookups import codes
from hearthline.graph.services import without_services
from hearthline.income.by_person import estimate_by_person
from hearthline.income.estimate import Estimate
from hearthline.income.line_places import LinePlaces
from hearthline.lifecycle.task import computing
from hearthline.report.breakdowns import LineFacts, save_breakdowns
from hearthline.settings import Settings
from hearthline.summaries.evidence import as_clients, read_graph, read_incomes
from hearthline.summaries.persons import read_people
from hearthline.summaries.published import read_keyed
from hearthline.summaries.roster import in_order_of
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import figures, tables
from hearthline.warehouse.tables import graph, results

ROOMY_GB = 4  # from this memory setting on, the model fits two folds at a time
# The columns of `edges` that the model reads.
EDGE_COUNTS = (
    "calls_ab", "calls_ba", "texts_ab", "texts_ba", "seconds_ab", "seconds_ba", "night", "work",
    "weekend",
)  # fmt: skip


def infer_income(settings: Settings, build: int) -> None:
    with computing(settings, build, "infer_income") as task:
        found, lines = store_income(task.work, task.sources, settings)
        save_breakdowns(task.pg, task.store, task.build, found, lines, settings)
        for small, values in (
            (tables.figures.income_cuts, [{"cut": found.cut, "bands": found.bands}]),
            (tables.figures.income_thresholds, found.thresholds),
            (tables.figures.income_figures, found.figures),
        ):
            figures.save(task.pg, small, build, values)
        figures.save_notes(task.pg, build, "income", found.notes)


def store_income(
    work: Workspace, sources: Sources, settings: Settings
) -> tuple[Estimate, LineFacts]:
    """The task's work, on any store."""
    store = work.store
    with ThreadPoolExecutor(1) as beside:  # numbering the graph's pairs leaves a core free
        incomes = beside.submit(read_incomes, work.for_another_thread(), sources, settings)
        wanted = "household_id", *settings.pass_through
        housed = beside.submit(read_keyed, store, results.household_members, sources.build, *wanted)
        placed = beside.submit(store.read, graph.line_places.scan(sources.build))
        stored = read_graph(work, sources, settings, with_places=False, counts=EDGE_COUNTS)
    window, _ = without_services(stored.window, settings.households)
    clients, keys = as_clients(incomes.result(), stored.node_keys), window.lines.key
    customers = stored.customers
    members, places = (in_order_of(keys, rows.result()) for rows in (housed, placed))
    del stored, incomes, housed, placed
    household = codes(members["household_id"])
    frugal = settings.memory_gb < ROOMY_GB
    people = read_people(store, sources.build, keys, window.former.lines.key)
    found = estimate_by_person(
        window,
        clients,
        people,
        household,
        LinePlaces.from_table(places),
        settings.income,
        frugal,
    )

    one_member = np.empty(len(found.households), np.int64)
    one_member[household] = np.arange(len(household))
    ids = members["household_id"].take(one_member)
    for table, rows in (
        (results.line_income, found.lines.append_column("line", members["line"])),
        (results.household_income, found.households.append_column("household_id", ids)),
        (graph.income_evidence, found.evidence.append_column("key", [keys])),
    ):
        store.replace(table, sources.build, rows)
    accounts = window.lines.account
    return found, LineFacts(keys, household, people.person, accounts, customers, members)
