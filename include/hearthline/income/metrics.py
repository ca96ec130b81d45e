"""AUC, calibration, precision and recall, which also accept groups with only one class.

The tests hold these to scikit-learn's and SciPy's measures. Importing those would cost every month
over a second.
"""

import numpy as np
from numpy.typing import NDArray


def ranks(values: NDArray) -> NDArray[np.float64]:
    """Each value's rank from 1. Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]


def auc(truth: NDArray[np.bool_], score: NDArray) -> float | None:
    """The area under the ROC curve, by Mann and Whitney's U. None unless both outcomes occur."""
    true = int(truth.sum())
    if not 0 < true < len(truth):
        return None
    return float((ranks(score) @ truth - true * (true + 1) / 2) / (true * (len(truth) - true)))


def mean_auc(classes: NDArray, scores: NDArray) -> float | None:
    """The mean, over the classes that occur, of the AUC of one against the rest."""
    areas = [auc(classes == each, scores[:, each]) for each in range(scores.shape[1])]
    found = [area for area in areas if area is not None]
    return float(np.mean(found)) if found else None


def beats_chance(area: float | None, sizes: NDArray, least: float) -> bool:
    """Whether an AUC reaches `least`, and is three standard errors above that of random scores.

    `sizes` counts the cases of each class. With more than two, `area` is a `mean_auc`.
    """
    if area is None:
        return False
    total, sizes = float(sizes.sum()), sizes[sizes > 0]
    variance = np.mean((total + 1) / (12 * sizes * (total - sizes))) / (len(sizes) - 1)
    return bool(area >= max(least, 0.5 + 3 * np.sqrt(variance)))


def calibration(truth: NDArray[np.bool_], p: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For each tenth of [0, 1] that holds a `p`: its size, mean `p` and share that is true."""
    tenth = np.digitize(p, np.linspace(0, 1, 11)[1:-1])
    sums = np.array([np.bincount(tenth, each) for each in (np.ones(len(p)), p, truth)])
    sizes, predicted, observed = sums[:, sums[0] > 0]
    return sizes.astype(int), predicted / sizes, observed / sizes


def calibration_error(truth: NDArray[np.bool_], p: NDArray) -> float:
    sizes, predicted, observed = calibration(truth, p)
    return float(np.average(np.abs(predicted - observed), weights=sizes))


def rates_above(truth: NDArray[np.bool_], score: NDArray, thresholds: list[float]) -> NDArray:
    """Rows of accuracy, precision and recall, of choosing the scores above each threshold.

    A share of nothing is 0.
    """
    true, false = (
        len(scores) - np.searchsorted(np.sort(scores), thresholds, "right")
        for scores in (score[truth], score[~truth])
    )
    right = true + (~truth).sum() - false
    return np.array(
        [right / len(truth), true / np.maximum(true + false, 1), true / max(truth.sum(), 1)]
    )
