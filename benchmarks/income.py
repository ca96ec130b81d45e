"""How well income and other attributes are inferred, against simpler methods on the same nodes.

Run: python -m benchmarks.income [--homes 5000] [--only NAME ...]

`--only national --homes 1000000` gives the times at two million lines.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import hub_graphs
from benchmarks.hub_graphs import RECIPES, Graph
from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.detect import Hints, detect
from hearthline.in_memory import read_window
from hearthline.income.bayes import lower_bounds
from hearthline.income.by_person import estimate_by_person
from hearthline.income.labels import label
from hearthline.income.line_places import LinePlaces, line_places
from hearthline.income.metrics import auc, calibration_error, mean_auc
from hearthline.income.predictions import bayes_predictions
from hearthline.people.link import find_people
from hearthline.people.merge import merge_window
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city

SHARED = Path(__file__).parents[2] / "shared" / "data"
SHARED_CITIES, SHARED_GRAPHS = ["town", "towers", "cells", "rough"], ["lastfm", "indonesia"]
USUAL_CITIES = ["tidy", "town", "towers", "few-calls", "calls-only", "rough", "rough-radio"]
CUT_OFFS = {
    "dollars": IncomeSettings(cut=340, bands=[135, 405, 1080, 2700], floor=54),
    "median": IncomeSettings(),
}


def score_city(name: str, folder: Path) -> list[dict]:
    """In the last month, on each line whose source is not `bank`. No score counts as the median."""
    truth_file = max((folder / "truth").glob("????-??.csv"))
    evidence = read_window(folder / "inbox", date.fromisoformat(f"{truth_file.stem}-01"))
    window, clients = evidence.window, evidence.clients
    assert clients.key is not None
    sites = find_sites(window)
    people = find_people(window, sites=sites)
    persons = merge_window(window, people).window
    household = detect(persons, Hints.empty(people.count), HouseholdSettings(), sites).household
    places = line_places(at_sites(persons, sites)).to_table().take(people.person)
    by_line = people, household[people.person], LinePlaces.from_table(places)
    truth = pd.read_csv(truth_file, dtype={"line": str}, index_col="line")
    income = truth["income"].reindex(evidence.subscribers["line"].to_pandas()).to_numpy()
    rows = []
    for cut_offs, settings in CUT_OFFS.items():
        if settings.cut and name in CITIES:  # only the shared cities earn the papers' dollars
            continue
        began = time.process_time()
        found = estimate_by_person(window, clients, *by_line, settings)
        between = time.process_time()
        bayes_predictions(window, label(window, clients, settings), settings)
        seconds = {"task CPU s": between - began, "bayes CPU s": time.process_time() - between}
        lines = found.lines.to_pandas()
        unbanked = (lines["source"] != "bank").to_numpy()
        high = income[unbanked] >= found.cut
        p_high, p_lower = (
            column.fillna(column.median()).to_numpy()
            for column in (lines["p_high"][unbanked], lines["p_lower"][unbanked])
        )
        rows.append(
            {
                "data": f"{name}, {cut_offs}",
                "bayes": auc(high, p_lower),
                "learned": auc(high, p_high),
                "held out": found.scores[0]["auc"],
                "calibration": calibration_error(high, p_high),
                "weak": bool(found.notes),
                **seconds,
            }
        )
    return rows


def read_graph(folder: Path) -> Graph:
    ties = pd.read_csv(folder / "ties.csv", dtype=str)
    known, judged = (
        pd.read_csv(folder / file, dtype=str, index_col="node")["label"]
        for file in ("labels.csv", "truth.csv")
    )
    labels = pd.concat([known, judged])
    nodes = pd.Index(np.unique(np.r_[ties["a"], ties["b"], labels.index]))
    ends = nodes.get_indexer(ties["a"]), nodes.get_indexer(ties["b"])
    truth = pd.factorize(labels.reindex(nodes), sort=True)[0]
    seen = np.sort(nodes.get_indexer(known.index))
    return Graph(hub_graphs.adjacency_of(*ends, len(nodes)), truth, seen)


def score_graph(name: str, graph: Graph) -> dict:
    """The AUC of one class against the rest, on average, on the nodes whose labels are hidden."""
    truth = graph.truth[graph.unknown]
    began = time.process_time()
    found = hub_graphs.infer(graph)
    seconds = time.process_time() - began
    counts = (graph.adjacency @ graph.one_hot(graph.known))[graph.unknown].astype(int)
    scores = {
        "bayes": lower_bounds(counts, counts.sum(axis=1, keepdims=True), counts.shape[1], 5),
        "propagation": hub_graphs.label_propagation(graph),
        "plain": hub_graphs.plain_stacking(graph),
        "learned": found.probabilities,
    }
    areas = {method: mean_auc(truth[truth >= 0], p[truth >= 0]) for method, p in scores.items()}
    return {
        "data": name,
        **areas,
        "held out": found.auc,
        "weak": not found.reliable,
        "CPU s": seconds,
    }


def main() -> None:
    shared = [f"shared {name}" for name in SHARED_CITIES + SHARED_GRAPHS]
    usual = [*USUAL_CITIES, *RECIPES, *(shared if SHARED.is_dir() else [])]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=5000)
    parser.add_argument("--only", nargs="+", choices=[*CITIES, *RECIPES, *shared], default=usual)
    options = parser.parse_args()
    cities, graphs = [], []
    for name in options.only:
        folder = SHARED / name.removeprefix("shared ")
        if name in CITIES:
            with tempfile.TemporaryDirectory() as out:
                city = replace(CITIES[name], homes=options.homes)
                write_city(Path(out), city, date(2026, 1, 1), 3)
                cities += score_city(name, Path(out))
        elif name in RECIPES:
            graphs.append(score_graph(name, hub_graphs.generate(RECIPES[name])))
        elif folder.name in SHARED_CITIES:
            cities += score_city(name, folder)
        else:
            graphs.append(score_graph(name, read_graph(folder)))
    for rows in filter(None, (cities, graphs)):
        table = pd.DataFrame(rows)
        table["error ÷"] = (1 - table["bayes"]) / (1 - table["learned"])
        print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""), end="\n\n")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Peak memory, with reading the files and finding households: {peak:.1f} GB")


if __name__ == "__main__":
    main()
