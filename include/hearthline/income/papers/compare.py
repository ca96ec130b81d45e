"""The published methods and ours, side by side on one month's labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, fbeta_score, precision_score, recall_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from hearthline.errors import Refusal
from hearthline.findings import SMALLEST_GROUP
from hearthline.graph.window import Clients, Int32s, Window
from hearthline.income import metrics
from hearthline.income.bayes import lower_bounds, tally
from hearthline.income.features import build_features
from hearthline.income.labels import Labels, label
from hearthline.income.learned import P_AS_CLIENT, fold_keys, predict
from hearthline.income.line_places import LinePlaces
from hearthline.income.papers.rings import LEVELS, ring_features
from hearthline.settings.income import IncomeSettings

FOLDS = 5
CLASSIFIERS = {
    "logistic regression": (
        make_pipeline(
            FunctionTransformer(np.log1p), StandardScaler(), LogisticRegression(max_iter=1000)
        ),
        {"logisticregression__C": [0.01, 0.1, 1, 10]},
    ),
    "random forest": (
        RandomForestClassifier(n_estimators=50, random_state=0),
        {"min_samples_leaf": [2, 10, 30]},
    ),
}


@dataclass(frozen=True)
class Trial:
    """One method's answers for the lines it is judged on."""

    model: str
    level: str | None
    score: NDArray
    chosen: NDArray[np.bool_]  # said to be high
    fit_seconds: float | None
    predict_seconds: float | None


def compare(
    window: Window,
    clients: Clients,
    household: Int32s,
    places: LinePlaces,
    settings: IncomeSettings,
    progress: Callable[[str], None],
) -> list[dict[str, Any]]:
    """A row per graph, model and level. Features see one share of the labels; the rest judge."""
    labels = label(window, clients, settings)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(labels.usable))
    seen, judged = np.split(shuffled, [round(len(shuffled) * settings.feature_share)])
    judged = judged[judged < len(household)][: settings.compare_lines]
    classes = np.full(window.nodes, -1, np.int8)
    classes[seen] = labels.high[seen]
    truth = labels.high[judged] == 1

    contacts = settings.model_copy(update={"count": "contacts", "direction": "both"})
    began = perf_counter()
    votes = tally(window.pairs, classes, 2, contacts)[judged]
    voting_seconds = perf_counter() - began
    inner = votes.sum(axis=1) > 0
    if inner.sum() < SMALLEST_GROUP or np.bincount(truth[inner], minlength=2).min() < FOLDS:
        raise Refusal(
            "Too few bank clients of each category call one another to compare methods. "
            "Choose a month with more bank data, or check income.cut and income.min_calls."
        )

    progress("Scoring the methods that need only the graph")
    simple = list(_graph_methods(window, classes, judged, votes, voting_seconds, settings))
    progress("Fitting the learned model")
    with threadpool_limits(1):
        ours = _learned(window, labels, household, places, np.sort(seen), judged, settings)
        progress(f"Counting Ring and Cat features for {len(judged):,} lines")
        features = ring_features(window.pairs, classes, judged)
        rows = []
        for graph, lines in ("inner", inner), ("full", np.ones_like(inner)):
            *first, last = (
                replace(trial, score=trial.score[lines], chosen=trial.chosen[lines])
                for trial in (*simple, ours)
            )
            for trial in (
                *first,
                *_classifiers(features[lines], truth[lines], graph, progress),
                last,
            ):
                rows.append({"graph": graph, **_row(trial, truth[lines])})
    return rows


def _graph_methods(
    window: Window,
    classes: NDArray,
    judged: NDArray,
    votes: NDArray,
    voting_seconds: float,
    settings: IncomeSettings,
) -> Iterator[Trial]:
    began = perf_counter()
    luck = np.random.default_rng(1).random(len(judged))
    yield Trial("random", None, luck, luck > 0.5, None, perf_counter() - began)

    low, high = votes.T
    share = np.where(low == high, 0.5, high / np.maximum(low + high, 1))
    chosen = np.where(low == high, luck > 0.5, high > low)
    yield Trial("majority", None, share, chosen, None, voting_seconds)

    began = perf_counter()
    counts = tally(window.pairs, classes, 2, settings)[judged]
    lower = lower_bounds(counts[:, 1], counts.sum(axis=1), 2, settings.percentile)
    yield Trial("bayes", None, lower, lower > settings.tau, None, perf_counter() - began)


def _learned(
    window: Window,
    labels: Labels,
    household: Int32s,
    places: LinePlaces,
    seen: NDArray,
    judged: NDArray,
    settings: IncomeSettings,
) -> Trial:
    """It scores every line while it fits, so predicting is only looking up."""
    began = perf_counter()
    features = build_features(window, household, places, labels.active)
    fold_key = fold_keys(window, labels, household)
    rows = predict(features, labels, fold_key, seen)
    fitted = perf_counter()
    p_high = rows[judged, P_AS_CLIENT]
    chosen = p_high > settings.threshold
    return Trial("learned", None, p_high, chosen, fitted - began, perf_counter() - fitted)


def _classifiers(
    features: NDArray, truth: NDArray, graph: str, progress: Callable[[str], None]
) -> Iterator[Trial]:
    """Each is tuned by a grid search, then judged out of fold on a fresh division into folds."""
    tuning, judging = (StratifiedKFold(FOLDS, shuffle=True, random_state=seed) for seed in (0, 1))
    for model, (classifier, grid) in CLASSIFIERS.items():
        for family, far_ends in ("Ring", 1), ("Cat", 3):
            for level in range(1, LEVELS + 1):
                progress(f"Tuning {model} on {family} {level}, {graph} graph")
                x = features[:, :level, :far_ends].reshape(len(truth), -1)
                search = GridSearchCV(classifier, grid, cv=tuning).fit(x, truth)
                began = perf_counter()
                search.predict_proba(x)
                seconds = perf_counter() - began
                best = search.best_estimator_
                p = cross_val_predict(best, x, truth, cv=judging, method="predict_proba")[:, 1]
                yield Trial(model, f"{family} {level}", p, p > 0.5, search.refit_time_, seconds)


def _row(trial: Trial, truth: NDArray) -> dict[str, Any]:
    return {
        "model": trial.model,
        "level": trial.level,
        "accuracy": accuracy_score(truth, trial.chosen),
        "precision": precision_score(truth, trial.chosen, zero_division=0),
        "recall": recall_score(truth, trial.chosen),
        "auc": metrics.auc(truth, trial.score),
        "f1": fbeta_score(truth, trial.chosen, beta=1),
        "f4": fbeta_score(truth, trial.chosen, beta=4),
        "fit_seconds": trial.fit_seconds,
        "predict_seconds": trial.predict_seconds,
    }
