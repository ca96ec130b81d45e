"""Group the month's lines into households."""

import numpy as np
import pyarrow as pa

from hearthline.graph.lookups import Words, codes, positions
from hearthline.graph.services import without_services
from hearthline.graph.sites import at_sites
from hearthline.households.detect import Hints, detect
from hearthline.income.line_places import line_places
from hearthline.lifecycle.task import computing, log
from hearthline.settings import Settings
from hearthline.summaries.evidence import read_graph
from hearthline.summaries.sources import Sources, fetch_new_holders
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import figures, tables
from hearthline.warehouse.tables import graph, records


def detect_households(settings: Settings, build: int) -> None:
    with computing(settings, build, "detect_households") as task:
        sources, store = task.sources, task.store
        window = read_graph(task.work, sources, settings).window
        window, services = without_services(window, settings.households)
        keys = window.lines.key
        found = detect(window, _hints(task.work, sources, keys), settings.households)
        antenna = pa.array(found.home_antenna, mask=found.home_antenna < 0)
        groups = {
            "key": keys,
            "household": found.household,
            "community": found.community,
            "confidence": found.confidence,
            "home_antenna": pa.array(window.antennas.name, pa.string()).take(antenna),
        }
        store.replace(graph.groups, sources.build, pa.table(groups))
        store.replace(graph.ties, sources.build, _keyed(found.ties, keys))
        store.replace(graph.links, sources.build, _keyed(found.links, keys))
        places = line_places(at_sites(window, found.sites)).to_table()
        store.replace(graph.line_places, sources.build, places.append_column("key", [keys]))

        scores = {**vars(found.figures), "service_numbers": services}
        scores = {n: v for n, v in scores.items() if n in tables.figures.detection_scores.c}
        figures.save(task.pg, tables.figures.detection_scores, build, [scores])
        figures.save_notes(task.pg, build, "households", found.notes)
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


def _hints(work: Workspace, sources: Sources, keys: Words) -> Hints:
    def by_line(rows: pa.Table, values: np.ndarray, absent: float) -> np.ndarray:
        """The values of the rows, at their subscribers' places."""
        return np.append(values, absent).astype(values.dtype)[positions(keys, rows["key"])]

    fetch_new_holders(work, sources)
    work.fetch("surveys", records.known_households.rows(*sources.deliveries).select())
    work.fetch("stated_corrections", records.corrections.rows(*sources.deliveries).select())
    known, corrections = work.compute("known_households"), work.compute("corrections")
    pairs = np.column_stack([positions(corrections[end], keys) for end in ("low_key", "high_key")])
    present, together = (pairs >= 0).all(axis=1), corrections["together"].to_numpy()
    hints = Hints.empty(len(keys))
    previous, confidence = hints.previous, hints.previous_confidence
    if sources.previous:
        wanted = ["key", "household", "confidence"]
        before = work.store.read(graph.groups.scan(sources.previous, only=wanted))
        recycled = work.db.sql("SELECT key FROM new_holders WHERE recycled").to_arrow_table()["key"]
        before = before.filter(positions(before["key"], recycled) < 0)
        previous = by_line(before, before["household"].to_numpy(), -1)
        confidence = by_line(before, before["confidence"].to_numpy(), 0)
    return Hints(
        previous=previous,
        previous_confidence=confidence,
        known=by_line(known, codes(known["household"]), -1),
        together=pairs[present & together],
        apart=pairs[present & ~together],
    )
