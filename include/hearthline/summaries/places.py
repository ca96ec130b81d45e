"""Where each line was seen in the window: the union of its months' `monthly_places`.

Only detection reads these, so they are united when it does and are not stored. Storing and
rereading them would cost as much again as uniting them.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.compiling import prefetch
from hearthline.graph.lookups import Words, frozen, positions
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Places
from hearthline.settings import Settings
from hearthline.summaries.holders import Holders, day_number
from hearthline.summaries.monthly import set_clock
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.tables import records

Int64s = NDArray[np.int64]
Masks = NDArray[np.uint32]
# The columns of a row once it is grouped by line. Its three masks follow them.
ANTENNA, SHIFT, FIRST_MASK = range(3)


@dataclass(frozen=True)
class _MonthSeen:
    """Rows of one month's `monthly_places`, with their lines numbered."""

    line: Int32s  # -1 for a row that does not count
    antenna: pa.DictionaryArray
    masks: tuple[Masks, ...]
    shift: int  # the days from the start of the window to the start of the month


def read_places(
    work: Workspace, sources: Sources, settings: Settings, lines: Words, only: list[int] | None
) -> tuple[list[str], Places]:
    """The names of the antennas that the lines were seen at, in order, and the lines' places.

    With `only`, just the lines with those keys have any.
    """
    first = sources.first_of(settings.window.months)
    held_since = Holders(work, sources).since(lines)

    def numbered(rows: pa.Table, month: date) -> _MonthSeen:
        line = positions(rows["key"], lines)
        masks = tuple(rows[name].to_numpy().astype(np.uint32) for name in records.DAY_MASKS)
        _clear_earlier_holders(line, masks, held_since - np.int32(day_number(month) - 1))
        antenna = rows["antenna"].dictionary_encode().combine_chunks()
        return _MonthSeen(line, antenna, masks, (month - first).days)

    late = _late_places(work, sources, settings)
    if only:
        late = late.filter(pc.field("key").isin(only))
    with ThreadPoolExecutor(1) as beside:  # numbers a month while Postgres reads the next
        months = [
            beside.submit(numbered, late.filter(pc.field("month") == month), month)
            for month in late["month"].unique().to_pylist()
        ]
        for delivery in sources.within(settings.window.months):
            scan = records.monthly_places.scan(delivery)
            rows = work.store.read(scan.naming(only, ["key"]) if only else scan)
            months.append(beside.submit(numbered, rows, delivery.month))
    return _united([month.result() for month in months], len(lines))


def _late_places(work: Workspace, sources: Sources, settings: Settings) -> pa.Table:
    """A day's bit can be set twice, so late sightings need no recount."""
    months = settings.window.months
    work.fetch("sightings", records.stray_sightings.scan(*sources.within(months + 1)))
    set_clock(work.db, sources.first_of(months), sources.month, settings)
    return work.compute("monthly_places")


def _clear_earlier_holders(line: Int32s, masks: tuple[Masks, ...], first_bit: Int32s) -> None:
    """Clear each line's days before its `first_bit`. A row with none left loses its line."""
    rows = np.flatnonzero(np.append(first_bit > 0, False)[line])
    kept = (np.int64(-1) << np.minimum(first_bit[line[rows]], 32)).astype(np.uint32)
    for mask in masks:
        mask[rows] &= kept
    line[rows[~np.any([mask[rows] for mask in masks], axis=0)]] = -1


def _united(months: list[_MonthSeen], lines: int) -> tuple[list[str], Places]:
    """A counting sort brings each line's rows together, and those of one antenna are merged."""
    names = pa.chunked_array([_names_in_use(month) for month in months], pa.string())
    names = names.unique().sort()
    counts = sum(np.bincount(month.line + 1, minlength=lines + 1) for month in months)
    bounds = np.cumsum(np.append(0, np.asarray(counts)[1:]))
    grouped = np.empty((bounds[-1], FIRST_MASK + len(records.DAY_MASKS)), np.uint32)
    filled = bounds.copy()
    for month in months:
        code = pc.index_in(month.antenna.dictionary, names).fill_null(-1).to_numpy()
        antenna = code[month.antenna.indices.to_numpy()]
        _group_by_line(frozen(month.line), antenna, month.shift, month.masks, filled, grouped)

    start = np.zeros(lines + 1, np.int64)
    in_chunks(_count_antennas, lines, bounds, grouped, len(names), start[1:])
    np.cumsum(start, out=start)
    antenna, masks = np.empty(start[-1], np.int32), np.zeros((3, start[-1], 2), np.uint64)
    in_chunks(_merge_rows, lines, bounds, grouped, len(names), start, antenna, masks)
    return names.to_pylist(), Places(start, antenna, *masks)


def _names_in_use(month: _MonthSeen) -> pa.Array:
    used = np.zeros(len(month.antenna.dictionary), bool)
    used[month.antenna.indices.to_numpy()[month.line >= 0]] = True
    return month.antenna.dictionary.filter(used).cast(pa.string())


@njit(cache=True, nogil=True)
def _group_by_line(
    line: Int32s, antenna: Int32s, shift: int, masks: tuple[Masks, ...], filled: Int64s,
    grouped: Masks,
) -> None:  # fmt: skip
    """Copy each row to the next free place of its line, which `filled` keeps."""
    nights, days, shoulder_hours = masks
    last = len(line) - 1
    for row in range(len(line)):
        # Rows come in no order, so each would otherwise wait for memory twice.
        prefetch(filled, line[min(row + 32, last)])
        prefetch(grouped, filled[line[min(row + 16, last)]])
        if line[row] >= 0:
            at = filled[line[row]]
            filled[line[row]] = at + 1
            grouped[at, ANTENNA], grouped[at, SHIFT] = antenna[row], shift
            grouped[at, FIRST_MASK] = nights[row]
            grouped[at, FIRST_MASK + 1] = days[row]
            grouped[at, FIRST_MASK + 2] = shoulder_hours[row]


@njit(cache=True, nogil=True)
def _count_antennas(
    first: int, stop: int, bounds: Int64s, grouped: Masks, antennas: int, counts: Int64s
) -> None:
    last_line = np.full(antennas, -1, np.int32)
    for line in range(first, stop):
        for row in range(bounds[line], bounds[line + 1]):
            counts[line] += last_line[grouped[row, ANTENNA]] != line
            last_line[grouped[row, ANTENNA]] = line


@njit(cache=True, nogil=True)
def _merge_rows(
    first: int, stop: int, bounds: Int64s, grouped: Masks, antennas: int, start: Int64s,
    antenna: Int32s, masks: NDArray[np.uint64],
) -> None:  # fmt: skip
    """Fill in each line's antennas, in order, and its masks, each moved up by its month's shift."""
    entry_of = np.full(antennas, -1, np.int64)
    for line in range(first, stop):
        end = start[line]
        for row in range(bounds[line], bounds[line + 1]):
            seen_at = grouped[row, ANTENNA]
            if entry_of[seen_at] < start[line]:  # not yet among this line's
                entry_of[seen_at], antenna[end] = end, seen_at
                end += 1
        antenna[start[line] : end].sort()
        for at in range(start[line], end):
            entry_of[antenna[at]] = at
        for row in range(bounds[line], bounds[line + 1]):
            at = entry_of[grouped[row, ANTENNA]]
            word, shift = grouped[row, SHIFT] >> 6, np.uint64(grouped[row, SHIFT] & 63)
            for kind in range(3):
                mask = np.uint64(grouped[row, FIRST_MASK + kind])
                masks[kind, at, word] |= mask << shift
                if word == 0 and shift > 32:
                    masks[kind, at, 1] |= mask >> (np.uint64(64) - shift)
