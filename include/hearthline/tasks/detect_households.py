"""Group the month's lines into persons, and the persons into households."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.graph.lookups import Words, codes, positions, words
from hearthline.graph.services import without_services
from hearthline.graph.sites import Sites, at_sites, find_sites
from hearthline.graph.window import Int32s, Window
from hearthline.households.by_person import detect_by_person
from hearthline.households.detection import Detection, Hints
from hearthline.households.succession import at, take
from hearthline.income.line_places import line_places
from hearthline.lifecycle.task import Task, computing, log
from hearthline.people.link import Known, People, find_people
from hearthline.settings import Settings
from hearthline.summaries import roster
from hearthline.summaries.antenna_sites import store_sites
from hearthline.summaries.evidence import read_graph
from hearthline.summaries.persons import read_register, store_people
from hearthline.summaries.sources import Sources, fetch_new_holders
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import figures, tables
from hearthline.warehouse.arrow_types import empty_rows
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner, Scan


def detect_households(settings: Settings, build: int) -> None:
    with computing(settings, build, "detect_households") as task:
        _save_figures(task, *store_groups(task.work, task.sources, settings))


def store_groups(work: Workspace, sources: Sources, settings: Settings) -> tuple[Detection, int]:
    """The task's work, on any store. Returns what it found, and the count of service numbers."""
    store = work.store
    window = read_graph(work, sources, settings).window
    window, services = without_services(window, settings.households)
    keys = window.lines.key
    with ThreadPoolExecutor(1) as beside:  # each of these steps leaves a core free
        locating = beside.submit(_by_site, window)
        fetch_new_holders(work, sources)
        hints, before = _stated_hints(work, sources, keys), _groups_before(work, sources)
        known = _known(work, sources, keys, words(before["key"]), hints.apart)
        sites, by_site = locating.result()
        storing = beside.submit(_store_line_places, store, sources.build, by_site)
        people = find_people(window, known, settings.infers_people(), sites, by_site)
        storing.result()
    del locating, by_site
    store_people(store, sources.build, people)
    hints = _with_last_month(hints, before, people, window)
    found, elsewhere = detect_by_person(window, hints, people, settings.households, sites)

    groups = {
        "key": keys,
        "household": found.household,
        "community": found.community,
        "confidence": found.confidence,
        "home_antenna": take(pa.array(window.antennas.name, pa.string()), found.home_antenna),
        "home_site": take(pa.array(sites.name, pa.string()), found.home_site),
        "moved": found.moved,
        "people_elsewhere": pa.array(elsewhere, mask=np.isnan(elsewhere)),
    }
    store.replace(graph.groups, sources.build, pa.table(groups))
    store.replace(graph.ties, sources.build, _keyed(found.ties, keys))
    store.replace(graph.links, sources.build, _keyed(found.links, keys))
    surveyed = found.surveyed.set_column(0, "key", [keys[found.surveyed["line"].to_numpy()]])
    store.replace(graph.survey_pairs, sources.build, surveyed)
    listed = work.db.table("antennas").to_arrow_table()
    store_sites(store, sources.build, listed, window.antennas.name, sites)
    log.info("%s lines belong to %s people.", f"{people.lines:,}", f"{people.count:,}")
    return found, services


def _by_site(window: Window) -> tuple[Sites, Window]:
    sites = find_sites(window)
    return sites, at_sites(window, sites)


def _store_line_places(store: Store, build: Owner, by_site: Window) -> None:
    rows = line_places(by_site).to_table().append_column("key", [by_site.lines.key])
    store.replace(graph.line_places, build, rows)


def _save_figures(task: Task, found: Detection, services: int) -> None:
    scores = {**vars(found.figures), "service_numbers": services}
    figures.save(task.pg, tables.figures.detection_scores, task.build.id, [scores])
    figures.save_notes(task.pg, task.build.id, "households", found.notes)
    for note in found.notes:
        log.warning("%s", note)
    if found.figures.held_out_f1 is not None:
        log.info(
            "F1 on known households held out: %.3f (the billing account's: %.3f).",
            scores["held_out_f1"],
            scores["account_f1"],
        )


def _keyed(pairs: pa.Table, keys: Words) -> pa.Table:
    """Pairs of nodes `a` and `b` as pairs of keys."""
    for end in "ab":
        pairs = pairs.append_column(f"key_{end}", [keys[pairs[end].to_numpy()]])
    return pairs.drop_columns(["a", "b"])


def _stated_hints(work: Workspace, sources: Sources, keys: Words) -> Hints:
    """From the known households and the corrections."""
    work.fetch("surveys", records.known_households.rows(*sources.deliveries).select())
    work.fetch("stated_corrections", records.corrections.rows(*sources.deliveries).select())
    known, corrections = work.compute("known_households"), work.compute("corrections")
    pairs = np.column_stack([positions(corrections[end], keys) for end in ("low_key", "high_key")])
    present, together = (pairs >= 0).all(axis=1), corrections["together"].to_numpy()
    return replace(
        Hints.empty(len(keys)),
        known=at(codes(known["household"]), positions(keys, known["key"]), -1),
        together=pairs[present & together],
        apart=pairs[present & ~together],
    )


def _groups_before(work: Workspace, sources: Sources) -> pa.Table:
    if not sources.previous:
        return empty_rows(graph.groups)
    wanted = ["key", "household", "confidence", "home_antenna"]
    return work.store.read(graph.groups.scan(sources.previous, only=wanted))


def _known(
    work: Workspace, sources: Sources, keys: Words, keys_before: Words, apart: Int32s
) -> Known:
    store = work.store
    register = None
    if sources.previous:
        barred = words(roster.left_out(store, sources.build))
        register = read_register(store, sources.previous, keys_before).without(barred)
    (lines,) = graph.lines.scan(sources.build, only=["key", "person"]).parts
    stated = store.read(Scan([lines.where(lines.selected_columns.person.is_not(None))]))
    recycled = work.db.sql("SELECT key FROM new_holders WHERE recycled").to_arrow_table()
    return Known(
        register,
        stated=at(words(stated["person"]), positions(keys, stated["key"]), 0),
        recycled=positions(keys, recycled["key"]) >= 0,
        apart=apart,
    )


def _with_last_month(hints: Hints, before: pa.Table, people: People, window: Window) -> Hints:
    """A new number takes over what its old number had, and a recycled one starts with nothing."""
    row = people.rows_before(words(before["key"]))
    antenna = pc.index_in(before["home_antenna"], pa.array(window.antennas.name, pa.string()))
    return replace(
        hints,
        previous=at(before["household"].to_numpy(), row, -1),
        previous_confidence=at(before["confidence"].to_numpy(), row, 0),
        previous_antenna=at(antenna.fill_null(-1).to_numpy(), row, -1),
    )
