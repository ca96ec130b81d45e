"""The held-out scores that each month stores for analysts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearthline.findings import SMALLEST_GROUP
from hearthline.income import metrics
from hearthline.income.labels import Labels
from hearthline.income.line_places import LinePlaces
from hearthline.income.predictions import Predictions

THRESHOLDS = [step / 20 for step in range(1, 20)]
REGIONS = (
    "south-west", "south", "south-east", "west", "centre", "east",
    "north-west", "north", "north-east",
)  # fmt: skip


def age_bands(age: NDArray) -> dict[str, NDArray]:
    """The positions in `age` of each five-year band that is large enough to report."""
    first = age // 5 * 5
    return {
        f"{start:.0f}-{start + 4:.0f}": rows
        for start in np.unique(first[first >= 0])
        if len(rows := np.flatnonzero(first == start)) >= SMALLEST_GROUP
    }


def regions(places: LinePlaces, lines: NDArray) -> dict[str, NDArray]:
    """The positions in `lines` of each region: thirds of the homes by latitude and by longitude."""
    where = np.c_[places.latitude[lines], places.longitude[lines]]
    placed = ~np.isnan(where).any(axis=1)
    groups = {"unknown": np.flatnonzero(~placed)}
    if placed.any():
        lower, upper = np.quantile(where[placed], [1 / 3, 2 / 3], axis=0)
        third = 1 + (where > upper).astype(int) - (where < lower)
        region = np.where(placed, third[:, 0] * 3 + third[:, 1], -1)
        groups |= {name: np.flatnonzero(region == code) for code, name in enumerate(REGIONS)}
    return groups


def by_segment(
    labels: Labels, predictions: Predictions, held: NDArray, region: dict[str, NDArray]
) -> list[dict[str, Any]]:
    """AUC and calibration are of the lines that have an estimate; coverage is their share."""
    scopes = {
        "overall": {"all": np.arange(len(held))},
        "age": age_bands(labels.age[held]),
        "region": region,
    }
    return [
        {"scope": scope, "segment": segment, **_score(labels, predictions, held[rows])}
        for scope, segments in scopes.items()
        for segment, rows in segments.items()
        if len(rows) >= SMALLEST_GROUP
    ]


def by_threshold(labels: Labels, predictions: Predictions, held: NDArray) -> list[dict[str, float]]:
    lines = held[predictions.reached[held]]
    if len(lines) < SMALLEST_GROUP:
        return []
    rates = metrics.rates_above(labels.high[lines] == 1, predictions.score[lines], THRESHOLDS)
    return [
        {"threshold": threshold, "accuracy": accuracy, "precision": precision, "recall": recall}
        for threshold, accuracy, precision, recall in zip(THRESHOLDS, *rates.tolist(), strict=True)
    ]


def _score(labels: Labels, predictions: Predictions, group: NDArray) -> dict[str, Any]:
    lines = group[predictions.reached[group]]
    high, enough = labels.high[lines] == 1, len(lines) >= SMALLEST_GROUP
    return {
        "lines": len(group),
        "auc": metrics.auc(high, predictions.score[lines]) if enough else None,
        "calibration_error": metrics.calibration_error(high, predictions.p_high[lines])
        if enough
        else None,
        "coverage": len(lines) / len(group),
    }
