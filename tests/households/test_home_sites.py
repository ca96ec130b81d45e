"""Where a household lives, and when it has moved. The window's last month starts on day 60."""

from dataclasses import replace

import numpy as np
import pytest

from hearthline.households.detect import Hints, detect
from hearthline.settings.households import HouseholdSettings
from tests.households.handmade import both_ways, handmade


def couple(days_at, method="learned", sites=(0, 1), previous=0):
    """A couple who spend `days_at[antenna]` there, and last month lived at antenna `previous`."""
    nights = {(line, at): days for line in (0, 1) for at, days in enumerate(days_at)}
    window = handmade(2, both_ways((0, 1)), nights)
    stated = replace(window.antennas, stated_site=np.int32(sites), site_names=["Old", "New"])
    hints = replace(Hints.empty(2), previous_antenna=np.int32([previous] * 2))
    found = detect(replace(window, antennas=stated), hints, HouseholdSettings(method=method))
    assert found.household.tolist() == [0, 0]
    return found.sites.name[found.home_site[0]], found.home_antenna[0], found.moved[0]


@pytest.mark.parametrize("method", ["learned", "ties", "location"])
@pytest.mark.parametrize("day", [45, 60])
def test_a_move_shows_in_its_first_whole_month(method, day):
    assert couple([range(1, day), range(day, 91)], method) == ("New", 1, True)


def test_a_move_is_reported_once_and_not_in_a_first_month():
    days = [range(1, 45), range(45, 91)]
    assert couple(days, previous=1) == couple(days, previous=-1) == ("New", 1, False)


def test_a_renamed_cell_is_no_move_and_gives_its_new_name():
    assert couple([range(1, 60), range(60, 91)], sites=(0, 0)) == ("Old", 1, False)


@pytest.mark.parametrize("away", [range(60, 78), range(66, 84), range(73, 91), range(60, 89)])
def test_a_holiday_is_no_move(away):
    assert couple([set(range(1, 91)) - set(away), away]) == ("Old", 0, False)


def test_a_home_between_two_sites_keeps_last_months():
    here = [day for day in range(1, 91) if day % 5 < 2]
    assert couple([here, set(range(1, 91)) - set(here)]) == ("Old", 0, False)


def test_a_whole_street_on_a_new_mast_has_not_moved():
    now_at = [1] * 5 + [2] + [0] * 14
    nights = {(line, 0): range(1, 60 if at else 91) for line, at in enumerate(now_at)}
    window = handmade(
        20, nights=nights | {(line, now_at[line]): range(60, 91) for line in range(6)}
    )
    stated = replace(window.antennas, stated_site=np.int32([0, 1, 2]))
    hints = replace(Hints.empty(20), previous_antenna=np.zeros(20, np.int32))
    found = detect(replace(window, antennas=stated), hints, HouseholdSettings())
    assert found.home_site.tolist() == now_at
    assert np.flatnonzero(found.moved).tolist() == [5]
