"""The inputs and results of household detection."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.sites import Sites
from hearthline.graph.window import Floats, Int32s
from hearthline.households.scoring import NO_SURVEY

# The pairs worth explaining. `learned` fills every column, and each from `calls` on is that topic's
# part in the pair's log-odds. The other methods give only the tie's `weight`.
LINKS = pa.schema(
    dict.fromkeys(("a", "b"), pa.int32())
    | dict.fromkeys(
        (
            "weight", "probability", "calls", "habits", "contacts", "account", "address", "daytime",
            "places", "trips", "coverage", "last_month", "survey",
        ),
        pa.float32(),
    )
)  # fmt: skip


def links_table(**columns: NDArray) -> pa.Table:
    """A table of `LINKS`, with nulls in the columns that are not given."""
    absent = pa.nulls(len(columns["a"]))
    return pa.table({name: columns.get(name, absent) for name in LINKS.names}).cast(LINKS)


@dataclass(frozen=True)
class Hints:
    """What is known already. Per line, but for the corrections: pairs of lines, oldest first."""

    previous: Int32s  # last month's household; -1 for a new or recycled line
    previous_confidence: Floats
    known: Int32s  # the true household, or -1
    together: Int32s
    apart: Int32s
    previous_antenna: Int32s | None = None  # last month's home antenna in this window, or -1
    lines_merged: Int32s | None = None  # in a window merged by person: how many lines each is

    @classmethod
    def empty(cls, lines: int) -> Self:
        nobody, no_pairs = np.full(lines, -1, np.int32), np.empty((0, 2), np.int32)
        return cls(nobody, np.zeros(lines, np.float32), nobody, no_pairs, no_pairs)

    def line_counts(self) -> Int32s:
        if self.lines_merged is None:
            return np.ones(len(self.previous), np.int32)
        return self.lines_merged


@dataclass(frozen=True)
class Figures:
    """One row about the month's search. None where the method or the feeds give no such figure."""

    method: str
    mean_confidence: float = 0.0
    sites: int = 0
    placeholders: int = 0  # antennas that stand for "unknown"
    taught_by: str | None = None  # the first view of co-training, or "nothing"
    candidates: int | None = None
    expected_f1: float | None = None  # pairwise, estimated without labels
    held_out_f1: float | None = None  # on the known households that were not learned from
    held_out_f1_low: float | None = None  # its 95% interval
    held_out_f1_high: float | None = None
    account_f1: float | None = None  # of billing accounts, on the same households


@dataclass(frozen=True)
class Grouping:
    """A method's answer, before corrections."""

    household: Int32s  # per line
    community: Int32s
    a: Int32s  # the weighted graph, sorted by (a, b); every household is connected in it
    b: Int32s
    weight: Floats
    chance: Floats  # that the pair shares a home
    links: pa.Table
    figures: Figures
    notes: list[str] = field(default_factory=list)
    surveyed: pa.Table = field(default_factory=lambda: NO_SURVEY)


@dataclass(frozen=True)
class Detection:
    household: Int32s  # per line: dense codes, in the order of their first members
    community: Int32s  # per line, and one value in a household
    home_site: Int32s  # likewise: one of `sites`, or -1
    home_antenna: Int32s  # likewise: an antenna of that site, or -1
    moved: NDArray[np.bool_]  # likewise: whether it has left last month's home site for good
    confidence: Floats
    sites: Sites
    ties: pa.Table  # a, b, weight, calls, nights, shared_account: the ties inside households
    links: pa.Table  # with the schema `LINKS`
    figures: Figures
    notes: list[str]
    surveyed: pa.Table  # the survey's held-out lines, with the columns of `NO_SURVEY`
