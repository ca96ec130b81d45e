"""How good scores are. Written on NumPy, because importing scikit-learn's takes a second."""

import numpy as np
from numpy.typing import NDArray


def ranks(values: NDArray) -> NDArray[np.float64]:
    """From 1 upwards; equal values share their mean rank."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[position]


def auc(truth: NDArray[np.bool_], score: NDArray) -> float | None:
    """The area under the ROC curve, or None unless both outcomes occur."""
    yes, no = int(truth.sum()), int((~truth).sum())
    if not yes or not no:
        return None
    return float((ranks(score)[truth].sum() - yes * (yes + 1) / 2) / (yes * no))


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
    tenth = np.minimum((p * 10).astype(int), 9)
    sizes = np.bincount(tenth)
    used = sizes > 0
    predicted, observed = (np.bincount(tenth, each)[used] / sizes[used] for each in (p, truth))
    return sizes[used], predicted, observed


def calibration_error(truth: NDArray[np.bool_], p: NDArray) -> float:
    sizes, predicted, observed = calibration(truth, p)
    return float(np.average(np.abs(predicted - observed), weights=sizes))


def decisions(truth: NDArray[np.bool_], chosen: NDArray[np.bool_]) -> dict[str, float]:
    """Accuracy, precision and recall. A share of nothing is 0."""
    hits = int((truth & chosen).sum())
    return {
        "accuracy": int((truth == chosen).sum()) / max(len(truth), 1),
        "precision": hits / max(int(chosen.sum()), 1),
        "recall": hits / max(int(truth.sum()), 1),
    }


def f_score(precision: float, recall: float, beta: float) -> float:
    """Recall counts `beta` times as much as precision."""
    return (1 + beta**2) * precision * recall / (beta**2 * precision + recall) if recall else 0.0
