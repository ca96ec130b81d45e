"""One way to open delimited text, Parquet and spreadsheets."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISREG

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from hearthline.errors import Refusal
from hearthline.feeds import delimited
from hearthline.feeds.blocks import (
    HEAD_ROWS,
    Block,
    CutShort,
    Head,
    Row,
    Shape,
    Unreadable,
    above_footer,
    block_of,
    is_blank,
)
from hearthline.settings.feeds import FeedOptions

_SHEETS = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", *_SHEETS, *delimited.OPENERS)
_BLOCK_ROWS = 250_000
_LARGEST_WORKBOOK = 100 << 20


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into a refusal. Their words may quote its cells."""
    try:
        yield
    except (
        Unreadable,
        OSError,
        ValueError,
        CalamineError,
        pa.ArrowException,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        own = str(error) if isinstance(error, Unreadable) else getattr(error, "strerror", None)
        cause = own or "it is damaged, or not in the format that its name says"
        raise Refusal(f"Cannot read {name}: {cause}. Mend it or have it sent again.") from None


def heads(path: Path, options: FeedOptions) -> list[Head]:
    """The ways to see the file's first rows; none if it is empty. Raises `CutShort`."""
    suffix = path.suffix.lower()
    if not S_ISREG(path.stat().st_mode):
        raise Unreadable("it is not a regular file")
    if not path.stat().st_size:
        return []
    if suffix in (".parquet", ".xlsx", ".zip"):
        _require_ending(path)
    if suffix == ".parquet":
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            return [Head([(0, names), (1, ["?"] * len(names))][: 1 + bool(file.metadata.num_rows)])]
    if suffix not in _SHEETS:
        return delimited.heads(path, options)
    if path.stat().st_size > _LARGEST_WORKBOOK:
        raise Unreadable("a spreadsheet may have 100 MB at most, so save it as CSV")
    with CalamineWorkbook.from_path(path) as book:
        if options.sheet and options.sheet not in book.sheet_names:
            raise Unreadable(f"it has no sheet named {options.sheet!r}")
        sheets = [options.sheet] if options.sheet else book.sheet_names
        found = [Head(list(islice(_rows(book, name), HEAD_ROWS)), sheet=name) for name in sheets]
    return [head for head in found if head.rows]


def blocks(path: Path, shape: Shape, options: FeedOptions) -> Iterator[Callable[[], Block]]:
    """The work of reading each block of rows, in the file's order. Raises `CutShort`."""
    if shape.delimiter:
        yield from delimited.blocks(path, shape, options)
    elif shape.sheet:
        with CalamineWorkbook.from_path(path) as book:
            rows = [
                (line - shape.lines_above, cells)
                for line, cells in _rows(book, shape.sheet)
                if line > shape.lines_above
            ]
        count = above_footer([",".join(cells) for _, cells in rows])
        yield partial(block_of, rows[:count], shape, 0)
    else:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            names = [file.schema_arrow.names[column] for column in shape.used]
            for batch in file.iter_batches(_BLOCK_ROWS, columns=names):
                cells = {at: batch[name] for at, name in zip(shape.used, names, strict=True)}
                yield partial(Block, cells, np.arange(1, len(batch) + 1), len(batch))


def _require_ending(path: Path) -> None:
    """Parquet and zip files keep their index at the end, so a cut one shows nothing."""
    with path.open("rb") as file:
        start = file.read(4)
        file.seek(max(path.stat().st_size - 4, 0))
        if start == b"PAR1" and file.read() != start:
            raise CutShort
    if start == b"PK\x03\x04" and not zipfile.is_zipfile(path):
        raise CutShort


def _rows(book: CalamineWorkbook, sheet: str) -> Iterator[Row]:
    rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
    for line, row in enumerate(rows, 1):
        cells = [_cell_text(cell) for cell in row]
        if not is_blank(cells):
            yield line, cells


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A spreadsheet keeps 15 digits. The exponent keeps a longer number from passing for a line.
    return f"{cell:.15g}"
