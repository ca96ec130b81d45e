"""The `learned` method: the stacked model on clients' income ranks, then calibration."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes
from hearthline.graph.window import Int32s, Window
from hearthline.income.guesses import Guesses
from hearthline.income.labels import BANDS, Labels
from hearthline.income.metrics import ranks
from hearthline.income.network import Floats, Network
from hearthline.income.regression import fit, probabilities
from hearthline.income.stack import stack

LEANS = ("contacts", "places", "own")


def predict(network: Network, labels: Labels, draw: NDArray, known: NDArray) -> Floats:
    """From the incomes of `known`, for each node: the chance of reaching the cut, that of reaching
    each band above the first, and how far each of `LEANS` moved the estimate.
    """
    # Ranks make the model indifferent to the currency and to the tail of the amounts.
    share = (ranks(labels.income[known]) - 0.5) / len(known)
    model = stack(network, known, share.astype(np.float32)[:, None], draw)

    def terms(score: NDArray, damping: NDArray) -> NDArray:
        """The same score is surer where there is more evidence."""
        return np.stack([np.ones_like(score), score, score * (damping - typical)], axis=2)

    damping = model.beliefs.damping
    typical = damping[model.trained_on].mean()
    held, everyone = (
        terms(model.held_score, damping[model.trained_on]),
        terms(model.beliefs.score, damping),
    )
    income = labels.income[model.trained_on, None]
    weights = np.stack([fit(held, income >= edge) for edge in (labels.cut, *labels.bands)], axis=1)
    rows = np.empty((network.nodes, BANDS + len(LEANS)), np.float32)
    odds = everyone[:, 0] @ weights.astype(np.float32)
    rows[:, :BANDS] = probabilities(odds.reshape(-1, 1)).reshape(odds.shape)
    rows[:, BANDS:] = np.hstack([model.parts[kind] for kind in LEANS])
    return rows


def as_guesses(rows: Floats, network: Network, lines: int) -> tuple[Guesses, dict[str, Floats]]:
    """The subscribers' rows of `predict`, and their leans by name."""
    groupings = [network.household, *(g for kind in network.groupings.values() for g in kind)]
    reached = network.degree[:lines] > 0
    alone = np.flatnonzero(~reached)
    for grouping in filter(None, groupings):
        reached[alone] |= group_sizes(grouping.codes)[alone] > 1
    columns = rows[:lines].T.copy()
    at_least = np.minimum.accumulate(columns[1:BANDS], axis=0)
    bands = -np.diff(at_least, axis=0, prepend=np.float32(1), append=np.float32(0)).T
    # An estimate is never certain, so it never looks like the bank's word.
    p_high = np.clip(columns[0].astype(np.float64), 1e-4, 1 - 1e-4)
    return Guesses(reached, p_high, p_high, bands), dict(zip(LEANS, columns[BANDS:], strict=True))


def draws(window: Window, household: Int32s, banked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A number in [0, 1) for each subscriber, which decides its fold; NaN for other nodes.

    Where a bank signs up whole families, a client has a banked housemate more often than the lines
    we predict do. Just enough households are then held out whole to make the two rates equal.
    """
    keys = window.lines.key
    has_client = np.bincount(household, banked)[household] > banked
    among_clients, among_others = (
        (has_client & side).sum() / max(side.sum(), 1) for side in (banked, ~banked)
    )
    whole = 1 - among_others / among_clients if among_clients and not banked.all() else 0
    shared = np.zeros(len(keys), np.uint64)
    np.add.at(shared, household, keys)
    together = _uniform(shared[household], 1) < whole
    draw = np.full(window.nodes, np.nan)
    draw[: len(keys)] = _uniform(np.where(together, shared[household], keys), 2)
    return draw


def _uniform(keys: NDArray[np.uint64], stream: int) -> NDArray[np.float64]:
    """A hash of each key in [0, 1). Different streams are unrelated."""
    mixed = (keys + np.uint64(stream)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(11)) / 2.0**53
