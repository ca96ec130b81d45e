"""The `learned` method: the stacked model on clients' income ranks, then calibration."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Floats, Int32s, Window
from hearthline.income.features import Features, build_features, hashed
from hearthline.income.labels import BANDS, Labels
from hearthline.income.line_places import LinePlaces
from hearthline.income.metrics import ranks
from hearthline.income.predictions import Predictions
from hearthline.income.rank_propagation import RankPropagation
from hearthline.income.stacking import out_of_fold, stack
from hearthline.logistic import fit_unscaled, probabilities

LEANS = ("contacts", "places", "own")
# The prior spread of the gap between a bank's clients and other people, in the log-odds of a rank.
# It is a chosen value, and matters only where the month's own estimate of the gap is uncertain.
USUAL_SHIFT = 0.3

# The columns of `predict`.
P_HIGH, P_BANDS, P_AS_CLIENT, FIRST_LEAN = 0, slice(1, BANDS), BANDS, BANDS + 1


@dataclass(frozen=True)
class Learned:
    predictions: Predictions  # to publish
    as_clients: Predictions  # to judge on clients: without the shift from clients to other people
    held: NDArray[np.intp]  # the clients to judge on
    leans: dict[str, Floats]  # what each of `LEANS` adds to the log-odds, beyond a usual client's


def learn(
    window: Window,
    labels: Labels,
    household: Int32s,
    places: LinePlaces,
    hide_clients: bool,
    frugal: bool,
) -> Learned:
    """Hiding clients gives every subscriber the estimate made without its fold, client or not."""
    features, fold_key = side_by_side(
        lambda: build_features(window, household, places, labels.active),
        lambda: fold_keys(window, labels, household),
    )
    rows, held = out_of_fold(
        partial(predict, features, labels, fold_key),
        np.flatnonzero(labels.usable),
        fold_key,
        judged=(labels.high >= 0) & np.isfinite(fold_key),
        everyone=hide_clients,
        frugal=frugal,
    )
    columns = rows.T
    at_least = [1, *accumulate(columns[P_BANDS], np.minimum), 0]
    bands = np.stack([more - fewer for more, fewer in pairwise(at_least)], axis=1)
    reached = features.linked()
    # An estimate is never certain, so it never looks like the bank's word.
    p_high, as_client = columns[[P_HIGH, P_AS_CLIENT]].astype(np.float64).clip(1e-4, 1 - 1e-4)
    return Learned(
        predictions=Predictions(reached, p_high, p_high, bands),
        as_clients=Predictions(reached, as_client, as_client, bands),
        held=held,
        leans=dict(zip(LEANS, columns[FIRST_LEAN:], strict=True)),
    )


def predict(features: Features, labels: Labels, fold_key: NDArray, known: NDArray) -> Floats:
    """From the incomes of `known`, for each subscriber: the chance of reaching the cut,
    that of reaching each band above the first, that of reaching the cut as if it were a client,
    and each of `LEANS`.
    """
    # Ranks make the model indifferent to the currency and to the tail of the amounts.
    share = (ranks(labels.income[known]) - 0.5) / len(known)
    stacked = stack(
        partial(RankPropagation, features), known, share.astype(np.float32)[:, None], fold_key
    )
    model, trained_on, held = stacked.model, stacked.trained_on, stacked.held_score
    score = model.score[model.lines]

    others = (labels.active & (model.labelled[:, 0] == 0))[model.lines]
    shift = _shift(held[:, 0], share[np.searchsorted(known, trained_on)], score[others, 0])
    # The same score is surer where there is more evidence, and so less damping.
    damping = model.damping[model.lines] - model.damping.mean()
    terms = np.stack([np.ones_like(held), held, held * damping[trained_on]])

    def chances(edge: float, *shifts: float) -> list[Floats]:
        reached = labels.income[trained_on, None] >= edge
        base, slope, by_damping = fit_unscaled(terms, reached).tolist()
        slopes = slope + by_damping * damping
        return [probabilities(base + (score + each) * slopes)[:, 0] for each in shifts]

    p_high, as_client = chances(labels.cut, shift, 0)
    p_bands = [chances(edge, shift)[0] for edge in labels.bands]
    leans = [model.parts[kind] - model.parts[kind][trained_on].mean() for kind in LEANS]
    return np.stack([p_high, *p_bands, as_client, *leans]).T


def _shift(clients: NDArray, answers: NDArray, others: NDArray) -> float:
    """What to add to scores learned from clients, for them to hold for other people.

    If being a client depends on income, others differ from clients in the part of income that
    scores miss as well as in the part that they catch, in proportion to the two variances. A gap
    within two standard errors is ignored, and an uncertain one is shrunk.
    """
    if not len(clients) or not len(others):
        return 0
    expected = probabilities(clients[:, None])[:, 0]
    gap = float(others.mean() - clients.mean())
    error = clients.var() * (1 / len(clients) + 1 / len(others))  # squared
    if not 0 < 4 * error < gap**2:
        return 0
    ratio = np.square(answers - expected).mean() / max(expected.var(), 1e-6)
    trust = (1 - 4 * error / gap**2) / (1 + error * (ratio / USUAL_SHIFT) ** 2)
    return float(np.clip(gap * ratio * trust, -3 * USUAL_SHIFT, 3 * USUAL_SHIFT))


def fold_keys(window: Window, labels: Labels, household: Int32s) -> NDArray[np.float64]:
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
    fold_key = np.full(window.nodes, np.nan)
    fold_key[: len(keys)] = _uniform(np.where(together, shared[household], keys), 2)
    return fold_key


def _uniform(keys: NDArray[np.uint64], stream: int) -> NDArray[np.float64]:
    """A hash of each key in [0, 1). Different streams are unrelated."""
    return (hashed(keys + stream) >> 11) / 2.0**53
