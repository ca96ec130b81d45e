"""Summarise each line's places for the income model: its home site, day site and range."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.places import day_antennas, home_antennas, usual_antennas
from hearthline.graph.window import Int32s, Window


@dataclass(frozen=True)
class LinePlaces:
    """One entry per subscriber. Sites are codes, and -1 stands for none."""

    home_site: Int32s  # of most nights; for a line never seen at night, of most other hours
    day_site: Int32s
    sites_visited: Int32s
    latitude: NDArray[np.float64]  # of the home site, or NaN
    longitude: NDArray[np.float64]

    def to_table(self) -> pa.Table:
        return pa.table(vars(self))

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """From the rows of `to_table`, in node order. Other columns are ignored."""
        return cls(*(table[field.name].to_numpy() for field in fields(cls)))


def line_places(by_site: Window) -> LinePlaces:
    """`by_site` is a window whose antennas are sites, as `graph.sites.at_sites` gives it."""
    places, sites, home = by_site.places, by_site.antennas, home_antennas(by_site)
    if (home < 0).any():
        anytime = usual_antennas(by_site, places.nights | places.days | places.shoulders)
        home = np.where(home < 0, anytime, home)
    return LinePlaces(
        home_site=home,
        day_site=day_antennas(by_site),
        sites_visited=np.diff(places.start).astype(np.int32),
        latitude=np.r_[sites.latitude, np.nan][home],
        longitude=np.r_[sites.longitude, np.nan][home],
    )
