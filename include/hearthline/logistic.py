"""Logistic regression by Newton's method, for both the household and the income model.

scikit-learn's cannot stand in for it: these models need fractions as targets, offsets, a penalty
for each weight, and fits that go on from the last one's weights.
"""

import numpy as np
from numpy.typing import NDArray

# The most that one step may change a weight. Far from the optimum, a full step can overshoot into
# certainty. With terms of about unit size, 2 is the longest first step that a single term can take.
LONGEST_STEP = 2.0
# A fit has converged when its last step, squared, was under this many squared standard errors.
TOLERANCE = 0.5
# Under a learned penalty, a weight is expected to be about this large until the labels say
# otherwise. It was chosen on generated cities.
TYPICAL_WEIGHT = 0.03
# Twice the shape of the penalties' gamma prior. At 1, a weight must stand about 2.5 standard errors
# from 0 to escape being shrunk away, which few of some dozens of useless terms do.
SPARSITY = 1.0
# Added to each feature's size before scaling. A feature that hardly varies, such as the mean of a
# group that holds everyone, must not be magnified: its variation comes from holding labels out.
FAINT = 0.01


def sigmoid(log_odds: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def logit(probability: NDArray) -> NDArray:
    bounded = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def probabilities(log_odds: NDArray) -> NDArray:
    """For (rows, channels): the sigmoid of a single channel, or the softmax of several."""
    if log_odds.shape[1] == 1:
        return sigmoid(log_odds)
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit(
    terms: NDArray,
    target: NDArray,
    *,
    ridge: NDArray | None = None,
    count: NDArray | float = 1.0,
    offset: NDArray | float = 0.0,
    start: NDArray | None = None,
    steps: int = 20,
) -> NDArray:
    """Weights for `terms` (terms, rows, channels) that predict `target` (rows, channels).

    A single channel is one outcome against its absence. Several channels are classes, each with
    its own value of every term, and they share the weights. Targets may be fractions, and each
    row stands for `count` (rows, 1) trials. Terms should be of about unit size.

    `ridge` is each weight's L2 penalty. Without it the penalties are learned by MacKay's automatic
    relevance determination: a term that does not help is shrunk to almost nothing, so a few
    hundred labels can afford dozens of terms.
    """
    flat = terms.reshape(len(terms), -1)
    weights = np.zeros(len(terms), terms.dtype) if start is None else start.copy()
    penalty, dispersion = np.ones(len(terms)) if ridge is None else ridge, 1.0
    for _ in range(steps):
        p = probabilities((weights @ flat).reshape(target.shape) + offset)
        slope = flat @ (count * (target - p)).astype(terms.dtype).ravel()
        curvature = _curvature(terms, p, count)
        if ridge is None:
            # Fractions scatter less than outcomes do, so each one says more.
            scatter, usual = np.sum(count * (target - p) ** 2), np.sum(count * p * (1 - p))
            dispersion = min((scatter + 1) / (usual + 1), 1)
            slope, curvature = slope / dispersion, curvature / dispersion
            penalty = _learn_penalty(penalty, curvature, curvature @ weights + slope)
        step = np.linalg.solve(curvature + np.diag(penalty), slope - penalty * weights)
        weights += step / max(1, np.abs(step).max() / LONGEST_STEP)
        if step @ curvature @ step < TOLERANCE:
            break
    return weights


def fit_unscaled(features: NDArray, target: NDArray, offset: NDArray | float = 0.0) -> NDArray:
    """`fit` with learned penalties, for features of any size."""
    squares = np.square(features, dtype=np.float64).sum(axis=(1, 2))
    size = np.sqrt(squares / max(target.size, 1)) + FAINT
    return fit(features / size[:, None, None], target, offset=offset) / size


def _curvature(terms: NDArray, p: NDArray, count: NDArray | float) -> NDArray:
    """The Hessian of the negative log-likelihood."""
    if p.shape[1] == 1:
        variance = p * (1 - p)
    else:
        terms, variance = terms - np.einsum("trc,rc->tr", terms, p)[:, :, None], p
    root = (terms * np.sqrt(count * variance + 1e-7, dtype=terms.dtype)).reshape(len(terms), -1)
    return root @ root.T


def _learn_penalty(penalty: NDArray, curvature: NDArray, pull: NDArray) -> NDArray:
    """MacKay's update under a gamma prior. The best weights are `covariance @ pull`."""
    for _ in range(2):
        covariance = np.linalg.inv(curvature + np.diag(penalty))
        well_determined = 1 - penalty * covariance.diagonal()
        penalty = (well_determined + SPARSITY) / ((covariance @ pull) ** 2 + TYPICAL_WEIGHT**2 / 2)
    return penalty
