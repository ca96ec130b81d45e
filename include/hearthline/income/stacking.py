"""Stacking: rounds of label propagation, whose weights are fitted on held-out labels."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hearthline.graph.threads import thread_count
from hearthline.graph.window import Floats
from hearthline.income.label_propagation import LabelPropagation, weighted_sum
from hearthline.logistic import fit_unscaled

# Chosen values, checked only through the accuracy in docs/income.md.
ROUNDS = 6  # of label propagation, and so the most hops that a label travels
# For the folds that weights are fitted on, and for those that the model is scored on: the fewest
# folds, and the number of labels that one fold need not exceed.
TRAINING, TESTING = (5, 10_000), (10, 30_000)
# Each fold costs a pass over all nodes. Folds are run until they hold enough labels, and beyond
# that while their cells (nodes times channels) add up to few.
ENOUGH_LABELS, CHEAP_CELLS = 2500, 400_000

Model = TypeVar("Model", bound=LabelPropagation)


@dataclass(frozen=True)
class Stacked(Generic[Model]):
    model: Model  # given every label
    trained_on: NDArray[np.intp]  # labelled nodes,
    held_score: Floats  # and the log-odds that each got while its label was held out


def stack(
    start: Callable[[NDArray, Floats, NDArray], Model],
    known: NDArray,
    target: Floats,
    fold_key: NDArray,
) -> Stacked[Model]:
    """Learn from `target` (labels, channels) at the sorted nodes `known`.

    `start(known, target, held)` makes a propagation. One runs for each fold, without that fold's
    labels, and each round's weights are fitted to them. A last one, with every label, uses those
    weights. `fold_key` places each node in [0, 1), or at NaN if it is unlike those to be
    predicted. Nodes with the same key are held out together.
    """
    # The outer folds are ranges of the key, so these come from its later digits.
    late = fold_key[known] * 2**20 % 1
    cells = len(fold_key) * target.shape[1]
    count, folds = _fold_counts(int(np.isfinite(late).sum()), cells, *TRAINING)
    held = [np.flatnonzero(np.floor(late * count) == each) for each in range(folds)]
    trials = [
        start(np.delete(known, rows), np.delete(target, rows, 0), known[rows]) for rows in held
    ]
    final = start(known, target, known[:0])
    answers = target[np.concatenate(held)]
    for remaining in reversed(range(ROUNDS)):
        for model in (final, *trials):
            model.propagate()
        design = np.concatenate([trial.design() for trial in trials], axis=1)
        weights = final.default_weights(len(design))
        weights += fit_unscaled(design, answers, final.offset + weighted_sum(weights, design))
        for model in (final, *trials) if remaining else (final,):
            model.update(weights)
    return Stacked(final, known[np.concatenate(held)], final.offset + weighted_sum(weights, design))


def out_of_fold(
    predict: Callable[[NDArray], NDArray],
    known: NDArray,
    fold_key: NDArray,
    judged: NDArray[np.bool_],
    everyone: bool = False,
    channels: int = 1,
    frugal: bool = False,
) -> tuple[NDArray, NDArray[np.intp]]:
    """The rows of `predict(known)`, and the `judged` nodes whose rows were made without their fold.

    The whole of `predict` is repeated for each fold, so no path is left from a label to its own
    row. That is done for enough nodes to judge the model, or for `everyone`, labelled or not.
    A `frugal` run holds one fold in memory at a time, and gives the same rows.
    """
    count, folds = _fold_counts(int(judged.sum()), len(fold_key) * channels, *TESTING)
    if everyone:
        count = folds = TESTING[0]
    fold = np.floor(fold_key * count)
    jobs = range(0 if everyone else -1, folds)  # fold -1 is empty, so that job sees every label
    # Small jobs would only fight for the interpreter, and huge ones for memory.
    paired = not frugal and 50_000 < len(fold_key) * channels < 12_000_000
    threads = min(thread_count(), 2) if paired else 1
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        results = pool.map(lambda each: predict(known[fold[known] != each]), jobs)
        rows = next(results)
        for each, result in zip(jobs[1:], results, strict=True):
            chosen = np.flatnonzero((fold == each) & (judged | everyone))
            rows[chosen] = result[chosen]
    return rows, np.flatnonzero(judged & (fold < folds))


def _fold_counts(labels: int, cells: int, fewest: int, largest: int) -> tuple[int, int]:
    """How many folds to make, of about `largest` labels at most, and how many of them to run."""
    count = max(fewest, labels // largest)
    needed = ceil(count * ENOUGH_LABELS / max(labels, 1))
    return count, min(count, max(needed, CHEAP_CELLS // cells))
