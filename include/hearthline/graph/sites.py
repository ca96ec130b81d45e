"""Group antennas into sites, and give the window's places at that level.

An antenna in a real extract is one cell: a sector and a band of a site (a mast). Handsets in one
room use different cells, and cells are renamed, so "where a line sleeps" is a site.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial import KDTree

from hearthline.graph.cell_usage import find_placeholders, join_by_use
from hearthline.graph.groups import dense_codes
from hearthline.graph.window import Antennas, Int32s, Places, Window

# Cells of one mast are listed up to a roof's width apart. Masts are 100 m apart or more.
SAME_MAST_METRES = 50.0
EARTH_RADIUS_METRES = 6_371_000.0


@dataclass(frozen=True)
class Sites:
    """Sites are numbered in the order of their first antennas."""

    of_antenna: Int32s  # each antenna's site; -1 for a placeholder, which is no place
    name: list[str]
    latitude: NDArray[np.float64]  # NaN where none of its antennas has a position
    longitude: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.name)


def find_sites(window: Window) -> Sites:
    """Each antenna's site: the stated one, else by position, else by the lines that use it."""
    listed = listed_sites(window.antennas)
    site = dense_codes(np.where(listed >= 0, listed, len(listed) + np.arange(len(listed))))
    if (listed < 0).any():
        is_listed = np.bincount(site, listed >= 0) > 0
        site = dense_codes(join_by_use(window, site, is_listed))
    real = ~find_placeholders(window, site)[site]
    site[real], site[~real] = dense_codes(site[real]), -1
    return describe_sites(window.antennas, site)


def at_sites(window: Window, sites: Sites) -> Window:
    """The same window with a site wherever it had an antenna, and without placeholders."""
    return replace(
        window,
        places=regroup(window.places, sites.of_antenna),
        former=replace(window.former, places=regroup(window.former.places, sites.of_antenna)),
        antennas=Antennas(sites.name, sites.latitude, sites.longitude),
    )


def listed_sites(antennas: Antennas) -> Int32s:
    """The sites that the `antennas` feed alone gives; -1 with neither a site nor a position.

    An antenna without a stated site joins a stated one on the same mast.
    """
    mast, stated = _masts(antennas), antennas.stated_site
    if stated is None:
        return mast
    stated_here = np.full(len(mast) + 1, -1, np.int32)  # by mast; the last entry is for -1
    np.maximum.at(stated_here, mast[mast >= 0], stated[mast >= 0])
    stated = np.where(stated >= 0, stated, stated_here[mast])
    code = np.where(stated >= 0, len(mast) + stated, mast)
    code[code >= 0] = dense_codes(code[code >= 0])
    return code


def describe_sites(antennas: Antennas, site: Int32s) -> Sites:
    """Name and place the sites.

    A site takes its stated name. Otherwise it is named for its position, such as
    `19.4326N 99.1332W`, which outlasts the renaming of its cells, or else for its first antenna.
    """
    real = np.flatnonzero(site >= 0)
    first = real[np.unique(site[real], return_index=True)[1]]
    latitude, longitude = (
        _midrange(site[real], degrees[real], len(first))
        for degrees in (antennas.latitude, antennas.longitude)
    )
    names = [
        antennas.name[antenna] if np.isnan(north + east) else _position_name(north, east)
        for antenna, north, east in zip(first, latitude, longitude, strict=True)
    ]
    if antennas.stated_site is not None and antennas.site_names is not None:
        for antenna in real[antennas.stated_site[real] >= 0]:
            names[site[antenna]] = antennas.site_names[antennas.stated_site[antenna]]
    return Sites(site, names, latitude, longitude)


def regroup(places: Places, group: Int32s) -> Places:
    """Merge each line's entries by their antennas' group, and drop those of the group -1."""
    if np.array_equal(group, np.arange(len(group))):
        return places
    masks = places.nights, places.days, places.edges
    start, merged, row = _merged_rows(places.start, group[places.antenna], len(group))
    return Places(start, merged, *(_union(mask, row, len(merged)) for mask in masks))


def _masts(antennas: Antennas) -> Int32s:
    """Leader clustering: each mast is within `SAME_MAST_METRES` of one position, so none chain."""
    mast = np.full(len(antennas.name), -1, np.int32)
    north, east = np.radians(antennas.latitude), np.radians(antennas.longitude)
    # Exports write an unknown position as 0, 0, which is in the Atlantic.
    placed = np.isfinite(north + east) & ((north != 0) | (east != 0))
    on_sphere = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    points, point = np.unique(np.column_stack(on_sphere)[placed], axis=0, return_inverse=True)
    near = KDTree(points).query_ball_point(points, SAME_MAST_METRES / EARTH_RADIUS_METRES)
    leader = np.full(len(points), -1, np.int32)
    for central in np.argsort([-len(others) for others in near], kind="stable"):
        if leader[central] < 0:
            leader[[other for other in near[central] if leader[other] < 0]] = central
    mast[placed] = leader[point]
    return mast


def _midrange(site: Int32s, degrees: NDArray[np.float64], sites: int) -> NDArray[np.float64]:
    """Unlike a mean, it stays the same when a cell is listed again under a new name."""
    low, high = np.full((2, sites), np.nan)
    np.fmin.at(low, site, degrees)
    np.fmax.at(high, site, degrees)
    return (low + high) / 2


def _position_name(north: float, east: float) -> str:
    return f"{abs(north):.4f}{'S' if north < 0 else 'N'} {abs(east):.4f}{'W' if east < 0 else 'E'}"


@njit(cache=True, nogil=True)
def _merged_rows(
    start: NDArray[np.int64], group: Int32s, groups: int
) -> tuple[NDArray[np.int64], Int32s, NDArray[np.int64]]:
    """The merged entries' `start` and groups, and the merged entry of each old one, or -1."""
    new_start, merged = np.zeros_like(start), np.empty_like(group)
    row, row_of = np.full(len(group), -1), np.full(groups, -1)
    count = 0
    for line in range(len(start) - 1):
        first = count
        for code in group[start[line] : start[line + 1]]:
            if code >= 0 and row_of[code] < first:
                row_of[code] = slot = count
                while slot > first and merged[slot - 1] > code:  # insertion sort: lists are short
                    merged[slot] = merged[slot - 1]
                    slot -= 1
                merged[slot] = code
                count += 1
        for slot in range(first, count):
            row_of[merged[slot]] = slot
        for entry in range(start[line], start[line + 1]):
            if group[entry] >= 0:
                row[entry] = row_of[group[entry]]
        new_start[line + 1] = count
    return new_start, merged[:count].copy(), row


@njit(cache=True, nogil=True)
def _union(masks: NDArray[np.uint64], row: NDArray[np.int64], rows: int) -> NDArray[np.uint64]:
    merged = np.zeros((rows, 2), np.uint64)
    for entry in range(len(row)):
        if row[entry] >= 0:
            merged[row[entry], 0] |= masks[entry, 0]
            merged[row[entry], 1] |= masks[entry, 1]
    return merged
