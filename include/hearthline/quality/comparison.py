"""The input of every delivery check: this month's profile and last month's."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from hearthline.findings import Profile
from hearthline.quality.chance import burstiness


@dataclass(frozen=True)
class Comparison:
    """The profiles of a delivery and of the last published month's, if there is one."""

    now: Profile
    last: Profile | None
    due: Collection[str] = ()  # the feeds that should have come this month

    @cached_property
    def burst(self) -> float:
        """The overdispersion of event counts, which is roughly the events in one conversation."""
        return max(burstiness(profile.hourly) for profile in (self.now, self.last) if profile)

    @property
    def drift(self) -> float:
        """The factor that widens limits after a gap: the square root of the months since `last`."""
        return math.sqrt(max(1, self._months_since((self.last or self.now).month)))

    def _months_since(self, earlier: date) -> int:
        return 12 * (self.now.month.year - earlier.year) + self.now.month.month - earlier.month
