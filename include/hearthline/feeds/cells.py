"""A block's cells as typed fields, keeping account of the rows that cannot be read."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import numbers, times
from hearthline.feeds.blocks import Block, Shape, wrong_width
from hearthline.feeds.extract import Extract
from hearthline.feeds.pseudonyms import Hasher, hasher
from hearthline.feeds.selecting import parse_sql, select
from hearthline.feeds.texts import (
    floats,
    keyword,
    lengths,
    map_distinct,
    mask,
    matching,
    present,
    text_buffers,
    tidy,
    without,
    without_placeholders,
)
from hearthline.months import add_months
from hearthline.settings.feeds import Layout, ReadingSettings

KEPT, FILTERED = 0, -1
LONGEST_VALUE = 10_000  # bytes
_EARLIEST, _LATEST = (times.seconds_of(date(year, 1, 1)) for year in (1990, 2100))
_TIME_CURES = "`date_order`, `time_format` or `sql` in a layout can say how it is written"


@dataclass(frozen=True)
class Plan:
    """All that is known about a file before a block of it is read."""

    extract: Extract
    shape: Shape
    layout: Layout
    constants: dict[str, str]
    month: date | None  # the delivery's, if that is known
    settings: ReadingSettings
    barred: frozenset[int]
    # What the first block showed of each field's spelling. Later blocks follow it.
    habits: dict[str, object] = field(default_factory=dict)

    def hasher(self) -> Hasher:
        """An opt-out reaches months that hold the number under a former spelling too."""
        is_opt_out = self.extract.feed == "opt_out"
        return hasher(self.settings, self.layout.phone_region, self.barred, is_opt_out)


class Cells:
    """The rows of a block that the layout selects.

    Each row's `fate` is KEPT, FILTERED, or the number from 1 of its first fault in `_reasons`.
    """

    def __init__(self, block: Block, plan: Plan, first: bool) -> None:
        self.plan, self.name, self.first = plan, plan.extract.name, first
        self.habits = plan.habits if first else dict(plan.habits)
        shape, selected = plan.shape, select(block, plan.shape, plan.layout)
        whole = block.widths == len(shape.header)
        if plan.layout.ragged:
            whole = block.widths > shape.stored[-1]
        # A row too short to have the column that `keep` tests is broken, not of another type.
        tested = [shape.named[name] for name in plan.layout.keep]
        wanted = selected.wanted | (block.widths <= max({*tested} & {*shape.stored}, default=-1))
        self.left_out = int(np.count_nonzero(~wanted))
        self._broken = block.lines[wanted & ~whole], block.widths[wanted & ~whole]
        rows, self._fields = np.flatnonzero(wanted & whole), selected.fields
        if len(rows) < len(whole):
            self._fields = {name: values.take(rows) for name, values in self._fields.items()}
        if shape.income_months:
            rows = rows[self._unpivot(len(rows))]
        self._lines, self.fate = block.lines[rows], np.zeros(len(rows), np.int8)
        self._reasons: list[str] = []
        for name, failed in selected.failed.items():
            self.reject(failed[rows], f"sql.{name} fails on this row")

    def _unpivot(self, count: int) -> np.ndarray:
        """Make a row of each of the incomes side by side that is filled. Returns whose each is."""
        columns = range(len(self.plan.shape.income_months))
        incomes = pa.concat_arrays([tidy(self._fields.pop(f"income {n}")) for n in columns])
        filled = np.flatnonzero(present(without_placeholders(incomes)))
        self.income_columns, rows = np.divmod(filled, max(count, 1))
        self._fields = {name: values.take(rows) for name, values in self._fields.items()}
        self._fields["income"] = incomes.take(filled)
        return rows

    def __len__(self) -> int:
        return len(self.fate)

    def has(self, name: str) -> bool:
        return name in self._fields or name in self.plan.constants

    def reject(self, rows: np.ndarray, reason: str) -> None:
        """A reason that starts with a field's name gains the name of the file's own column."""
        if rows.any():
            name, _, problem = reason.partition(" ")
            columns = self.columns_of(name)
            if columns and columns != [name] and (name != "income" or len(columns) == 1):
                reason = f"{name} (column {' + '.join(columns)}) {problem}"
            self._reasons.append(reason)
            self.fate[rows & (self.fate == KEPT)] = len(self._reasons)

    def columns_of(self, name: str) -> list[str]:
        """The names of the file's columns that a field is read from."""
        shape, sql = self.plan.shape, self.plan.layout.sql
        named = [shape.named[each] for each in parse_sql(sql[name])[1]] if name in sql else []
        return [shape.names[at] for at in named or shape.fields.get(name, [])]

    def rejects(self, most: int) -> tuple[int, list[tuple[int, str]]]:
        """How many rows are rejected, and the line numbers and reasons of the first."""
        faulty, (lines, widths) = np.flatnonzero(self.fate > KEPT), self._broken
        cure = "; set `ragged` if rows may vary" if self.plan.layout.header else ""
        found = [
            (int(self._lines[row]), self._reasons[self.fate[row] - 1]) for row in faulty[:most]
        ]
        for line, width in zip(lines[:most].tolist(), widths, strict=False):
            found.append((line, wrong_width(width, self.plan.shape) + cure))
        return len(faulty) + len(lines), sorted(found)[:most]

    def line_number(self, row: int) -> int:
        return int(self._lines[row])

    def require(self, name: str, values: pa.Array) -> pa.Array:
        if values.null_count:
            self.reject(~present(values), f"{name} is empty")
        return values

    def refusal(self, problem: str, option: str) -> Refusal:
        where = f"[feeds.{self.plan.layout.feed}] in hearthline.toml"
        return Refusal(f"{self.name}: {problem}. Set {option} under {where}.")

    def verbatim(self, name: str) -> pa.Array:
        """The field's text, without padding."""
        if name not in self._fields:
            constant = self.plan.constants.get(name)
            return pa.repeat(constant, len(self)) if constant else pa.nulls(len(self), pa.string())
        texts = tidy(self._fields[name])
        if (sizes := lengths(texts)).max(initial=0) > LONGEST_VALUE:
            raise Refusal(
                f"{self.name}: {name} on line {self._lines[sizes.argmax()]:,} is longer than "
                f"{LONGEST_VALUE:,} bytes, which is the limit. Mend the file or have it sent again."
            )
        if text_buffers(texts)[1].max(initial=0) > 127:
            garbled = mask(pc.match_substring(texts, "\ufffd"))
            self.reject(garbled, f"{name} is not UTF-8; save the file so, or set `encoding`")
        return texts

    def text(self, name: str) -> pa.Array:
        """The same, where words like NULL mean no value."""
        texts = self.verbatim(name)
        return without_placeholders(texts) if self.has(name) else texts

    def identifier(self, name: str) -> pa.Array:
        """Text that names something, mended or rejected where a tool took it for a number."""
        texts = self.text(name)
        if not (text_buffers(texts)[1] == ord(".")).any():
            return texts
        rounded = matching(texts, r"\d\.\d+[eE]\+\d+")
        self.reject(rounded, f"{name} was rounded by a spreadsheet; save the column as text")
        return pc.replace_substring_regex(texts, r"^(\+?\d+)\.0$", r"\1")

    def word(self, name: str, meanings: dict[str, int], other: int | None = None) -> np.ndarray:
        """The meaning of each keyword: 0 if it is empty. An unknown one is `other` or a reject."""
        unknown = -1 if other is None else other
        coded = map_distinct(
            self.text(name), lambda t: meanings.get(keyword(t), unknown), pa.int8()
        )
        codes = coded.fill_null(0).to_numpy()
        cure = f"map its codes with `values.{name}` in a layout, or drop their rows with `skip`"
        self.reject(codes < 0, f"{name} is none of {', '.join(meanings)}; {cure}")
        return codes

    def number(self, name: str, low: float, high: float) -> pa.Array:
        """Null if empty or rejected."""
        values = self._typed(name)
        if values is not None and pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values.cast(pa.float64()))
        elif values is not None and pa.types.is_duration(values.type):
            values = values.cast(pa.duration("s"), safe=False).cast(pa.int64()).cast(pa.float64())
        elif values is not None and not pa.types.is_temporal(values.type):
            values = values.cast(pa.float64(), safe=False)
        else:
            texts = self.text(name)
            values = numbers.parse_numbers(texts, self._decimal_mark(name, texts, high >= 1000))
            self.reject(present(texts) & ~present(values), f"{name} is not a number")
        found = floats(values)
        wrong = present(values) & ~((found >= low) & (found <= high))
        self.reject(wrong, f"{name} is out of range")
        return without(values, wrong)

    def _decimal_mark(self, name: str, texts: pa.Array, thousands: bool) -> str:
        mark = self.plan.layout.decimal or self.habits.get(name)
        data = text_buffers(texts)[1]
        commas = (data == ord(",")).any()
        if mark or not (commas or (data == ord(".")).any()):
            return str(mark or ".")
        if mark := numbers.decimal_mark(texts):
            self.habits[name] = mark
            return mark
        if not thousands:
            return "," if commas else "."
        if self.plan.shape.head.dialect.delimiter not in (",", None) and numbers.reads_either_way(
            texts
        ):
            raise self.refusal(
                f"{name} has numbers like 1.234 or 1,234, and none shows the decimal mark",
                'decimal = "." or ","',
            )
        return "."

    def moment(self, name: str) -> pa.Array:
        """The local time of an event. Under `month_only`, other months' rows are filtered."""
        found = self._times(name, of_events=True)
        if self.plan.layout.times_in:
            found = found.written_in(self.plan.layout.times_in)
        seconds = self._local(name, found)
        known = (seconds >= _EARLIEST) & (seconds < _LATEST)
        self.reject(np.isnan(seconds), f"{name} is empty")
        self.reject(~known, f"{name} is out of range; {_TIME_CURES}")
        if self.first and known.any() and self._lacks_a_clock(name, seconds[known]):
            raise Refusal(
                f"{self.name}: {name} has dates without a time of day. If another column has "
                f'it, write columns.{name} = ["DATE", "TIME"] in a layout in hearthline.toml.'
            )
        if self.plan.layout.month_only and self.plan.month:
            start, end = (times.seconds_of(add_months(self.plan.month, step)) for step in (0, 1))
            self.fate[known & ((seconds < start) | (seconds >= end))] = FILTERED
        return pa.array(np.where(known, seconds, 0).astype("datetime64[s]"))

    def day(self, name: str) -> np.ndarray:
        """Dates, NaT if empty. Midnight is a date in disguise, whatever its offset."""
        found = self._times(name)
        offsets = np.where(found.seconds % times.DAY == 0, np.nan, found.offsets)
        seconds = self._local(name, replace(found, offsets=offsets))
        return seconds.astype("datetime64[s]").astype("datetime64[D]")

    def _local(self, name: str, found: times.Times) -> np.ndarray:
        if np.isnan(found.offsets + found.seconds).all():
            return found.seconds
        if not self.plan.settings.timezone:
            raise Refusal(
                f"{self.name}: {name} has offsets or times in UTC, which need the "
                "subscribers' zone. Set HEARTHLINE_TIMEZONE, for example to Europe/Madrid."
            )
        return found.local(self.plan.settings.timezone)

    def _lacks_a_clock(self, name: str, seconds: np.ndarray) -> bool:
        if len(seconds) < 10 or (seconds % times.DAY).any():
            return False
        return not matching(self.text(name), r".*:.*|\d{9,}.*|\d{8}.\d+").any()

    def _times(self, name: str, of_events: bool = False) -> times.Times:
        typed, layout = self._typed(name), self.plan.layout
        if typed is not None and (
            pa.types.is_timestamp(typed.type) or pa.types.is_date(typed.type)
        ):
            return times.Times.of(typed)
        texts = self.text(name)
        if layout.time_format:
            found = times.parse_with_format(texts, layout.time_format)
        elif iso := times.parse_iso(texts):
            found = iso
        else:
            found = times.parse_any(texts, self._day_first(name, texts))
            if of_events and self.first and not layout.month_only:
                self._refuse_other_years(name, found.seconds)
        unread = present(texts) & np.isnan(found.seconds)
        self.reject(unread, f"{name} is not a date or time; {_TIME_CURES}")
        return found

    def _day_first(self, name: str, texts: pa.Array) -> bool:
        """As the layout says, or else as the whole feed shows, or else as this file does."""
        if order := self.plan.layout.date_order:
            return order == "day_first"
        if (settled := self.habits.get(name, self.plan.extract.day_first)) is not None:
            return bool(settled)
        dates = times.in_either_order(texts)
        if all(times.parse_date(text, True) == times.parse_date(text, False) for text in dates):
            return True
        day_first = times.is_day_first(dates, self.plan.month, recent=name != "activated_on")
        if day_first is None:
            raise self.refusal(
                f"{name} has dates like 01/02/2026, and nothing shows which part is the month",
                'date_order = "day_first" or "month_first"',
            )
        self.habits[name] = day_first
        return day_first

    def _refuse_other_years(self, name: str, seconds: np.ndarray) -> None:
        """`26/01/31`, or seconds since 1960, read as real times, but years from the right ones."""
        if not self.plan.month:
            return
        far = np.abs(seconds - times.seconds_of(self.plan.month)) > 360 * times.DAY
        if far.sum() > len(far) / 2:
            raise Refusal(
                f"{self.name}: most of {name} reads as a year or more from the month. "
                'If the file is of this month, set `time_format`, like "%y/%m/%d %H:%M:%S", or '
                f"`sql.{name}` in its layout in hearthline.toml."
            )

    def _typed(self, name: str) -> pa.Array | None:
        """The field's values, if Parquet or `sql` gave them a numeric or temporal type."""
        values = self._fields.get(name)
        kinds = (
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_temporal,
        )
        return values if values is not None and any(kind(values.type) for kind in kinds) else None
