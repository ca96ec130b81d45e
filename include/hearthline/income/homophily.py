"""Measure homophily: how much linked nodes resemble each other."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from hearthline.income.metrics import ranks

PERMUTATIONS = 999  # so that the smallest p-value is 0.001
TESTED_LINKS = 3000  # enough for that p-value at a correlation of about 0.1


class Spearman(TypedDict):
    rho: float  # between callers' and callees' incomes
    p_value: float  # one-sided; never below 1 / (PERMUTATIONS + 1)


def spearman(value: NDArray, caller: NDArray, callee: NDArray) -> Spearman | None:
    """The rank correlation over all links, or None where an end never varies.

    The test shuffles values among nodes, not among links, which share their ends. It uses an
    evenly spaced sample of the links, which can only make it more cautious.
    """
    x, y = value[caller], value[callee]
    if not len(x) or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    step = -(-len(x) // TESTED_LINKS)
    nodes, ends = np.unique([caller[::step], callee[::step]], return_inverse=True)

    tested, random = ranks(value[nodes]), np.random.default_rng(0)
    observed = _correlation(*tested[ends])
    shuffled = np.array(
        [_correlation(*random.permutation(tested)[ends]) for _ in range(PERMUTATIONS)]
    )
    p_value = (np.count_nonzero(shuffled >= observed - 1e-12) + 1) / (PERMUTATIONS + 1)
    return Spearman(rho=_correlation(ranks(x), ranks(y)), p_value=float(p_value))


def _correlation(x: NDArray, y: NDArray) -> float:
    """Pearson's, or 0 where one side never varies."""
    x, y = x - x.mean(), y - y.mean()
    return float((x * y).sum() / max(np.sqrt((x * x).sum() * (y * y).sum()), 1e-9))


def assortativity(a: NDArray, b: NDArray) -> float | None:
    """How far links join equal classes: 0 as often as chance would, 1 always.

    Newman's coefficient is Cohen's kappa between the two ends, with each link taken both ways.
    """
    ends = np.r_[a, b]
    if not len(a) or not np.ptp(ends):
        return None
    by_chance = np.square(np.bincount(ends) / len(ends)).sum()
    return float((np.mean(a == b) - by_chance) / (1 - by_chance))
