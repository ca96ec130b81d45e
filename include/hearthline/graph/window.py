"""A month's window of evidence, as arrays: what the household and income methods read.

Nodes `0 .. len(lines) - 1` are the month's subscribers, in the byte order of their lines. Numbers
off the network follow, up to `nodes - 1`. The numbering depends on the facts alone, never on the
order or split of the files.
"""

from dataclasses import dataclass, field, fields
from datetime import date
from typing import Self

import numpy as np
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Floats = NDArray[np.float32]
DAYS = 128  # the most in a window: the bits of a mask of days
NO_DATE = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Lines:
    """One entry per subscriber."""

    key: NDArray[np.uint64]  # a digest of the line: the same in every month, fit for sampling
    account: Int32s  # a code, -1 for none
    address: Int32s  # a code, -1 for none
    activated_on: Int32s  # days since 1970, NO_DATE for none
    stated_person: Int32s | None = None  # a code for the feed's `person`, -1 for none

    def __len__(self) -> int:
        return len(self.key)


@dataclass(frozen=True)
class Pairs:
    """One entry per pair of nodes with an answered call or a text, sorted by (a, b), a < b.

    The income model doesn't read `timed`, `evening`, `days` or `recent`, which may then be empty.
    """

    a: Int32s
    b: Int32s
    calls_ab: Int32s  # voice calls from a to b
    calls_ba: Int32s
    texts_ab: Int32s
    texts_ba: Int32s
    seconds_ab: Int32s
    seconds_ba: Int32s
    # The rest count both directions.
    timed: Int32s  # voice calls whose duration is known
    night: Int32s  # calls and texts at night
    evening: Int32s  # from 18:00 until night
    work: Int32s  # Monday to Friday, 09:00 to 18:00
    weekend: Int32s  # Saturday and Sunday
    days: Int32s  # distinct days with a call or text
    recent: Int32s  # calls and texts in the window's last month

    def __len__(self) -> int:
        return len(self.a)

    def events(self) -> Int32s:
        """Calls and texts, in both directions."""
        return self.calls_ab + self.calls_ba + self.texts_ab + self.texts_ba

    def counts(self) -> dict[str, Int32s]:
        """Every column but `a` and `b`, by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}


@dataclass(frozen=True)
class Places:
    """One entry per subscriber and antenna it was seen at, by a sighting or a call.

    Line `i` has entries `start[i]:start[i + 1]`, sorted by antenna. Each mask of days has shape
    (entries, 2): bit `d % 64` of word `d // 64` stands for the day `Window.day_zero + d`.
    """

    start: NDArray[np.int64]
    antenna: Int32s
    nights: NDArray[np.uint64]  # a night is named for the evening it starts on
    days: NDArray[np.uint64]  # 09:00 to 18:00
    shoulders: NDArray[np.uint64]  # the shoulder hours between those: early morning and evening

    @property
    def masks(self) -> tuple[NDArray[np.uint64], ...]:
        return self.nights, self.days, self.shoulders


@dataclass(frozen=True)
class Antennas:
    """Every antenna in `Places`, in the byte order of their names. NaN where it is unlisted."""

    name: list[str]
    latitude: NDArray[np.float64]
    longitude: NDArray[np.float64]
    stated_site: Int32s | None = None  # a code for the feed's `site`, -1 for none
    site_names: list[str] | None = None  # the name of each code in `stated_site`


@dataclass(frozen=True)
class FormerLines:
    """Lines that were subscribers earlier in the window and are not now, in byte order.

    Their codes and antennas are numbered together with the subscribers'. A line that is opted
    out or erased is never among them.
    """

    lines: Lines
    node: Int32s  # its node among the numbers off the network; -1 if it is in no pair
    places: Places
    months_gone: Int32s  # 1 for a line that was a subscriber last month

    @classmethod
    def none(cls) -> Self:
        codes, masks = np.empty(0, np.int32), np.empty((0, 2), np.uint64)
        lines = Lines(np.empty(0, np.uint64), codes, codes, codes)
        return cls(lines, codes, Places(np.zeros(1, np.int64), codes, masks, masks, masks), codes)


@dataclass(frozen=True)
class Window:
    lines: Lines
    pairs: Pairs
    places: Places
    antennas: Antennas
    nodes: int
    day_zero: date  # the eve of the window's first month
    month_starts: tuple[int, ...]  # the bit of the first day of each month that has data
    last_day: int  # the bit of the window's last day
    former: FormerLines = field(default_factory=FormerLines.none)


@dataclass(frozen=True)
class Clients:
    """One entry per line that the bank knows, subscriber or not, in the order of their keys."""

    node: Int32s  # -1 for a line that is neither a subscriber nor in any pair
    income: NDArray[np.float64]  # the mean over the bank's window
    age: NDArray[np.float32]  # NaN where unknown
    key: NDArray[np.uint64] | None = None
