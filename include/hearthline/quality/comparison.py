"""What the checks of a delivery look at."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from hearthline.findings import Profile
from hearthline.quality.chance import burstiness


@dataclass(frozen=True)
class Comparison:
    """A delivery, beside that of the last published month if there is one."""

    now: Profile
    last: Profile | None
    every: Mapping[str, str] = field(default_factory=dict)  # where a feed's settings say

    @cached_property
    def burst(self) -> float:
        """How many events make one conversation, for the purpose of judging chance."""
        return max(burstiness(profile.hourly) for profile in (self.now, self.last) if profile)

    @property
    def drift(self) -> float:
        """How many times one month's allowance for change applies: more after a gap."""
        return math.sqrt(max(1, self._months_since((self.last or self.now).month)))

    def is_due(self, feed: str) -> bool:
        """Whether the feed should have come this month."""
        came, every = self.now.last_delivered.get(feed), self.every.get(feed)
        if every == "quarter":
            return came is not None and self._months_since(came) >= 3
        if every is None and feed == "bank":
            return self.now.last_bank_month is not None
        if every is None and feed == "locations":
            # Sightings that have ended for good are accepted once, and not missed again.
            return bool(self.last and self.last.events(feed))
        return every == "month"

    def _months_since(self, earlier: date) -> int:
        return 12 * (self.now.month.year - earlier.year) + self.now.month.month - earlier.month
