"""The `learned` method: the stacked model on clients' income ranks, then calibration."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Int32s, Window
from hearthline.income.describe import describe
from hearthline.income.guesses import Guesses
from hearthline.income.labels import BANDS, Labels
from hearthline.income.metrics import ranks
from hearthline.income.network import Floats, Network
from hearthline.income.regression import fit, probabilities
from hearthline.income.stack import out_of_fold, stack

LEANS = ("contacts", "places", "own")
USUAL_SHIFT = 0.5  # in log-odds, between a bank's clients and other people

# The columns of `predict`.
P_HIGH, P_BANDS, P_AS_CLIENT, FIRST_LEAN = 0, slice(1, BANDS), BANDS, BANDS + 1


@dataclass(frozen=True)
class Learned:
    guesses: Guesses  # to publish
    as_clients: Guesses  # to judge on clients: without the shift from clients to other people
    held: NDArray[np.intp]  # the clients to judge on
    leans: dict[str, Floats]  # what each of `LEANS` adds to a subscriber's log-odds


def learn(
    window: Window, labels: Labels, household: Int32s, home: Int32s, hide_clients: bool
) -> Learned:
    """Hiding clients gives every subscriber the estimate made without its fold, client or not."""
    lines = len(household)
    network, draw = describe(window, household, home), draws(window, labels, household)
    rows, held = out_of_fold(
        partial(predict, network, labels, draw),
        np.flatnonzero(labels.usable),
        draw,
        judged=(labels.high >= 0) & np.isfinite(draw),
        everyone=hide_clients,
    )
    columns = rows[:lines].T
    at_least = [1, *accumulate(columns[P_BANDS], np.minimum), 0]
    bands = np.stack([more - fewer for more, fewer in pairwise(at_least)], axis=1)
    reached = network.linked()[:lines]
    # An estimate is never certain, so it never looks like the bank's word.
    p_high, as_client = columns[[P_HIGH, P_AS_CLIENT]].astype(np.float64).clip(1e-4, 1 - 1e-4)
    return Learned(
        guesses=Guesses(reached, p_high, p_high, bands),
        as_clients=Guesses(reached, as_client, as_client, bands),
        held=held,
        leans=dict(zip(LEANS, columns[FIRST_LEAN:], strict=True)),
    )


def predict(network: Network, labels: Labels, draw: NDArray, known: NDArray) -> Floats:
    """From the incomes of `known`, for each node: the chance of reaching the cut, that of reaching
    each band above the first, the first again as if it were a client, and each of `LEANS`.
    """
    # Ranks make the model indifferent to the currency and to the tail of the amounts.
    share = (ranks(labels.income[known]) - 0.5) / len(known)
    model = stack(network, known, share.astype(np.float32)[:, None], draw)
    beliefs = model.beliefs

    def terms(score: NDArray, damping: NDArray) -> NDArray:
        """The same score is surer where there is more evidence."""
        return np.stack([np.ones_like(score), score, score * (damping - typical)])

    typical = beliefs.damping.mean()
    held = terms(model.held_score, beliefs.damping[model.trained_on]).transpose(1, 2, 0)
    everyone = terms(beliefs.score, beliefs.damping)[:, :, 0]
    others = np.flatnonzero(labels.active & np.isfinite(draw) & (beliefs.labelled[:, 0] == 0))
    others = others[:: len(others) // 100_000 + 1]

    columns = np.empty((FIRST_LEAN + len(LEANS), network.nodes), np.float32)
    for column, edge in enumerate((labels.cut, *labels.bands)):
        weights = fit(held, labels.income[model.trained_on, None] >= edge).astype(np.float32)
        odds = (weights @ everyone)[:, None]
        shift = _shift(probabilities(held @ weights), probabilities(odds[others]))
        columns[column] = probabilities(odds + shift)[:, 0]
        if column == P_HIGH:
            columns[P_AS_CLIENT] = probabilities(odds)[:, 0]
    columns[FIRST_LEAN:] = [beliefs.parts[kind][:, 0] for kind in LEANS]
    return columns.T


def _shift(clients: NDArray, others: NDArray) -> float:
    """What to add to log-odds learned from clients, for them to hold for other people.

    If being a client depends on income, other people's estimates differ from the clients' by only
    part of the true difference: a shift s moves their mean by s times their variance. A gap within
    two standard errors is ignored, and an uncertain one is shrunk.
    """
    if not len(clients) or not len(others) or not (variance := float(clients.var())):
        return 0
    shift = float(others.mean() - clients.mean()) / variance
    error = (1 / len(clients) + 1 / len(others)) / variance  # squared
    if shift**2 <= 4 * error:
        return 0
    shift *= (1 - 4 * error / shift**2) / (1 + error / USUAL_SHIFT**2)
    return min(max(shift, -3 * USUAL_SHIFT), 3 * USUAL_SHIFT)


def draws(window: Window, labels: Labels, household: Int32s) -> NDArray[np.float64]:
    """A number in [0, 1) for each subscriber, which decides its fold; NaN for other nodes.

    Where a bank signs up whole families, a client has a banked housemate more often than the lines
    we predict do. Just enough households are then held out whole to make the two rates equal.
    """
    keys, banked = window.lines.key, labels.high[: len(household)] >= 0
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
