"""Which areas and groups are published, and how coarsely."""

import numpy as np
import pyarrow as pa
import pytest

from hearthline.areas import area_figures, map_squares, stated_areas
from hearthline.disclosure import may_show
from hearthline.households import events, scoring
from hearthline.income.scores import HeldOut, by_segment
from hearthline.report.totals import household_totals
from hearthline.segments import Population, Segments


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ([50, 60, 0], [50, 60]),
        ([49, 70, 60, 900], [70, 900]),  # the total would give the one small group
        ([10, 10, 70, 60], [70]),  # it would give a sum of only 20
        ([30, 30, 70, 60], [70, 60]),
        ([49, 900], []),
        ([], []),
    ],
)
def test_a_total_reveals_no_small_group(sizes, shown):
    sizes = np.array(sizes, int)
    assert sizes[may_show(sizes)].tolist() == shown


def antennas(areas, latitude=None):
    latitude = latitude or [float(number) for number in range(len(areas))]
    columns = {"area": pa.array(areas, pa.string()), "site": ["mast"] * len(areas)}
    return pa.table(columns | dict.fromkeys(("latitude", "longitude"), pa.array(latitude, "f8")))


def figures(lines, p_high, zones=stated_areas, areas="abcdef", home_size=1):
    """Antenna `n` has `lines[n]` lines, whose probabilities are all `p_high[n]`."""
    home = np.repeat(np.arange(len(lines)), lines)
    found = zones(antennas(list(areas)[: len(lines)]), home)
    person = np.arange(len(home))
    return area_figures(found, person // home_size, person, np.repeat(p_high, lines)).rows


def test_counts_and_shares_are_rounded_and_never_near_0_or_1():
    rows = figures([54, 55, 499, 504], [0.0, 1.0, 0.437, 0.437])
    assert [row["lines"] for row in rows] == [50, 60, 500, 500]
    assert [row["share_high"] for row in rows] == [0.1, 0.9, 0.45, 0.44]


def test_large_homes_do_not_make_an_area_look_rich():
    (small,), (large,) = (figures([400], [0.3], home_size=size) for size in (1, 4))
    assert (small["households"], large["households"]) == (400, 100)
    assert small["share_high"] == large["share_high"] == 0.3


def test_lines_with_no_area_neither_hide_an_area_nor_cover_for_one():
    assert [row["area"] for row in figures([3, 60], [0.5] * 2, areas=[None, "a"])] == ["a"]
    rows = figures([500, 20, 60, 70], [0.5] * 4, areas=[None, "a", "b", "c"])
    assert [row["area"] for row in rows] == ["c"]


def test_an_area_with_few_incomes_hides_a_second_one_s_income_too():
    home = np.repeat([0, 1, 2], [100, 200, 300])
    lines = np.arange(600)
    p_high = np.where(lines < 60, np.nan, 0.5)
    rows = area_figures(stated_areas(antennas(list("abc")), home), lines, lines, p_high).rows
    assert [(row["lines"], row["income_lines"]) for row in rows] == [
        (100, None), (200, None), (300, 300)
    ]  # fmt: skip


def test_without_areas_the_map_has_squares_under_the_same_rules():
    rows = figures([900, 30, 600, 700], [0.2, 0.5, 0.5, 0.8], map_squares, [None] * 4)
    assert [(row["area"], row["lines"], row["share_high"]) for row in rows] == [(None, 1300, 0.66)]
    unplaced = map_squares(antennas([None], [None]), np.zeros(100, int))
    assert not area_figures(unplaced, np.arange(100), np.arange(100), np.zeros(100)).rows


def groups(values, customer=None, area=None, shown=()):
    """The size of each published group of one passed-through column."""
    lines = np.arange(len(values))
    nowhere = Segments([], np.full(len(lines), -1))
    population = Population(
        nowhere if area is None else Segments.of_values(pa.array(area)),
        np.array(shown, bool),
        lines,
        lines if customer is None else np.array(customer),
        {"column": pa.chunked_array([values])},
    )
    return {name: len(rows) for scope, name, rows in population.groups(lines) if scope == "column"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True] * 60 + [False] * 70 + [None] * 3, {"true": 60, "false": 70}),
        (["a"] * 60 + [f"key {n}" for n in range(500)], {"a": 60}),
        (["a"] * 90 + ["b"] * 60 + ["c"] * 3, {"a": 90}),
        ([0.0] * 60 + [2.0] * 60, {"0": 60, "2": 60}),
        ([1500.0] * 60 + [2500.0] * 90, {"lower": 60, "higher": 90}),
        ([0.0] * 400 + [19.9] * 60, {"lower": 400, "higher": 60}),
        ([0.0] * 60 + [19.9] * 400, {"lower": 60, "higher": 400}),
        ([99.5] * 60, {"all": 60}),
        (pa.nulls(60, pa.float64()), {}),
        (
            [n * 7.5 for n in range(400)],
            {f"{rank} quarter": 100 for rank in ("lowest", "second", "third", "highest")},
        ),
    ],
)
def test_a_column_s_groups(values, expected):
    assert groups(values) == expected


def test_one_customer_s_key_is_no_group():
    values = ["Acme"] * 60 + ["none"] * 70 + ["other"] * 200
    assert groups(values, customer=[0] * 60 + list(range(1, 271))) == {"other": 200}


def test_a_column_that_follows_the_areas_says_nothing_of_hidden_ones():
    area = np.repeat(list("abcde"), [20, 100, 200, 300, 400])
    shown = [False, False, True, True, True]
    assert groups(area.tolist(), area=area, shown=shown) == {"c": 200, "d": 300, "e": 400}
    province = np.where(np.isin(area, ["a", "c"]), "east", "west").tolist()
    assert groups(province, area=area, shown=shown) == {"east": 200, "west": 700}
    assert groups(["x", "y"] * 510, area=area, shown=shown) == {"x": 510, "y": 510}


def test_bias_is_signed_and_a_group_that_is_all_alike_does_not_show_it():
    high = np.r_[np.arange(100) < 31, np.arange(100) < 60, np.zeros(100, bool)]
    p_high = np.repeat([0.38, 0.5, 0.25], 100)
    age = Segments(["young", "old", "poor"], np.repeat([0, 1, 2], 100))
    everyone, nowhere = np.ones(300, bool), Segments([], np.full(300, -1))
    overall, young, old, poor = by_segment(
        HeldOut(np.arange(300), high, everyone, p_high, p_high, age, nowhere)
    )
    assert (young["predicted_high"], young["observed_high"], young["bias"]) == (0.38, 0.31, 0.07)
    assert young["bias_margin"] == pytest.approx(1.96 * (0.38 * 0.62 / 100) ** 0.5, abs=0.001)
    assert (old["bias"], overall["bias"]) == (-0.1, 0.08)
    assert (poor["observed_high"], poor["bias"], poor["calibration_error"]) == (0.1, 0.15, None)


def test_household_scores_by_group():
    prepaid, contract = (1, 2, 1, 0, 0), (2, 1, 1, 2, 2)
    counts = np.array([prepaid] * 60 + [contract] * 60).T
    surveyed = pa.table([np.arange(120), *counts], schema=scoring.NO_SURVEY.schema)
    account = np.arange(120) - 60
    population = Population(Segments([], np.full(120, -1)), np.zeros(0, bool), account, account)
    scores = {
        row["segment"]: (row["precision"], row["recall"], row["account_f1"])
        for row in scoring.by_segment(surveyed, population)
    }
    assert scores == {"all": (0.667, 0.667, 0.8), "prepaid": (0.5, 1, 0), "contract": (1, 0.5, 1)}


def test_a_home_has_lost_a_line_only_if_it_was_cancelled_and_others_remain():
    happened = [
        ("kept", "left", None, "left_network"), ("kept", "left", None, "recycled"),
        ("gone", "left", None, "left_network"), ("gone", "ended", None, "left_network"),
        ("old", "left", None, "left_network"), ("old", "ended", None, "left_network"),
        ("heir", "succeeds", "old", "left_network"),
        ("new number", "left", None, "renumbered"), ("split", "left", "kept", "regrouped"),
    ]  # fmt: skip
    names = ("household_id", "event", "other_household_id", "reason")
    rows = [dict(zip(names, row, strict=True)) for row in happened]
    homes = pa.table({"people": [2, 1], "payers": [2, 1], "people_elsewhere": [0.4, 0.5]})
    totals = household_totals(homes, pa.Table.from_pylist(rows, events.SCHEMA))
    assert (totals["homes_that_lost_a_line"], totals["cancelled_lines"]) == (2, 4)
    assert totals["homes_on_several_accounts"] == totals["homes_with_people_elsewhere"] == 1
