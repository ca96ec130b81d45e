import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr
from sklearn import metrics as reference

from hearthline.income import metrics
from hearthline.income.homophily import assortativity, spearman


def test_scores_match_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random(500) < 0.3
    score = random.normal(truth, 1).round()
    assert metrics.auc(truth, score) == pytest.approx(reference.roc_auc_score(truth, score))
    assert metrics.auc(truth[truth], score[truth]) is None
    thresholds = [-9, 0, 0.5, 9]
    for threshold, rates in zip(
        thresholds, metrics.rates_above(truth, score, thresholds).T, strict=True
    ):
        chosen = score > threshold
        assert rates.tolist() == pytest.approx(
            [
                reference.accuracy_score(truth, chosen),
                reference.precision_score(truth, chosen, zero_division=0),
                reference.recall_score(truth, chosen),
            ]
        )


def test_ranks_match_scipy():
    values = np.random.default_rng(0).integers(20, size=100)
    assert metrics.ranks(values).tolist() == rankdata(values).tolist()


def test_calibration_error_weighs_tenths_by_their_size():
    truth, p = np.array([True, False, False, True]), np.array([0.2, 0.2, 0.2, 1.0])
    assert metrics.calibration_error(truth, p) == pytest.approx(0.75 * (1 / 3 - 0.2))


def test_a_good_auc_on_few_cases_may_be_luck():
    assert not metrics.beats_chance(0.7, np.array([15, 15]), 0.6)
    assert metrics.beats_chance(0.7, np.array([150, 150]), 0.6)
    assert not metrics.beats_chance(0.59, np.array([10**6, 10**6]), 0.6)


def test_spearman_and_its_permutation_test():
    random = np.random.default_rng(0)
    value = np.sort(random.lognormal(size=300))
    caller = random.integers(300, size=900)
    callee = (caller + random.integers(1, 60, 900)) % 300
    found = spearman(value, caller, callee)
    assert found["rho"] == pytest.approx(spearmanr(value[caller], value[callee]).statistic)
    assert found["p_value"] == 0.001
    assert spearman(random.permutation(value), caller, callee)["p_value"] > 0.05


def test_assortativity_matches_networkx():
    graph = nx.karate_club_graph()
    club = np.array([graph.nodes[node]["club"] == "Officer" for node in graph], int)
    assert assortativity(*club[np.array(graph.edges).T]) == pytest.approx(
        nx.attribute_assortativity_coefficient(graph, "club")
    )
