"""Read one file as batches of typed rows, and count its filtered and rejected rows."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import Block, CutShort, Dialect, Head, Shape
from hearthline.feeds.cells import FILTERED, KEPT, Cells, ReadingPlan
from hearthline.feeds.claims import UNFINISHED
from hearthline.feeds.extract import Extract
from hearthline.feeds.headers import Mismatch, fit
from hearthline.feeds.layouts import fields_of, layout_in_force
from hearthline.feeds.rows import COLUMNS
from hearthline.feeds.schemas import TIME_FIELDS, schema_of
from hearthline.feeds.times import in_either_order
from hearthline.settings.feeds import Layout, ReadingSettings

BATCH_ROWS = 1_000_000
MAX_REJECTS = 10_000
# A file is given up once it has this many blank or rejected lines, and ten for each good one.
# A spreadsheet may save all of its 1,048,576 rows, however few are filled.
MOST_USELESS_LINES = 1_100_000
_NO_TABLE = Shape(Head(Dialect(), []), 0, [], [])


@dataclass(frozen=True)
class _Outcome:
    """What became of a block."""

    table: pa.Table
    last_line: int
    file_rows: int
    filtered: int
    rejected: int
    rejects: list[tuple[int, str]]
    cut: bool


class Reader:
    """Iterate it once for the batches; then `rows_read` = yielded + `filtered` + `rejected`.

    `barred` holds the keys of opted-out and erased lines. A phone number that was barred under a
    former spelling (see `phone_numbers.former_spellings`) is given that barred key, so that it is
    still left out, and `respelled` maps the barred key to the number's present one.
    """

    def __init__(
        self,
        folder: Path,
        extract: Extract,
        month: date | None,
        settings: ReadingSettings,
        barred: Collection[int] = (),
    ) -> None:
        self.rows_read = self.filtered = self.rejected = 0
        self.rejects: list[tuple[int, str]] = []
        self.faults: dict[str, str] = {}
        self.schema = schema_of(extract.feed, settings.pass_through)
        name = extract.real_name(folder)
        self._path, self._extract = folder / name, extract
        layout = layout_in_force(extract.layout, settings)
        self._owner_only = extract.feed != layout.feed
        constants = {} if self._owner_only else dict(layout.constants)
        if layout.owner:
            if not (owner := layout.owner.search(self._path.name)):
                raise Refusal(f"The `owner` of layout {extract.layout} is not in {extract.name}.")
            constants["line"] = owner[1]
        if self._owner_only:
            layout = layout.model_copy(update={"keep": {}, "skip": {}, "sql": {}})
        shape = self._find_table(name, layout, settings)
        self._plan = ReadingPlan(
            extract, shape, layout, constants, month, settings, frozenset(barred)
        )

    @property
    def respelled(self) -> dict[int, int]:
        plan = self._plan
        if plan.layout.identifiers != "phone":
            return {}
        return dict(plan.hasher().respelled)

    def __iter__(self) -> Iterator[pa.Table]:
        name, promised, file_rows = self._extract.name, self._extract.manifest_rows, 0
        batch: list[pa.Table] = []
        for outcome in self._outcomes():
            self.rows_read += len(outcome.table) + outcome.filtered + outcome.rejected
            self.filtered += outcome.filtered
            self.rejected += outcome.rejected
            self.rejects += outcome.rejects[: MAX_REJECTS - len(self.rejects)]
            file_rows += outcome.file_rows
            self._give_up_on_junk(outcome.last_line, max(file_rows - self.rejected, 0))
            if outcome.cut:
                problem = f"stops in the middle of line {outcome.last_line:,}"
                self.faults["file_truncated"] = f"{name} {problem}"
            batch += [outcome.table] if len(outcome.table) else []
            if sum(map(len, batch)) >= BATCH_ROWS:
                yield pa.concat_tables(batch)
                batch = []
        if batch:
            yield pa.concat_tables(batch)
        if promised not in (None, file_rows) and not self._owner_only:
            problem = f"has {file_rows:,} rows where the manifest says {promised:,}"
            self.faults["manifest"] = f"{name} {problem}"
        self.faults |= self._extract.growth(self._path)

    def gives(self, field: str) -> bool:
        """Whether the file, or its layout, has anything for an optional field."""
        plan = self._plan
        return field in {*plan.shape.fields, *plan.layout.sql, *plan.constants}

    def describe(self) -> str:
        """How the file is read, for a person who is trying a new feed."""
        shape, fields = self._plan.shape, []
        if not shape.header:
            nothing = "line from the file's name" if self._owner_only else "no rows"
            return "; ".join(self._extract.faults.values()) or nothing
        names = shape.names
        for field, columns in shape.fields.items():
            source = " + ".join(names[at] for at in columns)
            fields.append(field if field == source else f"{field} from {source}")
        fields += [f"{field} from sql" for field in self._plan.layout.sql]
        unused = [name for at, name in enumerate(names) if name and at not in shape.used]
        return ", ".join(fields) + (f"; not read: {', '.join(unused)}" if unused else "")

    def dates_in_either_order(self) -> Iterator[Counter[str]]:
        """Each block's dates like 02/03/2026, for as long as it has any and no option rules."""
        if self._plan.layout.date_order or self._plan.layout.time_format:
            return
        with sources.reading(self._extract.name):
            for work in self._blocks():
                cells = Cells(work(), self._plan, first=False)
                texts = [cells.text(name) for name in TIME_FIELDS if cells.has(name)]
                if not (dates := texts and in_either_order(texts[0])):
                    return
                yield dates

    def _find_table(self, name: str, layout: Layout, settings: ReadingSettings) -> Shape:
        if self._owner_only or name.lower().endswith(UNFINISHED):
            return _NO_TABLE
        try:
            with sources.reading(self._extract.name):
                if heads := sources.heads(self._path, layout):
                    return fit(heads, layout, fields_of(layout, settings), name)
        except CutShort:
            self.faults["file_truncated"] = f"{self._extract.name} is cut short"
        except Mismatch as mismatch:
            raise Refusal(f"{self._extract.name} has changed, and now {mismatch}.") from None
        return _NO_TABLE

    def _give_up_on_junk(self, lines: int, good: int) -> None:
        if lines - good > max(MOST_USELESS_LINES, 10 * good):
            reasons = Counter(reason for _, reason in self.rejects)
            mostly = f" (mostly: {reasons.most_common(1)[0][0]})" if reasons else ""
            raise Refusal(
                f"{self._extract.name}: {lines - good:,} of its first {lines:,} lines are blank or "
                f"rejected{mostly}, so the rest was not read. Mend it or have it sent again."
            )

    def _blocks(self) -> Iterator[Callable[[], Block]]:
        if self._owner_only:
            yield partial(Block, {}, np.ones(1, int), np.zeros(1, int), 1)
        elif self._plan.shape.header:
            try:
                yield from sources.blocks(self._path, self._plan.shape, self._plan.layout)
            except CutShort:
                self.faults["file_truncated"] = f"{self._extract.name} is cut short"

    def _outcomes(self) -> Iterator[_Outcome]:
        """In the file's order. Blocks wait for the first with rows, which settles the spelling."""
        threads = min(pa.cpu_count(), 8)
        pending: deque[Future[_Outcome]] = deque()
        with sources.reading(self._extract.name), ThreadPoolExecutor(threads) as pool:
            for work in self._blocks():
                if self.rows_read == self.filtered + self.rejected and not pending:
                    yield self._convert(work, first=True)
                    continue
                pending.append(pool.submit(self._convert, work, first=False))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _convert(self, work: Callable[[], Block], first: bool) -> _Outcome:
        block, shape = work(), self._plan.shape
        cells, table = Cells(block, self._plan, first), self.schema.empty_table()
        if len(cells):
            columns = COLUMNS[self._extract.feed](cells)
            table = pa.table([columns[name] for name in self.schema.names], schema=self.schema)
        if cells.status.any():
            table = table.filter(cells.status == KEPT)
        rejected, rejects = cells.rejects(MAX_REJECTS)
        filtered = cells.left_out + int(np.count_nonzero(cells.status == FILTERED))
        # A fault in the very last cell of a file that stops without a line end is a cut.
        last = len(shape.header) - 1
        final = tuple(f"{name} " for name, columns in shape.fields.items() if last in columns)
        why = dict(rejects[-1:]).get(block.last_line, "") if block.is_open else ""
        cut = block.looks_cut or why.startswith(final)
        cut |= bool(why) and block.widths[-1] < len(shape.header)
        return _Outcome(table, block.last_line, len(block.lines), filtered, rejected, rejects, cut)
