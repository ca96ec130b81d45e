"""How well households are found, in the project's cities and the shared ones.

Run: python -m benchmarks.households [--homes 5000] [--only NAME ...] [--gaps]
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

from hearthline.graph.groups import distinct_pairs, group_sizes, pair_keys, pairs_within, same
from hearthline.graph.services import without_services
from hearthline.graph.window import Int32s, Places, Window
from hearthline.households.detect import Detection, Hints, detect
from hearthline.households.identity import carry_ids
from hearthline.households.scoring import id_change_share, pair_scores
from hearthline.in_memory import read_window
from hearthline.months import month_range
from hearthline.settings.households import HouseholdSettings
from hearthline.simulate import CITIES, write_city

SHARED = Path(__file__).parents[2] / "shared" / "data"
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

    def f1(self, household: np.ndarray) -> float:
        return pair_scores(household[self.truth >= 0], self.truth[self.truth >= 0]).f1


def read_month(folder: Path, month: date, truth: str | None = None) -> Month:
    evidence = read_window(folder / "inbox", month)
    lines = pd.Index(evidence.subscribers["line"].to_pylist())
    homes = pd.read_csv(folder / (truth or f"truth/{month:%Y-%m}.csv"), dtype=str, index_col="line")
    codes = pd.factorize(homes["household"].reindex(lines))[0].astype(np.int32)
    window, _ = without_services(evidence.window, LEARNED)
    return Month(month, window, evidence.subscribers, lines, codes)


def follow(
    months: list[Month], settings: HouseholdSettings, known: Int32s | None = None
) -> list[Detection]:
    """Each month's households, with the month before as a hint. `known` is for the last month."""
    found: list[Detection] = []
    for number, month in enumerate(months):
        hints = Hints.empty(len(month.lines))
        if found:
            rows = months[number - 1].lines.get_indexer(month.lines)
            before = np.append(found[-1].household, np.int32(-1))[rows]
            hints = replace(hints, previous=before, previous_confidence=found[-1].confidence[rows])
        if known is not None and month is months[-1]:
            hints = replace(hints, known=known)
        found.append(detect(month.window, hints, settings))
    return found


def ids_changed(months: list[Month], found: list[Detection]) -> float:
    """The share of lines in unchanged homes whose ID changed in the last month."""
    members, named = None, []
    for number, (month, detection) in enumerate(zip(months, found, strict=True)):
        columns = {name: month.subscribers[name] for name in ("key", "line", "activated_on")}
        count = len(month.lines)
        columns |= {
            "household": detection.household,
            "home_antenna": pa.nulls(count, pa.string()),
            "moved": np.zeros(count, bool),
            "founded": np.full(count, number, np.int32),
            "recycled": np.zeros(count, bool),
        }
        members = carry_ids(pa.table(columns), members, month.month, LEARNED.min_jaccard).members
        named.append((month.lines, members["household_id"].to_numpy(), month.truth))
    return id_change_share(*named[-2:])


def move_outs_shown(months: list[Month], last: Detection) -> float:
    """Of the pairs who parted as the second month began, the share apart in the third."""
    truths = [pd.Series(month.truth, month.lines) for month in months]
    first, second = (t.reindex(months[2].lines, fill_value=-1).to_numpy() for t in truths[:2])
    a, b, _ = distinct_pairs([pairs_within(np.where(second >= 0, first, -1), 20)])
    parted = ~same(second, a, b)
    return float(1 - same(last.household, a[parted], b[parted]).mean())


def calibration_gap(found: Detection, truth: Int32s) -> float:
    """How far confidence is from the share of lines rightly placed, averaged over ten bins."""
    size = group_sizes(found.household)
    mates = group_sizes(np.unique(pair_keys(found.household, truth), return_inverse=True)[1]) - 1
    right = np.where(size > 1, 2 * mates >= size - 1, group_sizes(truth) == 1)
    gaps = np.bincount((found.confidence * 9.999).astype(int), found.confidence - right)
    return float(np.abs(gaps).sum() / len(truth))


def without_antennas(window: Window) -> Window:
    none = np.empty((0, 2), np.uint64)
    start = np.zeros_like(window.places.start)
    return replace(window, places=Places(start, np.empty(0, np.int32), none, none, none))


def without_accounts(window: Window) -> Window:
    return replace(
        window, lines=replace(window.lines, account=np.full_like(window.lines.account, -1))
    )


def measure(folder: Path, gaps: bool) -> dict[str, str]:
    months = [read_month(folder, month) for month in MONTHS]
    last, account = months[-1], months[-1].window.lines.account
    learned, ties = follow(months, LEARNED), follow(months, TIES)
    surveyed = np.random.default_rng(0).random(last.truth.max() + 1) < KNOWN_SHARE
    helped = follow(months, LEARNED, np.where(surveyed[last.truth], last.truth, -1))
    f1 = {
        "account": last.f1(np.where(account < 0, np.nan, account)),
        "ties": last.f1(ties[-1].household),
        "learned": last.f1(learned[-1].household),
        "6% known": last.f1(helped[-1].household),
    }
    error = 1 - max(f1["account"], f1["ties"])
    row = {name: f"{score:.3f}" for name, score in f1.items()}
    for name in ("learned", "6% known"):
        row[name] += f" (1/{error / (1 - f1[name]):.1f})"
    row |= {
        "IDs changed, ties": f"{ids_changed(months, ties):.1%}",
        "IDs changed, learned": f"{ids_changed(months, learned):.1%}",
        "move-outs shown": f"{move_outs_shown(months, learned[-1]):.0%}",
        "confidence off by": f"{calibration_gap(learned[-1], last.truth):.3f}",
    }
    lacking = {
        "no accounts": without_accounts(last.window),
        "no antennas": without_antennas(last.window),
        "neither": without_accounts(without_antennas(last.window)),
    }
    for name, window in lacking.items() if gaps else ():
        row[name] = f"{last.f1(follow([replace(last, window=window)], LEARNED)[0].household):.3f}"
    return row


def real_couples(shared: Path) -> str:
    study = month_range(date(2010, 11, 1), date(2011, 2, 1))
    months = [read_month(shared / "friends_family", month, "couples.csv") for month in study]
    f1 = months[-1].f1(follow(months, LEARNED)[-1].household)
    return f"Real couples, from calls only: F1 {f1:.3f} (target: 0.85)."


def stress(folder: Path) -> str:
    """A 15,000-line account, a 20,000-line antenna and a line that texts everyone."""
    city, seconds = replace(CITIES["national"], homes=50_000), []
    for variant in (city, city.stressed()):
        write_city(folder, variant, MONTHS[0], len(MONTHS))
        started = time.process_time()
        month = read_month(folder, MONTHS[-1])
        household = follow([month], LEARNED)[0].household
        seconds.append(time.process_time() - started)
    return (
        f"Stressed city: largest household {np.bincount(household).max()} lines, F1 "
        f"{month.f1(household):.3f}, {seconds[1] / seconds[0]:.2f} times the CPU time (target: 2)."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=5_000)
    parser.add_argument("--only", nargs="+", help="cities, shared/NAME, couples or stress")
    parser.add_argument("--gaps", action="store_true", help="also without accounts or antennas")
    options = parser.parse_args()
    shared = ["shared/town", "shared/towers", "couples"] if SHARED.is_dir() else []
    rows, remarks = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or [*CITIES, *shared, "stress"]:
            folder = Path(scratch)
            if name == "couples":
                remarks.append(real_couples(SHARED))
            elif name == "stress":
                remarks.append(stress(folder))
            elif name in CITIES:
                write_city(
                    folder, replace(CITIES[name], homes=options.homes), MONTHS[0], len(MONTHS)
                )
                rows[name] = measure(folder, options.gaps)
            else:
                rows[name] = measure(SHARED / name.removeprefix("shared/"), options.gaps)
    print("Pairwise F1 in the third month, and the error beside the better of account and ties.")
    print("Targets: 1/3; 1/3.5 with known homes; half the IDs changed by ties.")
    print(pd.DataFrame(rows).T.to_string(), *remarks, sep="\n")


if __name__ == "__main__":
    main()
