"""How well second SIMs and changed numbers are linked, and residents elsewhere are estimated.

Run: python -m benchmarks.people [--homes 2000] [--only NAME ...] [--speed HOMES]
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, fields, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from hearthline.graph.groups import group_sizes, same
from hearthline.graph.services import without_services
from hearthline.graph.sites import find_sites
from hearthline.graph.window import Pairs, Window
from hearthline.households.by_person import detect_by_person
from hearthline.households.detect import Hints, detect
from hearthline.households.scoring import pair_scores
from hearthline.in_memory import read_window
from hearthline.income.metrics import auc
from hearthline.people.link import Known, People, find_people
from hearthline.people.merge import merge_window
from hearthline.settings.households import HouseholdSettings
from hearthline.simulate import CITIES, write_city

SHARED = Path(__file__).parents[2] / "shared" / "data"
MONTHS = [date(2026, month, 1) for month in (1, 2, 3)]
GENERATED = ("tidy", "second-sims", "changed-numbers", "town", "rough", "rough-radio")
SETTINGS = HouseholdSettings()


@dataclass(frozen=True)
class Month:
    window: Window
    truth: pd.DataFrame  # in node order: key, household, person, in_use and perhaps residents


def read_month(folder: Path, month: date) -> Month:
    evidence = read_window(folder / "inbox", month)
    truth = pd.read_csv(folder / f"truth/{month:%Y-%m}.csv", dtype={"line": str, "person": str})
    truth = evidence.subscribers.select(["line", "key"]).to_pandas().merge(truth, "left", "line")
    truth["person"] = truth.get("person", truth["line"])
    truth["in_use"] = truth.get("role", "main") != "former"
    return Month(without_services(evidence.window, SETTINGS)[0], truth)


def with_silent_couples(month: Month) -> Month:
    """No home of two lines has a call between them, and no account hints at how many don't."""
    window, pairs = month.window, month.window.pairs
    home = np.full(window.nodes, -1, np.int32)
    home[: len(month.truth)] = pd.factorize(month.truth["household"])[0]
    kept = ~same(np.where(group_sizes(home) == 2, home, -1), pairs.a, pairs.b)
    pairs = Pairs(*(getattr(pairs, field.name)[kept] for field in fields(Pairs)))
    lines = replace(window.lines, account=np.full(len(window.lines), -1, np.int32))
    return replace(month, window=replace(window, pairs=pairs, lines=lines))


def replace_members(folder: Path, homes: int, month: date) -> None:
    """Rewrite a generated city so that in `month` some homes swap one member for another.

    The newcomer has all that a housemate has: the home, its contacts and often its account.
    """
    truth = pd.read_csv(folder / f"truth/{month:%Y-%m}.csv", dtype=str).drop_duplicates("person")
    members = truth.groupby("household")["line"].agg(list)
    members = members[members.str.len() > 1].sample(homes, random_state=0)
    for path in folder.glob("inbox/*/*.csv"):
        absent = list(members.str[0 if path.parent.name >= f"{month:%Y-%m}" else 1])
        rows = pd.read_csv(path, dtype=str)
        named = rows.filter(["line", "caller", "callee"]).isin(absent).any(axis=1)
        rows[~named].to_csv(path, index=False)


def follow(months: list[Month]) -> list[People]:
    found: list[People] = []
    for month in months:
        found.append(find_people(month.window, Known(found[-1].remembered() if found else None)))
    return found


def link_scores(months: list[Month], found: list[People]) -> dict[str, float]:
    """For the last month. A changed number counts only in its first month."""
    now, before = months[-1].truth, months[-2].truth
    register = found[-1].register
    rows = pd.DataFrame({"key": register.key, "found": register.person})[~register.reissued]
    in_use, was_in_use = now[now["in_use"]], before[before["in_use"]]
    new = in_use[~in_use["key"].isin(before["key"])]
    old = was_in_use[~was_in_use["key"].isin(in_use["key"])]

    def scores(kind: str, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
        a, b = (each[["key", "person"]].merge(rows, "left", "key") for each in (first, second))
        linked = a.dropna().merge(b.dropna(), on="found").query("key_x != key_y")
        true = len(a.merge(b, on="person").query("key_x != key_y"))
        right = (linked["person_x"] == linked["person_y"]).sum()
        return {
            f"{kind} links": len(linked) // (2 if first is second else 1),
            f"{kind} precision": right / len(linked) if len(linked) else np.nan,
            f"{kind} recall": right / true if true else np.nan,
        }

    return scores("SIM", in_use, in_use) | scores("number", new, old) | _steadiness(months, found)


def _steadiness(months: list[Month], found: list[People]) -> dict[str, float]:
    """The share of last month's linked SIMs, both still subscribed, that are still linked."""
    before, now = (
        pd.DataFrame({"key": month.truth["key"], name: people.person})
        for month, people, name in zip(months[-2:], found[-2:], ("was", "is"), strict=True)
    )
    lines = before.merge(now, on="key")
    pairs = lines.merge(lines, on="was").query("key_x < key_y")
    return {"links kept": (pairs["is_x"] == pairs["is_y"]).mean()}


def household_scores(month: Month, people: People) -> dict[str, float]:
    """Pairwise F1 by line and by person, and the AUC of `people_elsewhere` for having any."""
    window, truth = month.window, month.truth
    hints, sites = Hints.empty(len(truth)), find_sites(window)
    found, elsewhere = detect_by_person(window, hints, people, SETTINGS, sites)
    home = pd.factorize(truth["household"])[0]
    scores = {
        "F1 by line": pair_scores(detect(window, hints, SETTINGS, sites).household, home).f1,
        "F1 by person": pair_scores(found.household, home).f1,
    }
    if "residents" in truth:
        others = truth["residents"] - truth.groupby("household")["person"].transform("nunique")
        first = np.unique(found.household, return_index=True)[1]  # a line of each household
        others, elsewhere = others.to_numpy()[first], elsewhere[first]
        scores["elsewhere AUC"] = auc(others > 0, elsewhere) or np.nan
        scores |= {"elsewhere mean": elsewhere.mean(), "true mean": np.nanmean(others)}
    return scores


def measure(months: list[Month]) -> dict[str, float]:
    found = follow(months)
    return link_scores(months, found) | household_scores(months[-1], found[-1])


def speed(folder: Path, homes: int) -> None:
    """CPU seconds in the third month, once everything is compiled."""
    write_city(folder, replace(CITIES["national"], homes=homes), MONTHS[0], len(MONTHS))
    months = [read_month(folder, month) for month in MONTHS[1:]]
    known, window = Known(follow(months)[0].remembered()), months[-1].window
    hints, sites = Hints.empty(len(window.lines)), find_sites(window)
    detect(window, hints, SETTINGS, sites)
    began = time.process_time()
    merge_window(window, find_people(window, known, sites=sites))
    between = time.process_time()
    detect(window, hints, SETTINGS, sites)
    print(f"link and merge {between - began:.2f} s, detect {time.process_time() - between:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=2000)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--speed", type=int, metavar="HOMES", help="time a national city instead")
    options = parser.parse_args()
    shared = [f"shared {name}" for name in ("rough", "cells") if (SHARED / name).is_dir()]
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.speed:
            return speed(Path(scratch), options.speed)
        for name in options.only or [*GENERATED, "silent couples", "replaced members", *shared]:
            folder = SHARED / name.split()[-1] if name in shared else Path(scratch) / name
            if name not in shared:
                city = replace(CITIES.get(name, CITIES["tidy"]), homes=options.homes)
                write_city(folder, city, MONTHS[0], len(MONTHS))
            if name == "replaced members":
                replace_members(folder, options.homes // 20, MONTHS[-1])
            months = [read_month(folder, month) for month in MONTHS]
            if name == "silent couples":
                months = [with_silent_couples(month) for month in months]
            results[name] = measure(months)
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main()
