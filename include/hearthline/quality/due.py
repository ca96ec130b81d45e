"""Which feeds are due in a month. The checks require these, and a scheduled run waits for them."""

from collections.abc import Mapping
from datetime import date

from hearthline.months import add_months
from hearthline.settings.feeds import ReadingSettings


def feeds_due(
    settings: ReadingSettings, month: date, last_delivered: Mapping[str, date]
) -> set[str]:
    """Return the feeds that the month's delivery should include.

    `last_delivered` gives, for each feed, the newest earlier published month that had it.
    """
    every: dict[str, str] = {"bank": "month"} if "bank" in last_delivered else {}
    # `locations` is due only if the last published month had it. So if that feed ends for good,
    # the operator has to accept its absence only once.
    if last_delivered.get("locations") == max(last_delivered.values(), default=month):
        every["locations"] = "month"
    every |= {name: feed.every for name, feed in settings.feeds.items() if feed.every}
    quarter_ago = add_months(month, -3)
    return {"cdr", "subscribers"} | {
        feed
        for feed, often in every.items()
        if often == "month"
        or (often == "quarter" and last_delivered.get(feed, month) <= quarter_ago)
    }
