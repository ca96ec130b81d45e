"""Label propagation with learned weights: what the income model and `infer` have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Floats
from hearthline.income.network import Network
from hearthline.logistic import logit, probabilities

# Each further tie tells less, so sums over ties are divided by 1 plus this much a tie. Halving or
# doubling it moves the AUC of a generated city by about 0.001.
PER_TIE = 0.2


class Messages(NamedTuple):
    """One round's, as (nodes, channels)."""

    sent: Floats  # each node's label, or else its belief
    heard: Floats  # the sum of what its neighbours sent


class LabelPropagation(ABC):
    """Each node's log-odds, given `target` (labels, channels) at the nodes `known` and no others.

    One channel is a rank or a yes-or-no label, and several are classes. A round has three steps:
    `propagate` passes each node's message on, `design` gives the features of the `held` nodes to
    fit weights on, and `update` forms every node's new `score` from those weights.
    """

    def __init__(self, network: Network, known: NDArray, target: Floats, held: NDArray) -> None:
        self.network, self.known, self.target, self.held = network, known, target, held
        channels = target.shape[1]
        self.prior = (target.sum(axis=0) + 1) / (len(target) + max(channels, 2))
        self.offset = logit(self.prior) if channels == 1 else np.log(self.prior)
        self.score = np.tile(self.offset, (network.nodes, 1))
        self.labelled = np.zeros((network.nodes, 1), np.float32)
        self.labelled[known] = 1
        # Labels, beliefs and messages are all differences from the prior.
        self.label = np.zeros_like(self.score)
        self.label[known] = target - self.prior
        self.tie_damping = 1 / (1 + PER_TIE * network.degree)
        by_trait = network.adjacency_by_trait(held)
        self._held_ties = [*by_trait, by_trait[0].multiply(self.tie_damping.T)]
        self._held_audiences = [by_trait[0].multiply(share.T) for share in network.audience_shares]

    @abstractmethod
    def design(self) -> Floats:
        """The held nodes' features, as (features, nodes, channels)."""

    @abstractmethod
    def update(self, weights: Floats) -> None:
        """Form `score` from the offset and every node's features times `weights`."""

    def default_weights(self, features: int) -> Floats:
        """What the weights are shrunk towards, and so what they are with too few labels."""
        return np.zeros(features, np.float32)

    def propagate(self) -> None:
        """Form this round's `belief` and `messages` from `score`."""
        self.belief = probabilities(self.score)
        self.belief -= self.prior
        message = self.belief.copy()
        message[self.known] = self.target - self.prior
        # Without centring, a slight bias of everyone's would feed on itself.
        degree = self.network.degree[:, 0]
        message -= degree @ message / max(degree.sum(), 1)
        self.messages = Messages(message, self.network.neighbour_sum(message))

    @property
    def tie_features(self) -> int:
        return len(self._held_ties) + len(self._held_audiences)

    def tie_design(self, messages: Messages) -> Floats:
        """The held nodes' sums over their ties, of three kinds of thing.

        - The neighbour's message, times each trait of the tie.
        - That message again, damped by the neighbour's degree: a hub's own label may say little.
        - The neighbour's audience, which is the mean message of its other neighbours. Those who
          follow one hub are often more like each other than like the hub.
        """
        sums = [ties @ messages.sent for ties in self._held_ties]
        for ties, own_share in zip(self._held_audiences, self.network.own_shares, strict=True):
            sums.append(ties @ messages.heard - messages.sent[self.held] * own_share[self.held])
        return np.stack(sums)

    def tie_score(self, messages: Messages, weights: Floats) -> Floats:
        """Every node's `tie_design` times `weights`, without forming the design."""
        network = self.network
        by_trait, damped, by_audience = np.split(weights, len(network.traits) + np.arange(2))
        relayed = messages.heard * weighted_sum(by_audience, network.audience_shares)
        relayed += messages.sent * (damped * self.tie_damping)
        score = network.two_neighbour_sums(messages.sent, by_trait @ network.traits, relayed)
        score -= messages.sent * weighted_sum(by_audience, network.own_shares)
        return score


def weighted_sum(weights: NDArray, features: NDArray) -> NDArray:
    """Along the first axis of `features`."""
    return np.tensordot(weights, features, 1)
