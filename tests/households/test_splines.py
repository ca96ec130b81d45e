import numpy as np
from sklearn.linear_model import LogisticRegression

from hearthline.households.splines import RIDGE, Basis, Regression
from hearthline.logistic import sigmoid


def test_the_fit_agrees_with_scikit_learn_and_follows_a_bend():
    rng = np.random.default_rng(0)
    values = np.float32([rng.normal(size=5000), rng.random(5000) < 0.3, np.zeros(5000)])
    truth = sigmoid(2 * np.abs(values[0]) - 2 + values[1])
    label, count = rng.random(5000) < truth, rng.random(5000) + 0.5
    terms = Basis.spanning(values).terms(values)
    fitted = sigmoid(Regression(terms, np.ones(len(terms), bool)).refit(label, count))
    reference = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky")
    expected = reference.fit(terms[1:].T, label, count).predict_proba(terms[1:].T)[:, 1]
    assert np.abs(fitted - expected).max() < 0.005
    assert np.abs(fitted - truth).mean() < 0.03
