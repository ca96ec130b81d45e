"""A file's typed rows in batches, with an account of every row that it held."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import Block, CutShort, Shape
from hearthline.feeds.cells import FILTERED, KEPT, Cells, Plan
from hearthline.feeds.extract import Extract
from hearthline.feeds.headers import Misfit, fit
from hearthline.feeds.layouts import layouts_in_force, wanted
from hearthline.feeds.rows import COLUMNS
from hearthline.feeds.schemas import schema_of
from hearthline.feeds.texts import keyword, map_distinct, mask, present, tidy, without_placeholders
from hearthline.settings.feeds import ReadingSettings

BATCH_ROWS = 1_000_000
MAX_REJECTS = 10_000
_NO_TABLE = Shape(delimiter=None, sheet=None, lines_above=0, header=[], fields={})


@dataclass(frozen=True)
class _Outcome:
    """What became of a block. Line numbers are the block's own."""

    table: pa.Table
    span: int
    file_rows: int
    filtered: int
    rejected: int
    rejects: list[tuple[int, str]]
    cut: bool


class Reader:
    """Iterate it once for the batches; then `rows_read` = yielded + `filtered` + `rejected`."""

    def __init__(
        self, folder: Path, extract: Extract, month: date, settings: ReadingSettings
    ) -> None:
        self.rows_read = self.filtered = self.rejected = 0
        self.rejects: list[tuple[int, str]] = []
        self.faults: dict[str, str] = {}
        self.schema = schema_of(extract.feed, settings.pass_through)
        self._path, self._extract = extract.path(folder), extract
        layout = layouts_in_force(settings)[extract.layout]
        self._owner_only = extract.feed != layout.feed
        constants = {} if self._owner_only else dict(layout.constants)
        if layout.owner:
            owner = layout.owner.search(self._path.name)
            if not owner:
                raise Refusal(f"The `owner` of layout {extract.layout} is not in {extract.name}.")
            constants["line"] = owner[1]
        shape = _NO_TABLE
        if not (
            self._owner_only or {"file_empty", "file_truncated", "file_growing"} & {*extract.faults}
        ):
            with sources.reading(extract.name), suppress(CutShort, Misfit):
                shape = fit(sources.heads(self._path, layout), layout, *wanted(layout, settings))
        self._plan = Plan(extract.name, shape, layout, constants, month, settings)

    def __iter__(self) -> Iterator[pa.Table]:
        name, promised = self._extract.name, self._extract.manifest_rows
        above, file_rows = self._plan.shape.lines_above, 0
        batch: list[pa.Table] = []
        for outcome in self._outcomes():
            self.rows_read += len(outcome.table) + outcome.filtered + outcome.rejected
            self.filtered += outcome.filtered
            self.rejected += outcome.rejected
            room = MAX_REJECTS - len(self.rejects)
            self.rejects += [(above + line, reason) for line, reason in outcome.rejects[:room]]
            above, file_rows = above + outcome.span, file_rows + outcome.file_rows
            if outcome.cut:
                self.faults["file_truncated"] = f"{name} stops in the middle of line {above:,}"
            batch += [outcome.table] if len(outcome.table) else []
            if sum(map(len, batch)) >= BATCH_ROWS:
                yield pa.concat_tables(batch)
                batch = []
        if batch:
            yield pa.concat_tables(batch)
        if promised not in (None, file_rows) and not self._owner_only:
            self.faults["manifest"] = (
                f"{name} has {file_rows:,} rows where the manifest says {promised:,}"
            )
        self.faults |= self._extract.growth(self._path)

    def describe(self) -> str:
        """How the file is read, for a person who is trying a new feed."""
        shape, fields = self._plan.shape, []
        if not shape.header:
            return "; ".join(self._extract.faults.values()) or "line from the file's name"
        for field, columns in shape.fields.items():
            source = " + ".join(shape.header[at] for at in columns)
            fields.append(field if field == source else f"{field} from {source}")
        unused = [name for at, name in enumerate(shape.header) if name and at not in shape.used]
        return ", ".join(fields) + (f"; not read: {', '.join(unused)}" if unused else "")

    def _blocks(self) -> Iterator[Callable[[], Block]]:
        name = self._extract.name
        if self._owner_only:
            yield partial(Block, {}, np.ones(1, np.int64), 1)
        elif self._plan.shape.header:
            try:
                yield from sources.blocks(self._path, self._plan.shape, self._plan.layout)
            except CutShort:
                self.faults["file_truncated"] = f"{name} is cut short"

    def _outcomes(self) -> Iterator[_Outcome]:
        """In the file's order. Blocks wait for the first with rows, which settles the spelling."""
        threads = min(pa.cpu_count(), 8)
        pending: deque[Future[_Outcome]] = deque()
        with sources.reading(self._extract.name), ThreadPoolExecutor(threads) as pool:
            for work in self._blocks():
                if self.rows_read == self.filtered:
                    yield self._convert(work, first=True)
                    continue
                pending.append(pool.submit(self._convert, work, first=False))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _convert(self, work: Callable[[], Block], first: bool) -> _Outcome:
        block, plan = work(), self._plan
        _drop_repeated_headers(block, plan.shape)
        rows = len(block.lines)
        _apply_filters(block, plan)
        filtered = rows - len(block.lines)
        if plan.shape.income_months:
            plan = replace(plan, shape=_unpivot(block, plan.shape))
        cells = Cells(block, plan, first)
        table = self.schema.empty_table()
        if len(cells):
            table = pa.table(COLUMNS[self._extract.feed](cells), self.schema)
        if cells.fate.any():
            table = table.filter(cells.fate == KEPT)
        faulty = np.flatnonzero(cells.fate > KEPT)
        rejects = [
            (int(block.lines[row]), cells.reasons[cells.fate[row] - 1])
            for row in faulty[:MAX_REJECTS]
        ]
        # A fault in the very last cell of a file that stops without a line end is a cut.
        last = len(plan.shape.header) - 1
        final = tuple(f"{name} " for name, columns in plan.shape.fields.items() if last in columns)
        cut = any(line == block.open_line and why.startswith(final) for line, why in rejects[-1:])
        return _Outcome(
            table,
            block.span,
            file_rows=rows + len(block.broken),
            filtered=filtered + int(np.count_nonzero(cells.fate == FILTERED)),
            rejected=len(faulty) + len(block.broken),
            rejects=sorted(rejects + block.broken)[:MAX_REJECTS],
            cut=block.looks_cut or cut,
        )


def _drop_repeated_headers(block: Block, shape: Shape) -> None:
    """Files that were joined end to end repeat their header."""
    repeated = np.ones(len(block.lines), bool)
    for column, cells in block.cells.items():
        if cells.type != pa.string() or not repeated.any():
            return
        name = shape.header[column]
        repeated &= mask(pc.or_(pc.equal(cells, name), pc.equal(cells, f"\ufeff{name}")))
    if block.cells and repeated.any():
        block.take(np.flatnonzero(~repeated))


def _apply_filters(block: Block, plan: Plan) -> None:
    def among(column: str, words: list[str]) -> np.ndarray:
        texts = tidy(block.cells[plan.shape.filters[column]]).fill_null("")
        listed = {keyword(word) for word in words}
        return mask(map_distinct(texts, lambda text: keyword(text) in listed, pa.bool_()))

    if plan.shape.filters:
        kept = [among(column, words) for column, words in plan.layout.keep.items()]
        kept += [~among(column, words) for column, words in plan.layout.skip.items()]
        block.take(np.flatnonzero(np.logical_and.reduce(kept)))


def _unpivot(block: Block, shape: Shape) -> Shape:
    """Make a row of each income that is not empty, and give the shape that results."""
    columns = shape.fields["income"]
    incomes = pa.concat_arrays([tidy(block.cells.pop(column)) for column in columns])
    filled = np.flatnonzero(present(without_placeholders(incomes)))
    block.income_columns, rows = np.divmod(filled, max(len(block.lines), 1))
    block.take(rows)
    block.cells[columns[0]] = incomes.take(filled)
    return shape.model_copy(update={"fields": shape.fields | {"income": columns[:1]}})
