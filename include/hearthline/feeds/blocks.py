"""What every kind of file is read into: its first rows, and then blocks of raw cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

HEAD_ROWS = 100

_FOOTER = re.compile(
    r"\W*((grand )?totals?|sum|trailer|trl|eof|end of (file|report)|\d+ rows?( \w+)?)"
    r"([\s,;|:=\")].*|\.)?|```",
    re.IGNORECASE,
)

Row = tuple[int, list[str]]  # a line number and its cells


class CutShort(Exception):
    """The file ends before its format says that it should."""


class Unreadable(Exception):
    """Why a file cannot be read, in words that quote none of it."""


@dataclass(frozen=True)
class Head:
    """A file's first rows that are not blank, under one delimiter or on one sheet."""

    rows: list[Row]
    delimiter: str | None = None
    sheet: str | None = None


class Shape(BaseModel, frozen=True):
    """Where the table lies in a file, and which of its columns are read."""

    delimiter: str | None
    sheet: str | None
    lines_above: int
    header: list[str]
    fields: dict[str, list[int]]
    filters: dict[str, int] = {}
    # For incomes side by side: how many months before the delivery's, or which month, each is.
    income_months: list[int | str] = []

    @property
    def used(self) -> list[int]:
        return sorted({*self.filters.values()}.union(*self.fields.values()))


@dataclass
class Block:
    """Consecutive rows. Line numbers count from 1 within the block, which spans `span` lines."""

    cells: dict[int, pa.Array]
    lines: np.ndarray
    span: int
    broken: list[tuple[int, str]] = field(default_factory=list)
    # The last line, when the file stops there without a line end, and if that line looks cut.
    open_line: int | None = None
    looks_cut: bool = False
    # Once incomes side by side are unpivoted: which of them each row came from.
    income_columns: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> None:
        self.cells = {column: cells.take(rows) for column, cells in self.cells.items()}
        self.lines = self.lines[rows]


def block_of(rows: Sequence[Row], shape: Shape, span: int) -> Block:
    """Turn rows into columns, setting aside those of another width than the header."""
    width = len(shape.header)
    filled = [(line, cells) for line, cells in rows if not is_blank(cells)]
    whole = [(line, cells) for line, cells in filled if len(cells) == width]
    return Block(
        {at: pa.array([cells[at] for _, cells in whole], pa.string()) for at in shape.used},
        np.array([line for line, _ in whole], np.int64),
        span,
        [(line, wrong_width(len(cells), width)) for line, cells in filled if len(cells) != width],
    )


def wrong_width(found: int, expected: int) -> str:
    return f"has {found} columns where the header has {expected}"


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def above_footer(lines: Sequence[str]) -> int:
    """How many of a file's last lines come before its totals, trailer or closing blank lines."""
    count = len(lines)
    while count and (
        not lines[count - 1].strip(" \t\r\n,;|\x1a") or _FOOTER.fullmatch(lines[count - 1].strip())
    ):
        count -= 1
    return count
