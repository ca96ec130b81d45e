"""What the checks of a delivery look at."""

import math
from dataclasses import dataclass
from functools import cached_property

from hearthline.findings import Profile
from hearthline.quality.chance import burstiness

EVENT_FEEDS = ("cdr", "locations")


@dataclass(frozen=True)
class Comparison:
    """A delivery, beside that of the last published month if there is one."""

    now: Profile
    last: Profile | None

    @cached_property
    def burst(self) -> float:
        """How many events make one conversation, for the purpose of judging chance."""
        return max(burstiness(profile.hourly) for profile in (self.now, self.last) if profile)

    @property
    def drift(self) -> float:
        """How many times one month's allowance for change applies: more after a gap."""
        now, last = self.now.month, (self.last or self.now).month
        return math.sqrt(max(1, 12 * (now.year - last.year) + now.month - last.month))
