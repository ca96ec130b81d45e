"""Logistic regression that learns for itself how far to shrink each weight.

Each class has its own value of every feature, and all classes share the weights. A single channel
stands for one outcome against its absence, and its target may be a fraction.
"""

import numpy as np
from numpy.typing import NDArray

# A standardised weight is expected to be about this large until the labels say otherwise.
TYPICAL_WEIGHT = 0.03
# A feature that hardly varies, such as the mean of a group that holds everyone, must not be
# magnified: what is left of it is an artefact of holding labels out.
FAINT = 0.01


def probabilities(scores: NDArray) -> NDArray:
    """From log-odds (rows, channels)."""
    if scores.shape[1] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * scores)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit(features: NDArray, target: NDArray, offset: NDArray | float = 0.0) -> NDArray[np.float64]:
    """Weights for `features` (rows, channels, features) that predict `target` (rows, channels).

    Newton's method, alternating with MacKay's update of one prior precision per weight. A feature
    that does not help is shrunk to almost nothing, so a few hundred labels can afford dozens.
    """
    size = (
        np.sqrt(np.square(features, dtype=np.float64).sum(axis=(0, 1)) / max(target.size, 1))
        + FAINT
    )
    x = features / size
    flat = x.reshape(-1, len(size))
    weights, precision = np.zeros(len(size)), np.ones(len(size))
    p = probabilities(np.zeros(target.shape) + offset)
    for _ in range(20):
        weighted = x * p[:, :, None]
        expected = weighted.sum(axis=1)
        curvature = weighted.reshape(flat.shape).T @ flat - expected.T @ expected
        slope = (target - p).ravel() @ flat
        # Fractions scatter less than outcomes do, so each says more.
        noise = min((np.square(target - p).sum() + 1) / (np.sum(p * (1 - p)) + 1), 1)
        for _ in range(3):
            spread = np.linalg.inv(curvature / noise + np.diag(precision))
            aim = spread @ (curvature @ weights + slope) / noise
            precision = (1.5 - precision * spread.diagonal()) / (aim**2 + TYPICAL_WEIGHT**2 / 2)
        step = aim - weights
        # Far from the optimum, a full step can overshoot into certainty.
        step /= max(1, np.linalg.norm(flat @ step) / np.sqrt(len(flat) + 1) / 2)
        weights += step
        p = probabilities((flat @ weights).reshape(target.shape) + offset)
        if step @ curvature @ step < 0.5 * noise:
            break
    return weights / size
