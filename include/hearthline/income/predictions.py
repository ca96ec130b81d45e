"""A method's predictions for every line, before the bank's own figures replace any."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Window
from hearthline.income.bayes import lower_bounds, tally
from hearthline.income.labels import BANDS, Labels
from hearthline.settings.income import IncomeSettings


@dataclass(frozen=True)
class Predictions:
    """One entry per subscriber. None depends on that subscriber's own label."""

    reached: NDArray[np.bool_]  # there is evidence; elsewhere the rest is the prior
    score: NDArray[np.float64]  # what the category is decided on
    p_high: NDArray[np.float64]
    bands: NDArray[np.floating]  # a score for each band


def bayes_predictions(window: Window, labels: Labels, settings: IncomeSettings) -> Predictions:
    # A class is a band and a category, so that one pass over the pairs counts both.
    classes = np.where(labels.usable, labels.band * 2 + labels.high, -1)
    counts = tally(window.pairs, classes, BANDS * 2, settings)[: len(window.lines)]
    counts = counts.reshape(-1, BANDS, 2)
    by_band = counts[:, :, 0] + counts[:, :, 1]
    total, high = np.einsum("nb->n", by_band), np.einsum("nb->n", counts[:, :, 1])
    return Predictions(
        reached=total > 0,
        score=lower_bounds(high, total, 2, settings.percentile),
        p_high=(high + 1) / (total + 2),
        bands=lower_bounds(by_band, total[:, None], BANDS, settings.percentile),
    )
