"""Helpers for Arrow string arrays: trimming, null placeholders and pattern matching."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLACEHOLDERS = ["null", "\\n", "n/a", "na", "#n/a", "nan", "nat", "none", "-", ".", "0000-00-00"]
_LONGEST_PLACEHOLDER = max(map(len, _PLACEHOLDERS))
_STARTS_A_PLACEHOLDER = np.isin(np.arange(256), list(b"Nn\\#-.0"))
_PADDING = " \t\r\n\x00\u00a0\u200b\u200e\u200f\u202a\u202c\u202f\u3000\ufeff"


def tidy(cells: pa.Array) -> pa.Array:
    """Cells of any type as text without padding, in one Unicode form. An empty cell is null."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        with suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    texts = cells.cast(pa.string())
    data = text_buffers(texts)[1]
    if len(data) and data.max() > 127:
        texts = map_distinct(texts, lambda text: unicodedata.normalize("NFC", text.strip(_PADDING)))
    elif len(data) and data.min() <= 32:
        texts = pc.ascii_trim(texts, " \t\r\n\x00")
    return without(texts, lengths(texts) == 0)


def text_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """A string array's offsets and the bytes that they point into."""
    _, offsets, data = texts.buffers()
    arrays = (
        np.frombuffer(offsets or bytes(4), np.int32, len(texts) + 1, 4 * texts.offset),
        np.frombuffer(data or b"", np.uint8),
    )
    for array in arrays:
        array.flags.writeable = False  # so that one compiled loop serves every buffer
    return arrays


def one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def floats(numbers: pa.Array) -> np.ndarray:
    """Numbers for NumPy, where null is NaN."""
    return numbers.to_numpy(zero_copy_only=False).astype(np.float64)


def lengths(texts: pa.Array) -> np.ndarray:
    return np.diff(text_buffers(texts)[0])


def without(values: pa.Array, rows: np.ndarray) -> pa.Array:
    """The values, with null in the marked rows."""
    return pc.if_else(rows, None, values) if rows.any() else values


def without_placeholders(texts: pa.Array) -> pa.Array:
    """The texts, with null for what exports write in place of no value."""
    if not len(rows := np.flatnonzero(_may_be_placeholders(*text_buffers(texts)))):
        return texts
    found = np.zeros(len(texts), bool)
    found[rows] = mask(pc.is_in(pc.ascii_lower(texts.take(rows)), pa.array(_PLACEHOLDERS)))
    return without(texts, found)


@numba.njit(cache=True, nogil=True)
def _may_be_placeholders(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    found = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(found)):
        if 0 < offsets[row + 1] - offsets[row] <= _LONGEST_PLACEHOLDER:
            found[row] = _STARTS_A_PLACEHOLDER[data[offsets[row]]]
    return found


def mask(flags: pa.Array) -> np.ndarray:
    """Flags for NumPy, where null is false."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def present(values: pa.Array) -> np.ndarray:
    return mask(values.is_valid()) if values.null_count else np.ones(len(values), bool)


def matching(texts: pa.Array, pattern: str, among: np.ndarray | None = None) -> np.ndarray:
    """Which texts match as a whole. `among` marks the only rows that can, which saves time."""
    found = np.ones(len(texts), bool) if among is None else among.copy()
    if found.any():
        found[found] = mask(pc.match_substring_regex(texts.filter(found), f"^(?:{pattern})$"))
    return found


def map_distinct(
    values: pa.Array, function: Callable[[Any], Any], result: pa.DataType | None = None
) -> pa.Array:
    """Call a Python function once for each distinct value. Null stays null."""
    coded = values.dictionary_encode()
    results = [function(value) for value in coded.dictionary.to_pylist()]
    return pa.array(results, result or pa.string()).take(coded.indices)


def keyword(text: str) -> str:
    """A keyword without its letter case, width or closing period; `1.0` is `1`."""
    word = unicodedata.normalize("NFKC", text).casefold().strip()
    return word.removesuffix(".0").removesuffix(".")
