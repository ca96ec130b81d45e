"""Label propagation for income ranks, over ties, households, accounts and places."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Floats
from hearthline.income.features import Features
from hearthline.income.label_propagation import LabelPropagation, weighted_sum

# Both were chosen on generated cities, whose AUC moves by under 0.001 if either is halved.
PER_HOUSEHOLD = 0.5  # like `PER_TIE`, for having labelled housemates
UNLABELLED = 0.5  # the weight of a belief in a group's mean, against 1 for a label


class RankPropagation(LabelPropagation):
    """The features are an intercept, then those of ties, then those that only subscribers have.

    All but the intercept are multiplied by `damping`, which falls as a node's evidence grows.
    """

    def __init__(self, features: Features, known: NDArray, target: Floats, held: NDArray) -> None:
        network, home = features.network, features.household
        super().__init__(network, known, target, held)
        self.features, self.lines = features, slice(len(home.codes))
        label, labelled = self.label[self.lines, 0], self.labelled[self.lines, 0]
        self._voice, self._unlabelled = UNLABELLED + (1 - UNLABELLED) * labelled, 1 - labelled

        mates = home.sum_of_others(labelled)
        housed = mates / (mates + home.shrinkage)
        self.damping = self.tie_damping.copy()
        self.damping[self.lines, 0] = 1 / (1 / self.damping[self.lines, 0] + PER_HOUSEHOLD * housed)
        self._housed = housed / self.damping[self.lines, 0]

        # Where the better off are likelier to be clients, knowing many clients says something.
        surplus = self.labelled / np.float32(max(self.labelled.mean(), 1e-9)) - 1
        self._from_labels = np.stack([network.neighbour_sum(x) for x in (self.label, surplus)])
        self._from_contacts = self._from_labels[0] * self.tie_damping
        groups = [home, *features.accounts]
        self._line_features = {
            "own": features.own,
            # Each round fills in these two.
            "places": np.empty((len(features.places), len(label)), np.float32),
            "housemates": np.empty((4, len(label)), np.float32),
            "group labels": np.stack([each.mean_of_others(label, labelled) for each in groups]),
        }

    def propagate(self) -> None:
        super().propagate()
        features, home = self.features, self.features.household
        message, belief = self.messages.sent[self.lines, 0], self.belief[self.lines, 0]
        housemates = self._line_features["housemates"]
        home.mean_of_others(message, self._voice, out=housemates[0])
        # What their contacts say, which a labelled housemate's own label has replaced.
        home.mean_of_others(self._from_contacts[self.lines], self._unlabelled, out=housemates[1])
        # These two let the weights take out evidence that would otherwise count twice.
        home.mean_of_others(belief, self.labelled[self.lines], out=housemates[2])
        np.multiply(belief, self._housed, out=housemates[3])
        for place, means in zip(features.places, self._line_features["places"], strict=True):
            place.mean_of_others(message, self._voice, out=means)

    def design(self) -> Floats:
        held = self.held
        of_lines = (
            values.take(held, axis=1)[:, :, None] for values in self._line_features.values()
        )
        damped = np.concatenate(
            [self.tie_design(self.messages), self._from_labels[:, held], *of_lines]
        )
        return np.concatenate([np.ones_like(damped[:1]), damped * self.damping[held]])

    def update(self, weights: Floats) -> None:
        sizes = [1, self.tie_features, len(self._from_labels)]
        sizes += [len(values) for values in self._line_features.values()]
        intercept, of_ties, of_labels, *of_lines = np.split(weights, np.cumsum(sizes[:-1]))
        self._from_contacts = self.tie_score(self.messages, of_ties)
        self._from_contacts += weighted_sum(of_labels, self._from_labels)
        self._from_contacts *= self.damping
        self.score = self._from_contacts + (self.offset + intercept)
        # What each kind of evidence adds to each subscriber's log-odds.
        self.parts = {"contacts": self._from_contacts[self.lines, 0]}
        for (kind, values), share in zip(self._line_features.items(), of_lines, strict=True):
            self.parts[kind] = share @ values * self.damping[self.lines, 0]
            self.score[self.lines, 0] += self.parts[kind]
