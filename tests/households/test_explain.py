import numpy as np

from hearthline.households.detect import Hints, detect
from hearthline.households.explain import explain_pair
from hearthline.settings.households import HouseholdSettings
from tests.households.handmade import both_ways, handmade

LEARNED = HouseholdSettings()
WINDOW = handmade(
    4,
    both_ways((0, 1), (0, 9), (1, 9), count=15) | {(0, 2): 1},
    {(line, 0): range(4, 91) for line in (0, 1)}
    | {(line, 5): range(1, 4) for line in (0, 1)}
    | {(2, 1): range(1, 91)},
    accounts=[0, 0, 1, -1],
)


def test_housemates_are_explained_from_their_link():
    link = detect(WINDOW, Hints.empty(4), LEARNED).links.to_pylist()[0]
    verdict, *reasons = explain_pair(WINDOW, 1, 0, link, LEARNED)
    assert verdict == "They very probably share a home: the chance is 99%."
    assert reasons[0] == (
        "Strongly for: they called or texted each other 30 times, which is 50% of one line's "
        "calls and texts and 49% of the other's."
    )
    assert "Strongly for: they share an account, which has 2 lines." in reasons
    assert "For: they have 1 contact in common." in reasons
    assert any("3 nights away from home together" in reason for reason in reasons)


def test_the_model_decides_which_way_a_fact_leans():
    link = {"probability": 0.2, "calls": -3.0, "last_month": 1.2, "survey": -6.0}
    verdict, *reasons = explain_pair(WINDOW, 0, 1, link, LEARNED)
    assert verdict == "They probably do not share a home: the chance is 20%."
    assert "For: they were one household last month." in reasons
    assert reasons[-2].startswith("Strongly against: they called")
    assert reasons[-1].endswith("the list of known households has them in different homes.")


def test_lines_without_a_link_are_explained_from_the_records():
    reasons = explain_pair(WINDOW, 0, 2, None, LEARNED)
    assert reasons[-1].startswith("Strongly against: they spend their nights in different places")
    assert "Against: each has a different account." in reasons
    assert any("never seen at an antenna" in r for r in explain_pair(WINDOW, 0, 3, None, LEARNED))


def test_the_published_method_gives_its_weight():
    verdict = explain_pair(WINDOW, 0, 1, None, HouseholdSettings(method="ties"))[0]
    assert verdict.endswith("a tie of weight 4.30; a strong tie needs 1.9.")


def test_cells_of_one_site_are_one_place_and_a_placeholder_is_none():
    nights = {(0, 0): range(1, 50), (1, 1): range(1, 50), (0, 2): [60], (1, 2): [60]}
    window = handmade(2, nights=nights)
    reasons = explain_pair(window, 0, 1, {"places": None}, LEARNED, np.int32([7, 7, -1]))
    assert (
        "For: their usual places overlap by 100%, and they spent 49 nights at the same site, "
        "on mostly different cells."
    ) in reasons
