"""The Ring and Cat features: traffic between each distance from a line and the next."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hearthline.graph.groups import symmetric
from hearthline.graph.window import Int32s, Pairs

LEVELS = 3
HUB = 200  # contacts; only speed depends on it


def ring_features(pairs: Pairs, classes: NDArray[np.int8], centres: NDArray) -> NDArray[np.int64]:
    """Exact totals, by centre, level, far end, direction and measure.

    Level n is the pairs between distance n - 1 and distance n. The far end is any node, one of
    class 0 or one of class 1 (`classes` is -1 for the rest). The direction is in, then out, which
    points away from the centre. The measures are calls, seconds, texts and contacts.

    Walking a hub's surroundings again for each line near it would take quadratic time. So centres
    are sorted by the hubs near them, and what those hubs add is kept from one centre to the next.
    """
    ball = _Ball(pairs, classes)
    degree = np.diff(ball.graph.indptr)
    hubs = np.flatnonzero(degree >= HUB)
    first = ball.graph[centres].astype(bool)
    near, far = first[:, hubs].tolil().rows, (first @ ball.graph[hubs].astype(bool).T).tolil().rows
    routes = [
        sorted(
            (distance, -degree[hub], hub) for distance in (1, 2) for hub in hubs[rows[distance - 1]]
        )
        for rows in zip(near, far, strict=True)
    ]
    features = np.empty((len(centres), *ball.totals.shape), np.int64)
    route: list = []
    for row in sorted(range(len(centres)), key=routes.__getitem__):
        shared = max(size for size in range(len(route) + 1) if route[:size] == routes[row][:size])
        route = routes[row]
        ball.undo(keep=shared)
        for distance, _, hub in route[shared:]:
            ball.add(hub, distance)
        ball.add(centres[row], 0)
        features[row] = ball.totals
    return features


class _Ball:
    """Each node's distance from the nodes added so far, at most `LEVELS`, and the totals."""

    def __init__(self, pairs: Pairs, classes: NDArray[np.int8]) -> None:
        numbers = np.arange(1, len(pairs) + 1, dtype=np.int32)
        self.graph = symmetric(len(classes), pairs.a, pairs.b, numbers)
        ways = (
            (pairs.calls_ba, pairs.seconds_ba, pairs.texts_ba),
            (pairs.calls_ab, pairs.seconds_ab, pairs.texts_ab),
        )
        self.traffic = np.stack([np.stack(way, axis=1) for way in ways], axis=1)
        self.classes = classes
        self.distance = np.full(len(classes), LEVELS, np.int8)
        self.totals = np.zeros((LEVELS, 3, 2, 4), np.int64)
        self.history: list[tuple[NDArray, list[tuple[NDArray, NDArray]]]] = []

    def add(self, node: int, distance: int) -> None:
        """Put a node at a distance, and bring the nodes around it as close as that makes them."""
        changes: list[tuple[NDArray, NDArray]] = []
        self.history.append((self.totals.copy(), changes))
        graph, nodes = self.graph, np.array([node], np.int32)
        for level in range(distance, LEVELS):
            nodes = np.unique(nodes[self.distance[nodes] > level])
            changes.append((nodes, self.distance[nodes]))
            _move(
                nodes, level, graph.indptr, graph.indices, graph.data,
                self.traffic, self.classes, self.distance, self.totals,
            )  # fmt: skip
            if level + 1 < LEVELS:
                nodes = graph[nodes].indices

    def undo(self, keep: int) -> None:
        """Take back all but the first `keep` additions."""
        while len(self.history) > keep:
            self.totals, changes = self.history.pop()
            for nodes, before in changes:
                self.distance[nodes] = before


@njit(cache=True)
def _move(
    nodes: Int32s,
    level: int,
    start: Int32s,
    others: Int32s,
    numbers: Int32s,
    traffic: Int32s,
    classes: NDArray[np.int8],
    distance: NDArray[np.int8],
    totals: NDArray[np.int64],
) -> None:
    """Move nodes to a level: take their pairs out of the totals, and put them back in anew."""
    for node in nodes:
        for sign in (-1, 1):
            for entry in range(start[node], start[node + 1]):
                other = others[entry]
                near, far = (node, other) if distance[node] < distance[other] else (other, node)
                if distance[far] != distance[near] + 1:
                    continue
                for out in range(2):
                    calls, seconds, texts = traffic[numbers[entry] - 1, out ^ int(near > far)]
                    for measure, amount in enumerate(
                        (calls, seconds, texts, np.int32(calls + texts > 0))
                    ):
                        totals[distance[near], 0, out, measure] += sign * amount
                        if classes[far] >= 0:
                            totals[distance[near], 1 + classes[far], out, measure] += sign * amount
            distance[node] = level
