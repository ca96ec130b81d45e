from dataclasses import replace

import numpy as np
import pytest

from hearthline.graph.cell_usage import neighbours
from hearthline.graph.sites import at_sites, find_sites
from hearthline.graph.window import FormerLines
from tests.households.handmade import ALWAYS, asleep_at, both_ways, handmade

METRE = 1 / 111_195  # in degrees of latitude
ODD, EVEN = range(1, 91, 2), range(2, 91, 2)


def placed(window, metres, **stated):
    north = 19 + METRE * np.array(metres, float)
    antennas = replace(window.antennas, latitude=north, longitude=0 * north - 99, **stated)
    return replace(window, antennas=antennas)


def thrice(nights):
    """A window in which three lines keep each of the habits."""
    copies = {(3 * line + k, at): days for (line, at), days in nights.items() for k in range(3)}
    return handmade(max(copies)[0] + 1, nights=copies)


def one_line_at_each(count):
    return handmade(count, nights=asleep_at(*range(count)))


def test_cells_a_few_metres_apart_are_one_site_named_for_its_position():
    sites = find_sites(placed(one_line_at_each(4), [0, 300, 8, 305]))
    assert sites.of_antenna.tolist() == [0, 1, 0, 1]
    assert sites.name == ["19.0000N 99.0000W", "19.0027N 99.0000W"]


def test_a_street_of_close_cells_is_not_chained_into_one_site():
    sites = find_sites(placed(one_line_at_each(40), 30 * np.arange(40)))
    assert np.bincount(sites.of_antenna).max() == 3


def test_a_stated_site_is_obeyed_and_named():
    stated = {"stated_site": np.int32([1, 0, 1, -1, -1]), "site_names": ["Hill", "Mill"]}
    sites = find_sites(placed(one_line_at_each(5), [0, 0, 900, 900, 500], **stated))
    assert sites.of_antenna.tolist() == [0, 1, 0, 0, 2]
    assert sites.name[:2] == ["Mill", "Hill"]


def test_without_positions_alternating_and_renamed_cells_are_one_site():
    nights = {(0, 0): ODD, (0, 1): EVEN, (1, 2): range(1, 40), (1, 3): range(40, 91)}
    sites = find_sites(thrice(nights | {(2, 4): ALWAYS, (2, 0): [7]}))
    assert sites.of_antenna.tolist() == [0, 0, 1, 1, 2]
    assert sites.name == ["A0", "A2", "A4"]


def test_an_unlisted_cell_joins_a_listed_site_but_two_listed_sites_stay_two():
    nights = {(0, 0): ODD, (0, 1): EVEN, (1, 2): ODD, (1, 3): EVEN, (2, 4): ALWAYS}
    window = placed(thrice(nights), [0, 400, 800, np.nan, 1200])
    assert find_sites(window).of_antenna.tolist() == [0, 1, 2, 2, 3]
    assert neighbours(window)[:, 0].tolist() == [1, 0, 3, 2, -1]


@pytest.mark.parametrize("odd_one", ["some nights", "some lines", "a crowd"])
def test_a_placeholder_is_no_place_but_a_crowded_antenna_is(odd_one):
    rng, nights = np.random.default_rng(0), {}
    for line in range(1200):
        lost = {
            "some nights": rng.random(90) < 0.25,
            "some lines": np.full(90, rng.random() < 0.25),
            "a crowd": np.full(90, line < 500),
        }[odd_one]
        for antenna, days in ((0, lost), (1 + line // 2 % 20, ~lost)):
            if days.any():
                nights[line, antenna] = (1 + np.flatnonzero(days)).tolist()
    couples = both_ways(*((line, line + 1) for line in range(0, 1200, 2)))
    site = find_sites(handmade(1200, couples, nights)).of_antenna
    assert site.tolist() == list(range(21) if odd_one == "a crowd" else range(-1, 20))


def test_places_are_merged_by_site_for_former_lines_too():
    window = handmade(2, nights={(0, 0): [1], (0, 1): [2], (0, 2): [1, 70], (1, 2): [5]})
    former = replace(FormerLines.none(), places=window.places)
    window = replace(placed(window, [0, 500, 0]), former=former)
    merged = at_sites(window, find_sites(window))
    expected = handmade(2, nights={(0, 0): [1, 70], (0, 1): [2], (1, 0): [5]}).places
    for places in (merged.places, merged.former.places):
        for name in ("start", "antenna", "nights"):
            assert getattr(places, name).tolist() == getattr(expected, name).tolist()
