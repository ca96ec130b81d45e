"""Convert a block's raw cells to typed fields, and record why any row is rejected."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import numbers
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
from hearthline.settings.feeds import Layout, ReadingSettings

KEPT, FILTERED = 0, -1
LONGEST_VALUE = 10_000  # bytes


@dataclass(frozen=True)
class ReadingPlan:
    """All that is known about a file before a block of it is read."""

    extract: Extract
    shape: Shape
    layout: Layout
    constants: dict[str, str]
    month: date | None  # the delivery's, if that is known
    settings: ReadingSettings
    barred: frozenset[int]
    # How the first block writes each field, such as its decimal mark. Later blocks follow it.
    conventions: dict[str, object] = field(default_factory=dict)

    def hasher(self) -> Hasher:
        """An opt-out reaches months that hold the number under a former spelling too."""
        is_opt_out = self.extract.feed == "opt_out"
        return hasher(self.settings, self.layout.phone_region, self.barred, is_opt_out)


class Cells:
    """The rows of a block that the layout selects.

    Each row's `status` is KEPT, FILTERED, or the number from 1 of its first fault in `_reasons`.
    """

    def __init__(self, block: Block, plan: ReadingPlan, first: bool) -> None:
        self.plan, self.name, self.first = plan, plan.extract.name, first
        self.conventions = plan.conventions if first else dict(plan.conventions)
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
        self._lines, self.status = block.lines[rows], np.zeros(len(rows), np.int8)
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
        return len(self.status)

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
            self.status[rows & (self.status == KEPT)] = len(self._reasons)

    def columns_of(self, name: str) -> list[str]:
        """The names of the file's columns that a field is read from."""
        shape, sql = self.plan.shape, self.plan.layout.sql
        named = [shape.named[each] for each in parse_sql(sql[name])[1]] if name in sql else []
        return [shape.names[at] for at in named or shape.fields.get(name, [])]

    def rejects(self, most: int) -> tuple[int, list[tuple[int, str]]]:
        """How many rows are rejected, and the line numbers and reasons of the first."""
        faulty, (lines, widths) = np.flatnonzero(self.status > KEPT), self._broken
        cure = "; set `ragged` if rows may vary" if self.plan.layout.header else ""
        found = [
            (int(self._lines[row]), self._reasons[self.status[row] - 1]) for row in faulty[:most]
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
        values = self.typed(name)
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
        mark = self.plan.layout.decimal or self.conventions.get(name)
        data = text_buffers(texts)[1]
        commas = (data == ord(",")).any()
        if mark or not (commas or (data == ord(".")).any()):
            return str(mark or ".")
        if mark := numbers.decimal_mark(texts):
            self.conventions[name] = mark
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

    def typed(self, name: str) -> pa.Array | None:
        """The field's values, if Parquet or `sql` gave them a numeric or temporal type."""
        values = self._fields.get(name)
        kinds = (
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_temporal,
        )
        return values if values is not None and any(kind(values.type) for kind in kinds) else None
