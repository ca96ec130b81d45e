"""The 64-bit key that stands for a line's text everywhere but in published tables."""

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.texts import lengths, matching, one_array, text_buffers

_MIX = np.uint64(0xC6A4A7935BD1E995)
_SHIFT = np.uint64(47)
_ROWS_AT_ONCE = 1 << 20  # so that their text fits Arrow's 32-bit offsets


def line_keys(lines: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """MurmurHash64A, with seed 0, of each line's UTF-8. Keys are stored, so this never changes.

    A hexadecimal digest is the same line in either letter case. Null and empty text have key 0.
    """
    keys = np.zeros(len(lines), np.uint64)
    for start in range(0, len(lines), _ROWS_AT_ONCE):
        texts = lines[start : start + _ROWS_AT_ONCE]
        if texts.type != pa.string():  # the copy drops the rest of a buffer that may exceed 2 GB
            texts = texts.take(np.arange(len(texts))).cast(pa.string())
        texts = one_array(texts) if isinstance(texts, pa.ChunkedArray) else texts
        texts = texts.fill_null("") if texts.null_count else texts
        if not (lowered := pc.ascii_lower(texts)).equals(texts):
            texts = pc.if_else(matching(lowered, "[0-9a-f]+", lengths(texts) >= 16), lowered, texts)
        _murmur(*text_buffers(texts), keys[start : start + len(texts)])
    return keys


@numba.njit(cache=True, nogil=True)
def _murmur(offsets: np.ndarray, data: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        at, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        key = (end - at) * _MIX
        while at + np.uint64(8) <= end:
            word = _little_endian(data, at, np.uint64(8)) * _MIX
            key = (key ^ ((word ^ (word >> _SHIFT)) * _MIX)) * _MIX
            at += np.uint64(8)
        if at < end:
            key = (key ^ _little_endian(data, at, end - at)) * _MIX
        key = (key ^ (key >> _SHIFT)) * _MIX
        keys[row] = key ^ (key >> _SHIFT)


@numba.njit(inline="always")
def _little_endian(data: np.ndarray, at: np.uint64, count: np.uint64) -> np.uint64:
    word = np.uint64(0)
    for byte in range(count):
        word |= np.uint64(data[at + np.uint64(byte)]) << np.uint64(8 * byte)
    return word
