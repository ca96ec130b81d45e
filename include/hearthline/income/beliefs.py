"""Every node's belief about its own label, given some labels, improved round by round."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hearthline.income.network import Floats, Grouping, Network
from hearthline.income.regression import probabilities

# Each further piece of evidence counts for less: sums are divided by 1 plus these per piece.
PER_TIE = 0.2
PER_HOUSEHOLD = 0.5
UNLABELLED = 0.5  # the weight of a housemate's belief, against 1 for a housemate's label


@dataclass(frozen=True)
class Block:
    """Features of one kind of evidence."""

    kind: str
    values: Floats  # (nodes, channels, features)
    damped: bool = True  # to be multiplied by `Beliefs.damping`
    expected: float = 0  # the first feature's weight, until the labels say otherwise


class Beliefs:
    """`target` is (labels, channels), for the nodes `known`. No other label is ever seen."""

    def __init__(self, network: Network, known: NDArray, target: Floats) -> None:
        self.network, self.known, self.target = network, known, target
        channels = target.shape[1]
        self.prior = ((target.sum(axis=0) + 1) / (len(target) + max(channels, 2))).astype("f4")
        self.offset = np.log(self.prior / (1 - self.prior if channels == 1 else 1))
        self.belief = np.tile(self.prior, (network.nodes, 1))
        self.labelled = np.zeros(network.nodes, np.float32)
        self.labelled[known] = 1
        self.label = np.zeros_like(self.belief)
        self.label[known] = target - self.prior

        self.housed = self._share(network.household, self.labelled) if network.household else 0
        self.damping = (1 / (1 + PER_TIE * network.degree + PER_HOUSEHOLD * self.housed))[:, None]
        self.fixed = [Block("contacts", network.around(self.label, 1))]
        if channels == 1:
            self._add_groups_and_own()
        else:
            self._add_classes()

    def features(self) -> list[Block]:
        """What the labels and the other nodes' present beliefs say about each node."""
        network = self.network
        degree = network.degree[:, None]
        lean = self.belief - self.prior
        said = lean.copy()
        said[self.known] = self.label[self.known]
        # Without this, a slight lean of everyone's would feed on itself.
        drift = network.degree @ said / max(network.degree.sum(), 1)
        ties = network.around(said - drift)
        heard = np.ascontiguousarray(ties[:, :, 0])
        mean = heard / (degree + 1)
        blocks = [*self.fixed, Block("contacts", ties)]
        if network.household:
            blocks.append(self._housemates(network.household, said[:, 0], lean[:, 0], mean[:, 0]))
        # A node's own last belief lets the weights take out the echo of it in its neighbours'.
        blocks.append(_block("contacts", [mean, lean * degree * self.damping], damped=False))
        if lean.shape[1] > 1:
            # With too few labels to learn from, this is plain label propagation.
            ratios = [self._log_ratio(mean), self._log_ratio(mean @ self.mixing)]
            blocks.append(replace(_block("contacts", ratios, damped=False), expected=1))
        return blocks

    def design(self, blocks: list[Block], rows: NDArray) -> Floats:
        """The features of some nodes, side by side."""
        damping = self.damping[rows, :, None]
        parts = [block.values[rows] * (damping if block.damped else 1) for block in blocks]
        return np.concatenate(parts, axis=2)

    def update(self, blocks: list[Block], weights: NDArray) -> dict[str, Floats]:
        """Form new beliefs, and return what each kind of evidence adds to the log-odds."""
        parts: dict[str, Floats] = {}
        weights = weights.astype(np.float32)
        for block in blocks:
            width = block.values.shape[2]
            part = np.dot(block.values.reshape(-1, width), weights[:width]).reshape(
                self.belief.shape
            )
            weights = weights[width:]
            if block.damped:
                part *= self.damping
            if block.kind in parts:
                part += parts[block.kind]
            parts[block.kind] = part
        self.score = sum(parts.values(), self.offset)
        self.belief = probabilities(self.score)
        return parts

    def _add_groups_and_own(self) -> None:
        network, label = self.network, self.label[:, 0]
        for kind, groupings in network.groupings.items():
            means = [each.others(label) / self._members(each, self.labelled) for each in groupings]
            self.fixed.append(_block(kind, means))
        self.fixed.append(Block("own", network.own.T[:, None]))
        self.fixed.append(_block("base", [np.ones_like(label)], damped=False))
        if home := network.household:
            self.voice = UNLABELLED + (1 - UNLABELLED) * self.labelled
            self.mates = [
                self._members(home, each) for each in (self.labelled, 1 - self.labelled, self.voice)
            ]
            self.fixed.append(_block("household", [home.others(label) / self.mates[0]]))

    def _housemates(self, home: Grouping, said: Floats, lean: Floats, heard: Floats) -> Block:
        labelled, unlabelled, everyone = self.mates
        means = [
            home.others(said * self.voice) / everyone,
            home.others(heard * (1 - self.labelled)) / unlabelled,
            home.others(lean * self.labelled) / labelled,
            lean * self.housed / self.damping[:, 0],
        ]
        return _block("household", means)

    def _add_classes(self) -> None:
        """How each class differs in its own measures, and which other classes it is tied to."""
        label, own = self.label[self.known], self.network.own[:, self.known]
        slopes = own @ label / (np.square(own).sum(axis=1, keepdims=True) + 20)
        self.fixed.append(_block("own", [self._log_ratio(self.network.own.T @ slopes)], False))
        met = self.fixed[0].values[self.known, :, 0].T @ self.target
        ties = self.network.around(self.labelled[:, None], 1)[self.known, 0, 0] @ self.target
        mixing = met / (ties + 20) * self.prior / self.prior[:, None]
        np.fill_diagonal(mixing, 0)
        self.mixing = mixing

    def _log_ratio(self, lean: Floats) -> Floats:
        """Rare classes need ratios: 5% of one's ties is much for a class of 1%."""
        return np.log(np.maximum(1 + lean / self.prior, 0.02))

    @staticmethod
    def _members(grouping: Grouping, weight: Floats) -> Floats:
        return grouping.others(weight) + np.float32(grouping.doubt)

    @classmethod
    def _share(cls, grouping: Grouping, weight: Floats) -> Floats:
        return 1 - grouping.doubt / cls._members(grouping, weight)


def _block(kind: str, features: list[Floats], damped: bool = True) -> Block:
    values = np.stack(features).reshape(len(features), len(features[0]), -1)
    return Block(kind, values.transpose(1, 2, 0), damped)
