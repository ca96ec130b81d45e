"""The 64-bit key that stands for a line's text everywhere but in published tables."""

import numba
import numpy as np
import pyarrow as pa

_MIX = np.uint64(0xC6A4A7935BD1E995)
_SHIFT = np.uint64(47)


def line_keys(lines: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """MurmurHash64A, with seed 0, of each line's UTF-8. Keys are stored, so this never changes.

    The empty text has key 0, and so has a null.
    """
    keys = np.zeros(len(lines), np.uint64)
    start = 0
    for chunk in lines.chunks if isinstance(lines, pa.ChunkedArray) else [lines]:
        if len(chunk):
            _murmur(*text_buffers(chunk), keys[start : start + len(chunk)])
        start += len(chunk)
    return keys


def text_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """A text array's offsets and bytes, for compiled loops. A null is the empty text."""
    texts = texts.cast(pa.string())
    if texts.null_count:
        texts = texts.fill_null("")
    _, offsets, data = texts.buffers()
    arrays = (
        np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset),
        np.frombuffer(data or b"", np.uint8),
    )
    for array in arrays:
        array.flags.writeable = False  # so that one compiled version serves every buffer
    return arrays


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
