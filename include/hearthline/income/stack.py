"""The learned model: rounds of stacked regression, each fitted on labels that were held out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hearthline.graph.threads import thread_count
from hearthline.income.beliefs import Beliefs
from hearthline.income.network import Floats, Network
from hearthline.income.regression import fit

ROUNDS = 6  # and so hops
TRAINING_FOLDS, TRAINING_LABELS = 5, 10_000
TESTING_FOLDS, TESTING_LABELS = 10, 30_000


@dataclass(frozen=True)
class Stacked:
    beliefs: Beliefs  # given every label
    trained_on: NDArray[np.intp]  # labelled nodes,
    held_score: Floats  # and the log-odds that each got while its label was held out


def stack(network: Network, known: NDArray, target: Floats, draw: NDArray) -> Stacked:
    """Learn from `target` (labels, channels) at the sorted nodes `known`.

    `draw` places each node in [0, 1), or at NaN if it is unlike those to be predicted. Nodes with
    the same draw are held out together.
    """
    # The outer folds are ranges of the draw, so these come from its later digits.
    late = draw[known] * 2**20 % 1
    fold, folds = _folds(late, np.isfinite(late).sum(), TRAINING_FOLDS, TRAINING_LABELS)
    held = [np.flatnonzero(fold == each) for each in range(folds)]
    trials = [
        Beliefs(network, np.delete(known, rows), np.delete(target, rows, 0), known[rows])
        for rows in held
    ]
    final = Beliefs(network, known, target, known[:0])
    answers = target[np.concatenate(held)]
    for remaining in reversed(range(ROUNDS)):
        design = np.concatenate([trial.design() for trial in trials])
        weights = final.expected + fit(design, answers, final.offset + design @ final.expected)
        final.weigh(weights)
        if remaining:
            for trial in trials:
                trial.weigh(weights)
            for beliefs in (final, *trials):
                beliefs.listen()
    return Stacked(final, known[np.concatenate(held)], design @ weights + final.offset)


def out_of_fold(
    predict: Callable[[NDArray], NDArray],
    known: NDArray,
    draw: NDArray,
    judged: NDArray[np.bool_],
    everyone: bool = False,
) -> tuple[NDArray, NDArray[np.intp]]:
    """The rows of `predict(known)`, and the `judged` nodes whose rows were made without their fold.

    The whole of `predict` is repeated for each fold, so no path is left from a label to its own
    row. That is done for enough nodes to judge the model, or for `everyone`, labelled or not.
    """
    labels = int(judged.sum())
    fold, folds = _folds(draw, labels, TESTING_FOLDS, labels if everyone else TESTING_LABELS)
    jobs = [each for each in range(-1, folds) if each >= 0 or not everyone]
    # Small jobs would only fight for the interpreter, and each large one takes much memory.
    threads = min(thread_count(), 3) if len(draw) > 50_000 else 1
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        results = pool.map(lambda each: predict(known[fold[known] != each]), jobs)
        rows = next(results)
        for each, result in zip(jobs[1:], results, strict=True):
            chosen = np.flatnonzero((fold == each) & (judged | everyone))
            rows[chosen] = result[chosen]
    return rows, np.flatnonzero(judged & (fold < folds))


def _folds(draw: NDArray, labels: int, fewest: int, enough: int) -> tuple[NDArray, int]:
    """Each draw's fold, and how many folds hold `enough` labels. Many labels make small folds."""
    count = max(fewest, labels // enough)
    return np.floor(draw * count), min(count, ceil(count * enough / max(labels, 1)))
