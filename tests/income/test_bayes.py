import numpy as np
import pytest
from scipy.stats import beta

from hearthline.income.bayes import lower_bounds, tally
from hearthline.settings.income import IncomeSettings
from tests.income.towns import pairs_of, town

# Node 1 deals with 0 (class 0), 2 (class 1) and 3 (no label).
ROWS = [(1, 0, 2, 61, 1), (0, 1, 7, 60, 0), (2, 1, 0, 0, 4), (1, 3, 9, 9, 9)]


@pytest.mark.parametrize(
    ("count", "direction", "expected"),
    [
        ("calls", "out", [2, 0]),
        ("calls", "in", [7, 0]),
        ("calls", "both", [9, 0]),
        ("texts", "both", [1, 4]),
        ("minutes", "out", [2, 0]),
        ("contacts", "out", [1, 0]),
        ("contacts", "both", [1, 1]),
    ],
)
def test_what_is_counted(count, direction, expected):
    settings = IncomeSettings(count=count, direction=direction)
    counts = tally(pairs_of(ROWS), np.array([0, -1, 1, -1], np.int8), 2, settings)
    assert counts[1].tolist() == expected


def test_one_high_call_gives_the_root_of_the_percentile():
    assert lower_bounds(np.array([1]), np.array([1]), 2, 5) == pytest.approx([0.05**0.5])


def test_published_rows_follow_the_formulas():
    city, edges = town(), [135, 405, 1080, 2700]
    found = city.estimate(method="bayes", cut=340, bands=edges, min_calls=0, drop_top=0)
    pairs, checked = city.window.pairs, 0
    for line in np.flatnonzero(~city.banked)[:200]:
        row = found.lines.slice(line, 1).to_pylist()[0]
        callees = np.r_[
            pairs.b[pairs.a == line].repeat(pairs.calls_ab[pairs.a == line]),
            pairs.a[pairs.b == line].repeat(pairs.calls_ba[pairs.b == line]),
        ]
        incomes = city.income[callees[city.banked[callees]]]
        if not len(incomes):
            assert row == dict.fromkeys(row) | {"source": "none"}
            continue
        posterior = beta((incomes >= 340).sum() + 1, (incomes < 340).sum() + 1)
        alphas = np.bincount(np.digitize(incomes, edges), minlength=5) + 1
        lowest = beta.ppf(0.05, alphas, alphas.sum() - alphas)
        high = posterior.ppf(0.05) > 0.4
        assert row["p_lower"] == pytest.approx(posterior.ppf(0.05))
        assert row["p_high"] == pytest.approx(posterior.mean())
        assert row["category"] == ("high" if high else "low")
        assert row["band"] == (2 + lowest[1:].argmax() if high else 1 + lowest[:2].argmax())
        checked += 1
    assert checked > 100
