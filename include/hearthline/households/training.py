"""Fit the probability that a pair shares a home to the operator's own data, without labels.

The signals fall into two views: a witness (places, or the best there is without them) and
the rest. If two lines' being housemates is all that links the views, each can teach the other:
fit each to the current probabilities, add their log-odds, and repeat.
"""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from hearthline.households.additive import Basis, Regression
from hearthline.households.detection import Floats
from hearthline.households.known import SURE
from hearthline.households.signals import NAMES, SIGNALS, TOPIC_OF, USUAL_LOG_ODDS, Topic
from hearthline.logistic import sigmoid

TOPICS = get_args(Topic)
ROUNDS, INDIRECT_ROUNDS = 14, 8
LEAST_SHARE = 0.005  # of calling pairs, that a witness must vouch for
ENOUGH_INDIRECT = 30
INDIRECT_LOG_ODDS = -5.0  # the first guess for lines with only a contact in common


@dataclass(frozen=True)
class Sample:
    values: Floats  # one row per signal
    label: Floats  # 1 or 0 where a known home settles it, else NaN

    def __getitem__(self, name: str) -> Floats:
        return self.values[NAMES.index(name)]

    def settle(self, probability: Floats) -> Floats:
        """Overrule the model where the answer is known. A survey may miss a sure housemate."""
        unsettled = np.isnan(self.label) | (probability > SURE)
        return np.where(unsettled, probability, self.label) * (1 - self["apart"])


@dataclass(frozen=True)
class Model:
    """Log-odds are `base` plus a part for each topic.

    A part is 0 halfway between its usual values for housemates and for other pairs.
    """

    basis: Basis
    weights: Floats  # topics by terms
    halfway: Floats  # per topic
    base: float

    def parts(self, values: Floats) -> Floats:
        return self.weights @ self.basis.clipped(values) - self.halfway[:, None]


def common_sense() -> Model:
    """The model for when there is nothing to fit to."""
    ones = np.ones(len(SIGNALS), np.float32)
    basis = Basis(np.arange(len(ones)), -np.inf * ones, np.inf * ones, 0 * ones, ones)
    weights = np.array([signal.usual_weight for signal in SIGNALS.values()], np.float32)
    return Model(
        basis, _by_topic(basis, weights), np.zeros(len(TOPICS), np.float32), USUAL_LOG_ODDS
    )


def train(direct: Sample, indirect: Sample) -> tuple[str, Model, Model]:
    """What taught the models, then those for direct pairs and for pairs with only a contact."""
    teacher, topics, verdict = _choose_witness(direct)
    if teacher == "nothing":
        return teacher, common_sense(), common_sense()
    in_doubt = direct["apart"] == direct["apart"].min()  # all of them, if all plainly live apart
    basis = Basis.spanning(np.hstack([direct.values[:, in_doubt], indirect.values]))
    topic = np.r_[["coverage"], TOPIC_OF[basis.signal]]
    shared, seen_by_witness = topic == "coverage", np.isin(topic, topics)
    views = seen_by_witness | shared, ~seen_by_witness, shared

    terms = basis.terms(direct.values)
    weights, probability = _fit_direct(terms, direct, verdict, views)
    model = _model(basis, weights, terms, probability)
    if teacher != "places" or len(indirect.label) < ENOUGH_INDIRECT:
        return teacher, model, common_sense()
    likely = probability > 0.02
    others = basis.terms(indirect.values)
    weights, probability = _fit_indirect(
        others, indirect, terms[:, likely], probability[likely], views
    )
    return teacher, model, _model(basis, weights, others, probability)


def _choose_witness(sample: Sample) -> tuple[str, tuple[Topic, ...], Floats]:
    """The best witness that speaks often enough: its topics, and its verdicts (1, 0 or NaN)."""
    places, tied = sample["same_places"], sample["tied"] > 0
    account, contacts = sample["same_account"] > 0, sample["contacts"] > 0
    # A name, topics, pairs vouched for, pairs spoken against, and how many of each it takes.
    witnesses: list[tuple[str, tuple[Topic, ...], NDArray, NDArray, int]] = [
        ("places", ("places", "trips"), places > 0.05, places < -0.1, 15),
        ("addresses", ("address",), sample["same_address"] > 0, sample["other_address"] > 0, 50),
        ("accounts", ("account",), account, ~account, 50),
        ("known homes", (), sample.label == 1, sample.label == 0, 40),
        ("contacts", ("contacts",), contacts, ~contacts, 200),
    ]
    for name, topics, yes, no, enough in witnesses:
        if min((yes & tied).sum(), (no & tied).sum()) >= max(enough, LEAST_SHARE * tied.sum()):
            return name, topics, np.where(tied & (yes | no), yes, np.float32("nan"))
    return "nothing", (), sample.label


def _fit_direct(
    terms: Floats, sample: Sample, verdict: Floats, views: tuple[NDArray, ...]
) -> tuple[Floats, Floats]:
    witness, rest, shared = (Regression(terms, view) for view in views)
    spoken = ~np.isnan(verdict)
    guess = Regression(terms, views[1])
    agreement = sigmoid(guess.refit(np.nan_to_num(verdict), spoken))
    if (views[0] == views[2]).all():  # no witness: the verdicts are true labels
        return guess.weights, agreement

    # The witness also vouches for some who live apart, and misses some housemates. The pairs
    # that look least and most like housemates show how often.
    ranked = verdict[spoken][np.argsort(agreement[spoken], kind="stable")]
    floor, ceiling = ranked[: len(ranked) * 2 // 5].mean(), ranked[-len(ranked) // 20 :].mean()
    prior = np.clip((agreement - floor) / max(ceiling - floor, 0.01), 0.02, 0.98)
    if_together, if_apart = (np.where(verdict == 1, r, 1 - r) + 1e-3 for r in (ceiling, floor))
    probability = prior * if_together / (prior * if_together + (1 - prior) * if_apart)
    probability = sample.settle(np.where(spoken, probability, prior))

    count = spoken.astype(np.float32)
    from_rest = rest.refit(probability, count)
    for _ in range(ROUNDS):
        from_witness = witness.refit(probability, count) - shared.refit(probability, count)
        probability, count = sample.settle(sigmoid(from_rest + from_witness)), np.ones_like(count)
        from_rest = rest.refit(probability, count)
        probability = sample.settle(sigmoid(from_rest + from_witness))
    return witness.weights - shared.weights + rest.weights, probability


def _fit_indirect(
    terms: Floats, sample: Sample, housemates: Floats, surety: Floats, views: tuple[NDArray, ...]
) -> tuple[Floats, Floats]:
    """Few of these pairs are housemates, too few to teach the witness: the direct pairs do."""
    both, split = np.hstack([housemates, terms]), housemates.shape[1]
    witness, shared = Regression(both, views[0]), Regression(both, views[2])
    rest, together = Regression(terms, views[1]), np.arange(both.shape[1]) < split
    probability = np.zeros_like(sample.label)
    from_rest: Floats = probability + INDIRECT_LOG_ODDS
    for _ in range(INDIRECT_ROUNDS):
        count = np.r_[surety, 1 - probability]
        from_witness = (witness.refit(together, count) - shared.refit(together, count))[split:]
        probability = sample.settle(sigmoid(from_rest + from_witness))
        from_rest = rest.refit(probability, np.ones_like(probability))
        probability = sample.settle(sigmoid(from_rest + from_witness))
    return witness.weights - shared.weights + rest.weights, probability


def _model(basis: Basis, weights: Floats, terms: Floats, probability: Floats) -> Model:
    halfway = np.mean([terms @ p / (p.sum() + 1e-6) for p in (probability, 1 - probability)], 0)
    by_topic = _by_topic(basis, weights[1:] * basis.scale)
    base = weights[0] + weights[1:] @ halfway[1:]
    return Model(basis, by_topic, by_topic @ (halfway[1:] / basis.scale + basis.centre), base)


def _by_topic(basis: Basis, weights: Floats) -> Floats:
    return (TOPIC_OF[basis.signal] == np.array(TOPICS)[:, None]) * weights
