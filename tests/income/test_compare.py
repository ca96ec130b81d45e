from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from hearthline.errors import Refusal
from hearthline.income.papers.compare import CLASSIFIERS, compare
from hearthline.settings.income import IncomeSettings
from tests.income.towns import town


def table_of(city):
    return compare(*city.inputs, IncomeSettings(), lambda _: None)


def test_both_tables(monkeypatch):
    quick = RandomForestClassifier(n_estimators=5, random_state=0), {"min_samples_leaf": [10]}
    monkeypatch.setitem(CLASSIFIERS, "random forest", quick)
    rows = {(row["graph"], row["model"], row["level"]): row for row in table_of(town(5000))}
    assert len(rows) == 2 * (3 + 2 * 6 + 1)
    for graph in "inner", "full":
        auc = {key[1:]: row["auc"] for key, row in rows.items() if key[0] == graph}
        assert max(auc, key=auc.get) == ("learned", None)
        assert auc["random", None] == pytest.approx(0.5, abs=0.08)
        assert auc["logistic regression", "Ring 1"] == pytest.approx(0.5, abs=0.08)
        for useful in (
            ("majority", None),
            ("bayes", None),
            *((name, "Cat 2") for name in CLASSIFIERS),
        ):
            assert auc[useful] > 0.6
    assert rows["inner", "majority", None]["accuracy"] > rows["full", "majority", None]["accuracy"]


@pytest.mark.parametrize("clients", [0, 40])
def test_too_few_clients_are_refused(clients):
    with pytest.raises(Refusal, match="Too few bank clients"):
        table_of(replace(town(300), banked=np.arange(300) < clients))
