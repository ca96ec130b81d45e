"""The income model's scores on held-out bank clients: overall, by group and by threshold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hearthline.disclosure import LEAST_LINES, is_extreme, rounded_count, rounded_share
from hearthline.findings import SMALLEST_GROUP
from hearthline.income import metrics
from hearthline.income.labels import Labels
from hearthline.income.line_places import LinePlaces
from hearthline.income.predictions import Predictions
from hearthline.segments import Population, Segments

THRESHOLDS = [step / 20 for step in range(1, 20)]
REGIONS = (
    "south-west", "south", "south-east", "west", "centre", "east",
    "north-west", "north", "north-east", "unknown",
)  # fmt: skip
MEASURES = (
    "auc", "calibration_error", "predicted_high", "observed_high", "bias", "bias_margin"
)  # fmt: skip


@dataclass(frozen=True)
class HeldOut:
    """One entry per bank client whom the model scored without having seen its income."""

    line: NDArray[np.integer]  # its place among the subscribers
    high: NDArray[np.bool_]  # the truth
    reached: NDArray[np.bool_]  # it has an estimate
    score: NDArray[np.float64]
    p_high: NDArray[np.float64]
    age: Segments
    region: Segments

    @classmethod
    def of(cls, held: NDArray, labels: Labels, found: Predictions, places: LinePlaces) -> Self:
        return cls(
            held,
            labels.high[held] == 1,
            found.reached[held],
            found.score[held],
            found.p_high[held],
            age_segments(labels.age[held]),
            _regions(places, held),
        )


def age_segments(age: NDArray) -> Segments:
    """Five-year bands."""
    first = age // 5 * 5
    starts = np.unique(first[first >= 0])
    names = [f"{start:.0f}-{start + 4:.0f}" for start in starts]
    return Segments(names, np.where(first >= 0, np.searchsorted(starts, first), -1))


def age_bands(age: NDArray) -> dict[str, NDArray]:
    """The positions in `age` of each five-year band that is large enough to draw."""
    bands = age_segments(age)
    return {
        name: rows
        for code, name in enumerate(bands.names)
        if len(rows := np.flatnonzero(bands.code == code)) >= SMALLEST_GROUP
    }


def by_segment(held: HeldOut, population: Population | None = None) -> list[dict[str, Any]]:
    """The rows of `income_scores`. Without `population`, the scopes are age and region alone."""
    count = len(held.line)
    if count < SMALLEST_GROUP:
        return []
    population = population or Population.unknown(held.line.max() + 1)
    overall = _score(held, np.arange(count), SMALLEST_GROUP)
    return [{"scope": "overall", "segment": "all", **overall}] + [
        {"scope": scope, "segment": segment, **_coarsened(_score(held, rows, LEAST_LINES))}
        for scope, segment, rows in population.groups(held.line, age=held.age, region=held.region)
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


def _regions(places: LinePlaces, lines: NDArray) -> Segments:
    """Thirds of the lines' homes by latitude and by longitude."""
    where = np.c_[places.latitude[lines], places.longitude[lines]]
    placed = ~np.isnan(where).any(axis=1)
    region = np.full(len(lines), -1)
    if placed.any():
        lower, upper = np.quantile(where[placed], [1 / 3, 2 / 3], axis=0)
        third = 1 + (where > upper).astype(int) - (where < lower)
        region[placed] = (third[:, 0] * 3 + third[:, 1])[placed]
    if np.count_nonzero(~placed) >= LEAST_LINES:
        region[~placed] = REGIONS.index("unknown")
    return Segments(REGIONS, region)


def _score(held: HeldOut, group: NDArray, least: int) -> dict[str, Any]:
    """Coverage is the share of the group that has an estimate. The rest is of those lines."""
    rows = group[held.reached[group]]
    counts = {"lines": len(group), "coverage": len(rows) / len(group)}
    if len(rows) < least:
        return counts | dict.fromkeys(MEASURES)
    high, p_high = held.high[rows], held.p_high[rows]
    predicted, observed = rounded_share(p_high.mean()), rounded_share(high.mean())
    return counts | {
        "auc": metrics.auc(high, held.score[rows]),
        "calibration_error": metrics.calibration_error(high, p_high),
        "predicted_high": predicted,
        "observed_high": observed,
        # From the published shares, since an exact difference would undo their limits.
        "bias": None
        if predicted == observed and is_extreme(observed)
        else round(predicted - observed, 2),
        # If the probabilities are right, chance keeps the bias within this 19 times in 20.
        "bias_margin": round(1.96 * float(np.sqrt((p_high * (1 - p_high)).sum())) / len(rows), 3),
    }


def _coarsened(score: dict[str, Any]) -> dict[str, Any]:
    """Round a segment's figures, and drop those that would tell that its lines are all alike."""
    rounded = {
        name: None if score[name] is None else round(score[name], 3)
        for name in ("auc", "calibration_error")
    }
    if is_extreme(score["observed_high"]):
        rounded = dict.fromkeys(rounded)
    counts = {"lines": rounded_count(score["lines"]), "coverage": round(score["coverage"], 2)}
    return score | rounded | counts
