"""Checks of when and where events happened, and how many."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import fmean

from hearthline.findings import EVENT_FEEDS, Profile, Share
from hearthline.quality.chance import (
    BURST,
    SIGMAS,
    excess,
    lull,
    missing_runs,
    slack,
    usual_day,
    without_festivals,
)
from hearthline.quality.comparison import Comparison
from hearthline.quality.suite import Measure, blocks, none_of, warns
from hearthline.settings.checks import CheckSettings

ZONE_REMEDY = "Check HEARTHLINE_TIMEZONE, and ask whether the times are local or UTC."
# The largest share of calls and texts with service numbers in a first month, which has no earlier
# month to compare with. It is chosen high, because some networks' texts are mostly from services.
FIRST_MONTHS_SERVICES = 0.8


def _days(month: date, run: range) -> str:
    first, last = (month + timedelta(days=day) for day in (run[0], run[-1]))
    return f"{first}" if first == last else f"{first} to {last}"


def _outside(month: Comparison, limit: float) -> Iterator[Measure]:
    for feed in EVENT_FEEDS:
        outside = month.now.outside.get(feed, 0)
        share = Share(part=outside, whole=outside + month.now.events(feed))
        if share.whole:
            most = limit + min(slack(limit, share.whole), (1 - limit) / 2)
            observed = f"{feed}: {share} records are of other months"
            expected = f"{feed}: at most {most:.0%}"
            yield Measure(outside, observed, expected, high=most * share.whole, of=feed)


@blocks("Put the files in their own month's folder, or check how their dates are read.")
def wrong_month(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    yield from _outside(month, limits.max_other_month_share)


@warns("They count in their own months. Ask the sender why so many came apart.")
def late_records(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    yield from _outside(month, limits.max_late_share)


@blocks("Ask for those days' records.")
def missing_days(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    share = limits.min_day_share
    expected = f"no day with under {share:.0%} of the usual records"
    for feed, daily in month.now.daily.items():
        if fewest := share * usual_day(daily, month.burst):
            runs = missing_runs(daily, share, month.burst)
            days = ", ".join(_days(month.now.month, run) for run in runs)
            # As many days may be quiet as chance explains. The half day is room for rounding.
            by_chance = sum(count < fewest for count in daily) - sum(map(len, runs))
            mostly = 1 - (by_chance + 0.5) / len(daily)
            gaps = [f"{feed} lacks {days}"] if runs else []
            yield none_of(gaps, expected, feed, fewest=fewest, mostly=mostly)


@blocks("Look for a missing, partial or extra file.")
def volume(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    for feed in EVENT_FEEDS:
        if month.last and month.last.events(feed) and month.now.events(feed):
            now, last = (fmean(without_festivals(p.daily[feed])) for p in (month.now, month.last))
            # The variance allows for events that come in conversations, and for a few heavy users
            # in a small network. Each count has a floor, or a collapse would widen its own margin.
            counts = [30 * max(rate, now / 100, last / 100) for rate in (now, last)]
            variance = sum(month.burst / n for n in counts) + 1 / max(month.last.subscribers, 1)
            allowed = math.log(limits.max_volume_factor) * month.drift
            factor = math.exp(math.hypot(allowed, SIGMAS * math.sqrt(variance)))
            low, high = last / factor, last * factor
            expected = f"{feed}: {low:,.0f} to {high:,.0f} (last month {last:,.0f})"
            # The expectation checks the month's total, so add back the capped festival events.
            total, days = month.now.events(feed), len(month.now.daily[feed])
            low, high = (total + days * (rate - now) for rate in (low, high))
            yield Measure(total, f"{feed}: {now:,.0f} records a day", expected, low, high, feed)


@blocks(ZONE_REMEDY)
def time_zone(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    hours, dawn = month.now.hours, limits.quiet_before_hour
    if not any(hours):
        return
    night, day = lull(hours, range(dawn)), lull(hours, range(dawn, 24))
    # This fails only if the quietest hours of the night are clearly busier than those of the day.
    # A deep lull by day needs less evidence, since in flat traffic any hour may be the quietest.
    is_deep = day[0] < fmean(hours)  # three hours hold less than an average one
    yield Measure(
        excess(night[0], day[0], month.burst / 3) if day[0] < 0.9 * night[0] else 0,
        f"calls are quietest around {min(night, day)[1]:02}:00",
        f"the quietest hour between 00:00 and {dawn:02}:00",
        high=SIGMAS - 1 if is_deep else SIGMAS + 2,
    )
    if shifted := _shifted_days(month.now.hourly, dawn):
        days = [_days(month.now.month, run) for run in shifted]
        observed = f"calls are quietest by day on {', '.join(days)}"
        yield Measure(len(days), observed, "quiet nights all month", high=0, of="shifted_days")
    if hours[0] > 0.9 * sum(hours) > 100:
        yield none_of(["nearly all calls are at midnight"], "times of day too", "midnight")


def _shifted_days(hourly: list[list[int]], dawn: int) -> list[range]:
    """Find days, or else a week, that are quietest in daylight: a file in another time zone.

    The morning after a festival is quiet until late, so the hours next to the night are ignored.
    """
    daylight = range(min(dawn + 3, 21), 22)

    def evidence(days: range) -> float:
        hours = [sum(hourly[day][hour] for day in days) for hour in range(24)]
        night, day = lull(hours, range(dawn))[0], lull(hours, daylight)[0]
        return excess(night, day, BURST) if day < night / 2 else 0

    days, weeks = ([range(d, d + n) for d in range(len(hourly) - n + 1)] for n in (1, 7))
    # About fifty spans are tested (multiple comparisons), so the threshold is higher.
    sure = SIGMAS + 2
    worst_week = max(weeks, key=evidence)
    return [day for day in days if evidence(day) > sure] or (
        [worst_week] if evidence(worst_week) > sure else []
    )


@warns(f"Some files may be in another time zone. {ZONE_REMEDY}")
def daily_rhythm(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if month.last and (fewest := min(sum(month.now.hours), sum(month.last.hours))):
        now, last = ([n / sum(p.hours) for n in p.hours] for p in (month.now, month.last))
        moved = sum(abs(a - b) for a, b in zip(now, last, strict=True)) / 2
        most = min(1, limits.max_rhythm_change + SIGMAS * math.sqrt(2 * month.burst / fewest))
        observed = f"{moved:.0%} of calls moved to other hours since last month"
        yield Measure(moved, observed, f"at most {most:.0%}", high=most)


@warns("Ask for a current antennas file. These events count, but are not on the map.")
def unlisted_antennas(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if (unlisted := month.now.unlisted).whole:
        most = limits.max_unlisted_share
        observed = f"{unlisted} events are on unlisted antennas"
        yield Measure(unlisted.value, observed, f"at most {most:.0%}", high=most)


@warns("Look for a region's missing file.")
def silent_antennas(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if month.last and (last := month.last.active_antennas):
        now = month.now.active_antennas
        least = max(0, math.floor(last - max(limits.max_antenna_drop * last, math.sqrt(last))))
        expected = f"{least:,} or more (last month {last:,})"
        yield Measure(now, f"{now:,} antennas have events", expected, low=least)
    idle = month.now.without_calls
    if month.last and idle.whole and (before := month.last.without_calls).whole:
        variance = before.value * (1 - before.value) * (1 / idle.whole + 1 / before.whole)
        most = before.value + limits.max_antenna_drop * (1 - before.value)
        most = min(1, most + SIGMAS * math.sqrt(variance))
        observed = f"{idle} antennas have sightings but no calls"
        expected = f"at most {most:.0%} of them (last month {before.value:.0%})"
        yield Measure(idle.value, observed, expected, high=most, of="without_calls")


@blocks("Ask whether the numbers are written as before. Calls with services make no ties.")
def service_calls(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    def by_form(profile: Profile) -> Share:
        return Share(part=profile.service_calls, whole=profile.events("cdr"))

    now, last = month.now, month.last or Profile(month=month.now.month)
    for of, share, before, whom in (
        ("by_form", by_form(now), by_form(last), "service numbers"),
        ("by_reach", now.hub_traffic, last.hub_traffic, "numbers that reach very many lines"),
    ):
        most = before.value + limits.max_service_rise * (1 - before.value)
        most = most if before.whole else max(most, FIRST_MONTHS_SERVICES)
        if share.whole and (before.whole or of == "by_form"):
            most = min(1, most + slack(most, share.whole, month.burst))
            expected = f"at most {most:.0%}"
            expected += f" (last month {before.value:.0%})" if before.whole else ""
            observed = f"{share} calls and texts are with {whom}"
            yield Measure(share.part, observed, expected, high=most * share.whole, of=of)
