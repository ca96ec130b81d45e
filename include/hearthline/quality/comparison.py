"""What the checks of a delivery look at."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from hearthline.findings import Profile
from hearthline.quality.chance import burstiness


@dataclass(frozen=True)
class Comparison:
    """A delivery, beside that of the last published month if there is one."""

    now: Profile
    last: Profile | None
    due: Collection[str] = ()  # the feeds that should have come this month

    @cached_property
    def burst(self) -> float:
        """How many events make one conversation, for the purpose of judging chance."""
        return max(burstiness(profile.hourly) for profile in (self.now, self.last) if profile)

    @property
    def drift(self) -> float:
        """How many times one month's allowance for change applies: more after a gap."""
        return math.sqrt(max(1, self._months_since((self.last or self.now).month)))

    def _months_since(self, earlier: date) -> int:
        return 12 * (self.now.month.year - earlier.year) + self.now.month.month - earlier.month
