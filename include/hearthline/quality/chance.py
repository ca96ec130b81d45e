"""How much of a difference chance explains, so that a small clean month never blocks."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean, median, pvariance

from hearthline.findings import Share

SIGMAS = 3
# Events come in conversations, so their counts vary at least this many times more than Poisson's.
BURST = 5
# Variation beyond this is the week's rhythm in a large network, and no longer conversations.
LONGEST_BURST = 50
# From this many events a day, no day is empty by accident.
BUSY_DAY = 100
# A whole month of fewer than this has no usual day.
FEW_CONVERSATIONS = 10
NO_ACCIDENT = 1e-6


def slack(share: float, count: int, burst: float = 1) -> float:
    """How far a share measured on `count` items may stray from its true value."""
    count = max(count, 1)
    return SIGMAS * math.sqrt(burst * max(share * (1 - share), 1 / count) / count)


def lowest_share(now: Share, last: Share, drop: float) -> float:
    """The least that last month's share may become: `drop` of it lost, and chance on top."""
    least = last.value * (1 - drop)
    return max(0, least - slack(least, min(now.whole, last.whole)))


def lowest_correlation(correlation: float, count: int) -> float:
    """The least that chance may make of it among so many, by Fisher's transformation."""
    return math.tanh(math.atanh(correlation) - SIGMAS / math.sqrt(count - 3))


def burstiness(hourly: Sequence[Sequence[int]]) -> float:
    """How many times more than Poisson's the counts vary, given each day's and hour's totals."""
    hours = [sum(counts) for counts in zip(*hourly, strict=True)]
    total = max(sum(hours), 1)
    squares = sum(
        (count - sum(day) * hour / total) ** 2
        for day in hourly
        for count, hour in zip(day, hours, strict=True)
    )
    # Few conversations understate their own spread, hence the margin.
    return min(max(BURST, 1.5 * squares / total), LONGEST_BURST)


def without_festivals(daily: Sequence[int]) -> list[int]:
    """The counts of a month that has some, with the two busiest days cut down to the third."""
    ceiling = sorted(filter(None, daily))[-3:][0]
    return [min(count, ceiling) for count in daily]


def usual_day(daily: Sequence[int], burst: float) -> float:
    """The events of a usual day, or 0 if the month has too few to tell."""
    if sum(daily) < FEW_CONVERSATIONS * burst:
        return 0
    counts = without_festivals(daily)
    # A trickle of stray records does not make a day present.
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
            # are under suspicion themselves.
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
