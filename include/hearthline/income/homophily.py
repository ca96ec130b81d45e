"""Whether linked nodes are alike."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from hearthline.income.metrics import ranks

PERMUTATIONS = 999
TESTED_LINKS = 3000


class Spearman(TypedDict):
    rho: float  # between callers' and callees' incomes
    p_value: float  # one-sided; never below 1 / (permutations + 1)
    permutations: int
    links: int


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
    rank = ranks(value[nodes])
    observed = _correlation(*rank[ends])
    random = np.random.default_rng(0)
    as_large = sum(
        _correlation(*random.permutation(rank)[ends]) >= observed for _ in range(PERMUTATIONS)
    )
    return Spearman(
        rho=_correlation(ranks(x), ranks(y)),
        p_value=(1 + as_large) / (1 + PERMUTATIONS),
        permutations=PERMUTATIONS,
        links=len(x),
    )


def assortativity(a: NDArray, b: NDArray) -> float | None:
    """How far links join equal classes: 0 as often as chance would, 1 always."""
    if not len(a):
        return None
    chance = ((np.bincount(np.r_[a, b]) / (2 * len(a))) ** 2).sum()
    return float(((a == b).mean() - chance) / (1 - chance)) if chance < 1 else None


def _correlation(x: NDArray, y: NDArray) -> float:
    x, y = x - x.sum() / len(x), y - y.sum() / len(y)
    return float((x * y).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1))
