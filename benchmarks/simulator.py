"""How like real data the planted cities are. Run: python -m benchmarks.simulator [CITY ...]"""

import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.detect import Hints, detect
from hearthline.in_memory import read_window
from hearthline.income.estimate import estimate
from hearthline.income.line_places import line_places
from hearthline.income.metrics import auc
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city


def measure(name: str, out: Path) -> dict[str, float | None]:
    write_city(out, CITIES[name], date(2026, 1, 1), months=3)
    evidence = read_window(out / "inbox", date(2026, 3, 1))
    window = evidence.window
    truth = pd.read_csv(out / "truth/2026-03.csv", index_col="line").sort_index()
    found = detect(window, Hints.empty(len(truth)), HouseholdSettings(method="ties")).household
    places = line_places(at_sites(window, find_sites(window)))
    incomes = estimate(window, evidence.clients, found, places, IncomeSettings(method="bayes"))
    p_lower = incomes.lines["p_lower"].to_numpy()
    judged = ~truth["banked"] & ~np.isnan(p_lower)
    calls = pd.read_csv(out / "inbox/2026-03/cdr.csv").query("caller != callee")
    ends = pd.DataFrame({end: calls[end].map(truth["income"]) for end in ("caller", "callee")})
    return {
        "homophily": ends.corr("spearman").iloc[0, 1],
        "Bayes AUC": auc((truth["income"][judged] > incomes.cut).to_numpy(), p_lower[judged]),
    }


def cells_at_night(name: str, out: Path) -> dict[str, float]:
    """How a phone's records from midnight to 06:00 spread over cells, for the median phone."""
    write_city(out, replace(CITIES[name], homes=300, sightings=150), date(2026, 1, 1), months=1)
    seen = pd.read_csv(out / "inbox/2026-01/locations.csv", parse_dates=["observed_at"])
    seen = seen[seen["observed_at"].dt.hour < 6]
    seen = seen[seen.groupby("line")["line"].transform("size") > 30]
    shares = seen.groupby("line")["antenna"].value_counts(normalize=True)
    rank = shares.groupby("line").cumcount()
    halves = seen.groupby(["line", seen["observed_at"].dt.day % 2])["antenna"]
    top = halves.agg(lambda cells: cells.mode()[0]).unstack()
    return {
        **{f"top {n}": shares[rank < n].groupby("line").sum().median() for n in (1, 2, 3)},
        "cells": shares.groupby("line").size().median(),
        "same top cell on alternate nights": (top[0] == top[1]).mean(),
    }


def main() -> None:
    names = sys.argv[1:] or ["town", "tidy", "rough"]
    with_cells = [name for name in names if CITIES[name].sectors > 1 and CITIES[name].sightings]
    with TemporaryDirectory() as out:
        for figures, cities in [(measure, names), (cells_at_night, with_cells)]:
            if cities:
                print(pd.DataFrame({name: figures(name, Path(out)) for name in cities}).T.round(2))


if __name__ == "__main__":
    main()
