"""The Bayesian method: a Beta or Dirichlet posterior over the classes that a line calls."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import betaincinv

from hearthline.graph.compiling import compiled, prefetch
from hearthline.graph.lookups import frozen
from hearthline.graph.window import Int32s, Pairs
from hearthline.settings.income import IncomeSettings


def tally(pairs: Pairs, classes: NDArray[np.int8], size: int, settings: IncomeSettings) -> Int32s:
    """Each node's calls, or whatever the settings count, to each of `size` classes.

    `classes` has one entry per node, -1 where there is no label.
    """
    if settings.count == "contacts":
        ab, ba = pairs.calls_ab + pairs.texts_ab, pairs.calls_ba + pairs.texts_ba
    elif settings.count == "minutes":
        ab, ba = -(-pairs.seconds_ab // 60), -(-pairs.seconds_ba // 60)
    elif settings.count == "texts":
        ab, ba = pairs.texts_ab, pairs.texts_ba
    else:
        ab, ba = pairs.calls_ab, pairs.calls_ba
    if settings.direction == "in":
        ab, ba = ba, ab
    elif settings.direction == "both":
        ab = ba = ab + ba
    if settings.count == "contacts":
        ab, ba = np.minimum(ab, 1), np.minimum(ba, 1)
    counts = np.zeros((len(classes), size), np.int32)
    for near, far, amount in ((pairs.a, pairs.b, ab), (pairs.b, pairs.a, ba)):
        _count(*map(frozen, (near, far, amount, classes)), counts)
    return counts


def lower_bounds(own: NDArray, total: NDArray, classes: int, percentile: float) -> NDArray:
    """That percentile of a class's marginal under Dirichlet(counts + 1), where it has `own` counts.

    Quantiles are slow and counts repeat, so each distinct pair of them is solved once.
    """
    keys = own.astype(np.int64) << 32 | total
    coded = pa.array(keys.ravel()).dictionary_encode()
    own, total = np.divmod(coded.dictionary.to_numpy(), 1 << 32)
    bounds = betaincinv(own + 1, total - own + classes - 1, percentile / 100)
    return bounds[coded.indices.to_numpy()].reshape(keys.shape)


@compiled
def _count(
    near: Int32s, far: Int32s, amount: Int32s, classes: NDArray[np.int8], counts: Int32s
) -> None:
    for pair in range(len(near)):
        prefetch(classes, far[min(pair + 32, len(far) - 1)])
        if classes[far[pair]] >= 0:
            counts[near[pair], classes[far[pair]]] += amount[pair]
