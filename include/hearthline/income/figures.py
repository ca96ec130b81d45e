"""The numbers behind the monthly report's income figures, as one long table of points.

They hold no amounts, and nothing about a group of fewer than 15 people.

- `labelled`: one point, with the month's `method` and the `lines` that pass the outlier filters.
- `income_by_age`: series `lower`, `median` and `upper`. `x` is a band's first age, `y` the quartile
  as a multiple of the median of all ages, and `lines` the band's size.
- `calls_by_income`: `value` calls from income group `y` to income group `x`.
- `homophily`: series `rho` and `p_value`, each one `value`.
- `roc`: for each `method`, series `high` and `band 1` to `band 5`. `x` and `y` are the false and
  true positive rates, and `value` is the curve's AUC.
- `accuracy_by_tau`: the Bayesian method's accuracy `y` at the threshold `x`.
- `calibration`: of `lines` with a mean `p_high` of `x`, the share `y` are high.
"""

from collections.abc import Iterable, Iterator
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from hearthline.findings import SMALLEST_GROUP
from hearthline.graph.window import Pairs
from hearthline.income import metrics
from hearthline.income.homophily import spearman
from hearthline.income.labels import BANDS, Labels
from hearthline.income.predictions import Predictions
from hearthline.income.scores import THRESHOLDS, age_bands

QUARTILES = {"lower": 25, "median": 50, "upper": 75}


class Point(TypedDict):
    """The first four columns are the key. Text that does not apply is empty, and a number None."""

    figure: str
    method: str
    series: str
    point: int  # its place in the series, from 0
    x: float | None
    y: float | None
    value: float | None
    lines: int | None


def figure_points(
    pairs: Pairs, labels: Labels, predictions: dict[str, Predictions], method: str, held: NDArray
) -> list[Point]:
    """`predictions` are by method, and `held` lists the bank's subscribers to judge them on."""
    links = _labelled_links(pairs, labels.usable)
    return [
        *_series("labelled", method, lines=[labels.usable.sum()]),
        *_income_by_age(labels),
        *(_who_calls_whom(labels, *links) if _is_crowd(links[0]) else ()),
        *(point for name in predictions for point in _roc(name, predictions[name], labels, held)),
        *_accuracy_by_tau(predictions["bayes"], labels, held),
        *_calibration(method, predictions[method], labels, held),
    ]


def _series(figure: str, method: str = "", series: str = "", **columns: Iterable) -> list[Point]:
    """Points from equally long columns, named x, y, value or lines."""
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    given = (dict(zip(columns, row, strict=True)) for row in rows)
    return [
        Point(
            figure=figure,
            method=method,
            series=series,
            point=point,
            x=row.get("x"),
            y=row.get("y"),
            value=row.get("value"),
            lines=row.get("lines"),
        )
        for point, row in enumerate(given)
    ]


def _is_crowd(nodes: NDArray) -> bool:
    return int(np.count_nonzero(np.bincount(nodes))) >= SMALLEST_GROUP


def _labelled_links(pairs: Pairs, usable: NDArray[np.bool_]) -> tuple[NDArray, NDArray, NDArray]:
    """Caller, callee and calls, for each direction in which one labelled line called another."""
    rows = np.flatnonzero(usable[pairs.a] & usable[pairs.b])
    a, b = pairs.a[rows], pairs.b[rows]
    calls = np.r_[pairs.calls_ab[rows], pairs.calls_ba[rows]]
    return np.r_[a, b][calls > 0], np.r_[b, a][calls > 0], calls[calls > 0]


def _income_by_age(labels: Labels) -> Iterator[Point]:
    """Quartiles of each five-year band, as multiples of the median of all ages."""
    income, age = labels.income[labels.usable], labels.age[labels.usable]
    groups = list(age_bands(age).values())
    if not groups:
        return
    ratios = np.array([np.percentile(income[rows], list(QUARTILES.values())) for rows in groups])
    ratios = (ratios / np.median(income)).round(2)
    first_ages, sizes = [age[rows[0]] // 5 * 5 for rows in groups], [len(rows) for rows in groups]
    for name, ratio in zip(QUARTILES, ratios.T, strict=True):
        yield from _series("income_by_age", series=name, x=first_ages, y=ratio, lines=sizes)


def _who_calls_whom(
    labels: Labels, caller: NDArray, callee: NDArray, calls: NDArray
) -> Iterator[Point]:
    """Voice calls between income groups, numbered from 1, the poorest, and the rank correlation.

    The groups are deciles, or quintiles in a small month. A suppressed cell's value is None.
    """
    size = 10 if len(calls) >= 5000 else 5
    edges = np.quantile(labels.income[labels.usable], np.arange(1, size) / size)
    row, column = (np.searchsorted(edges, labels.income[end], "right") for end in (caller, callee))
    cell = row * size + column
    totals = np.bincount(cell, calls, size**2)
    # A cell is shown if it has enough distinct callers, and enough distinct callees.
    ends = (np.sort(end * np.int64(size**2) + cell) for end in (caller, callee))
    people = [np.bincount(keys % size**2, np.diff(keys, prepend=-1) > 0, size**2) for keys in ends]
    shown = np.where(np.minimum(*people) >= SMALLEST_GROUP, totals, np.array(None))
    y, x = np.divmod(np.arange(size**2), size)
    yield from _series("calls_by_income", x=x + 1.0, y=y + 1.0, value=shown)
    if test := spearman(labels.income, caller, callee):
        yield from _series("homophily", series="rho", value=[test["rho"]])
        yield from _series("homophily", series="p_value", value=[test["p_value"]])


def _roc(method: str, predictions: Predictions, labels: Labels, held: NDArray) -> Iterator[Point]:
    lines = held[predictions.reached[held]]
    targets = {"high": (labels.high[lines] == 1, predictions.score[lines])} | {
        f"band {band + 1}": (labels.band[lines] == band, predictions.bands[lines, band])
        for band in range(BANDS)
    }
    for target, (truth, score) in targets.items():
        if min(truth.sum(), (~truth).sum()) < SMALLEST_GROUP:
            continue
        # A full ROC curve has a step for each line, which would tell single labels.
        steps = min(50, len(score) // SMALLEST_GROUP)
        bars = np.r_[np.inf, np.unique(np.quantile(score, np.arange(steps) / steps))[::-1]]
        fpr, tpr = _reaching(score[~truth], bars), _reaching(score[truth], bars)
        area = [metrics.auc(truth, score)] * len(bars)
        yield from _series("roc", method, target, x=fpr, y=tpr, value=area)


def _reaching(scores: NDArray, bars: NDArray) -> NDArray:
    """The share of scores at or above each bar."""
    return (1 - np.searchsorted(np.sort(scores), bars) / len(scores)).round(4)


def _accuracy_by_tau(bayes: Predictions, labels: Labels, held: NDArray) -> list[Point]:
    lines = held[bayes.reached[held]]
    if len(lines) < SMALLEST_GROUP:
        return []
    accuracy = metrics.rates_above(labels.high[lines] == 1, bayes.score[lines], THRESHOLDS)[0]
    return _series("accuracy_by_tau", "bayes", x=THRESHOLDS, y=accuracy)


def _calibration(
    method: str, predictions: Predictions, labels: Labels, held: NDArray
) -> list[Point]:
    lines = held[predictions.reached[held]]
    if len(lines) < SMALLEST_GROUP:
        return []
    sizes, predicted, observed = metrics.calibration(
        labels.high[lines] == 1, predictions.p_high[lines]
    )
    shown = sizes >= SMALLEST_GROUP
    return _series("calibration", method, x=predicted[shown], y=observed[shown], lines=sizes[shown])
