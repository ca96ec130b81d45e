"""Fit the probability that two lines with no call and no account in common share a home.

Among the lines that live at one site, nearly all such pairs are strangers. The rest are housemates
who look like the linked ones, and the SIMs of one user, who also share a workplace and every trip.
So this is a mixture of three classes. The likelihood ratio of housemates to strangers is fitted by
logistic regression, and how common each class is by expectation-maximisation.
"""

from dataclasses import dataclass, replace

import numpy as np

from hearthline.graph.window import Floats
from hearthline.households.model import Model, PairSample, blind_terms, topics_of
from hearthline.households.signals import NAMES, SIGNALS, TOPIC_OF
from hearthline.households.splines import Basis, Regression
from hearthline.logistic import sigmoid

# Chosen values, checked only through the accuracy on generated cities.
ROUNDS, RATE_ROUNDS = 3, 20  # with more rounds, ever more strangers are taken for housemates
# Calls and accounts are what sets these pairs apart from the linked ones, so they cannot be used.
USED = np.isin(TOPIC_OF, ("contacts", "address", "places", "trips", "coverage"))
USED[NAMES.index("circle")] = True
SAME_USER = Model.linear([signal.same_user_weight for signal in SIGNALS.values()])
NOT_NEARBY = 3.0  # log-odds per unit of `apart`, which the pairs that are fitted to never show


@dataclass(frozen=True)
class UnlinkedModel:
    likelihood: Model  # the log-likelihood ratio of housemates to strangers at one site
    rates: Floats  # a row for housemates and one for SIMs: prior odds times the site's residents

    def weigh(self, values: Floats) -> tuple[Floats, Floats]:
        """Each pair's log-odds, and each topic's part in them."""
        ratio, parts = self.likelihood.weigh(values)
        one_user, its_parts = SAME_USER.weigh(values)
        housemate, same_user = _class_log_odds(ratio, one_user, values) + np.log(self.rates)
        log_odds = np.logaddexp(housemate, same_user)
        telling = its_parts.argmax(axis=0)
        parts[telling, np.arange(len(ratio))] += log_odds - housemate
        return log_odds, parts


def fit_unlinked(linked: PairSample, chance: Floats, unlinked: PairSample) -> UnlinkedModel:
    """`chance` is that of each linked pair. `unlinked` stands for all unlinked pairs at a site."""
    teaching = (chance > 0.02) & linked.nearby
    values = np.hstack([linked.values[:, teaching], unlinked.values])
    basis = Basis.spanning(values, USED)
    terms, is_linked = basis.terms(values), np.arange(values.shape[1]) < teaching.sum()
    # Linked lines are also the busier ones. That is no evidence, so it is fitted and taken out.
    busyness = np.isin(topics_of(basis), ("coverage", "calls"))
    full, baseline = Regression(terms, np.ones(len(terms), np.bool_)), Regression(terms, busyness)

    def fitted(full: Regression, baseline: Regression, count: Floats) -> Model:
        for regression in (full, baseline):
            regression.refit(is_linked, count, steps=2)
        weights = full.weights - baseline.weights
        return Model.fitted(basis, weights, terms, count * is_linked, count * ~is_linked)

    probability, rates = _first_guess(unlinked), np.full((2, 1), 0.1, np.float32)
    for _ in range(ROUNDS):
        count = np.r_[chance[teaching], unlinked.count * (1 - probability)]
        likelihood = fitted(full, baseline, count)
        ratio, one_user = (model.weigh(unlinked.values)[0] for model in (likelihood, SAME_USER))
        log_odds = _class_log_odds(ratio, one_user, unlinked.values)
        rates, probability = _fit_rates(np.exp(log_odds.clip(max=30)), rates, unlinked)

    blind = blind_terms(basis)
    full, baseline = Regression(terms, blind), Regression(terms, blind & busyness)
    return UnlinkedModel(replace(likelihood, blind=fitted(full, baseline, count)), rates)


def _first_guess(pairs: PairSample) -> Floats:
    """Each pair's starting probability, which errs high on purpose.

    Housemates who are first taken for strangers would stay so, because the regression would learn
    that strangers look like them. Strangers taken for housemates are corrected in later rounds.
    """
    contacts = pairs["contacts"] + pairs["outside_contacts"]
    evidence = SAME_USER.weigh(pairs.values)[0] + pairs["night_sites"]
    return sigmoid(evidence + 3 * contacts + 7 * pairs["same_address"] - pairs["crowd"])


def _class_log_odds(ratio: Floats, one_user: Floats, values: Floats) -> Floats:
    """Against strangers, at a rate of 1: a row for housemates, and one for SIMs of one user."""
    housemate = ratio - values[NAMES.index("crowd")] - NOT_NEARBY * values[NAMES.index("apart")]
    return np.array([housemate, housemate + one_user])


def _fit_rates(odds: Floats, rates: Floats, sample: PairSample) -> tuple[Floats, Floats]:
    """The rates, given the classes' odds at a rate of 1, and each pair's probability."""
    exposure = sample.count @ np.exp(-sample["crowd"]) + 1
    for _ in range(RATE_ROUNDS):
        posterior = odds * rates
        posterior /= 1 + posterior.sum(axis=0)
        rates = ((posterior @ sample.count + 0.1) / exposure).astype(np.float32)[:, None]
    return rates, posterior.sum(axis=0)
