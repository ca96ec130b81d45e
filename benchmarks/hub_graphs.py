"""Generated graphs with large hubs, and two plain models to hold `hearthline infer` against.

At full size each graph has about 38,000 nodes and 290,000 ties, like a real graph of software
developers who follow one another. A quarter of the nodes are positive, and a quarter are labelled.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hearthline.income.attribute import Inference, infer_attribute

POSITIVE, LABELLED, TIES_A_NODE = 0.25, 0.25, 7.8


@dataclass(frozen=True)
class Recipe:
    """A degree-corrected block model: nodes follow others in proportion to their fame."""

    communities: int = 1  # each has its own share of positives
    in_community: float = 0  # the share of ties that stay inside one
    in_class: float = 0  # the share that seek the follower's own class
    quieter: float = 1  # how active and famous positives are, against the rest
    fans: float = 0  # how strongly each node draws followers of one class, whatever its own
    misleading_hubs: bool = False  # the best-known 2% get labels at random


RECIPES = {
    "blocks": Recipe(in_class=0.35),
    "class-dependent degree": Recipe(in_class=0.25, quieter=0.5),
    "communities": Recipe(communities=150, in_community=0.4, quieter=0.6),
    "misleading hubs": Recipe(150, 0.3, 0.1, 0.6, fans=0.6, misleading_hubs=True),
    "two-hop similarity only": Recipe(fans=1),
}


@dataclass(frozen=True)
class Graph:
    adjacency: sparse.csr_array
    truth: NDArray[np.intp]  # each node's class, or -1 where nobody knows it
    known: NDArray[np.intp]  # the labelled nodes

    @property
    def unknown(self) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(len(self.truth)), self.known)

    def one_hot(self, nodes: NDArray) -> NDArray:
        """(all nodes, classes): 1 at the class of each of `nodes`."""
        labels = np.zeros((len(self.truth), self.truth.max() + 1))
        labels[nodes, self.truth[nodes]] = 1
        return labels


def generate(recipe: Recipe, nodes: int = 38_000, seed: int = 0) -> Graph:
    random = np.random.default_rng(seed)
    community = random.integers(recipe.communities, size=nodes)
    leaning = 1.5 * random.normal(size=recipe.communities)[community] + random.normal(size=nodes)
    truth = (leaning > np.quantile(leaning, 1 - POSITIVE)).astype(np.intp)
    scale = np.where(truth, recipe.quieter, 1)
    activity = scale * random.lognormal(0, 1, nodes)
    fame = scale * (nodes / (random.permutation(nodes) + 1)) ** 0.85
    appeal = np.exp(recipe.fans * random.normal(size=nodes))

    extra = random.choice(nodes, int(nodes * (TIES_A_NODE - 1)), p=activity / activity.sum())
    follower = np.r_[np.arange(nodes), extra]
    followed, kind = np.empty_like(follower), random.random(len(follower))

    def follow(rows: NDArray[np.bool_], pull: NDArray) -> None:
        if rows.any():
            followed[rows] = random.choice(nodes, rows.sum(), p=pull / pull.sum())

    for side in 0, 1:
        pull = fame * appeal ** (side - 0.5)
        follow(truth[follower] == side, pull)
        follow((truth[follower] == side) & (kind > 1 - recipe.in_class), pull * (truth == side))
    for each in range(recipe.communities):
        rows = (community[follower] == each) & (kind < recipe.in_community)
        follow(rows, fame * (community == each))
    if recipe.misleading_hubs:
        hubs = np.argsort(-fame)[: nodes // 50]
        truth[hubs] = random.random(len(hubs)) < POSITIVE
    known = np.flatnonzero(random.random(nodes) < LABELLED)
    return Graph(adjacency_of(follower, followed, nodes), truth, known)


def adjacency_of(a: NDArray, b: NDArray, nodes: int) -> sparse.csr_array:
    ties = sparse.coo_array(((a != b).astype(float), (a, b)), (nodes, nodes))
    return ((ties + ties.T) > 0).astype(float).tocsr()


def infer(graph: Graph) -> Inference:
    """Its probabilities are (unknown nodes, classes), as the plain models' are."""

    def text(numbers: NDArray) -> pa.Array:
        return pa.array(np.char.zfill(numbers.astype(str), 7))

    a, b = sparse.triu(graph.adjacency).nonzero()
    nodes = np.arange(len(graph.truth))
    given = pa.array(text(graph.truth).to_numpy(False), mask=~np.isin(nodes, graph.known))
    ties, labels = {"a": text(a), "b": text(b)}, {"node": text(nodes), "label": given}
    return infer_attribute(pa.table(ties), pa.table(labels))


def label_propagation(graph: Graph) -> NDArray:
    """Label spreading (Zhou and others, 2004) with α = 0.8, as each class's share."""
    seeds = spread = graph.one_hot(graph.known)
    symmetric = _symmetrically_normalised(graph.adjacency)
    for _ in range(20):
        spread = 0.8 * symmetric @ spread + 0.2 * seeds
    return ((spread + 1e-9) / (spread + 1e-9).sum(axis=1, keepdims=True))[graph.unknown]


def plain_stacking(graph: Graph) -> NDArray:
    """Logistic regression on out-of-fold features: eight of them for two classes.

    They are the label means at one, two and three hops, the degree-normalised spreads over the
    same, and the logarithms of the numbers of neighbours and labelled neighbours.
    """
    adjacency, symmetric = graph.adjacency, _symmetrically_normalised(graph.adjacency)

    def features(known: NDArray) -> NDArray:
        counts = graph.one_hot(known)
        prior = counts[known].mean(axis=0)
        spread = (counts - prior * counts.sum(axis=1, keepdims=True)) / len(known)
        columns = [np.log1p(adjacency.sum(axis=1)), np.log1p(adjacency @ counts.sum(axis=1))]
        for _ in range(3):
            counts, spread = adjacency @ counts, symmetric @ spread
            means = (counts + prior) / (counts.sum(axis=1, keepdims=True) + 1)
            columns += [means[:, 1:], spread[:, 1:]]
        return np.column_stack(columns)

    known = graph.known
    folds = list(KFold(10, shuffle=True, random_state=0).split(known))
    x = np.vstack([features(known[seen])[known[held]] for seen, held in folds])
    y = graph.truth[known[np.concatenate([held for _, held in folds])]]
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(x, y)
    return model.predict_proba(features(known)[graph.unknown])


def _symmetrically_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    scale = sparse.diags_array(np.maximum(adjacency.sum(axis=1), 1) ** -0.5)
    return scale @ adjacency @ scale
