"""Evidence and `ties` beside the same method in plain pandas and NetworkX, from the same files.

Run: python -m benchmarks.plain_post [--city tidy] [--homes 10000]
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from hearthline.graph.services import without_services
from hearthline.households.detect import Hints, detect
from hearthline.households.fixed_weights import tie_weight
from hearthline.households.scoring import pair_scores
from hearthline.in_memory import Evidence, read_window
from hearthline.settings.households import HouseholdSettings
from hearthline.simulate import CITIES, write_city

FIRST, LAST = date(2026, 1, 1), date(2026, 3, 1)
SETTINGS = HouseholdSettings(method="ties")


@dataclass(frozen=True)
class Tables:
    lines: pd.Index
    calls: pd.Series  # by pair
    stays: pd.DataFrame  # node, night, antenna
    accounts: pd.DataFrame  # node, account


def plain_load(inbox: Path) -> Tables:
    def feed(name: str, months: str = "*") -> pd.DataFrame:
        files = inbox.glob(f"{months}/{name}*.csv")
        return pd.concat(pd.read_csv(file, dtype=str) for file in files).drop_duplicates()

    subscribers = feed("subscribers", f"{LAST:%Y-%m}")
    lines = pd.Index(subscribers["line"].sort_values())
    cdr = feed("cdr").query("kind == 'sms' or duration_s != '0'")
    ends = np.sort([lines.get_indexer(cdr["caller"]), lines.get_indexer(cdr["callee"])], axis=0)
    calls = pd.DataFrame({"a": ends[0], "b": ends[1]}).query("0 <= a < b")

    on_calls = cdr.rename(columns={"caller": "line", "started_at": "observed_at"})
    seen = pd.concat([feed("locations"), on_calls], join="inner", ignore_index=True).dropna()
    clock = pd.to_datetime(seen["observed_at"]) - pd.Timedelta(hours=22)
    stays = pd.DataFrame(
        {
            "node": lines.get_indexer(seen["line"]),
            "night": clock.dt.floor("D"),
            "antenna": pd.factorize(seen["antenna"])[0],
        }
    )
    stays = stays[(clock.dt.hour < 8) & (stays["node"] >= 0)].drop_duplicates()
    accounts = subscribers.assign(node=lines.get_indexer(subscribers["line"]))[["node", "account"]]
    return Tables(lines, calls.groupby(["a", "b"]).size(), stays, accounts.dropna())


def plain_evidence(tables: Tables) -> pd.DataFrame:
    """A row for each pair of subscribers with a call, a night or an account in common."""

    def joined(frame: pd.DataFrame, on: list[str]) -> pd.DataFrame:
        both = frame.merge(frame, on=on).rename(columns={"node_x": "a", "node_y": "b"})
        return both[both["a"] < both["b"]]

    nights = joined(tables.stays, ["night", "antenna"])
    evidence = {
        "calls": tables.calls,
        "nights": nights.groupby(["a", "b"])["night"].nunique(),
        "shared_account": joined(tables.accounts, ["account"]).groupby(["a", "b"]).size(),
    }
    return pd.concat(evidence, axis=1).fillna(0)


def plain_homes(strong: nx.Graph, min_side: int, max_size: int) -> Iterator[set[int]]:
    """The homes in a graph of strong ties: bridges cut, then large groups split."""
    for group in nx.connected_components(strong):
        graph = strong.subgraph(group).copy()
        for tie in sorted(nx.bridges(graph), key=lambda tie: strong.edges[tie]["weight"]):
            without = nx.restricted_view(graph, [], [tie])
            if all(len(nx.node_connected_component(without, end)) >= min_side for end in tie):
                graph.remove_edge(*tie)
        for *tie, _ in sorted(graph.edges(data="weight"), key=lambda edge: edge[2]):
            if len(nx.node_connected_component(graph, tie[0])) > max_size:
                graph.remove_edge(*tie)
        yield from nx.connected_components(graph)


def plain_households(tables: Tables) -> pd.Series:
    lines, evidence = tables.lines, plain_evidence(tables)
    weight = tie_weight({name: evidence[name].to_numpy() for name in evidence}, SETTINGS)
    ties = [(*pair, w) for pair, w in zip(evidence.index, weight, strict=True) if w > 0]
    graph, strong = nx.empty_graph(len(lines)), nx.empty_graph(len(lines))
    graph.add_weighted_edges_from(ties)
    communities = nx.community.louvain_communities(graph, seed=0)
    community = {node: number for number, nodes in enumerate(communities) for node in nodes}
    strong.add_weighted_edges_from(
        (a, b, w) for a, b, w in ties if w >= SETTINGS.tau and community[a] == community[b]
    )
    homes = plain_homes(strong, SETTINGS.min_side, SETTINGS.max_size)
    return pd.Series({lines[node]: number for number, home in enumerate(homes) for node in home})


def our_households(evidence: Evidence) -> pd.Series:
    window, _ = without_services(evidence.window, SETTINGS)
    found = detect(window, Hints.empty(len(window.lines)), SETTINGS)
    return pd.Series(found.household, evidence.subscribers["line"].to_pylist())


def race(
    label: str, folder: Path, load: Callable[[Path], Any], group: Callable[[Any], pd.Series]
) -> tuple[float, float]:
    """The seconds to load and summarise the files, and then to find the households."""
    started, cpu = time.perf_counter(), time.process_time()
    loaded = load(folder / "inbox")
    halfway = time.perf_counter()
    found = group(loaded)
    loading, grouping = halfway - started, time.perf_counter() - halfway
    cpu, peak = (
        time.process_time() - cpu,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    )
    truth = pd.read_csv(folder / "truth" / f"{LAST:%Y-%m}.csv", dtype=str, index_col="line")
    print(
        f"{label}: {len(found):,} lines, loading {loading:.1f} s, "
        f"evidence and ties {grouping:.2f} s ({cpu:.1f} s of CPU in all), peak {peak:.1f} GB, "
        f"F1 {pair_scores(found, truth['household'][found.index]).f1:.3f}"
    )
    return loading, grouping


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--city", choices=CITIES, default="tidy")
    parser.add_argument("--homes", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, our_load = Path(name), partial(read_window, month=LAST)
        write_city(folder, replace(CITIES[options.city], homes=options.homes), FIRST, 3)
        our_households(our_load(folder / "inbox"))  # so that compiling is not timed
        ours = race("hearthline", folder, our_load, our_households)
        plain = race("plain", folder, plain_load, plain_households)
    print(f"Evidence and ties: {plain[1] / ours[1]:.0f} times as fast (target: 50).")
    print(f"With loading: {sum(plain) / sum(ours):.0f} times as fast.")


if __name__ == "__main__":
    main()
