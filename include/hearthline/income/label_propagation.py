"""Every node's belief about its own label, given some labels, improved round by round."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.income.network import Floats, Grouping, Network
from hearthline.logistic import probabilities

# Each further piece of evidence counts for less: sums are divided by 1 plus these per piece.
PER_TIE = 0.2
PER_HOUSEHOLD = 0.5
UNLABELLED = 0.5  # the weight of a belief in a group's mean, against 1 for a label


@dataclass(frozen=True)
class Block:
    """Features of one kind of evidence."""

    kind: str
    values: Floats  # (features, nodes, channels)
    damped: bool = True  # to be multiplied by `Beliefs.damping`
    expected: float = 0  # the first feature's weight, until the labels say otherwise


class Beliefs:
    """`target` is (labels, channels), for the nodes `known`. No other label is ever seen.

    One channel is a rank, and several are classes. A round is `design`, which gives the features
    of the `held` nodes to fit weights on; `weigh`, which forms beliefs; and `listen`, which passes
    them on. The features of ties come first, and are only ever built for the `held` nodes.
    """

    def __init__(self, network: Network, known: NDArray, target: Floats, held: NDArray) -> None:
        self.network, self.known, self.target, self.held = network, known, target, held
        self.held_ties = network.by_trait(held)
        self.ranked = target.shape[1] == 1
        self.prior = (target.sum(axis=0) + 1) / (len(target) + max(target.shape[1], 2))
        self.offset = np.log(self.prior / (1 - self.prior if self.ranked else 1))
        self.belief = np.tile(self.prior, (network.nodes, 1))
        self.labelled = np.zeros((network.nodes, 1), np.float32)
        self.labelled[known] = 1
        self.unlabelled: Floats = np.float32(1) - self.labelled
        self.label = np.zeros_like(self.belief)
        self.label[known] = target - self.prior

        self.damping = 1 / (1 + PER_TIE * network.degree[:, None])
        self.from_labels = network.around(self.label)
        self.parts: dict[str, NDArray] = {"contacts": self.from_labels * self.damping}
        self.fixed = [Block("contacts", self.from_labels[None])]
        if self.ranked:
            self._prepare_ranks()
        else:
            self._prepare_classes()
        self.listen()
        each = [block.expected * np.eye(len(block.values))[0] for block in self.blocks]
        self.expected = np.concatenate([np.zeros(len(network.traits)), *each])

    def listen(self) -> None:
        """Gather what the labels and the other nodes' present beliefs say."""
        network = self.network
        lean = self.belief - self.prior
        said = lean * self.unlabelled + self.label
        # Without this, a slight lean of everyone's would feed on itself.
        self.said = said - network.degree @ said / max(network.degree.sum(), 1)
        self.blocks = list(self.fixed)
        if self.ranked:
            for place in network.places:
                self.blocks.append(Block("places", place.lean(self.said, self.voice)[None]))
            if network.household:
                self.blocks.append(self._housemates(network.household, lean))
        else:
            # With too few labels to learn from, this leaves plain label propagation.
            mean = network.around(self.said) / (network.degree[:, None] + 1)
            ratios = self._log_ratio(np.stack([mean, mean @ self.mixing]))
            self.blocks.append(Block("contacts", ratios, damped=False, expected=1))

    def design(self) -> Floats:
        """The held nodes' features, as (features, nodes, channels)."""
        damping = self.damping[self.held]
        shape = len(self.network.traits), len(self.held), len(self.prior)
        ties = (self.held_ties @ self.said).reshape(shape) * damping
        rest = [each.values[:, self.held] * (damping if each.damped else 1) for each in self.blocks]
        return np.concatenate([ties, *rest])

    def weigh(self, weights: NDArray) -> None:
        """Form new beliefs, and keep in `parts` what each kind of evidence adds to the log-odds."""
        weights, first = weights.astype(np.float32), len(self.network.traits)
        self.parts = {"contacts": self.network.around(self.said, weights[:first]) * self.damping}
        for block in self.blocks:
            count = len(block.values)
            part = np.dot(weights[first : first + count], block.values.reshape(count, -1))
            part, first = part.reshape(self.belief.shape), first + count
            if block.damped:
                part *= self.damping
            if block.kind in self.parts:
                part += self.parts[block.kind]
            self.parts[block.kind] = part
        self.score = sum(self.parts.values(), self.offset)
        self.belief = probabilities(self.score)

    def _prepare_ranks(self) -> None:
        network, label, labelled = self.network, self.label, self.labelled
        self.voice = UNLABELLED + (1 - UNLABELLED) * labelled
        # Where the better off are likelier to be clients, knowing many clients says something.
        surplus = labelled / np.float32(max(labelled.mean(), 1e-9)) - 1
        self.fixed += [
            *(Block("account", each.lean(label, labelled)[None]) for each in network.accounts),
            Block("own", network.own[:, :, None]),
            Block("contacts", network.around(surplus)[None]),
            Block("base", np.ones_like(label)[None], damped=False),
        ]
        if home := network.household:
            mates = home.others(labelled[:, 0])[:, None]
            self.housed = mates / (mates + home.doubt)
            self.damping = 1 / (1 / self.damping + PER_HOUSEHOLD * self.housed)
            self.fixed.append(Block("household", home.lean(label, labelled)[None]))

    def _housemates(self, home: Grouping, lean: Floats) -> Block:
        features: list[NDArray] = [
            home.lean(self.said, self.voice),
            # What their contacts say, which a labelled housemate's own label has replaced.
            home.lean(self.parts["contacts"], self.unlabelled),
            # These two let the weights take out evidence that would otherwise count twice.
            home.lean(lean, self.labelled),
            lean * self.housed / self.damping,
        ]
        return Block("household", np.stack(features))

    def _prepare_classes(self) -> None:
        """How each class differs in its own measures, and which other classes it is tied to."""
        network, known, doubt = self.network, self.known, 20
        own = network.own[:, known]
        slopes = own @ self.label[known] / (np.square(own).sum(axis=1, keepdims=True) + doubt)
        self.fixed.append(Block("own", self._log_ratio(network.own.T @ slopes)[None], damped=False))
        met = self.from_labels[known].T @ self.target
        ties = network.around(self.labelled)[known, 0] @ self.target
        self.mixing = met / (ties + doubt) * self.prior / self.prior[:, None]
        np.fill_diagonal(self.mixing, 0)

    def _log_ratio(self, lean: Floats) -> Floats:
        """Rare classes need ratios: 5% of one's ties is much for a class of 1%."""
        return np.log(np.maximum(1 + lean / self.prior, 0.02))
