"""One way to open text, Parquet and workbooks. A file's first bytes say which it is."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from hearthline.errors import Refusal
from hearthline.feeds import delimited
from hearthline.feeds.blocks import Block, CutShort, Dialect, Head, Shape, Unreadable
from hearthline.settings.feeds import FeedOptions

_FIRST_BYTES = {
    ".gz": (b"\x1f\x8b",),
    ".bz2": tuple(b"BZh%d" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ",),
    ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
    ".zip": (b"PK\x03\x04",),
    ".parquet": (b"PAR1",),
}
_NOT_READ = {
    "an encrypted or signed PGP message": rb"-----BEGIN PGP",
    "ORC": rb"ORC[\x00-\x1f]",
    "Avro": rb"Obj\x01",
    "a 7z, RAR or LZ4 archive": rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18",
}
_WORKBOOKS = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_WORKBOOKS, *_FIRST_BYTES)
_PIECE = 1 << 16  # bytes; the header must lie in the first piece
_LARGEST_WORKBOOK = 100 << 20
_DAMAGED = "it is damaged, or not in the format that its name says"
_COMPLAINTS = (CalamineError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into a refusal. Their words may quote its cells."""
    try:
        yield
    except (Unreadable, OSError, ValueError, *_COMPLAINTS) as error:
        own = str(error) if isinstance(error, Unreadable) else None
        cause = own or (os.strerror(n) if (n := getattr(error, "errno", None)) else _DAMAGED)
        raise Refusal(f"Cannot read {name}: {cause}. Mend it or have it sent again.") from None


def heads(path: Path, options: FeedOptions) -> list[Head]:
    """The file's first rows in each dialect that it may have; none if it is empty."""
    kind = _format(path)
    if kind == ".parquet":
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=_PIECE) as file:
            rows = [row for batch in islice(file.iter_batches(10), 1) for row in _texts(batch)]
            return [Head(Dialect(), list(enumerate([file.schema_arrow.names, *rows])))]
    if kind in _WORKBOOKS:
        with CalamineWorkbook.from_path(path) as book:
            if options.sheet and options.sheet not in book.sheet_names:
                raise Unreadable(f"it has no sheet named {options.sheet!r}")
            sheets = [options.sheet] if options.sheet else book.sheet_names
            found = [delimited.head(_sheet(book, name), Dialect(",", name)) for name in sheets]
        return [head for head in found if head.rows]
    with closing(_pieces(path, kind, options)) as pieces:
        start, *more = [*islice(pieces, 2)] or [b""]
    # A line that runs on into the next piece is read to its end there.
    start += b"".join(more).partition(b"\n")[0]
    if more and not start.strip():
        raise Unreadable("it starts with thousands of blank lines")
    marks = options.delimiter or [mark for mark in ",;\t|" if mark.encode() in start] or ","
    dialects = [] if options.widths else [Dialect(mark) for mark in marks]
    if widths := tuple(options.widths or delimited.underlined_widths(start)):
        dialects.append(Dialect("", widths=widths))
    found = [
        delimited.head(next(delimited.records([start], str(dialect.delimiter))), dialect)
        for dialect in dialects
    ]
    return [head for head in found if head.rows]


def blocks(path: Path, shape: Shape, options: FeedOptions) -> Generator[Callable[[], Block]]:
    """The work of reading each block of rows, in the file's order. Raises `CutShort`."""
    dialect = shape.head.dialect
    if dialect.sheet:
        with CalamineWorkbook.from_path(path) as book:
            yield partial(delimited.block, _sheet(book, dialect.sheet), shape)
    elif dialect.delimiter is not None:
        for found in delimited.records(_pieces(path, _format(path), options), dialect.delimiter):
            yield partial(delimited.block, found, shape)
    else:
        yield from _parquet_blocks(path, shape, options)


def _format(path: Path) -> str:
    """The usual suffix of the file's format; nothing for plain text."""
    status, suffix = path.stat(), path.suffix.lower()
    if not S_ISREG(status.st_mode):
        raise Unreadable("it is not a regular file")
    with path.open("rb") as file:
        start = file.read(32)
        file.seek(max(status.st_size - 4, 0))
        end = file.read()
    kind = next((kind for kind, first in _FIRST_BYTES.items() if start.startswith(first)), "")
    # Parquet and zip files keep their index at the end, so a cut one shows nothing.
    if (kind == ".parquet" and end != b"PAR1") or (kind == ".zip" and not zipfile.is_zipfile(path)):
        raise CutShort
    for name, first in _NOT_READ.items():
        if re.match(first, start):
            raise Unreadable(f"it is {name}, so deliver its rows as CSV or Parquet")
    if start and suffix in _FIRST_BYTES and not kind:
        raise Unreadable(_DAMAGED)
    if start and suffix in _WORKBOOKS and status.st_size > _LARGEST_WORKBOOK:
        raise Unreadable("a spreadsheet may have 100 MB at most, so save it as CSV")
    return suffix if start and suffix in _WORKBOOKS else kind


def _pieces(path: Path, kind: str, options: FeedOptions) -> Generator[bytes, None, None]:
    """The file's text as UTF-8, with a line feed for every kind of line end."""
    openers: dict[str, Callable[[Path], Any]] = {
        "": partial(open, mode="rb"),
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": partial(pa.input_stream, compression="zstd"),
        ".zip": _open_zip,
    }
    characters = codecs.getincrementaldecoder(options.encoding or "utf-8")("replace")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    try:
        with openers[kind](path) as file:
            data, mark = file.read(_PIECE), "\ufeff"
            while data:
                # Most files are ASCII with line feeds, which needs no decoding.
                as_it_is = not options.encoding and data.isascii() and b"\r" not in data
                if as_it_is and decoder.getstate() == (b"", 0):
                    yield data
                else:
                    yield decoder.decode(data).removeprefix(mark).encode()
                data, mark = file.read(_PIECE), ""
            if rest := decoder.decode(b"", final=True):
                yield rest.encode()
    except (EOFError, OSError) as error:
        if isinstance(error, EOFError) or "Truncated" in str(error):
            raise CutShort from None
        raise
    except UnicodeError:
        raise Unreadable(f"it is not {options.encoding}, as `encoding` says") from None


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1 or names[0].lower().endswith((*_WORKBOOKS, *_FIRST_BYTES)):
            raise Unreadable("a zip must hold just one CSV file, so unpack it")
        try:
            return archive.open(names[0])
        except RuntimeError:
            raise Unreadable("it is encrypted or packed in an unusual way, so unpack it") from None


def _sheet(book: CalamineWorkbook, name: str) -> delimited.Records:
    """A sheet's rows as CSV records, so that titles and totals go as they do in text."""

    def quoted(cell: object) -> str:
        # A spreadsheet keeps 15 digits. The exponent keeps a longer number from passing for a line.
        text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        return '"' + text.replace('"', '""') + '"'

    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    texts = pa.array([",".join(map(quoted, row)) + "\n" for row in rows], pa.string())
    return delimited.Records(texts, np.arange(1, len(rows) + 1), is_last=True)


def _parquet_blocks(
    path: Path, shape: Shape, options: FeedOptions
) -> Iterator[Callable[[], Block]]:
    with pq.ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
    ) as file:
        # Spark and Hive write their INT96 times in UTC, though the type names no zone.
        int96 = {column.path for column in file.schema if column.physical_type == "INT96"}
        names, done = {at: shape.header[at] for at in shape.stored}, 0
        for batch in file.iter_batches(delimited.BLOCK_ROWS, columns=list(names.values())):
            cells = {at: batch[name] for at, name in names.items()}
            for at, name in names.items():
                if name in int96 and not options.times_in:
                    cells[at] = cells[at].cast(pa.timestamp("us", "UTC"))
            lines, done = np.arange(len(batch)) + done + 1, done + len(batch)
            yield partial(Block, cells, lines, np.full(len(batch), len(shape.header)), done)


def _texts(batch: pa.RecordBatch) -> list[list[str]]:
    """Rows of a Parquet file, with blanks for what is not text or a whole number."""
    kinds = (
        pa.types.is_string,
        pa.types.is_large_string,
        pa.types.is_integer,
        pa.types.is_dictionary,
    )
    columns = [
        cells.to_pylist() if any(is_kind(cells.type) for is_kind in kinds) else [""] * len(batch)
        for cells in batch.columns
    ]
    return [[str(cell) for cell in row] for row in zip(*columns, strict=True)]
