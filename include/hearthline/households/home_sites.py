"""Find each household's home site and antenna, and whether it has moved since last month."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, inlined, prefetch
from hearthline.graph.groups import Members, commonest, pair_keys
from hearthline.graph.lookups import frozen
from hearthline.graph.sites import Sites
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import DAYS, Int32s, Window
from hearthline.households.moves import last_move, main_site, presence_at, recent_site
from hearthline.households.presence import Sightings, prefetch_entries, presence
from hearthline.households.stays import Stays

# A home between two sites keeps last month's while that has this share of the other's presence:
# a chosen margin, so that it does not flip from month to month.
STILL_HOME = 0.5
# One or two homes in a hundred move in a month, and not to one site. When this many go from one
# site to another together, a mast was built, closed or retuned.
CROWD_SHARE, CROWD_HOMES = 0.03, 3


@dataclass(frozen=True)
class Homes:
    """Per line, with one value in a household."""

    site: Int32s
    antenna: Int32s
    moved: NDArray[np.bool_]


def find_homes(
    window: Window, sites: Sites, stays: Stays, household: Int32s, previous_antenna: Int32s | None
) -> Homes:
    """Last month's antenna is looked up among this month's sites, so renaming one is no move."""
    before = np.full(len(household), -1, np.int32)
    if previous_antenna is not None:
        before = commonest(household, np.append(sites.of_antenna, np.int32(-1))[previous_antenna])
    start, members = Members.of(household, household.max(initial=-1) + 1)
    site, moved = np.full(len(household), -1, np.int32), np.zeros(len(household), np.bool_)
    in_chunks(_settle_homes, len(start) - 1, start, members, stays, before, site, moved)
    moved &= ~_network_changed(before, site, moved, members[start[:-1]])
    antenna = np.full(len(household), -1, np.int32)
    seen = Sightings.of(window)
    in_chunks(_busiest_antennas, len(site), seen, frozen(sites.of_antenna), site, antenna)
    return Homes(site, commonest(household, antenna), moved)


def _network_changed(
    before: Int32s, site: Int32s, moved: NDArray[np.bool_], heads: Int32s
) -> NDArray[np.bool_]:
    """Per line: whether too many households went its way. `heads` has one line of each."""
    way, movers = pair_keys(before, site), heads[moved[heads]]
    ways, homes = np.unique(way[movers], return_counts=True)
    lived_there = np.bincount(before[heads] + 1, minlength=1)[(ways >> 32) + 1]
    return np.isin(way, ways[homes >= np.maximum(CROWD_HOMES, CROWD_SHARE * lived_there)])


@compiled
def _settle_homes(
    first: int,
    stop: int,
    start: NDArray[np.int64],
    members: Int32s,
    stays: Stays,
    before: Int32s,
    site: Int32s,
    moved: NDArray[np.bool_],
) -> None:
    seen = stays.seen
    for household in range(first, stop):
        for row in range(start[household], start[household + 1]):
            far, near = (
                members[min(row + 12, len(members) - 1)],
                members[min(row + 6, len(members) - 1)],
            )
            prefetch(seen.start, far)
            prefetch(stays.homes, far)
            prefetch(stays.recent, far)
            prefetch(stays.since, far)
            prefetch_entries(seen, near)
        lines = members[start[household] : start[household + 1]]
        old, home, news = before[lines[0]], stays.homes[lines[0], 0], False
        plain = old < 0 or old == home
        for line in lines:
            plain &= stays.homes[line, 0] == home and stays.recent[line] == home
            plain &= stays.since[line] == 0
        if not plain:
            home = recent_site(seen, lines)
            day, news = last_move(seen, lines, np.int64(old), np.int64(home))
            if not day:
                home = _main_or_old_site(stays, lines, old)
        for line in lines:
            site[line], moved[line] = home, news and old >= 0


@inlined
def _main_or_old_site(stays: Stays, lines: Int32s, old: int) -> int:
    """Where a household has been since its last member arrived."""
    since = 0
    for line in lines:
        since = max(since, stays.since[line])
    home = main_site(stays.seen, lines, since, DAYS)
    there = presence_at(stays.seen, lines, np.int64(old), since, DAYS)
    here = presence_at(stays.seen, lines, home, since, DAYS)
    return old if there > STILL_HOME * here else home


@compiled
def _busiest_antennas(
    first: int, stop: int, seen: Sightings, site_of: Int32s, home: Int32s, found: Int32s
) -> None:
    """Each line's busiest antenna at its home site, lately if it can be, for a current name."""
    for line in range(first, stop):
        most = (0.0, 0.0)
        for entry in range(seen.start[line], seen.start[line + 1]):
            if home[line] >= 0 and site_of[seen.place[entry]] == home[line]:
                here = presence(seen, entry, seen.this_month), presence(seen, entry, 0)
                if here > most:
                    most, found[line] = here, seen.place[entry]
