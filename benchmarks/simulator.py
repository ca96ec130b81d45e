"""How hard each planted city is for the published methods. Run: python -m benchmarks.simulator"""

import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.detect import Hints, detect
from hearthline.income.estimate import estimate
from hearthline.income.line_places import line_places
from hearthline.income.metrics import auc
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city
from hearthline.steps.trial import read_window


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


def main() -> None:
    names = sys.argv[1:] or [name for name in CITIES if name != "national"]
    with TemporaryDirectory() as out:
        print(pd.DataFrame({name: measure(name, Path(out)) for name in names}).T.round(2))


if __name__ == "__main__":
    main()
