"""How good scores are: scikit-learn's and SciPy's measures, safe on groups with one class."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binned_statistic
from sklearn.metrics import auc as area_under
from sklearn.metrics import confusion_matrix_at_thresholds, roc_curve


def auc(truth: NDArray[np.bool_], score: NDArray) -> float | None:
    """The area under the ROC curve, or None unless both outcomes occur."""
    if not 0 < truth.sum() < len(truth):
        return None
    # The same as `roc_auc_score`, whose checks of its inputs would double the time.
    false_rate, true_rate, _ = roc_curve(truth, score)
    return float(area_under(false_rate, true_rate))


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
    sums = binned_statistic(p, [np.ones(len(p)), p, truth], "sum", bins=10, range=(0, 1)).statistic
    sizes, predicted, observed = sums[:, sums[0] > 0]
    return sizes.astype(int), predicted / sizes, observed / sizes


def calibration_error(truth: NDArray[np.bool_], p: NDArray) -> float:
    sizes, predicted, observed = calibration(truth, p)
    return float(np.average(np.abs(predicted - observed), weights=sizes))


def rates_above(truth: NDArray[np.bool_], score: NDArray, thresholds: list[float]) -> NDArray:
    """Rows of accuracy, precision and recall, of choosing the scores above each threshold.

    A share of nothing is 0.
    """
    _, false, _, true, falling = confusion_matrix_at_thresholds(truth, score, pos_label=True)
    above = np.searchsorted(-falling, np.negative(thresholds))
    false, true = np.r_[0, false][above], np.r_[0, true][above]
    right = true + (~truth).sum() - false
    return np.array(
        [right / len(truth), true / np.maximum(true + false, 1), true / max(truth.sum(), 1)]
    )
