"""Label propagation for classes, on a graph whose nodes have no other features."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Floats
from hearthline.income.label_propagation import LabelPropagation, Messages, weighted_sum
from hearthline.income.network import Network, standardised

# Chosen values, checked only through the accuracy on the graphs of docs/income.md.
HOPS = 3  # how far from a node the labels are averaged
# What is estimated for each class is shrunk as if there were this many more labels, all average.
SHRINKAGE = 20
# One odd neighbour must not rule a class out.
SMALLEST_RATIO = 0.02


def structure(network: Network) -> Floats:
    """(measures, nodes): how well connected a node is, and its neighbours, and theirs."""
    degree = np.maximum(network.degree, 1)
    own = standardised(np.log1p(network.degree[:, 0]))[:, None]
    near = network.neighbour_sum(own) / degree
    measures = [
        *(own, own**2, np.maximum(own, 0) ** 3),
        *(near, near**2, near * own),
        network.neighbour_sum(own**2) / degree,
        network.neighbour_sum(near) / degree,
        network.neighbour_sum(degree**-0.5) * degree**-0.5,
    ]
    return np.stack([standardised(measure[:, 0]) for measure in measures])


class ClassPropagation(LabelPropagation):
    """Two classes are one channel. More have a channel each, and share their weights.

    Every round sees the plain label means and spreads, so it can do all that a logistic
    regression on them does.
    """

    def __init__(
        self, network: Network, structure: Floats, known: NDArray, target: Floats, held: NDArray
    ) -> None:
        super().__init__(network, known, target, held)
        self._binary = target.shape[1] == 1
        self._normaliser = np.maximum(network.degree, 1) ** -0.5
        self._fixed = np.stack([*self._label_spreads(), *self._from_structure(structure)])
        self._mixing = None if self._binary else self._class_mixing()
        self._latest: list[NDArray] = []  # features that are made anew in each round
        self._rounds: list[Messages] = []  # this round's and the last one's

    def propagate(self) -> None:
        super().propagate()
        self._rounds = [self.messages, *self._rounds[:1]]
        mean = self.messages.heard / (self.network.degree + 1)
        self._latest = [self._log_ratio(mean), self.messages.heard * self.tie_damping]
        if self._mixing is not None:
            self._latest.append(self._log_ratio(mean @ self._mixing))

    def default_weights(self, features: int) -> Floats:
        """The neighbours' mean alone, which is plain label propagation."""
        return np.eye(features, dtype=np.float32)[0]

    def design(self) -> Floats:
        held = self.held
        latest = np.stack([values[held] for values in self._latest])
        ties = [self.tie_design(messages) * self._normaliser[held] for messages in self._rounds]
        return np.concatenate([latest, self._fixed[:, held], *ties])

    def update(self, weights: Floats) -> None:
        of_latest, of_fixed, of_ties = np.split(
            weights, np.cumsum([len(self._latest), len(self._fixed)])
        )
        score = self.offset + weighted_sum(of_fixed, self._fixed)
        for weight, values in zip(of_latest, self._latest, strict=True):
            score += weight * values
        for messages, share in zip(self._rounds, np.split(of_ties, len(self._rounds)), strict=True):
            score += self.tie_score(messages, share) * self._normaliser
        # Beliefs that come back in two hops would otherwise swing from round to round.
        self.score = (self.score + score) / 2 if len(self._rounds) > 1 else score

    def _label_spreads(self) -> Iterator[NDArray]:
        """At each hop, the mean label over all walks, and the degree-normalised spread.

        Sums are divided by the share of nodes that have labels, so that a weight which was fitted
        with some labels held out holds when all are there.
        """
        total, normaliser = self.network.neighbour_sum, self._normaliser
        density = np.float32(max(self.labelled.mean(), 1e-9))
        labels, walks, spread = self.label, self.labelled, self.label / density
        for hop in range(HOPS):
            labels, walks = total(labels), total(walks)
            spread = normaliser * total(normaliser * spread)
            yield labels / (walks + 1)
            yield spread
            if hop == 0 and self._binary:
                yield np.log1p(walks / density)

    def _from_structure(self, structure: Floats) -> list[Floats]:
        """One channel weighs each measure itself. Several get each class's ridge regression."""
        if self._binary:
            return [np.ones_like(self.label), *structure[:, :, None]]
        seen = structure[:, self.known]
        gram = seen @ seen.T + SHRINKAGE * np.eye(len(seen), dtype=np.float32)
        return [self._log_ratio(structure.T @ np.linalg.solve(gram, seen @ self.label[self.known]))]

    def _class_mixing(self) -> Floats:
        """How far a neighbour of one class speaks for each other class."""
        total, known = self.network.neighbour_sum, self.known
        met = total(self.label)[known].T @ self.target
        ties = total(self.labelled)[known, 0] @ self.target
        mixing = met / (ties + SHRINKAGE) * self.prior / self.prior[:, None]
        np.fill_diagonal(mixing, 0)
        return mixing

    def _log_ratio(self, excess: Floats) -> Floats:
        """Rare classes need ratios: 5% of one's ties is much for a class of 1%."""
        ratio = np.log(np.maximum(1 + excess / self.prior, SMALLEST_RATIO))
        if self._binary:
            ratio -= np.log(np.maximum(1 - excess / (1 - self.prior), SMALLEST_RATIO))
        return ratio
