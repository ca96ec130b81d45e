"""Fit the probability that two lines with no call and no account in common share a home.

Among the lines that live at one site, nearly all such pairs are strangers. The rest are housemates
who look like the linked ones, and the SIMs of one user, who also share a workplace and every trip.
So this is a mixture of three classes. The likelihood ratio of housemates to strangers is fitted by
logistic regression, and the shares of the classes by expectation-maximisation.
"""

from dataclasses import dataclass

import numpy as np

from hearthline.households.detection import Floats
from hearthline.households.model import Model, Sample, topics_of
from hearthline.households.signals import NAMES, SIGNALS, TOPIC_OF
from hearthline.households.splines import Basis, Regression
from hearthline.logistic import sigmoid

ROUNDS, SHARE_ROUNDS = 4, 20
TOPICS_USED = ("contacts", "address", "places", "trips", "coverage")
SAME_USER = Model.linear([signal.same_user_weight for signal in SIGNALS.values()])
CROWD, APART = NAMES.index("crowd"), NAMES.index("apart")
NOT_NEARBY = 3.0  # log-odds per unit of `apart`, which the pairs that are fitted to never show


@dataclass(frozen=True)
class UnlinkedModel:
    likelihood: Model  # the log-likelihood ratio of housemates to strangers at one site
    log_rates: Floats  # for housemates and SIMs: a pair's prior odds times its site's residents

    def weigh(self, values: Floats) -> tuple[Floats, Floats]:
        """Each pair's log-odds, and each topic's part in them."""
        ratio, parts = self.likelihood.weigh(values)
        housemate, same_user = _class_odds(ratio, values, self.log_rates)
        log_odds = np.logaddexp(housemate, same_user)
        telling = SAME_USER.weigh(values)[1].argmax(axis=0)
        parts[telling, np.arange(len(ratio))] += log_odds - housemate
        return log_odds, parts


def fit_unlinked(linked: Sample, chance: Floats, unlinked: Sample) -> UnlinkedModel:
    """`chance` is that of each linked pair. `unlinked` stands for all unlinked pairs at a site."""
    teaching = (chance > 0.02) & linked.nearby
    values = np.hstack([linked.values[:, teaching], unlinked.values])
    basis = Basis.spanning(values, np.isin(TOPIC_OF, TOPICS_USED) | (np.array(NAMES) == "circle"))
    terms, split = basis.terms(values), teaching.sum()
    # Linked lines are also the busier ones. That is no evidence, so it is fitted and taken out.
    busyness = (topics_of(basis) == "coverage") | (topics_of(basis) == "calls")
    full, baseline = Regression(terms, np.ones(len(terms), np.bool_)), Regression(terms, busyness)
    is_linked = np.arange(terms.shape[1]) < split

    # Begin by doubting that any likely pair are strangers: those who are will be taken back.
    hunch = SAME_USER.weigh(unlinked.values)[0] + unlinked["night_sites"] - unlinked["crowd"]
    probability = sigmoid(
        hunch
        + 3 * (unlinked["contacts"] + unlinked["outside_contacts"])
        + 7 * unlinked["same_address"]
    )
    log_rates = np.log(np.float32([0.1, 0.05]))
    for _ in range(ROUNDS):
        count = np.r_[chance[teaching], unlinked.count * (1 - probability)]
        full.refit(is_linked, count, steps=2), baseline.refit(is_linked, count, steps=2)
        weights = full.weights - baseline.weights
        likelihood = Model.fitted(basis, weights, terms, count * is_linked, count * ~is_linked)
        odds = _class_odds(likelihood.weigh(unlinked.values)[0], unlinked.values, 0 * log_rates)
        log_rates, probability = _fit_rates(np.exp(odds.clip(max=30)), log_rates, unlinked)
    return UnlinkedModel(likelihood, log_rates)


def _class_odds(ratio: Floats, values: Floats, log_rates: Floats) -> Floats:
    """The log-odds against strangers: a row for housemates, and one for SIMs of one user."""
    housemate = ratio - values[CROWD] - NOT_NEARBY * values[APART]
    return np.array([housemate, housemate + SAME_USER.weigh(values)[0]]) + log_rates[:, None]


def _fit_rates(odds: Floats, log_rates: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """The classes' log-rates, given their odds at a rate of 1, and each pair's probability."""
    exposure = sample.count @ np.exp(-sample["crowd"])
    for _ in range(SHARE_ROUNDS):
        posterior = odds * np.exp(log_rates)[:, None]
        posterior /= 1 + posterior.sum(axis=0)
        log_rates = np.log((posterior @ sample.count + 0.1) / exposure)
    return log_rates, posterior.sum(axis=0)
