"""When a feed is due. A scheduled run waits for the same feeds that the checks would miss."""

from collections.abc import Mapping
from datetime import date

from hearthline.months import add_months
from hearthline.settings.feeds import ReadingSettings


def feeds_due(
    settings: ReadingSettings, month: date, last_delivered: Mapping[str, date]
) -> set[str]:
    """`last_delivered` gives each feed's newest published month before this one."""
    every: dict[str, str] = {"bank": "month"} if "bank" in last_delivered else {}
    # Sightings that have ended for good are accepted once, and not missed again.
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
