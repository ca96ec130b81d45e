"""Checks that the feeds describe the same people as each other and as last month."""

import math
from collections.abc import Iterator

from hearthline.findings import Share
from hearthline.quality.chance import lowest_correlation, lowest_share, slack
from hearthline.quality.comparison import Comparison
from hearthline.quality.incomes import ENOUGH_CLIENTS
from hearthline.quality.suite import Measure, blocks, none_of, warns
from hearthline.settings.checks import CheckSettings

KEY_REMEDY = "Have every file's lines written the same way and hashed with the same key."
# The three limits below are chosen values. With fewer lines than the first, a share or a median is
# too noisy to check.
ENOUGH_LINES = 5
# How far the share of calls that locate only the non-subscriber may rise from last month. Swapping
# caller and callee in one file of four raises it by more.
LOCATED_STRANGERS_RISE = 0.2
# The fraction by which the incomes' rank correlation may fall from last month. Shuffling a third of
# the clients lowers it by more.
CORRELATION_DROP = 0.3


@blocks("Look for a missing, partial or extra subscribers file.")
def subscriber_count(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if month.last and month.last.subscribers:
        now, last = (p.subscribers - p.machines for p in (month.now, month.last))
        room = max(limits.max_subscriber_change * last, 2 * math.sqrt(last)) * month.drift
        low, high = max(0, math.floor(last - room)), math.ceil(last + room)
        expected = f"{low:,} to {high:,} (last month {last:,})"
        yield Measure(now, f"{now:,} subscribers", expected, low, high)


@blocks(f"Lines may be hashed with another key than last month. {KEY_REMEDY}")
def subscriber_turnover(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if (stayed := month.now.stayed).whole:
        least = limits.min_subscribers_stayed**month.drift
        least = max(0, least - slack(least, stayed.whole))
        observed = f"{stayed} of last month's subscribers remain"
        yield Measure(stayed.value, observed, f"{least:.0%} or more", low=least)


@blocks(
    "Ask billing for the true dates. A later date means that the number has a new holder, so if "
    "this is accepted these lines lose their history and IDs, and id_churn may block next."
)
def activation_dates(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if (later := month.now.reactivated).whole:
        most = limits.max_reactivated_share * month.drift
        most = min(1, most + slack(most, later.whole))
        observed = f"{later} of last month's lines have a later activated_on"
        yield Measure(later.value, observed, f"at most {most:.0%}", high=most)


@blocks(
    "Caller and callee may be swapped: check `columns` and `direction` in hearthline.toml. "
    "`antenna` must be the caller's, and `callee_antenna` the callee's."
)
def caller_callee_swapped(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    """An operator knows where its own subscribers are, and not where other networks' are."""
    if (now := month.now.located_strangers).whole >= ENOUGH_LINES:
        most, pairs, before = limits.max_located_strangers, now.whole, ""
        if month.last and (last := month.last.located_strangers).whole >= ENOUGH_LINES:
            most, pairs = min(1, last.value + LOCATED_STRANGERS_RISE), min(pairs, last.whole)
            before = f" (last month {last.value:.0%})"
        most += min(slack(most, pairs), (1 - most) / 2)
        observed = f"in {now} pairs with a non-subscriber, the antenna is the non-subscriber's"
        yield Measure(now.value, observed, f"at most {most:.0%}{before}", high=most)


@blocks("Restore HEARTHLINE_HASH_KEY. Under a new key every line is a stranger and every ID ends.")
def hash_key(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    if month.last and month.last.key_check and month.now.key_check:
        changed = month.now.key_check != month.last.key_check
        observed = "another key" if changed else "the same key"
        yield Measure(changed, observed, f"the key of {month.last.month:%Y-%m}", high=0)


def _match(share: Share, last: Share | None, what: str, limits: CheckSettings) -> Iterator[Measure]:
    """Check a match rate, which falls when lines are hashed with different keys.

    A rate near zero means that the whole feed has another key. A fall since last month means that
    some of its files do.
    """
    if share.whole >= ENOUGH_LINES:
        least, before = limits.min_match_share, ""
        if last and last.whole:
            least = max(least, lowest_share(share, last, limits.max_match_drop))
            before = f" (last month {last.value:.0%})"
        yield Measure(share.value, f"{share} {what}", f"{least:.0%} or more{before}", low=least)


def _feed_match(month: Comparison, feed: str, limits: CheckSettings) -> Iterator[Measure]:
    last = month.last.matched.get(feed) if month.last else None
    what = f"lines in {feed} match a caller or subscriber"
    yield from _match(month.now.matched.get(feed, Share()), last, what, limits)


@blocks(KEY_REMEDY)
def subscriber_match(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    # How many subscribers make a call varies with the season, so only the fixed minimum applies.
    active = month.now.matched.get("subscribers", Share())
    yield from _match(active, None, "subscribers match the calls", limits)
    if month.last and (own := month.now.own_pairs).whole:
        least = lowest_share(own, month.last.own_pairs, limits.max_match_drop)
        observed = f"{own} pairs in touch include a subscriber"
        expected = f"{least:.0%} or more (last month {month.last.own_pairs.value:.0%})"
        yield Measure(own.value, observed, expected, low=least, of="pairs")


@blocks(KEY_REMEDY)
def bank_match(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    yield from _feed_match(month, "bank", limits)


@blocks(KEY_REMEDY)
def location_match(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    yield from _feed_match(month, "locations", limits)


@warns(f"Homes whose lines match nothing teach nothing. {KEY_REMEDY}")
def known_match(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    yield from _feed_match(month, "known_households", limits)


@warns(f"Subscribers may be missing, or some files have another key. {KEY_REMEDY}")
def stranger_calls(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if (own := month.now.own_pairs).whole:
        strangers = Share(part=own.whole - own.part, whole=own.whole)
        most = limits.max_stranger_share
        observed = f"{strangers} pairs in touch include no subscriber"
        yield Measure(strangers.value, observed, f"at most {most:.0%}", high=most)


@warns("Ask billing for one row per line. Only one of the rows is used.")
def conflicting_lines(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    count = month.now.conflicting_lines
    yield Measure(count, f"{count:,} lines are listed with conflicting details", "none", high=0)
    if month.now.rows("known_households"):
        count = month.now.conflicting_homes
        yield Measure(count, f"{count:,} lines are in two known households", "none", of="homes")


@blocks("Ask the bank for incomes in the same unit and currency as before.")
def income_scale(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    factor, limit = limits.max_income_factor, limits.max_income_leap_share
    changes = [change for change in month.now.income_changes if change.clients >= ENOUGH_LINES]
    jumps = []
    for change in changes:
        subject, leapt = f"incomes of {change.income_month:%Y-%m}", abs(change.net_leaps)
        if not 1 / factor <= change.median_ratio <= factor:
            jumps.append(f"{subject} are {change.median_ratio:.3g} times the earlier ones")
        elif leapt / change.clients > limit + slack(limit, change.clients):
            way = "rose" if change.net_leaps > 0 else "fell"
            jumps.append(f"{Share(part=leapt, whole=change.clients)} {subject} {way} many times")
    if changes:
        yield none_of(jumps, f"no jump by a factor of {factor:g} or more")


@blocks("The bank's lines may be out of step with its incomes. Ask for the file again.")
def income_order(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    usual = (month.last.income_correlation if month.last else None) or 0
    least = max(limits.min_income_correlation, usual * (1 - CORRELATION_DROP))
    margins = [
        (change.correlation, lowest_correlation(least**month.drift, change.clients), change)
        for change in month.now.income_changes
        if change.clients >= ENOUGH_CLIENTS and change.correlation is not None
    ]
    if margins and limits.min_income_correlation:
        correlation, low, change = min(margins, key=lambda margin: margin[0] - margin[1])
        observed = (
            f"incomes of {change.income_month:%Y-%m} have a rank correlation of "
            f"{correlation:.2f} with the same clients' earlier ones"
        )
        yield Measure(correlation, observed, f"{low:.2f} or more", low=low)
