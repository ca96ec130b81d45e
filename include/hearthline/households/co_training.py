"""Fit the probability that two linked lines share a home, without labels, by co-training.

Two lines are linked if they have a call or a small account in common. Co-training needs two
independent views of such a pair. The first is its places or, without antennas, the best substitute,
such as addresses. The second is every other signal. Each view's model is fitted to the current
probabilities, their log-odds are added to give new probabilities, and that is repeated.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Floats
from hearthline.households.known import SURE
from hearthline.households.model import Model, PairSample, blind_terms, rules_of_thumb, topics_of
from hearthline.households.signals import PLACE_TOPICS, Topic
from hearthline.households.splines import Basis, Regression
from hearthline.logistic import sigmoid

# Chosen values, checked only through the accuracy on generated cities.
ROUNDS = 14  # the probabilities hardly move after a dozen
PLAINLY_APART = 1.0  # of the signal `apart`: no site in common in about four nights of each line
NEXT_DOOR = 0.3  # of the signal `beside`: such lines may be in one home between two sites
LEAST_SHARE = 0.005  # a first view must label this share of calling pairs yes, and as many no
# A third of the pairs on small accounts live apart in generated cities. Twice that means that the
# places are being misread.
MOST_PLANS_APART, ENOUGH_PLANS = 2 / 3, 50


@dataclass(frozen=True)
class FirstView:
    """The view that gives the first, rough labels."""

    name: str
    topics: tuple[Topic, ...]
    verdict: Floats  # per pair: 1, 0, or NaN where it has no opinion


def co_train(sample: PairSample) -> tuple[str, Model]:
    """The name of the first view, or "nothing", and the model."""
    first = _first_view(sample)
    if first is None:
        return "nothing", rules_of_thumb()
    by_place = first.name == "places"
    if by_place:  # a pair with one view has nothing to check it, and its probability would drift
        seen = sample["least_seen"] > 0
        sample, first = sample.where(seen), replace(first, verdict=first.verdict[seen])
    apart = by_place & (sample["apart"] >= PLAINLY_APART) & (sample["beside"] < NEXT_DOOR)
    # The splines' knots go where the doubtful pairs are.
    basis = Basis.spanning(sample.values[:, ~apart | (np.arange(len(apart)) % 8 == 0)])
    terms = basis.terms(sample.values)
    weights, probability = _fit(terms, topics_of(basis), sample.label, first, apart)
    model = Model.fitted(basis, weights, terms, probability, 1 - probability)
    if by_place:
        blind = Regression(terms, blind_terms(basis))
        blind.refit(probability, np.ones_like(probability))
        fitted = Model.fitted(basis, blind.weights, terms, probability, 1 - probability)
        model = replace(model, blind=fitted)
    return first.name, model


def places_seem_misread(sample: PairSample) -> bool:
    """Whether most lines on family plans seem to sleep apart: a test that needs no labels."""
    seen = (sample["same_account"] > 0) & (np.abs(sample["same_places"]) > 0.15)
    return (
        seen.sum() >= ENOUGH_PLANS and (sample["same_places"][seen] < 0).mean() > MOST_PLANS_APART
    )


def _first_view(sample: PairSample) -> FirstView | None:
    """The best view that has an opinion often enough."""
    places, tied = sample["same_places"] * (not places_seem_misread(sample)), sample["tied"] > 0
    account, contacts = sample["same_account"] > 0, sample["contacts"] > 0
    # A view's name and topics, the pairs it labels yes, those it labels no, and the fewest of each.
    views: list[tuple[str, tuple[Topic, ...], NDArray, NDArray, int]] = [
        ("places", PLACE_TOPICS, places > 0.05, places < -0.1, 15),
        ("addresses", ("address",), sample["same_address"] > 0, sample["other_address"] > 0, 50),
        ("accounts", ("account",), account, ~account, 50),
        ("known homes", (), sample.label == 1, sample.label == 0, 40),
        ("contacts", ("contacts",), contacts, ~contacts, 200),
    ]
    for name, topics, yes, no, enough in views:
        if min((yes & tied).sum(), (no & tied).sum()) >= max(enough, LEAST_SHARE * tied.sum()):
            return FirstView(name, topics, np.where(tied & (yes | no), yes, np.float32("nan")))
    return None


def _fit(
    terms: Floats, topic: NDArray, label: Floats, first: FirstView, apart: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The weights of the terms, and each pair's probability."""
    in_both, in_first = topic == "coverage", np.isin(topic, first.topics)
    spoken = ~np.isnan(first.verdict)
    guess = Regression(terms, ~in_first)
    agreement = sigmoid(guess.refit(np.nan_to_num(first.verdict), spoken))
    if not in_first.any():  # the verdicts are true labels
        return guess.weights, agreement

    def settled(probability: Floats) -> Floats:
        """Known homes overrule the model, but a survey may miss a sure housemate."""
        return np.where(np.isnan(label) | (probability > SURE), probability, label) * ~apart

    one, two, shared = (
        Regression(terms, view) for view in (in_first | in_both, ~in_first, in_both)
    )
    probability, count = settled(_first_guess(first.verdict, agreement)), spoken.astype(np.float32)
    from_two = two.refit(probability, count)
    for _ in range(ROUNDS):
        from_one = one.refit(probability, count) - shared.refit(probability, count)
        probability, count = settled(sigmoid(from_one + from_two)), np.ones_like(count)
        from_two = two.refit(probability, count)
        probability = settled(sigmoid(from_one + from_two))
    return one.weights - shared.weights + two.weights, probability


def _first_guess(verdict: Floats, agreement: Floats) -> Floats:
    """Combine the first view's verdicts with the second view's prediction of them.

    The first view also speaks for some who live apart, and misses some housemates. The pairs that
    look least and most like housemates show how often.
    """
    spoken = ~np.isnan(verdict)
    ranked = verdict[spoken][np.argsort(agreement[spoken], kind="stable")]
    floor, ceiling = ranked[: len(ranked) * 2 // 5].mean(), ranked[-len(ranked) // 20 :].mean()
    prior = np.clip((agreement - floor) / max(ceiling - floor, 0.01), 0.02, 0.98)
    if_together, if_apart = (np.where(verdict == 1, r, 1 - r) + 1e-3 for r in (ceiling, floor))
    posterior = prior * if_together / (prior * if_together + (1 - prior) * if_apart)
    return np.where(spoken, posterior, prior)
