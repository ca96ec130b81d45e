"""The numbers behind the monthly report's income figures.

They hold no amounts, and nothing about a group of fewer than 15 people. What cannot be shown is
an empty list or None.
"""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from hearthline.findings import SMALLEST_GROUP
from hearthline.graph.window import Pairs
from hearthline.income import metrics
from hearthline.income.guesses import Guesses
from hearthline.income.homophily import Spearman, spearman
from hearthline.income.labels import BANDS, Labels
from hearthline.income.scores import THRESHOLDS, age_bands


class AgeBand(TypedDict):
    ages: str  # "25-29"
    lines: int
    quartiles: list[float]  # lower, median and upper, as multiples of the median of all ages


class Roc(TypedDict):
    method: str  # "bayes" or "learned"
    target: str  # "high", or "band 1" to "band 5"
    auc: float
    fpr: list[float]
    tpr: list[float]


class TauPoint(TypedDict):
    tau: float
    accuracy: float


class CalibrationBin(TypedDict):
    lines: int
    predicted: float
    observed: float


class Figures(TypedDict):
    method: str
    labelled: int  # lines that pass the outlier filters
    auc: float | None  # held out, on the lines that the month's method reaches
    bayes_auc: float | None  # on the same lines
    income_by_age: list[AgeBand]
    # Voice calls by the caller's (row) and the callee's (column) income, poorest first, in groups
    # of equal size: deciles, or quintiles in a small month. None where a cell is suppressed.
    heat_map: list[list[int | None]]
    spearman: Spearman | None
    roc: list[Roc]
    accuracy_by_tau: list[TauPoint]  # of the Bayesian method, where it has a score
    calibration: list[CalibrationBin]


def draw_up(
    pairs: Pairs, labels: Labels, guesses: dict[str, Guesses], method: str, held: NDArray
) -> Figures:
    """`guesses` are by method, and `held` lists the bank's subscribers to judge them on."""
    own, bayes = guesses[method], guesses["bayes"]
    judged, by_bayes = _enough(held[own.reached[held]]), _enough(held[bayes.reached[held]])
    high = labels.high == 1
    caller, callee, calls = _labelled_links(pairs, labels.usable)
    return Figures(
        method=method,
        labelled=int(labels.usable.sum()),
        auc=metrics.auc(high[judged], own.score[judged]),
        bayes_auc=metrics.auc(high[judged], bayes.score[judged]),
        income_by_age=_income_by_age(labels),
        heat_map=_heat_map(labels, caller, callee, calls),
        spearman=spearman(labels.income, caller, callee) if _is_crowd(caller) else None,
        roc=[curve for name in guesses for curve in _curves(name, guesses[name], labels, held)],
        accuracy_by_tau=[
            TauPoint(
                tau=tau, accuracy=float(np.mean((bayes.score[by_bayes] > tau) == high[by_bayes]))
            )
            for tau in THRESHOLDS
            if len(by_bayes)
        ],
        calibration=[
            CalibrationBin(lines=int(lines), predicted=float(predicted), observed=float(observed))
            for lines, predicted, observed in zip(
                *metrics.calibration(high[judged], own.p_high[judged]), strict=True
            )
            if lines >= SMALLEST_GROUP
        ],
    )


def _is_crowd(nodes: NDArray) -> bool:
    return int(np.count_nonzero(np.bincount(nodes))) >= SMALLEST_GROUP


def _enough(lines: NDArray) -> NDArray:
    return lines if len(lines) >= SMALLEST_GROUP else lines[:0]


def _labelled_links(pairs: Pairs, usable: NDArray[np.bool_]) -> tuple[NDArray, NDArray, NDArray]:
    """Caller, callee and calls, for each direction in which one labelled line called another."""
    rows = np.flatnonzero(usable[pairs.a] & usable[pairs.b])
    a, b = pairs.a[rows], pairs.b[rows]
    calls = np.r_[pairs.calls_ab[rows], pairs.calls_ba[rows]]
    return np.r_[a, b][calls > 0], np.r_[b, a][calls > 0], calls[calls > 0]


def _income_by_age(labels: Labels) -> list[AgeBand]:
    income = labels.income[labels.usable]
    groups = age_bands(labels.age[labels.usable])
    median = np.median(income) if groups else 1
    return [
        AgeBand(
            ages=ages,
            lines=len(rows),
            quartiles=(np.percentile(income[rows], [25, 50, 75]) / median).round(2).tolist(),
        )
        for ages, rows in groups.items()
    ]


def _heat_map(
    labels: Labels, caller: NDArray, callee: NDArray, calls: NDArray
) -> list[list[int | None]]:
    if not _is_crowd(caller):
        return []
    size = 10 if len(calls) >= 5000 else 5
    edges = np.quantile(labels.income[labels.usable], np.arange(1, size) / size)
    row, column = (np.searchsorted(edges, labels.income[end], "right") for end in (caller, callee))
    cell = row * size + column
    totals = np.bincount(cell, calls, size**2).astype(int)
    # A cell is shown if it has enough distinct callers, and enough distinct callees.
    ends = (np.sort(end * np.int64(size**2) + cell) for end in (caller, callee))
    people = [np.bincount(keys % size**2, np.diff(keys, prepend=-1) > 0, size**2) for keys in ends]
    shown = np.minimum(*people) >= SMALLEST_GROUP
    return np.where(shown, totals, np.array(None)).reshape(size, size).tolist()


def _curves(method: str, guesses: Guesses, labels: Labels, held: NDArray) -> list[Roc]:
    lines = held[guesses.reached[held]]
    targets = {"high": (labels.high[lines] == 1, guesses.score[lines])} | {
        f"band {band + 1}": (labels.band[lines] == band, guesses.bands[lines, band])
        for band in range(BANDS)
    }
    curves = []
    for target, (truth, score) in targets.items():
        if min(truth.sum(), (~truth).sum()) < SMALLEST_GROUP:
            continue
        steps = min(50, len(score) // SMALLEST_GROUP)
        bars = np.r_[np.inf, np.unique(np.quantile(score, np.arange(steps) / steps))[::-1]]
        fpr, tpr = _reaching(score[~truth], bars), _reaching(score[truth], bars)
        area = metrics.auc(truth, score) or 0.0
        curves.append(Roc(method=method, target=target, auc=area, fpr=fpr, tpr=tpr))
    return curves


def _reaching(scores: NDArray, bars: NDArray) -> list[float]:
    """The share of scores at or above each bar."""
    return (1 - np.searchsorted(np.sort(scores), bars) / len(scores)).round(4).tolist()
