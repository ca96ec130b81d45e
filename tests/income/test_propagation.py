from dataclasses import replace

import numpy as np
import pytest

from hearthline.income.class_propagation import ClassPropagation, structure
from hearthline.income.features import build_features
from hearthline.income.label_propagation import weighted_sum
from hearthline.income.line_places import line_places
from hearthline.income.network import Network
from hearthline.income.rank_propagation import RankPropagation
from tests.income.towns import town, window_of

KNOWN, HELD = np.arange(0, 300, 3), np.arange(1, 300, 6)


@pytest.mark.parametrize("channels", ["rank", 1, 4])
def test_weights_are_applied_to_the_features_that_they_were_fitted_on(channels):
    random = np.random.default_rng(0)
    window, _, household, places = town(300).inputs
    features = build_features(replace(window, nodes=310), household, places, np.ones(310, bool))
    if channels == "rank":
        model = RankPropagation(features, KNOWN, random.random((100, 1), np.float32), HELD)
    else:
        target = np.eye(4, dtype=np.float32)[random.integers(4, size=100), :channels]
        model = ClassPropagation(features.network, structure(features.network), KNOWN, target, HELD)
    for later in False, True:
        model.propagate()
        design, before = model.design(), model.score[HELD]
        weights = random.normal(0, 0.3, len(design)).astype(np.float32)
        model.update(weights)
        expected = model.offset + weighted_sum(weights, design)
        if later and channels != "rank":
            expected = (expected + before) / 2
        assert model.score[HELD] == pytest.approx(expected, abs=1e-4)


def test_a_node_is_not_part_of_the_audience_that_it_hears():
    hub, followers = np.zeros(3, np.int32), np.arange(1, 4, dtype=np.int32)
    star = Network(hub, followers, np.ones((1, 3), np.float32), nodes=4)
    model = ClassPropagation(
        star, structure(star), followers[:2], np.float32([[1], [0]]), followers
    )
    model.propagate()
    # One is yes and one is no, so each hears only the other, and the third hears a tie.
    audience = model.tie_design(model.messages)[-2, :, 0]
    assert audience == pytest.approx(np.array([-0.5, 0.5, 0]) / (3 + 3))


def test_a_line_that_never_calls_is_within_the_range_of_those_learned_from():
    calls = [(line, (line + 1) % 100, 10, 600 + 10 * line, line % 5) for line in range(100)]
    window, alone = window_of(calls, 110), np.arange(110, dtype=np.int32)
    own = build_features(window, alone, line_places(window), alone < 100).own
    assert (own[:, 100] >= own[:, :100].min(axis=1)).all()
    call_length = own[-4]
    assert np.ptp(call_length) > 2
    assert call_length[100] == pytest.approx(0, abs=0.2)
