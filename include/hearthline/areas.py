"""Count homes and income by the operator's areas or, where it names none, by squares of a map.

A line's area is that of its household's home antenna, so a home is never split between two.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.disclosure import may_show, rounded_count, rounded_share, share_step
from hearthline.segments import Codes, Segments

# The map has a square for about this many lines, so that most squares can be shown, and at most
# this many squares along a side, so that a reader can tell them apart.
LINES_PER_SQUARE, MOST_SQUARES = 200, 30
OUTLYING = 0.005  # this share of homes on each side does not stretch the map


@dataclass(frozen=True)
class Zones:
    """The areas or the squares, and where each is."""

    of_line: Segments
    latitude: NDArray[np.float64]  # per zone; NaN if none of its antennas has a position
    longitude: NDArray[np.float64]


@dataclass(frozen=True)
class AreaFigures:
    rows: list[dict[str, Any]]  # of the table `areas`, for the zones that may be shown
    shown: NDArray[np.bool_]  # per zone
    income_shown: NDArray[np.bool_]


def stated_areas(antennas: pa.Table, home: Codes) -> Zones:
    """`home` gives each line's row of `antennas`, or -1. An area lies at its antennas' mean."""
    area = Segments.of_values(antennas["area"])
    position = _positions(antennas)
    placed = np.flatnonzero(~np.isnan(position).any(axis=0))
    with np.errstate(invalid="ignore"):
        latitude, longitude = (
            area.take(placed).sums(each[placed]) / area.take(placed).sums() for each in position
        )
    return Zones(Segments(area.names, np.append(area.code, -1)[home]), latitude, longitude)


def map_squares(antennas: pa.Table, home: Codes) -> Zones:
    """A grid over the homes. The squares have no names."""
    position = _positions(antennas)
    lines = np.bincount(home + 1, minlength=len(antennas) + 1)[1:]
    used = np.flatnonzero(~np.isnan(position).any(axis=0) & (lines > 0))
    if not len(used):
        return Zones(Segments([], np.full(len(home), -1)), np.empty(0), np.empty(0))
    side = int(np.clip(np.sqrt(lines[used].sum() / LINES_PER_SQUARE), 1, MOST_SQUARES))
    ends = [OUTLYING, 1 - OUTLYING]
    low, high = np.array(
        [
            np.quantile(each[used], ends, method="inverted_cdf", weights=lines[used])
            for each in position
        ]
    ).T[:, :, None]
    step = np.maximum(high - low, 1e-6) / side
    row, column = np.clip((position[:, used] - low) // step, 0, side - 1).astype(int)
    square = np.full(len(antennas) + 1, -1)
    square[used] = row * side + column
    latitude, longitude = low + step * (np.array(np.divmod(np.arange(side**2), side)) + 0.5)
    return Zones(Segments([""] * side**2, square[home]), latitude, longitude)


def area_figures(
    zones: Zones, household: Codes, person: Codes, p_high: NDArray[np.floating]
) -> AreaFigures:
    """The arrays have an entry per line. `p_high` is NaN for a line with no income estimate.

    The share is the mean of the lines' probabilities. A household's category is its best-off
    member's, so a share of high households would make areas of large homes look rich.
    """
    zone = zones.of_line
    known = ~np.isnan(p_high)
    lines, income_lines = zone.sums(), zone.sums(known).astype(int)
    homes, people = (_distinct(zone, codes) for codes in (household, person))
    expected_high = zone.sums(np.where(known, p_high, 0))
    shown = may_show(lines)
    income_shown = may_show(income_lines, shown)

    def row(at: int) -> dict[str, Any]:
        income: dict[str, float | None] = {"income_lines": None, "share_high": None}
        if income_shown[at]:
            count = income_lines[at]
            share = rounded_share(expected_high[at] / count, share_step(count))
            income = {"income_lines": rounded_count(count), "share_high": share}
        return income | {
            "area": zone.names[at] or None,
            "lines": rounded_count(lines[at]),
            "households": rounded_count(homes[at]),
            "people": rounded_count(people[at]),
            "latitude": zones.latitude[at].round(4),
            "longitude": zones.longitude[at].round(4),
        }

    return AreaFigures([row(at) for at in np.flatnonzero(shown).tolist()], shown, income_shown)


def _positions(antennas: pa.Table) -> NDArray[np.float64]:
    """Rows of latitude and longitude. A placeholder antenna, which has no site, is nowhere."""
    listed = np.array([antennas[name].to_numpy() for name in ("latitude", "longitude")], float)
    return np.where(antennas["site"].is_valid().to_numpy(), listed, np.nan)


def _distinct(zone: Segments, group: Codes) -> NDArray[np.integer]:
    """How many groups each zone has, if all of a group's lines are in one zone."""
    of_group = np.full(group.max(initial=-1) + 1, -1, np.int32)
    of_group[group] = zone.code
    return Segments(zone.names, of_group).sums()
