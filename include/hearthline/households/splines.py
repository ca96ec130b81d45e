"""Logistic regression on linear splines: each signal has a curve, and the curves add up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline import logistic
from hearthline.graph.compiling import compiled
from hearthline.graph.lookups import frozen
from hearthline.graph.window import Floats

# Chosen values, checked only through the accuracy on generated cities.
KNOTS = (0.25, 0.5, 0.8)  # quantiles of a signal's values other than 0
RIDGE = 3.0  # the L2 penalty on each standardised term
COLD_STEPS = 12  # the most steps of Newton's method in a first fit; later fits go on from it


@dataclass(frozen=True)
class Basis:
    """Terms `(clip(signal, low, high) - centre) * scale`. Flat beyond the values it has seen."""

    signal: NDArray[np.int64]
    low: Floats
    high: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def spanning(cls, values: Floats, used: NDArray[np.bool_] | None = None) -> Self:
        """A spline for each row of `values` that varies, or only for those of them in `used`."""
        terms = []
        for index, row in enumerate(values):
            low, high = row.min(), row.max()
            if high - low > 1e-4 and (used is None or used[index]):
                knots = [knot for knot in np.quantile(row[row != 0], KNOTS) if low < knot < high]
                terms += [(index, knot, high) for knot in sorted({low, *knots})]
        indexes, low, high = np.array(terms, np.float32).reshape(-1, 3).T
        signal = indexes.astype(np.int64)
        centre = np.clip(values[signal].T, low, high).mean(axis=0)
        # A rare signal would otherwise escape the ridge.
        spread = np.maximum(values.std(axis=1), 0.1 * np.ptp(values, axis=1))
        return cls(signal, low, high, centre, 1 / spread[signal])

    def terms(self, values: Floats) -> Floats:
        """One row per term, after a first row of ones."""
        terms = np.ones((1 + len(self.signal), values.shape[1]), np.float32)
        np.clip(values[self.signal], self.low[:, None], self.high[:, None], out=terms[1:])
        terms[1:] -= self.centre[:, None]
        terms[1:] *= self.scale[:, None]
        return terms

    def add_curves(
        self, values: Floats, weights: Floats, row: NDArray[np.int64], sums: Floats
    ) -> None:
        """Add each clipped signal, times its weight, to the row of `sums` that `row` gives it."""
        terms = map(frozen, (self.signal, self.low, self.high, weights, row))
        _add_curves(frozen(values), *terms, sums)


@compiled
def _add_curves(
    values: Floats,
    signal: NDArray[np.int64],
    low: Floats,
    high: Floats,
    weights: Floats,
    row: NDArray[np.int64],
    sums: Floats,
) -> None:
    for term in range(len(signal)):
        value, total = values[signal[term]], sums[row[term]]
        least, most, weight = low[term], high[term], weights[term]
        for pair in range(len(total)):
            total[pair] += weight * min(max(value[pair], least), most)


class Regression:
    """Weights for the chosen rows of `terms`, and 0 for the others, improved by Newton's method."""

    def __init__(self, terms: Floats, chosen: NDArray[np.bool_]) -> None:
        self._terms, self._chosen = terms[chosen], chosen
        self._ridge = np.r_[1e-3, np.full(len(self._terms) - 1, RIDGE)]
        self.weights = np.zeros(len(terms), np.float32)

    def log_odds(self) -> Floats:
        return self.weights[self._chosen] @ self._terms

    def refit(self, share: NDArray, count: NDArray, steps: int = 1) -> Floats:
        """Fit to `count` trials of each pair, of which `share` succeeded. Returns the log-odds."""
        cold = not self.weights.any()
        if cold:
            self.weights[0] = logistic.logit(share @ count.astype(float) / (count.sum() + 1e-6))
        self.weights[self._chosen] = logistic.fit(
            self._terms[:, :, None],
            share[:, None],
            ridge=self._ridge,
            count=count[:, None],
            start=self.weights[self._chosen],
            steps=COLD_STEPS if cold else steps,
        )
        return self.log_odds()
