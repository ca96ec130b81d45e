"""Detect households with each person's lines merged, and then give the result for every line."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.combining import by_owner
from hearthline.graph.sites import Sites, at_sites
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Int32s, Window
from hearthline.households.detect import detect
from hearthline.households.detection import Detection, Hints
from hearthline.households.fixed_weights import tie_evidence
from hearthline.people.elsewhere import people_elsewhere
from hearthline.people.merge import merge_window
from hearthline.people.persons import People
from hearthline.settings.households import HouseholdSettings

CORRECTIONS = ("together", "apart")


def detect_by_person(
    window: Window, hints: Hints, people: People, settings: HouseholdSettings, sites: Sites
) -> tuple[Detection, NDArray[np.float64]]:
    """`detect` with every argument and result by line, and each line's `people_elsewhere`.

    That is its household's, or NaN if the month's calls can't tell.
    """
    merged = merge_window(window, people).window
    found = detect(merged, hints_by_person(hints, people), settings, sites)
    elsewhere, by_line = side_by_side(
        lambda: people_elsewhere(merged, found.household),
        lambda: detection_by_line(found, people, window),
    )
    if elsewhere is None:
        return by_line, np.full(people.lines, np.nan)
    return by_line, elsewhere[by_line.household]


def hints_by_person(hints: Hints, people: People) -> Hints:
    """A person takes each hint from its main line, or from another line where that has none."""
    if people.count == people.lines:
        return hints

    def with_a(hint: Int32s) -> Int32s:
        main = people.main_lines()
        others = np.flatnonzero((hint >= 0) & (hint[main][people.person] < 0))
        main[people.person[others]] = others
        return main

    remembered = with_a(hints.previous)
    merged = {
        field.name: column[remembered]
        for field in fields(hints)
        if field.name not in CORRECTIONS and (column := getattr(hints, field.name)) is not None
    }
    merged["lines_merged"] = np.bincount(people.person).astype(np.int32)
    merged["known"] = hints.known[with_a(hints.known)]
    for name in CORRECTIONS:
        pairs = people.person[getattr(hints, name)]
        merged[name] = pairs[pairs[:, 0] != pairs[:, 1]]
    return Hints(**merged)


def detection_by_line(found: Detection, people: People, window: Window) -> Detection:
    """`found` is for the merged window, and `window` is the one by line.

    A tie between two persons is told of their main lines. Each other line gets a tie of weight 1
    to its person's main line, so that a household's ties still connect all of it.
    """
    if people.count == people.lines:
        return found
    main = people.main_lines()
    per_person: dict[str, Any] = {
        field.name: column[people.person]
        for field in fields(found)
        if isinstance(column := getattr(found, field.name), np.ndarray)
    }
    others = np.flatnonzero(main[people.person] != np.arange(people.lines)).astype(np.int32)
    a, b = np.sort([others, main[people.person[others]]], axis=0)
    owner = np.full(people.lines, -1, np.int32)  # only these lines' places need grouping by site
    owner[a], owner[b] = a, b
    theirs = replace(window, places=by_owner([window.places], owner, people.lines))
    evidence = tie_evidence(at_sites(theirs, found.sites), a, b)
    own = pa.table({"a": a, "b": b, "weight": np.ones(len(a)), **evidence})
    ties = pa.concat_tables([_of_lines(found.ties, main), own.cast(found.ties.schema)])
    surveyed = found.surveyed.set_column(0, "line", [main[found.surveyed["line"].to_numpy()]])
    links = _of_lines(found.links, main)
    return replace(found, **per_person, ties=ties, links=links, surveyed=surveyed)


def _of_lines(pairs: pa.Table, main: Int32s) -> pa.Table:
    one, other = (main[pairs[end].to_numpy()] for end in "ab")
    ends = np.minimum(one, other), np.maximum(one, other)
    for end, lines in zip("ab", ends, strict=True):
        pairs = pairs.set_column(pairs.column_names.index(end), end, [lines])
    return pairs
