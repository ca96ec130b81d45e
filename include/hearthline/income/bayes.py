"""The Bayesian method: a Beta or Dirichlet posterior over the classes that a line calls."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import betaincinv

from hearthline.graph.window import Pairs
from hearthline.settings.income import IncomeSettings


def tally(pairs: Pairs, classes: NDArray, size: int, settings: IncomeSettings) -> NDArray[np.int64]:
    """Each node's calls, or whatever the settings count, to each of `size` classes.

    `classes` has one entry per node, -1 where there is no label.
    """
    counts = np.zeros(len(classes) * size, np.int64)
    for near, far, sent, received in (pairs.a, pairs.b, "ab", "ba"), (pairs.b, pairs.a, "ba", "ab"):
        rows = np.flatnonzero((classes >= 0)[far])
        ways = {"out": [sent], "in": [received], "both": [sent, received]}[settings.direction]
        amount = sum(
            getattr(pairs, f"{measure}_{way}")[rows]
            for measure in _MEASURES[settings.count]
            for way in ways
        )
        if settings.count == "contacts":
            amount = amount > 0
        elif settings.count == "minutes":
            amount = -(-amount // 60)
        cells = near[rows].astype(np.int64) * size + classes[far[rows]]
        np.add.at(counts, cells, np.asarray(amount, np.int64))
    return counts.reshape(-1, size)


_MEASURES = {
    "calls": ["calls"],
    "texts": ["texts"],
    "minutes": ["seconds"],
    "contacts": ["calls", "texts"],
}


def lower_bounds(counts: NDArray[np.int64], percentile: float) -> NDArray[np.float64]:
    """That percentile of each class's marginal under Dirichlet(counts + 1), row by row.

    Quantiles are slow and counts repeat, so each distinct pair of parameters is solved once.
    """
    others = counts.sum(axis=1, keepdims=True) - counts
    coded = pa.array((counts << 32 | others).ravel()).dictionary_encode()
    own, rest = np.divmod(coded.dictionary.to_numpy(), 1 << 32)
    bounds = betaincinv(own + 1, rest + counts.shape[1] - 1, percentile / 100)
    return bounds[coded.indices.to_numpy()].reshape(counts.shape)
