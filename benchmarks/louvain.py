"""Our Louvain beside NetworKit's PLM, on the same cores and a planted city's call graph.

Run: python -m benchmarks.louvain [--nodes 2000000]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

import networkit as nk
import numpy as np
from scipy import sparse

from hearthline.graph import louvain
from hearthline.graph.threads import thread_count
from hearthline.simulate import CITIES
from hearthline.simulate.contacts import HABITS, Contacts, Kind
from hearthline.simulate.people import CityPeople


def call_graph(nodes: int, months: int) -> sparse.csr_array:
    """Subscribers of the national city, in no useful order, weighted by their log calls."""
    city, rng = replace(CITIES["national"], homes=nodes // 2), np.random.default_rng(0)
    people = CityPeople(city, date(2026, 1, 1), rng)
    contacts = Contacts(people, rng)
    _, volume = contacts.this_month([HABITS[kind] for kind in Kind], people.subscribed)
    lines = rng.permutation(np.flatnonzero(people.subscribed))
    calls = rng.poisson(volume * (months * city.calls * len(lines) / volume.sum()))
    node = np.full(len(people) + len(contacts.outside_numbers), -1, np.int32)
    node[lines] = np.arange(len(lines))
    a, b = node[contacts.a], node[contacts.b]
    kept = (a >= 0) & (b >= 0) & (a != b) & (calls > 0)
    one_way = sparse.csr_array((calls[kept], (a[kept], b[kept])), shape=(len(lines),) * 2)
    return (one_way + one_way.T).log1p()


def timed(work: Callable[[], Any], repeats: int) -> tuple[Any, float, float]:
    """The result, and the wall and CPU seconds, of the quickest run."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        runs.append((work(), time.perf_counter() - wall, time.process_time() - cpu))
    return min(runs, key=lambda run: run[1])


def compare(adjacency: sparse.csr_array, repeats: int) -> None:
    upper = sparse.triu(adjacency, format="coo")
    graph = nk.Graph(adjacency.shape[0], weighted=True)
    graph.addEdges((upper.data, (upper.row.astype(np.uint64), upper.col.astype(np.uint64))))
    ours, wall, cpu = timed(lambda: louvain(adjacency), repeats)
    plm, plm_wall, plm_cpu = timed(lambda: nk.community.PLM(graph).run().getPartition(), repeats)
    quality, plm_quality = (
        nk.community.Modularity().getQuality(partition, graph)
        for partition in (nk.Partition(len(ours), ours.tolist()), plm)
    )
    print(f"{len(ours):,} nodes, {upper.nnz:,} edges, {thread_count()} threads")
    print(f"  hearthline {wall:6.2f} s ({cpu:6.2f} s of CPU), modularity {quality:.4f}")
    print(f"  PLM        {plm_wall:6.2f} s ({plm_cpu:6.2f} s of CPU), modularity {plm_quality:.4f}")
    print(
        f"  {plm_wall / wall:.1f}× as fast ({plm_cpu / cpu:.1f}× by CPU), "
        f"modularity {quality / plm_quality - 1:+.2%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    nk.setNumberOfThreads(thread_count())
    louvain(sparse.csr_array([[0, 1], [1, 0]]))  # compile before timing
    for months in (1, 3):
        print(f"{months}-month window: ", end="")
        compare(call_graph(options.nodes, months), options.repeats)


if __name__ == "__main__":
    main()
