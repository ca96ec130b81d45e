"""How well income is inferred, against the Bayesian method on the same lines.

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
from scipy import sparse

from hearthline.feeds.table import read_table
from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.detect import Hints, detect
from hearthline.income.attribute import infer_attribute
from hearthline.income.bayes import lower_bounds
from hearthline.income.estimate import estimate
from hearthline.income.labels import label
from hearthline.income.line_places import line_places
from hearthline.income.metrics import auc, calibration_error, mean_auc
from hearthline.income.predictions import bayes_predictions
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city
from hearthline.steps.trial import read_window

SHARED = Path(__file__).parents[2] / "shared" / "data"
FIRST, LAST = date(2026, 1, 1), date(2026, 3, 1)
CUT_OFFS = {
    "dollars": IncomeSettings(cut=340, bands=[135, 405, 1080, 2700], floor=54),
    "median": IncomeSettings(),
}


def score_city(name: str, folder: Path) -> list[dict]:
    """On every unbanked line. One with no score gets the method's median score."""
    evidence = read_window(folder / "inbox", LAST)
    window, clients = evidence.window, evidence.clients
    household = detect(window, Hints.empty(len(window.lines)), HouseholdSettings()).household
    truth = pd.read_csv(folder / f"truth/{LAST:%Y-%m}.csv", dtype={"line": str}, index_col="line")
    income = truth["income"].reindex(evidence.subscribers["line"].to_pandas()).to_numpy()
    places = line_places(at_sites(window, find_sites(window)))
    rows = []
    for cut_offs, settings in CUT_OFFS.items():
        began = time.perf_counter()
        found = estimate(window, clients, household, places, settings)
        between = time.perf_counter()
        bayes_predictions(window, label(window, clients, settings), settings)
        seconds = {"task s": between - began, "bayes s": time.perf_counter() - between}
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


def score_graph(name: str) -> dict:
    """One class against the rest, on average. A node in no tie gets the classes' base rates."""
    ties = read_table(SHARED / name / "ties.csv", ["a", "b"], [])
    labels, truth = (
        pd.read_csv(SHARED / name / file, dtype=str, index_col="node")["label"]
        for file in ("labels.csv", "truth.csv")
    )
    found = infer_attribute(ties, read_table(SHARED / name / "labels.csv", ["node", "label"], []))
    known = pd.get_dummies(labels)[found.classes]
    p = pd.DataFrame(found.probabilities, found.nodes.to_pylist(), found.classes)
    ends = np.r_[ties["a"].to_numpy(), ties["b"].to_numpy()]
    near, far = truth.index.get_indexer(ends), known.index.get_indexer(np.roll(ends, len(ties)))
    both = np.minimum(near, far) >= 0
    links = sparse.coo_array((both[both], (near[both], far[both])), (len(truth), len(known)))
    counts = links @ known.to_numpy(int)
    bayes = lower_bounds(counts, counts.sum(axis=1, keepdims=True), len(found.classes), 5)
    classes = pd.Index(found.classes).get_indexer(truth)
    return {
        "data": f"shared {name}",
        "bayes": mean_auc(classes, bayes),
        "learned": mean_auc(classes, p.reindex(truth.index).fillna(known.mean()).to_numpy()),
        "held out": found.auc,
        "weak": not found.reliable,
    }


def main() -> None:
    shared = ["shared town", "shared towers", "shared lastfm", "shared indonesia"]
    usual = [name for name in CITIES if name != "national"] + (shared if SHARED.is_dir() else [])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=5000)
    parser.add_argument("--only", nargs="+", choices=[*CITIES, *shared], default=usual)
    options = parser.parse_args()
    rows = []
    for name in options.only:
        folder = SHARED / name.removeprefix("shared ")
        if name in CITIES:
            with tempfile.TemporaryDirectory() as out:
                write_city(Path(out), replace(CITIES[name], homes=options.homes), FIRST, 3)
                rows += score_city(name, Path(out))
        elif (folder / "inbox").is_dir():
            rows += score_city(name, folder)
        else:
            rows.append(score_graph(folder.name))
    table = pd.DataFrame(rows)
    table.insert(3, "error ÷", (1 - table["bayes"]) / (1 - table["learned"]))
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Peak memory, with reading the files and finding households: {peak:.1f} GB")


if __name__ == "__main__":
    main()
