"""From the likeness of pairs to the probability that each is one person."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline import logistic
from hearthline.graph.window import Int32s
from hearthline.people.similarity import Features

Numbers = NDArray[np.float64]

# With fewer examples of either kind, nothing is fitted and nothing is inferred.
FEWEST_EXAMPLES = 30
# The L2 penalty on features of unit spread. It matters only in a town of a few hundred lines.
RIDGE = 0.5
# No pair's log-odds go beyond this, so that odds can be added and subtracted without overflow.
SUREST = 25.0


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


def one_to_one(a: Int32s, b: Int32s, odds: Numbers, rounds: int = 4) -> Numbers:
    """Each pair's probability, given that a line is in at most one pair.

    `odds` are each pair's odds if it had no rivals. Two equally good rivals halve each other,
    unless one of them has a better match elsewhere. This is belief propagation for matchings.
    """
    ends, both = np.append(a, b), np.tile(odds, 2)
    other_end_free = np.ones(len(ends))
    for _ in range(rounds):
        claim = both * other_end_free
        rivals = np.maximum(np.bincount(ends, claim)[ends] - claim, 0)
        other_end_free = np.roll(1 / (1 + rivals), len(a))
    odds = odds * other_end_free[: len(a)] * other_end_free[len(a) :]
    return odds / (1 + odds)
