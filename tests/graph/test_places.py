from dataclasses import replace

import numpy as np

from hearthline.graph.places import day_antennas, home_antennas, shared_nights
from tests.households.handmade import handmade


def test_home_is_most_nights_then_most_recent_then_first_name():
    most = {(0, 0): [88, 89], (0, 1): [1, 2, 3]}
    recent = {(1, 0): [60, 63], (1, 1): [1, 64], (1, 2): [2, 3]}
    name = {(2, 1): [5], (2, 2): [5]}
    window = handmade(5, nights=most | recent | name | {(3, 0): []})
    assert home_antennas(window).tolist() == [1, 1, 1, -1, -1]


def test_day_antennas_read_the_days():
    window = handmade(1, nights={(0, 0): [1, 2], (0, 1): [3]})
    window = replace(window, places=replace(window.places, days=window.places.nights[::-1].copy()))
    assert day_antennas(window).tolist() == [1]


def test_a_night_shared_at_two_antennas_counts_once():
    window = handmade(
        3, nights={(0, 0): [1, 2, 70], (0, 1): [1], (1, 0): [1, 70], (1, 1): [1, 2], (2, 2): [1]}
    )
    assert shared_nights(window, np.int32([0, 0]), np.int32([1, 2])).tolist() == [2, 0]
