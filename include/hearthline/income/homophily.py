"""Whether linked nodes are alike."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import cohen_kappa_score

PERMUTATIONS = 999
TESTED_LINKS = 3000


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

    def correlation(ranks: NDArray, axis: int) -> NDArray:
        """Pearson's, for each of a batch of shuffles. It is 0 where an end never varies."""
        x, y = (ranks.take(end, axis) for end in ends)
        x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
        return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)).clip(1e-9)

    test = stats.permutation_test(
        [stats.rankdata(value[nodes])],
        correlation,
        permutation_type="pairings",
        n_resamples=PERMUTATIONS,
        batch=20,
        alternative="greater",
        rng=0,
    )
    return Spearman(rho=float(stats.spearmanr(x, y).statistic), p_value=float(test.pvalue))


def assortativity(a: NDArray, b: NDArray) -> float | None:
    """How far links join equal classes: 0 as often as chance would, 1 always.

    Newman's coefficient is Cohen's kappa between the two ends, with each link taken both ways.
    """
    ends = np.r_[a, b]
    return float(cohen_kappa_score(ends, np.r_[b, a])) if len(a) and np.ptp(ends) else None
