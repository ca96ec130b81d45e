"""The checks that judge a month's results before they are published."""

import math
from collections.abc import Iterator

from pydantic import BaseModel

from hearthline.findings import Share
from hearthline.quality.chance import lowest_share, slack
from hearthline.quality.differences import Differences
from hearthline.quality.restatement import restatement_measures
from hearthline.quality.suite import Measure, Verdict, blocks, checks_in, none_of, run_checks, warns
from hearthline.quality.user_suites import run_user_checks
from hearthline.settings import Settings
from hearthline.settings.checks import CheckSettings
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres

STAGE = "results"
BUG_REMEDY = "This is a fault in hearthline and cannot be accepted. Report it with the run's log."
CHANGE_REMEDY = "Look for a changed method, setting or feed."
# A home's lines change their ID together, which widens the margin of error. This is a chosen value
# for the lines in a typical home.
HOME_LINES = 3


class Results(BaseModel):
    """The counts from a build's results that the checks below look at."""

    subscribers: int  # those who are to be published
    member_rows: int
    distinct_members: int
    lines_without_household: int
    income_rows: int
    sizes: dict[int, int]  # how many households there are of each size
    last_sizes: dict[int, int] | None = None
    lines_compared: int = 0  # present in both this month and the last
    lines_kept_id: int = 0
    notes: list[str] = []  # what the methods say that they lack
    restated: Differences | None = None  # from the published build, if the settings changed


def check_results(pg: Postgres, build: Build, results: Results, settings: Settings) -> Verdict:
    ours = run_checks(pg, build, STAGE, CHECKS, results, settings.checks)
    return ours + run_user_checks(pg, build, STAGE, settings.suites_folder)


def _sharing(sizes: dict[int, int]) -> Share:
    """The lines that share their household with another."""
    lines = sum(size * count for size, count in sizes.items())
    return Share(part=lines - sizes.get(1, 0), whole=lines)


def _in_large(results: Results, limits: CheckSettings, most: float) -> Measure:
    large = limits.large_household
    lines = sum(size * count for size, count in results.sizes.items() if size > large)
    share = Share(part=lines, whole=_sharing(results.sizes).whole)
    observed = f"{share} lines are in households of over {large}"
    expected = f"at most {most:.0%} in those"
    return Measure(lines, observed, expected, high=most * share.whole, of="in_large")


def _mean(sizes: dict[int, int]) -> float:
    return _sharing(sizes).whole / sum(sizes.values())


@blocks(BUG_REMEDY)
def one_household(results: Results, _: CheckSettings) -> Iterator[Measure]:
    expected = "every subscriber in exactly one household"
    # COUNT(DISTINCT) is slow in Postgres, so its row count is compared with our own distinct count.
    rows, members, lines = results.member_rows, results.distinct_members, results.subscribers
    observed = f"{rows - members:,} lines in two households"
    yield Measure(rows, observed, expected, high=members, of="distinct")
    none = results.lines_without_household
    yield Measure(none, f"{none:,} in none", expected, high=0, of="unhoused")
    yield Measure(rows, f"{rows:,} members for {lines:,} subscribers", expected, lines, lines)


@blocks(BUG_REMEDY)
def income_rows(results: Results, _: CheckSettings) -> Iterator[Measure]:
    rows, lines = results.income_rows, results.subscribers
    yield Measure(rows, f"{rows:,} rows", f"one for each of {lines:,} subscribers", lines, lines)


@blocks(f"A placeholder account, address or antenna may join strangers. {CHANGE_REMEDY}")
def household_sizes(results: Results, limits: CheckSettings) -> Iterator[Measure]:
    if not results.sizes:
        return
    largest, most = max(results.sizes), limits.max_household_size
    observed = f"the largest has {largest:,} lines"
    yield Measure(largest, observed, f"at most {most:,}", high=most, of="largest")
    yield _in_large(results, limits, limits.max_large_share)
    mean, low, high = _mean(results.sizes), 1.0, limits.max_mean_size
    if results.last_sizes:
        last = _mean(results.last_sizes)
        factor = limits.max_size_factor + 1 / math.sqrt(sum(results.last_sizes.values()))
        low, high = max(low, last / factor), min(high, last * factor)
    expected = f"a mean of {low:.2f} to {high:.2f}"
    yield Measure(mean, f"the mean is {mean:.2f} lines", expected, low, high, "mean")
    if results.last_sizes:
        now, before = _sharing(results.sizes), _sharing(results.last_sizes)
        least = lowest_share(now, before, drop=0.5)
        expected = f"{least:.0%} or more sharing (last month {before.value:.0%})"
        observed = f"{now} lines share a household"
        yield Measure(now.part, observed, expected, low=least * now.whole, of="sharing")


@blocks(f"{CHANGE_REMEDY} If the change is meant, accept it and tell those who use the IDs.")
def id_churn(results: Results, limits: CheckSettings) -> Iterator[Measure]:
    if results.lines_compared:
        kept = Share(part=results.lines_kept_id, whole=results.lines_compared)
        least = limits.min_ids_kept
        least -= min(slack(least, kept.whole, HOME_LINES), least / 2)
        observed = f"{kept} lines kept their ID"
        yield Measure(kept.part, observed, f"{least:.0%} or more", low=least * kept.whole)


@blocks("See the change with `hearthline try`. If it is meant, accept it and tell the analysts.")
def restatement(results: Results, limits: CheckSettings) -> Iterator[Measure]:
    if results.restated:
        yield from restatement_measures(results.restated, limits)


@warns("These are seldom homes. Leave them out of campaigns, or try the `learned` method.")
def large_households(results: Results, limits: CheckSettings) -> Iterator[Measure]:
    if results.sizes:
        yield _in_large(results, limits, most=0)


@warns("Supply accounts or antennas, or try the `learned` method.")
def all_single(results: Results, _: CheckSettings) -> Iterator[Measure]:
    sharing = _sharing(results.sizes)
    yield Measure(sharing.part, f"{sharing} lines share a household", "some", low=1)


@warns("Supply the evidence that is named, or trust these results less.")
def weak_evidence(results: Results, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(
        [note.rstrip(".") for note in results.notes], "all the evidence that the methods need"
    )


CHECKS = checks_in(globals())
