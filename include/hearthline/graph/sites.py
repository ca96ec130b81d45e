"""Group antennas into sites, and merge each line's places to match.

An antenna in a real extract is one cell: a sector and a band of a site (a mast). Handsets in one
room use different cells, and cells are renamed, so "where a line sleeps" is a site.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from hearthline.graph.cell_usage import find_placeholders, join_by_use
from hearthline.graph.combining import by_site
from hearthline.graph.groups import dense_codes
from hearthline.graph.window import Antennas, Int32s, Window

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
        places=by_site(window.places, sites.of_antenna),
        former=replace(window.former, places=by_site(window.former.places, sites.of_antenna)),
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
