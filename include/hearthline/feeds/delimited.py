"""Split text into numbered records, and then into cells with Arrow's CSV reader.

Records are found first so that every reject has its true line number, a stray quote spoils only
its own line, and threads can parse blocks side by side. DuckDB's reader gives neither of the first
two, and takes 1.6 times as long.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hearthline.feeds.blocks import Block, CutShort, Dialect, Head, Shape, Unreadable
from hearthline.feeds.texts import lengths, matching, one_array, text_buffers

BLOCK_BYTES = 4 << 20
BLOCK_ROWS = 200_000
HEAD_ROWS = 100
_LONGEST_LINE = 1 << 20
_MOST_COLUMNS = 20_000  # a spreadsheet has 16,384
_RECORD_LINES = 20  # a quote that stays open for longer is a stray one
_TAIL_RECORDS = 50  # the last block has at least these, to hold the footer and to show a cut

_QUOTED = r'"(?:[^"]|"")*"'
_FILLER = r'\s\pZ,;|"\x01\x1a\x1f'
_UNDERLINE = rf"[+:{_FILLER}]*(--|==)[-=+:{_FILLER}]*"
_FOOTER = re.compile(
    r"\W*((grand )?totals?|sum|trailer|trl|eof|end of (file|report)|elapsed|completion time|sql>"
    r"|\d+ (row|record)(s|\(s\))?( \w+)?)([\s,;|:=\")].*|\.)?|```",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Records:
    """Whole records, each with its line end and the number of its first line."""

    texts: pa.Array
    lines: np.ndarray
    is_last: bool = False
    is_open: bool = False  # the file stops without a line end

    def __getitem__(self, rows: slice | np.ndarray) -> "Records":
        texts = self.texts[rows] if isinstance(rows, slice) else self.texts.filter(rows)
        return replace(self, texts=texts, lines=self.lines[rows])


def records(pieces: Iterable[bytes], delimiter: str) -> Iterator[Records]:
    """Blocks of the records in some UTF-8 text whose lines end in a line feed."""
    held: list[bytes] = []
    size, line = 0, 1
    try:
        for piece in pieces:
            held.append(piece)
            if (size := size + len(piece)) < BLOCK_BYTES:
                continue
            data = b"".join(held)
            found, starts = _records(data, line, delimiter)
            count = max(len(found.lines) - _TAIL_RECORDS, 0)
            for start in range(0, count, BLOCK_ROWS):
                yield found[start : min(start + BLOCK_ROWS, count)]
            passed = int(found.lines[count]) - line if count else 0
            held, size, line = [data[starts[passed] :]], 0, line + passed
    except CutShort:
        yield _records(b"".join(held), line, delimiter)[0]
        raise
    data = b"".join(held)
    is_open = not data.endswith(b"\n")
    found = _records(data + b"\n" * is_open, line, delimiter)[0]
    starts = np.arange(0, max(len(found.lines) - _TAIL_RECORDS, 1), BLOCK_ROWS)
    yield from (found[start : start + BLOCK_ROWS] for start in starts[:-1])
    yield replace(found[starts[-1] :], is_last=True, is_open=is_open)


def _records(data: bytes, line: int, delimiter: str) -> tuple[Records, np.ndarray]:
    """The records in the data's whole lines, and where in the data each line starts."""
    starts = _line_starts(np.frombuffer(data, np.uint8))
    count = len(starts) - 1
    if (sizes := np.diff(starts, append=len(data))).max() > _LONGEST_LINE:
        raise Unreadable(f"line {line + sizes.argmax():,} is longer than 1 MB")
    texts = pa.StringArray.from_buffers(count, pa.py_buffer(starts), pa.py_buffer(data))
    found = Records(texts, np.arange(line, line + count))
    if not delimiter or b'"' not in data:
        return found, starts
    mark, padding = f"\\x{ord(delimiter):02x}", "" if delimiter == " " else " *"
    found = _join_quoted(found, mark, padding)
    if b' "' in data:  # Arrow takes a quote after a space for text
        texts = pc.replace_substring_regex(found.texts, f"(^|{mark}){padding}({_QUOTED})", r"\1\2")
        found = replace(found, texts=texts)
    return found, starts


@numba.njit(cache=True, nogil=True)
def _line_starts(data: np.ndarray) -> np.ndarray:
    """Zero, and the position after each line feed. It tests eight bytes at a time."""
    words, ones = data[: len(data) // 8 * 8].view(np.uint64), np.uint64(0x0101010101010101)
    starts, count = np.empty(len(data) + 1, np.int32), 1
    starts[0] = 0
    for at in range(len(words) + 1):
        word = words[at] ^ (ones * np.uint64(10)) if at < len(words) else np.uint64(0)
        if (word - ones) & ~word & (ones << np.uint64(7)):  # one of its bytes is zero
            for byte in range(8 * at, min(8 * at + 8, len(data))):
                starts[count] = byte + 1
                count += data[byte] == 10
    return starts[:count].copy()


def _join_quoted(found: Records, mark: str, padding: str) -> Records:
    """Join the lines of each quoted cell that spans several, and close each stray quote."""
    closed = rf'{padding}(?:{_QUOTED}(?:[^"{mark}][^{mark}]*)?|[^" {mark}][^{mark}]*)?'
    opened = np.flatnonzero(matching(found.texts, f'(?:{closed}{mark})*{padding}"(?:[^"]|"")*'))
    if not len(opened):
        return found
    cell = rf'{padding}(?:"(?:[^"]++|"")*+"{padding}|[^" {mark}\n][^{mark}\n]*+)?'
    whole = re.compile(rf"{cell}(?:{mark}{cell})*+\n")
    texts, kept = found.texts.to_pylist(), np.ones(len(found.lines), bool)
    for at in opened.tolist():
        if not kept[at]:
            continue
        record, texts[at] = texts[at], texts[at][:-1] + '"\n'
        for end, text in enumerate(texts[at + 1 : at + _RECORD_LINES], at + 2):
            record += text
            if '"' in text and whole.fullmatch(record):
                texts[at], kept[at + 1 : end] = record, False
                break
    return replace(found, texts=pa.array(texts, pa.string()))[kept]


def head(found: Records, dialect: Dialect) -> Head:
    rows = _only_rows(found[: 10 * HEAD_ROWS])[:HEAD_ROWS]
    cells, widths = _split(rows.texts, dialect, len(dialect.widths) or 1, None)
    table = zip(*(column.to_pylist() for column in cells.values()), strict=True)
    numbered = zip(rows.lines.tolist(), table, widths, strict=True)
    dashes = found.lines[:HEAD_ROWS][matching(found.texts[:HEAD_ROWS], _UNDERLINE)].tolist()
    underlined = next((line - 1 for line in dashes if line - 1 in rows.lines), None)
    return Head(dialect, [(line, list(row[:width])) for line, row, width in numbered], underlined)


def underlined_widths(text: bytes) -> tuple[int, ...]:
    """The widths of the columns that a report shows by a row like `----- ---`."""
    found = re.search(rb"(?m)^-+(?: +-+)+ *$", text) if b"- " in text else None
    return tuple(map(len, re.findall(rb"-+ *", found[0]))) if found else ()


def block(found: Records, shape: Shape) -> Block:
    """The used cells of the rows below the header."""
    width, last_line = len(shape.header), int(found.lines[-1]) if len(found.lines) else 0
    rows = _only_rows(found[int(np.searchsorted(found.lines, shape.lines_above, "right")) :])
    used, widths = _split(rows.texts, shape.head.dialect, width, shape.stored)
    result = Block(used, rows.lines, widths, last_line)
    if found.is_open and last_line in rows.lines[-1:]:
        finals = _split(rows.texts[-_TAIL_RECORDS:], shape.head.dialect, width, [width - 1])[0]
        result.is_open = True
        result.looks_cut = _last_value_is_cut(finals[width - 1].to_pylist())
    # Files that were joined end to end repeat their header, and so do a report's pages.
    for heading in shape.headings:
        repeated = np.ones(len(result.lines), bool)
        for at, cells in result.cells.items():
            name = "".join(heading[at : at + 1])
            repeated &= lengths(cells) <= len(name.encode()) + 3
            repeated = matching(cells, rf"[\x{{feff}}\f]?{re.escape(name)}", repeated)
        result.keep(~repeated)
    return result


def _only_rows(found: Records) -> Records:
    """Leave out blank rows, underlines, and the totals or trailer that close a file."""
    starts, data = text_buffers(found.texts)
    # Only a record that starts with no letter or digit, past any quote, needs a closer look.
    first = data[starts[:-1] + (data[starts[:-1]] == ord('"'))]
    odd = (first < ord("0")) | (first > ord("z")) | ((first > ord("9")) & (first < ord("A")))
    if (noise := matching(found.texts, f"[{_FILLER}]*|{_UNDERLINE}", odd)).any():
        found = found[~noise]
    count = len(found.lines)
    while found.is_last and count and _FOOTER.fullmatch(found.texts[count - 1].as_py().strip()):
        count -= 1
    return found[:count]


def _last_value_is_cut(column: list[str | None]) -> bool:
    """Whether the last value is the start of one, in a column whose others have one length."""
    *others, final = (text or "" for text in column)
    if len(others) < 20 or len(set(map(len, others))) > 1 or not 0 < len(final) < len(others[0]):
        return False
    return len(others[0]) >= 16 or any(other.startswith(final) for other in others)


def _split(
    texts: pa.Array, dialect: Dialect, width: int, columns: list[int] | None
) -> tuple[dict[int, pa.Array], np.ndarray]:
    """Some columns' cells, or all, and each row's count of cells. Most rows have `width`."""
    widths = np.full(len(texts), width)
    if dialect.widths or not len(texts):
        edges = [0, *np.cumsum(dialect.widths[:-1]).tolist(), *[_LONGEST_LINE] * width]
        cut = {
            at: pc.utf8_slice_codeunits(texts, *edges[at : at + 2])
            for at in columns or range(width)
        }
        return {at: pc.utf8_rtrim(cells, "\n") for at, cells in cut.items()}, widths

    def note_width(row: csv.InvalidRow) -> str:
        widths[row.number - 1] = row.actual_columns
        return "skip"

    def parse(rows: pa.Array, count: int) -> pa.Table:
        if count > _MOST_COLUMNS:
            raise Unreadable(f"a row has over {_MOST_COLUMNS:,} columns")
        starts, data = text_buffers(rows)
        names = [str(at) for at in columns or range(count)]
        return csv.read_csv(
            pa.BufferReader(data[starts[0] : starts[-1]]),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=[str(at) for at in range(count)],
            ),
            csv.ParseOptions(delimiter=dialect.delimiter, invalid_row_handler=note_width),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                include_missing_columns=True,
            ),
        )

    table = parse(texts, width)
    if len(table) < len(texts):
        parts = [parse(texts.filter(widths == count), count) for count in np.unique(widths)]
        order = np.argsort(np.argsort(widths, kind="stable"))
        table = pa.concat_tables(parts, promote_options="default").take(order)
    return {int(name): one_array(table[name]) for name in table.column_names}, widths
