"""A generalised additive model of a pair's log-odds, and the samples that it is fitted to."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Floats
from hearthline.households.signals import (
    NAMES,
    PLACE_TOPICS,
    SIGNALS,
    TOPIC_OF,
    USUAL_LOG_ODDS,
    Topic,
)
from hearthline.households.splines import Basis

TOPICS = get_args(Topic)
TOPIC_INDEX = np.array([TOPICS.index(topic) for topic in TOPIC_OF])  # per signal


@dataclass(frozen=True)
class PairSample:
    values: Floats  # one row per signal, one column per pair
    count: Floats  # how many pairs each one stands for
    label: Floats  # 1 or 0 where a known home settles it, else NaN
    nearby: NDArray[np.bool_]  # whether the two lines have a usual site in common

    def __getitem__(self, name: str) -> Floats:
        return self.values[NAMES.index(name)]

    def where(self, chosen: NDArray[np.bool_]) -> "PairSample":
        return PairSample(
            self.values[:, chosen], self.count[chosen], self.label[chosen], self.nearby[chosen]
        )


@dataclass(frozen=True)
class Model:
    """Log-odds are `base` plus a part for each topic.

    A part is 0 halfway between its usual values for housemates and for other pairs.
    """

    basis: Basis
    weights: Floats  # per term, of its clipped signal
    halfway: Floats  # per topic
    base: float
    blind: "Model | None" = None  # takes over for pairs with a line that no antenna has seen

    def weigh(self, values: Floats) -> tuple[Floats, Floats]:
        """Each pair's log-odds, and each topic's part in them."""
        parts = np.repeat(-self.halfway[:, None], values.shape[1], axis=1)
        self.basis.add_curves(values, self.weights, TOPIC_INDEX[self.basis.signal], parts)
        log_odds = np.float32(self.base) + parts.sum(axis=0)
        if self.blind:
            rows = np.flatnonzero(values[NAMES.index("least_seen")] == 0)
            log_odds[rows], parts[:, rows] = self.blind.weigh(values[:, rows])
        return log_odds, parts

    @classmethod
    def fitted(
        cls, basis: Basis, weights: Floats, terms: Floats, together: Floats, apart: Floats
    ) -> Self:
        """From weights for `basis.terms`, and how far each pair counts as together and apart."""
        halfway = np.mean([terms @ side / (side.sum() + 1e-6) for side in (together, apart)], 0)
        unscaled = (weights[1:] * basis.scale).astype(np.float32)
        at_halfway = unscaled * (halfway[1:] / basis.scale + basis.centre)
        by_topic = np.bincount(TOPIC_INDEX[basis.signal], at_halfway, len(TOPICS))
        base = weights[0] + weights[1:] @ halfway[1:]
        return cls(basis, unscaled, by_topic.astype(np.float32), base)

    @classmethod
    def linear(cls, weights: list[float], base: float = 0) -> Self:
        """With a fixed weight for each signal."""
        used = np.flatnonzero(weights)
        ones = np.ones(len(used), np.float32)
        basis = Basis(used, -np.inf * ones, np.inf * ones, 0 * ones, ones)
        return cls(
            basis, np.array(weights, np.float32)[used], np.zeros(len(TOPICS), np.float32), base
        )


def rules_of_thumb() -> Model:
    """The model for when there is nothing to fit to."""
    return Model.linear([signal.usual_weight for signal in SIGNALS.values()], USUAL_LOG_ODDS)


def topics_of(basis: Basis) -> NDArray[np.str_]:
    """The topic of each row of `basis.terms`. The intercept counts as coverage."""
    return np.r_[["coverage"], TOPIC_OF[basis.signal]]


def blind_terms(basis: Basis) -> NDArray[np.bool_]:
    """The rows of `basis.terms` that need no antennas."""
    return np.r_[True, ~np.isin(TOPIC_OF[basis.signal], (*PLACE_TOPICS, "coverage"))]
