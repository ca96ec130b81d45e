"""The first rows of a file in an unknown layout, as columns, and what kind of value each holds."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from hearthline.feeds import sources, times
from hearthline.feeds.blocks import Head, Shape
from hearthline.feeds.headers import TYPE_OR_UNIT, monthly_incomes, plain
from hearthline.feeds.numbers import decimal_mark, parse_numbers
from hearthline.feeds.phone_numbers import PHONE_LIKE
from hearthline.feeds.texts import floats, matching, present, tidy, without_placeholders
from hearthline.onboarding.vocabulary import is_column_name
from hearthline.settings.feeds import FeedOptions

SAMPLE_ROWS = 5000
MOST_COLUMNS = 300
MOST = 0.8  # a column is of a kind if this share of its values is. Chosen, to allow for stray ones.
# Times that the reader takes for other years, unless it is given their format.
_YEAR_FIRST = ("%y/%m/%d %H:%M:%S", "%y-%m-%d %H:%M:%S", "%y%m%d%H%M%S", "%y%m%d %H%M%S")
_KINDS = {
    "clock": r"([01]\d|2[0-3])[0-5]\d[0-5]\d|\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?",
    "phone": PHONE_LIKE,
    "integer": r"-?\d{1,15}",
    "decimal": r"[-($€£]*\d[\d.,' ]*([eE][+-]?\d+)?\)?",
    "key": r"[0-9A-Za-z+/=_-]{12,}|[A-Za-z_-]*\d[\w-]*",
}
# What no header holds: a number, a long run of digits, a digest or an email address.
_VALUE = re.compile(r"[\W\d]+|.*(\d{4}|\d\d:\d\d|@).*|(?=.*\d)[0-9A-Za-z+/=]{22,}|[0-9a-fA-F]{8,}")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array  # text, which is never printed
    kind: str  # "time", "date", one of `_KINDS`, "word" or "empty"

    @cached_property
    def values(self) -> list[str]:
        return self.cells.drop_null().to_pylist()

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN where a cell holds none."""
        return floats(parse_numbers(self.cells, decimal_mark(self.cells) or "."))


@dataclass(frozen=True)
class Sample:
    columns: list[Column]
    has_header: bool  # if not, the columns are named column_1, column_2 and so on
    ragged: bool
    sheet: str | None  # if the workbook has several


def read_sample(path: Path, month: date) -> Sample | None:
    """None unless the file holds a table. Raises what `sources.reading` turns into a refusal."""
    heads = sources.heads(path, FeedOptions())
    if not heads:
        return None
    head = max(heads, key=_table_size)
    width = _usual_width(head)
    # A title has fewer filled cells than the table's rows.
    filled = [sum(bool(cell.strip()) for cell in row) for _, row in head.rows]
    first = next(at for at, count in enumerate(filled) if 2 * count > np.median(filled))
    rows = [row for _, row in head.rows[first:]]
    # A row of group names may stand above the header.
    if len(rows) > 2 and any(map(is_column_name, rows[1])) and _is_header(rows[1], rows[2:]):
        first += 1
    (line, top), below = head.rows[first], head.rows[first + 1 :]
    if width > MOST_COLUMNS or re.search("[\0\ufffd]", "".join(top)):
        return None
    if below and all(TYPE_OR_UNIT.fullmatch(cell.strip() or "-") for cell in below[0][1]):
        line, below = below[0][0], below[1:]
    is_parquet = head.dialect.delimiter is None
    has_header = is_parquet or _is_header(top, [row for _, row in below])
    numbered = [f"column_{at + 1}" for at in range(width)]
    names = [cell.strip() for cell in top] if has_header else numbered
    names = (names + [""] * width)[:width]
    shape = Shape(head, line if has_header else 0, names, [top] if has_header else [])
    shape.fields["all"] = list(range(width))
    with closing(sources.blocks(path, shape, FeedOptions())) as blocks:
        block = next((work() for work in blocks), None)
    if block is None:
        return None
    whole = np.flatnonzero(block.widths >= width)
    taken = whole[:: len(whole) // SAMPLE_ROWS + 1]
    columns = [_column(name, block.cells[at].take(taken), month) for at, name in enumerate(names)]
    sheet = head.dialect.sheet if len(heads) > 1 else None
    named = [column for column in columns if plain(column.name)]
    return Sample(named, has_header, bool((block.widths > width).any()), sheet)


def time_format(cells: pa.Array, month: date) -> str | None:
    """The format of times that start with a two-digit year, if that puts them near the month."""
    cells = cells.drop_null()[:200]
    if _near(_read_times(cells).seconds, month):
        return None
    fitting = (f for f in _YEAR_FIRST if _near(times.parse_with_format(cells, f).seconds, month))
    return next(fitting, None)


def has_offsets(cells: pa.Array) -> bool:
    return not np.isnan(_read_times(cells.drop_null()[:200]).offsets).all()


def _usual_width(head: Head) -> int:
    return Counter(len(row) for _, row in head.rows).most_common(1)[0][0]


def _table_size(head: Head) -> tuple[bool, int]:
    """The right delimiter cuts most rows into the same number of cells, and into the most."""
    width = _usual_width(head)
    return width > 1, width * sum(len(row) == width for _, row in head.rows)


def _is_header(top: list[str], rows: list[list[str]]) -> bool:
    """A header's cells are printed, so a row that may be somebody's record must not pass."""
    months = monthly_incomes(top)
    labels = [cell.strip() for at, cell in enumerate(top) if len(months) < 2 or at not in months]
    if any(_VALUE.fullmatch(label) for label in labels):
        return False
    columns = {at: [row[at].strip() for row in rows if at < len(row)] for at in range(len(top))}
    if any(top[at].strip() in filter(None, cells) for at, cells in columns.items()):
        # Joined files repeat their whole header. A single cell that recurs is a value.
        return top in rows and any(map(is_column_name, top))
    # A record would have digits where the rows below it have them.
    over_numbers = [
        top[at]
        for at, cells in columns.items()
        if sum(bool(re.search(r"\d", cell)) for cell in cells) > MOST * sum(map(bool, cells))
    ]
    words = without_placeholders(tidy(pa.array(over_numbers, pa.string())))
    unlike = int(matching(words, r"\D+", present(words)).sum())
    return unlike >= 2 or (any if unlike else all)(map(is_column_name, filter(None, labels)))


def _column(name: str, cells: pa.Array, month: date) -> Column:
    try:
        cells = without_placeholders(tidy(cells))
    except pa.ArrowException:  # a Parquet column of lists or of bytes
        cells = pa.nulls(len(cells), pa.string())
    return Column(name, cells, _kind(cells.drop_null()[:200], month))


def _kind(values: pa.Array, month: date) -> str:
    if not len(values):
        return "empty"
    seconds = _read_times(values).seconds
    # A run of digits is a time only if it lies near the month. Otherwise it may be a number.
    is_number = matching(values, r"\d{1,5}([.,]\d+([eE][+-]?\d+)?)?|\d{9,}").mean() > MOST
    is_short = matching(values, r"\d{1,5}").mean() > MOST
    if not is_short and (
        _near(seconds, month) if is_number else np.isfinite(seconds).mean() > MOST
    ):
        return "time" if np.nan_to_num(seconds % times.DAY).any() else "date"
    if matching(values, r"\d{12}").mean() > MOST and time_format(values, month):
        return "time"
    return next((k for k, like in _KINDS.items() if matching(values, like).mean() > MOST), "word")


def _read_times(values: pa.Array) -> times.Times:
    both = (times.parse_any(values, day_first) for day_first in (True, False))
    return max(both, key=lambda found: np.isfinite(found.seconds).sum())


def _near(seconds: np.ndarray, month: date) -> bool:
    days = np.abs(seconds - times.seconds_of(month)) / times.DAY
    return bool(len(days) and (days < 360).mean() > MOST)
