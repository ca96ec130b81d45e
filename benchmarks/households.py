"""How well households are found, in the project's cities and the shared ones.

Run: python -m benchmarks.households [--homes 2000] [--only NAME ...] [--gaps]

Each city is followed month by month as the pipeline does it: sites, persons, households and IDs.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hearthline.graph.groups import group_sizes, pair_ends, pairs_within, same
from hearthline.graph.services import without_services
from hearthline.graph.sites import find_sites
from hearthline.graph.window import Antennas, FormerLines, Int32s, Places, Window
from hearthline.households.by_person import detect_by_person
from hearthline.households.detect import Detection, Hints, detect
from hearthline.households.identity import carry_ids
from hearthline.households.scoring import id_change_share, pair_counts, pair_scores
from hearthline.households.succession import at
from hearthline.in_memory import read_window
from hearthline.months import month_range
from hearthline.people.link import Known, People, find_people
from hearthline.settings.households import HouseholdSettings
from hearthline.simulate import CITIES, write_city

SHARED = Path(__file__).parents[2] / "shared" / "data"
SHARED_CITIES = ("shared/town", "shared/towers", "shared/cells", "shared/rough")
MONTHS = month_range(date(2026, 1, 1), date(2026, 3, 1))
KNOWN_SHARE = 300 / 5000
LEARNED, TIES = HouseholdSettings(), HouseholdSettings(method="ties")


@dataclass(frozen=True)
class Month:
    month: date
    window: Window
    subscribers: pa.Table
    lines: pd.Index
    truth: Int32s  # -1 where it is not known
    facts: pd.DataFrame  # every column of the truth, by line

    def f1(self, household: np.ndarray) -> float:
        return pair_scores(household[self.truth >= 0], self.truth[self.truth >= 0]).f1


@dataclass(frozen=True)
class Result:
    found: Detection
    people: People
    members: pa.Table  # with household IDs


def read_month(folder: Path, month: date, truth: str | None = None) -> Month:
    evidence = read_window(folder / "inbox", month)
    lines = pd.Index(evidence.subscribers["line"].to_pylist())
    facts = pd.read_csv(folder / (truth or f"truth/{month:%Y-%m}.csv"), dtype=str, index_col="line")
    facts = facts.reindex(lines)
    codes = pd.factorize(facts["household"])[0].astype(np.int32)
    window, _ = without_services(evidence.window, LEARNED)
    return Month(month, window, evidence.subscribers, lines, codes, facts)


def read_city(folder: Path) -> list[Month]:
    names = sorted(path.stem for path in (folder / "truth").glob("????-??.csv"))
    return [read_month(folder, date.fromisoformat(f"{name}-01")) for name in names]


def follow(months: list[Month], settings: HouseholdSettings) -> list[Result]:
    results: list[Result] = []
    for number, month in enumerate(months):
        before = (months[number - 1], results[-1]) if results else None
        results.append(run_month(month, settings, before))
    return results


def run_month(
    month: Month,
    settings: HouseholdSettings,
    before: tuple[Month, Result] | None = None,
    known: Int32s | None = None,
) -> Result:
    window, sites, hints = month.window, find_sites(month.window), Hints.empty(len(month.lines))
    register = before[1].people.remembered() if before else None
    people = find_people(window, Known(register), settings.method == "learned", sites)
    members = handovers = None
    if before:
        earlier, found, members = before[0].window, before[1].found, before[1].members
        row, handovers = people.rows_before(earlier.lines.key), people.handovers(earlier.lines.key)
        antenna = pd.Index(window.antennas.name).get_indexer(earlier.antennas.name)
        hints = replace(
            hints,
            previous=at(found.household, row, -1),
            previous_confidence=at(found.confidence, row, 0),
            previous_antenna=at(at(antenna.astype(np.int32), found.home_antenna, -1), row, -1),
        )
    if known is not None:
        hints = replace(hints, known=known)
    found, _ = detect_by_person(window, hints, people, settings, sites)

    count = len(month.lines)
    current = {name: month.subscribers[name] for name in ("key", "line", "activated_on")} | {
        "household": found.household,
        "home_antenna": pa.nulls(count, pa.string()),
        "moved": found.moved,
        "founded": np.full(count, month.month.month, np.int32),
        "recycled": np.zeros(count, bool),
    }
    carried = carry_ids(pa.table(current), members, month.month, settings.min_jaccard, handovers)
    return Result(found, people, carried.members)


def ids_changed(months: list[Month], results: list[Result]) -> float:
    """The share of lines in unchanged homes whose ID changed in the last month."""
    named = [
        (month.lines, result.members["household_id"].to_numpy(), month.truth)
        for month, result in zip(months[-2:], results[-2:], strict=True)
    ]
    return id_change_share(*named)


def move_outs_shown(months: list[Month], last: Detection) -> float:
    """Of the pairs who parted in the month before last, the share that are apart in the last."""
    truths = [pd.Series(month.truth, month.lines) for month in months[-3:-1]]
    first, second = (t.reindex(months[-1].lines, fill_value=-1).to_numpy() for t in truths)
    a, b = pair_ends(pairs_within(np.where(second >= 0, first, -1), 20))
    parted = ~same(second, a, b)
    return float(1 - same(last.household, a[parted], b[parted]).mean())


def moved_scores(months: list[Month], results: list[Result]) -> tuple[float, float]:
    """Precision and recall of `moved`, for heads who kept their household's ID throughout.

    A true move changes the dwelling and the site. One in mid-month is reported a month later, so
    recall is over the moves of the second month, and a report may be of either month's move.
    """
    rows = [
        month.facts[["dwelling", "site"]].assign(
            id=result.members["household_id"].to_numpy(),
            head=result.members["is_head"].to_numpy(),
            moved=result.found.moved,
        )
        for month, result in zip(months[-3:], results[-3:], strict=True)
    ]
    first, second, third = (each.reindex(rows[2].index) for each in rows)
    kept = third["head"] & (first["id"] == second["id"]) & (second["id"] == third["id"])
    early, late = (
        kept & (one["dwelling"] != two["dwelling"]) & (one["site"] != two["site"])
        for one, two in ((first, second), (second, third))
    )
    said_early, said_late = (kept & each["moved"].eq(True) for each in (second, third))
    right = (said_early & early).sum() + (said_late & (late | early & ~said_early)).sum()
    precision = right / max(1, said_early.sum() + said_late.sum())
    return precision, (early & (said_early | said_late)).sum() / max(1, early.sum())


def calibration_gap(found: Detection, truth: Int32s) -> float:
    """How far confidence is from the share of lines rightly placed, averaged over ten bins."""
    mates, claimed, _ = pair_counts(found.household, truth)
    right = np.where(claimed > 0, 2 * mates >= claimed, group_sizes(truth) == 1)
    gaps = np.bincount((found.confidence * 9.999).astype(int), found.confidence - right)
    return float(np.abs(gaps).sum() / len(truth))


def without_positions(window: Window) -> Window:
    unknown = np.full(len(window.antennas.name), np.nan)
    return replace(window, antennas=Antennas(window.antennas.name, unknown, unknown))


def without_antennas(window: Window) -> Window:
    none = np.empty((0, 2), np.uint64)
    start = np.zeros_like(window.places.start)
    places = Places(start, np.empty(0, np.int32), none, none, none)
    return replace(window, places=places, former=FormerLines.none())


def without_accounts(window: Window) -> Window:
    return replace(
        window, lines=replace(window.lines, account=np.full_like(window.lines.account, -1))
    )


def measure(months: list[Month], gaps: bool) -> dict[str, str]:
    last, account = months[-1], months[-1].window.lines.account
    results = follow(months, LEARNED)
    found = results[-1].found
    row = {
        "account": f"{last.f1(np.where(account < 0, np.nan, account)):.3f}",
        "ties": f"{last.f1(run_month(last, TIES).found.household):.3f}",
        "learned": f"{last.f1(found.household):.3f}",
        "expected": f"{found.figures.expected_f1 or np.nan:.3f}",
        "confidence off": f"{calibration_gap(found, last.truth):.3f}",
        "IDs changed": f"{ids_changed(months, results):.1%}",
        "move-outs": f"{move_outs_shown(months, found):.0%}",
    }
    if "dwelling" in last.facts:
        row["moved P, R"] = "{:.0%}, {:.0%}".format(*moved_scores(months, results))
    if gaps:
        surveyed = np.random.default_rng(0).random(last.truth.max() + 1) < KNOWN_SHARE
        known = np.where(surveyed[last.truth], last.truth, -1)
        helped = run_month(last, LEARNED, (months[-2], results[-2]), known)
        row["6% known"] = f"{last.f1(helped.found.household):.3f}"
        for name, window in {
            "no positions": without_positions(last.window),
            "no accounts": without_accounts(last.window),
            "no antennas": without_antennas(last.window),
        }.items():
            lacking = run_month(replace(last, window=window), LEARNED)
            row[name] = f"{last.f1(lacking.found.household):.3f}"
    return row


def real_couples(shared: Path) -> str:
    study = month_range(date(2010, 11, 1), date(2011, 2, 1))
    months = [read_month(shared / "friends_family", month, "couples.csv") for month in study]
    f1 = months[-1].f1(follow(months, LEARNED)[-1].found.household)
    return f"Real couples, from calls only: F1 {f1:.3f} (target: 0.85)."


def stress(folder: Path) -> str:
    """A 15,000-line account, a 20,000-line antenna and a line that texts everyone."""
    city, seconds = replace(CITIES["national"], homes=50_000), []
    for variant in (city, city.stressed()):
        write_city(folder, variant, MONTHS[0], len(MONTHS))
        started = time.process_time()
        month = read_month(folder, MONTHS[-1])
        household = detect(month.window, Hints.empty(len(month.lines)), LEARNED).household
        seconds.append(time.process_time() - started)
    return (
        f"Stressed city: largest household {np.bincount(household).max()} lines, F1 "
        f"{month.f1(household):.3f}, {seconds[1] / seconds[0]:.2f} times the CPU time (target: 2)."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=2_000)
    parser.add_argument("--only", nargs="+", help="cities, shared/NAME, couples or stress")
    parser.add_argument("--gaps", action="store_true", help="also with a survey, and less a feed")
    options = parser.parse_args()
    shared = [*SHARED_CITIES, "couples"] if SHARED.is_dir() else []
    rows, remarks = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or [*CITIES, *shared, "stress"]:
            folder = Path(scratch, name)
            if name == "couples":
                remarks.append(real_couples(SHARED))
            elif name == "stress":
                remarks.append(stress(folder))
            elif name in CITIES:
                write_city(
                    folder, replace(CITIES[name], homes=options.homes), MONTHS[0], len(MONTHS)
                )
                rows[name] = measure(read_city(folder), options.gaps)
            else:
                rows[name] = measure(read_city(SHARED / name.removeprefix("shared/")), options.gaps)
    print("Pairwise F1 in the last month, and how honest and steady `learned` is.")
    print(pd.DataFrame(rows).T.fillna("").to_string(), *remarks, sep="\n")


if __name__ == "__main__":
    main()
