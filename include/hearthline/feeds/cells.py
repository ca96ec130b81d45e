"""A block's cells as typed fields, keeping account of the rows that cannot be read."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import numbers, times
from hearthline.feeds.blocks import Block, Shape
from hearthline.feeds.texts import (
    keyword,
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
_EARLIEST, _LATEST = (times.seconds_of(date(year, 1, 1)) for year in (1990, 2100))
_TIME_FIELDS = ("started_at", "observed_at", "activated_on", "income_month")


@dataclass(frozen=True)
class Plan:
    """All that is known about a file before a block of it is read."""

    name: str
    shape: Shape
    layout: Layout
    constants: dict[str, str]
    month: date
    settings: ReadingSettings
    # What the first block showed of each field's spelling. Later blocks follow it.
    habits: dict[str, object] = field(default_factory=dict)


class Cells:
    """Each row's `fate` is KEPT, FILTERED, or the number from 1 of its first fault in `reasons`."""

    def __init__(self, block: Block, plan: Plan, first: bool) -> None:
        self.block, self.plan, self.first = block, plan, first
        self.habits = plan.habits if first else dict(plan.habits)
        self.fate = np.zeros(len(block.lines), np.int8)
        self.reasons: list[str] = []

    def __len__(self) -> int:
        return len(self.fate)

    def has(self, name: str) -> bool:
        return name in self.plan.shape.fields or name in self.plan.constants

    def reject(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.reasons.append(reason)
            self.fate[rows & (self.fate == KEPT)] = len(self.reasons)

    def require(self, name: str, values: pa.Array) -> pa.Array:
        if values.null_count:
            self.reject(~present(values), f"{name} is empty")
        return values

    def refusal(self, problem: str, option: str) -> Refusal:
        where = f"[feeds.{self.plan.layout.feed}] in hearthline.toml"
        return Refusal(f"{self.plan.name}: {problem}. Set {option} under {where}.")

    def verbatim(self, name: str) -> pa.Array:
        """The field's text, after the layout's map of values."""
        shape, layout = self.plan.shape, self.plan.layout
        if name not in shape.fields:
            return pa.repeat(pa.scalar(self.plan.constants.get(name), pa.string()), len(self))
        texts, *more = (tidy(self.block.cells[at]) for at in shape.fields[name])
        if more:
            texts = pc.binary_join_element_wise(texts, *more, " " if name in _TIME_FIELDS else "-")
        if text_buffers(texts)[1].max(initial=0) > 127:
            garbled = mask(pc.match_substring(texts, "\ufffd"))
            self.reject(garbled, f"{name} is not UTF-8; save the file so, or set `encoding`")
        if name in layout.values:
            meanings = {keyword(word): meaning for word, meaning in layout.values[name].items()}
            texts = map_distinct(texts, lambda text: meanings.get(keyword(text), text) or None)
            texts = texts.fill_null(meanings[""]) if meanings.get("") else texts
        return texts

    def text(self, name: str) -> pa.Array:
        """The same, where words like NULL mean no value."""
        return without_placeholders(self.verbatim(name))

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
        self.reject(
            codes < 0, f"{name} is none of {', '.join(meanings)}; map or skip it in a layout"
        )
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
        found = values.to_numpy(zero_copy_only=False)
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
        if self.plan.shape.delimiter not in (",", None) and numbers.reads_either_way(texts):
            raise self.refusal(
                f"{name} has numbers like 1.234 or 1,234, and none shows the decimal mark",
                'decimal = "." or ","',
            )
        return "."

    def moment(self, name: str) -> pa.Array:
        """The local time of an event. Under `month_only`, other months' rows are filtered."""
        found = self._times(name)
        if self.plan.layout.times_in:
            found = found.written_in(self.plan.layout.times_in)
        seconds = self._local(name, found)
        known = (seconds >= _EARLIEST) & (seconds < _LATEST)
        self.reject(np.isnan(seconds), f"{name} is empty")
        self.reject(~known, f"{name} is out of range")
        if self.first and known.any() and self._lacks_a_clock(name, seconds[known]):
            raise Refusal(
                f"{self.plan.name}: {name} has dates without a time of day. If another column has "
                f'it, write columns.{name} = ["DATE", "TIME"] in a layout in hearthline.toml.'
            )
        if self.plan.layout.month_only:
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
                f"{self.plan.name}: {name} has offsets or epoch times, which need the "
                "subscribers' zone. Set HEARTHLINE_TIMEZONE, for example to Europe/Madrid."
            )
        return found.local(self.plan.settings.timezone)

    def _lacks_a_clock(self, name: str, seconds: np.ndarray) -> bool:
        if len(seconds) < 10 or (seconds % times.DAY).any():
            return False
        return not matching(self.text(name), r".*:.*|\d{9,}.*|\d{8}.\d+").any()

    def _times(self, name: str) -> times.Times:
        typed = self._typed(name)
        if typed is not None and (
            pa.types.is_timestamp(typed.type) or pa.types.is_date(typed.type)
        ):
            return times.Times.of(typed)
        texts = self.text(name)
        if self.plan.layout.time_format:
            found = times.parse_with_format(texts, self.plan.layout.time_format)
        else:
            found = times.parse_iso(texts) or self._in_either_order(name, texts)
        self.reject(present(texts) & np.isnan(found.seconds), f"{name} is not a date or time")
        return found

    def _in_either_order(self, name: str, texts: pa.Array) -> times.Times:
        by_day, by_month = times.parse_both_ways(texts)
        if np.array_equal(by_day.seconds, by_month.seconds, equal_nan=True):
            return by_day
        order = self.plan.layout.date_order
        day_first = order == "day_first" if order else self.habits.get(name)
        if day_first is None:
            recent = name != "activated_on"
            day_first = times.is_day_first(by_day, by_month, self.plan.month, recent)
            self.habits[name] = day_first
        if day_first is None:
            raise self.refusal(
                f"{name} has dates like 01/02/2026, and nothing shows which part is the month",
                'date_order = "day_first" or "month_first"',
            )
        return by_day if day_first else by_month

    def _typed(self, name: str) -> pa.Array | None:
        """The field's column, if Parquet gave it a numeric or temporal type."""
        columns = self.plan.shape.fields.get(name, [])
        if len(columns) != 1 or name in self.plan.layout.values:
            return None
        cells = self.block.cells[columns[0]]
        kinds = (
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_temporal,
        )
        return cells if any(is_kind(cells.type) for is_kind in kinds) else None
