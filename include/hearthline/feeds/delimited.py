"""Delimited text, plain or compressed, cut into blocks that threads can parse side by side."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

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
    wrong_width,
)
from hearthline.settings.feeds import FeedOptions

BLOCK_BYTES = 8 << 20
_EDGE_BYTES = 1 << 16  # how much of a file's head or tail is looked at closely
_LONGEST_LINE = 1 << 20
_RECORD_LINES = 20  # a quote that stays open for longer is a stray one


def _open_zip(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1 or names[0].lower().endswith((".xlsx", ".parquet", ".gz")):
            raise Unreadable("a zip must hold just one CSV file, so unpack it")
        try:
            return archive.open(names[0])
        except RuntimeError:
            raise Unreadable("it is encrypted or packed in an unusual way, so unpack it") from None


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def heads(path: Path, options: FeedOptions) -> list[Head]:
    """The first rows under each delimiter that the file may have; none for an empty file."""
    start = b""
    try:
        for piece in _pieces(path, options, _EDGE_BYTES):
            start += piece
            if len(start) >= _EDGE_BYTES:
                break
    except CutShort:
        if start.count(b"\n") < 2:
            raise
    lines = _lines(start)
    if not "".join(lines).strip():
        return []
    found = []
    for delimiter in options.delimiter or ",;\t|":
        rows = (row for row in _records(lines, delimiter) if not is_blank(row[1]))
        found.append(Head(list(islice(rows, HEAD_ROWS)), delimiter=delimiter))
    return found


def blocks(path: Path, shape: Shape, options: FeedOptions) -> Iterator[Callable[[], Block]]:
    """The work of parsing each block below the header, in the file's order."""
    above = shape.lines_above
    for data, last in _whole_lines(_pieces(path, options, BLOCK_BYTES)):
        while above and data:
            titles = data[:_LONGEST_LINE].splitlines(keepends=True)[:above]
            data, above = data[sum(map(len, titles)) :], above - len(titles)
        yield partial(_parse_last if last else _parse, data, shape)


def _pieces(path: Path, options: FeedOptions, size: int) -> Iterator[bytes]:
    """The file's text as UTF-8."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            pieces = iter(partial(file.read1, size), b"")
            if options.encoding:
                texts = codecs.iterdecode(pieces, options.encoding, errors="replace")
                pieces = map(str.encode, texts)
            yield next(pieces, b"").removeprefix(codecs.BOM_UTF8)
            yield from pieces
    except EOFError:
        raise CutShort from None
    except UnicodeError:
        raise Unreadable(f"it is not {options.encoding}, as `encoding` says") from None


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Runs of whole records, and whether each is the last. The last is never a mere scrap."""
    held: list[bytes] = []
    size = 0
    try:
        for piece in pieces:
            if size >= BLOCK_BYTES + _EDGE_BYTES:
                data = b"".join(held)
                end = _record_end(data, size - _EDGE_BYTES)
                yield data[:end], False
                held, size = [data[end:]], size - end
            held.append(piece)
            size += len(piece)
    except CutShort:
        data = b"".join(held)
        yield data[: data.rfind(b"\n") + 1], False
        raise
    yield b"".join(held), True


def _record_end(data: bytes, before: int) -> int:
    """The end of a line near `before`, outside quotes if that can be told."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(mark, 0, before) + 1
    if not end:
        raise Unreadable("it has no line ends")
    quotes = _count(data, b'"', end) if b'"' in data else 0
    for _ in range(_RECORD_LINES):
        if quotes % 2 == 0:
            return end or last
        earlier = data.rfind(mark, 0, max(end - 1, 0)) + 1
        quotes, end = quotes - data.count(b'"', earlier, end), earlier
    return last


def _count(data: bytes, byte: bytes, end: int = -1) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == byte[0]))


def _parse_last(data: bytes, shape: Shape) -> Block:
    tail = data[-_EDGE_BYTES:].splitlines(keepends=True)
    lines = [line.decode(errors="replace") for line in tail]
    count = above_footer(lines)
    data = data[: len(data) - sum(map(len, tail[count:]))]
    if not count or data.endswith((b"\n", b"\r")):
        return _parse(data, shape)
    block = _parse(data + b"\n", shape)
    block.open_line = block.span
    rows = [cells for _, cells in _records(lines[:count][-200:], str(shape.delimiter))]
    block.looks_cut = len(rows[-1]) < len(shape.header) or _lost_its_end([row[-1] for row in rows])
    return block


def _lost_its_end(column: list[str]) -> bool:
    """Whether the last value is the start of one, in a column whose others have one length."""
    *others, final = column
    if len(others) < 20 or len(set(map(len, others))) > 1 or not 0 < len(final) < len(others[0]):
        return False
    return len(others[0]) >= 16 or any(other.startswith(final) for other in others)


def _parse(data: bytes, shape: Shape) -> Block:
    if not data.isascii():
        data = data.decode(errors="replace").encode()
    quoted = b'"' in data
    if data and not (quoted and f'{shape.delimiter} "'.encode() in data):
        block = _parse_quickly(data, shape, shape.used)
        if not quoted or block.span == _count(data, b"\n"):
            if len(_empty_rows(block)):
                every = _parse_quickly(data, shape, list(range(len(shape.header))))
                block.take(np.delete(np.arange(len(block.lines)), _empty_rows(every)))
            return block
    # Quotes that follow a space or span lines need a reader that goes line by line.
    lines = _lines(data)
    return block_of(
        list(_records(lines, str(shape.delimiter), len(shape.header))), shape, len(lines)
    )


def _parse_quickly(data: bytes, shape: Shape, columns: list[int]) -> Block:
    skipped: list[int] = []
    broken: list[tuple[int, str]] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        skipped.append(row.number - 1)
        if row.text.replace(shape.delimiter, "").strip():
            broken.append((row.number, wrong_width(row.actual_columns, row.expected_columns)))
        return "skip"

    names = [str(column) for column in columns]
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(
            use_threads=False,
            block_size=len(data) + 1,
            column_names=[str(column) for column in range(len(shape.header))],
        ),
        arrow_csv.ParseOptions(
            delimiter=shape.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False, include_columns=names, column_types=dict.fromkeys(names, pa.string())
        ),
    )
    span = len(table) + len(skipped)
    cells = {
        column: texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
        for column, texts in zip(columns, table.columns, strict=True)
    }
    return Block(cells, np.delete(np.arange(1, span + 1), skipped), span, broken)


def _empty_rows(block: Block) -> np.ndarray:
    first, *others = block.cells.values()
    rows = pc.indices_nonzero(pc.less_equal(pc.binary_length(first), 8)).to_numpy()
    for cells in [first, *others]:
        empty = pc.equal(pc.ascii_trim_whitespace(cells.take(rows)), "")
        rows = rows[empty.to_numpy(zero_copy_only=False)]
    return rows


def _lines(data: bytes) -> list[str]:
    return io.StringIO(data.decode(errors="replace"), newline="").readlines()


def _records(lines: list[str], delimiter: str, width: int | None = None) -> Iterator[Row]:
    """Each record with its last line's number. A stray quote spoils only its own line."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    at = 0
    while at < len(lines):
        cells, span = lines[at].rstrip("\r\n").split(delimiter), 1
        if '"' in lines[at]:
            with suppress(csv.Error):
                cells = next(parse([lines[at]]))
                reader = parse(lines[at : at + _RECORD_LINES], strict=True)
                record = next(reader)
                if width in (None, len(record)):
                    cells, span = record, reader.line_num
        at += span
        yield at, cells
