"""Clean months of a small network, drawn at random, must pass whatever their bursts."""

from datetime import date

import numpy as np
import pytest

from hearthline.findings import Profile
from hearthline.quality.chance import BURST, missing_runs
from hearthline.quality.comparison import Comparison
from hearthline.quality.traffic import missing_days, time_zone, volume
from hearthline.settings.checks import CheckSettings

NIGHT_OWLS = np.interp(range(24), [0, 2, 6, 9, 17, 21, 23], [4, 1, 1.5, 9, 19, 13, 5])


def draw(random, month, rate, burst):
    days = np.where(np.arange(31) % 7 > 4, 0.6, 1) * random.lognormal(0, 0.2, 31)
    talks = random.poisson(np.outer(days, NIGHT_OWLS / NIGHT_OWLS.sum()) * rate / burst)
    hourly = talks + (talks > 0) * random.negative_binomial(np.maximum(talks, 1), 1 / burst)
    daily = {"cdr": hourly.sum(axis=1).tolist()}
    return Profile(month=month, hourly=hourly.tolist(), daily=daily, subscribers=100)


@pytest.mark.parametrize("burst", [1, 4, 12])
@pytest.mark.parametrize("rate", [5, 30, 100, 1000])
def test_sparse_and_bursty_months_pass(rate, burst):
    random = np.random.default_rng(0)
    for _ in range(15):
        month = Comparison(*(draw(random, date(2026, m, 1), rate, burst) for m in (8, 7)))
        for check in (missing_days, time_zone, volume):
            for measure in check.rule(month, CheckSettings()):
                assert (measure.low or -np.inf) <= measure.value <= measure.high, measure


def test_in_sparse_traffic_only_a_long_silence_is_no_accident():
    assert missing_runs([0] + [6] * 30, 0.2, BURST) == []
    assert missing_runs([6] * 16 + [0] * 15, 0.2, BURST) == [range(16, 31)]


def test_a_trickle_does_not_hide_missing_days():
    assert missing_runs([9000] * 5 + [3] * 26, 0.2, BURST) == [range(5, 31)]
