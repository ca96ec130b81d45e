"""The types shared by all file formats: a file's first rows, and blocks of its raw cells."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

Row = tuple[int, list[str]]  # a line number and its cells


class CutShort(Exception):
    """The file ends before its format says that it should."""


class Unreadable(Exception):
    """Why a file cannot be read, in words that quote none of it."""


@dataclass(frozen=True)
class Dialect:
    """How a file's rows are cut into cells. Parquet needs none of these."""

    delimiter: str | None = None
    sheet: str | None = None
    widths: tuple[int, ...] = ()  # of fixed-width columns, in characters


@dataclass(frozen=True)
class Head:
    """A file's first rows in one dialect. `underlined` is the line above a row of dashes."""

    dialect: Dialect
    rows: list[Row]
    underlined: int | None = None


@dataclass(frozen=True)
class Shape:
    """Where the table lies in a file, and which columns, by position, give each field."""

    head: Head
    lines_above: int
    header: list[str]
    # The header as the file writes it, and any row of types. They may be repeated further down.
    headings: list[list[str]]
    # Folders like `kind=sms/` are columns too, numbered after the file's own.
    partitions: dict[str, str] = field(default_factory=dict)
    fields: dict[str, list[int]] = field(default_factory=dict)
    # The columns that the layout's `keep`, `skip` and `sql` name.
    named: dict[str, int] = field(default_factory=dict)
    # For incomes side by side: how many months before the delivery's, or which month, each is.
    income_months: list[int | str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in [*self.header, *self.partitions]]

    @property
    def used(self) -> list[int]:
        return sorted({*self.named.values()}.union(*self.fields.values()))

    @property
    def stored(self) -> list[int]:
        """The used columns that are in the file itself."""
        return [at for at in self.used if at < len(self.header)] or [0]


@dataclass
class Block:
    """Consecutive rows: their cells by column, their line numbers, and how many cells each has."""

    cells: dict[int, pa.Array]
    lines: np.ndarray
    widths: np.ndarray
    last_line: int
    # Whether the file stops after this block without a line end, and whether that looks like a cut.
    is_open: bool = False
    looks_cut: bool = False

    def keep(self, rows: np.ndarray) -> None:
        if not rows.all():
            self.cells = {at: cells.filter(rows) for at, cells in self.cells.items()}
            self.lines, self.widths = self.lines[rows], self.widths[rows]


def wrong_width(found: int, shape: Shape) -> str:
    return f"has {found} columns where the header has {len(shape.header)}"
