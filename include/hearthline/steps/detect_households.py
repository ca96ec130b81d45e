"""Group the month's lines into households."""

import numpy as np
import pyarrow as pa

from hearthline.graph.gather import Evidence, codes
from hearthline.graph.lookups import positions
from hearthline.graph.sources import define_people
from hearthline.households.detect import Hints, detect
from hearthline.queries import query
from hearthline.settings import Settings
from hearthline.steps.evidence import evidence_of
from hearthline.steps.task import Task, computing, log
from hearthline.warehouse import builds


def detect_households(settings: Settings, build: int) -> None:
    with computing(settings, build, "detect_households") as task:
        evidence = evidence_of(task)
        window, keys = evidence.window, evidence.window.lines.key
        found = detect(window, _hints(task, evidence), settings.households)
        antenna = pa.array(found.home_antenna, mask=found.home_antenna < 0)
        grouping = {
            "key": keys,
            "household": found.household,
            "community": found.community,
            "confidence": found.confidence,
            "home_antenna": pa.array(window.antennas.name, pa.string()).take(antenna),
        }
        task.work.write("grouping", build, pa.table(grouping))
        task.work.write("ties", build, found.ties)
        links = found.links.drop_columns(["a", "b"])
        for end in "ab":
            links = links.append_column(f"key_{end}", pa.array(keys[found.links[end].to_numpy()]))
        task.work.write("links", build, links)
        figures = {**found.figures, "service_numbers": evidence.services}
        builds.add_figures(task.pg, build, detection=figures, household_notes=found.notes)
        if "held_out_f1" in figures:
            log.info(
                "F1 on known households held out: %.3f (the billing account's: %.3f).",
                figures["held_out_f1"],
                figures["account_f1"],
            )


def _hints(task: Task, evidence: Evidence) -> Hints:
    work, sources, keys = task.work, task.sources, evidence.subscribers["key"]

    def by_line(rows: pa.Table, values: np.ndarray, absent: float) -> np.ndarray:
        """The values of the rows, at their subscribers' places."""
        return np.append(values, absent).astype(values.dtype)[positions(keys, rows["key"])]

    define_people(work, sources)
    work.open("known_households", sources.deliveries.values(), view="surveys")
    work.open("corrections", sources.deliveries.values(), view="stated_corrections")
    known = work.db.sql(query("known_households")).to_arrow_table()
    corrections = work.db.sql(query("corrections")).to_arrow_table()
    pairs = np.column_stack([positions(corrections[end], keys) for end in ("lo", "hi")])
    present, together = (pairs >= 0).all(axis=1), corrections["together"].to_numpy()
    hints = Hints.empty(len(keys))
    previous, confidence = hints.previous, hints.previous_confidence
    if sources.previous is not None:
        before = work.read("grouping", sources.previous, "key", "household", "confidence")
        recycled = work.db.sql("SELECT key FROM people WHERE recycled").to_arrow_table()["key"]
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
