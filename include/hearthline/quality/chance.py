"""Margins for sampling error, so that random variation never blocks a small, clean month.

The constants here are chosen values. They matter only for small networks, since the margins shrink
as the counts grow.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean, median, pvariance

from hearthline.findings import Share

# A bound is widened by this many standard errors.
SIGMAS = 3
# Calls and texts come in conversations, so their counts are overdispersed: their variance is taken
# to be at least this many times that of a Poisson count.
BURST = 5
# The cap on that factor. Higher variance comes from a large network's weekly cycle.
LONGEST_BURST = 50
# From this many events a day, no day is empty by accident.
BUSY_DAY = 100
# A month with fewer conversations than this is too sparse to have a typical day.
FEW_CONVERSATIONS = 10
# A run of quiet days counts as missing if its p-value is below this.
NO_ACCIDENT = 1e-6


def slack(share: float, count: int, burst: float = 1) -> float:
    """The margin of error of a share measured on `count` items, with overdispersion `burst`."""
    count = max(count, 1)
    return SIGMAS * math.sqrt(burst * max(share * (1 - share), 1 / count) / count)


def lowest_share(now: Share, last: Share, drop: float) -> float:
    """The lower bound for this month's share: last month's, less a fraction `drop` and a margin."""
    least = last.value * (1 - drop)
    return max(0, least - slack(least, min(now.whole, last.whole)))


def lowest_correlation(correlation: float, count: int) -> float:
    """The lower bound of a correlation measured on `count` items, by Fisher's transformation."""
    return math.tanh(math.atanh(correlation) - SIGMAS / math.sqrt(count - 3))


def burstiness(hourly: Sequence[Sequence[int]]) -> float:
    """Estimate the overdispersion (variance over mean) of event counts by day and hour."""
    hours = [sum(counts) for counts in zip(*hourly, strict=True)]
    total = max(sum(hours), 1)
    squares = sum(
        (count - sum(day) * hour / total) ** 2
        for day in hourly
        for count, hour in zip(day, hours, strict=True)
    )
    # A small sample understates its variance, so the estimate is raised by half.
    return min(max(BURST, 1.5 * squares / total), LONGEST_BURST)


def without_festivals(daily: Sequence[int]) -> list[int]:
    """Cap the two busiest days at the third busiest, so that a festival doesn't skew the month.

    At least one day must have events.
    """
    ceiling = sorted(filter(None, daily))[-3:][0]
    return [min(count, ceiling) for count in daily]


def usual_day(daily: Sequence[int], burst: float) -> float:
    """The median number of events a day, or 0 if the month has too few to tell."""
    if sum(daily) < FEW_CONVERSATIONS * burst:
        return 0
    counts = without_festivals(daily)
    # Days with only a few stray records are left out of the median.
    return median(count for count in counts if count > max(counts) / 50)


def missing_runs(daily: Sequence[int], min_share: float, burst: float) -> list[range]:
    """Runs of days, counted from 0, that are too quiet for the rest of the month to explain."""
    if not (usual := usual_day(daily, burst)):
        return []
    counts = without_festivals(daily)
    quiet = [count < min_share * usual for count in counts]
    runs = []
    for is_quiet, group in groupby(range(len(counts)), key=quiet.__getitem__):
        days = list(group)
        if is_quiet:
            # In sparse traffic the other quiet days show what is normal. In busy traffic they
            # may be missing too, so they are left out of the comparison.
            others = [
                count
                for day, count in enumerate(counts)
                if day not in days and not (quiet[day] and usual >= BUSY_DAY)
            ]
            if _chance_of_so_few([counts[day] for day in days], others, burst) < NO_ACCIDENT:
                runs.append(range(days[0], days[-1] + 1))
    return runs


def _chance_of_so_few(run: list[int], others: list[int], burst: float) -> float:
    """The lower tail of a negative binomial fitted to the other days."""
    from scipy.special import betainc

    mean = fmean(others)
    dispersion = max(burst, pvariance(others) / mean)
    return float(betainc(len(run) * mean / (dispersion - 1), sum(run) + 1, 1 / dispersion))


def lull(hours: Sequence[int], among: range) -> tuple[int, int]:
    """The quietest three hours centred on one of `among`: their events, and the middle hour."""
    return min((hours[hour - 1] + hours[hour] + hours[(hour + 1) % 24], hour) for hour in among)


def excess(count: int, other: int, burst: float) -> float:
    """By how many standard errors one count of events exceeds another."""
    return (count - other) / math.sqrt(burst * max(count + other, 1))
