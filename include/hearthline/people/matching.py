"""Turn pairs' similarity into the probability of one person: logistic regression, then matching."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline import logistic
from hearthline.graph.compiling import compiled
from hearthline.graph.lookups import frozen
from hearthline.graph.window import Int32s
from hearthline.people.similarity import Features

Numbers = NDArray[np.float64]

# With fewer examples of either kind, nothing is fitted and nothing is inferred. It is the usual
# rule of thumb for a sample.
FEWEST_EXAMPLES = 30
# The L2 penalty on features of unit spread. It matters only in a town of a few hundred lines.
RIDGE = 0.5
# No pair's log-odds go beyond this, so that odds can be added and subtracted without overflow.
SUREST = 25.0
# Rivalries are among a handful of lines, so they settle in a few rounds.
PROPAGATION_ROUNDS = 4


@dataclass(frozen=True)
class Links:
    """Pairs of lines that seem to be one person, the surest first."""

    a: Int32s
    b: Int32s
    probability: Numbers

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def among(cls, a: Int32s, b: Int32s, probability: Numbers, chosen: NDArray[np.bool_]) -> Self:
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(-probability[rows], kind="stable")]
        return cls(a[rows], b[rows], probability[rows])


@dataclass(frozen=True)
class Classifier:
    """A logistic regression that tells pairs of one person from other pairs."""

    weights: NDArray[np.float32]  # the intercept first, and then one for each standardised feature
    centre: NDArray[np.float32]
    spread: NDArray[np.float32]

    @classmethod
    def fit(
        cls,
        features: Features,
        same: NDArray[np.bool_],
        count: NDArray | float = 1.0,
        start: Self | None = None,
    ) -> Self:
        """Each pair stands for `count` examples. `start` is an earlier fit to the same features."""
        centre, spread = features.mean(axis=0), features.std(axis=0) + np.float32(0.05)
        terms = np.ones((1 + len(centre), len(features), 1), np.float32)
        terms[1:, :, 0] = ((features - centre) / spread).T
        weights = logistic.fit(
            terms,
            same[:, None].astype(np.float32),
            ridge=np.append(1e-3, np.full(len(centre), RIDGE)),
            count=np.asarray(count, np.float32).reshape(-1, 1),
            start=start.weights if start else None,
        )
        return cls(weights, centre, spread)

    def odds(self, features: Features) -> Numbers:
        slopes = self.weights[1:] / self.spread
        log_odds = features @ slopes + (self.weights[0] - self.centre @ slopes)
        return np.exp(np.clip(log_odds, -SUREST, SUREST), dtype=np.float64)


def one_to_one(a: Int32s, b: Int32s, odds: Numbers) -> Numbers:
    """Each pair's probability, given that a line is in at most one pair.

    `odds` are each pair's odds if it had no rivals. Two equally good rivals halve each other,
    unless one of them has a better match elsewhere. This is belief propagation for matchings.
    """
    a_free, b_free = np.ones((2, len(a)))  # that no rival takes the line
    claims = np.empty(max(a.max(initial=0), b.max(initial=0)) + 1)
    _pass_messages(frozen(a), frozen(b), frozen(odds), a_free, b_free, claims)
    unrivalled = odds * a_free * b_free
    return unrivalled / (1 + unrivalled)


@compiled
def _pass_messages(
    a: Int32s, b: Int32s, odds: Numbers, a_free: Numbers, b_free: Numbers, claims: Numbers
) -> None:
    for _ in range(PROPAGATION_ROUNDS):
        for pair in range(len(a)):
            claims[a[pair]] = claims[b[pair]] = 0
        for pair in range(len(a)):
            claims[a[pair]] += odds[pair] * b_free[pair]
            claims[b[pair]] += odds[pair] * a_free[pair]
        for pair in range(len(a)):
            rivals_for_a = max(claims[a[pair]] - odds[pair] * b_free[pair], 0)
            rivals_for_b = max(claims[b[pair]] - odds[pair] * a_free[pair], 0)
            a_free[pair], b_free[pair] = 1 / (1 + rivals_for_a), 1 / (1 + rivals_for_b)
