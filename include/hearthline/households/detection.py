"""What goes into a search for households besides the window, and what comes out."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.window import Int32s

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Hints:
    """What is known already. Per line, but for the corrections: pairs of lines, oldest first."""

    previous: Int32s  # last month's household; -1 for a new or recycled line
    previous_confidence: Floats
    known: Int32s  # the true household, or -1
    together: Int32s
    apart: Int32s

    @classmethod
    def empty(cls, lines: int) -> Self:
        nobody, no_pairs = np.full(lines, -1, np.int32), np.empty((0, 2), np.int32)
        return cls(nobody, np.zeros(lines, np.float32), nobody, no_pairs, no_pairs)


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
    figures: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Detection:
    household: Int32s  # per line: dense codes, in the order of their first members
    community: Int32s  # per line, and one value in a household
    home_antenna: Int32s  # likewise; -1 for none
    confidence: Floats
    ties: pa.Table  # a, b, weight, calls, nights, shared_account: the ties inside households
    links: pa.Table  # a, b and what `explain_pair` needs: the pairs worth explaining
    figures: dict[str, Any]
    notes: list[str]
