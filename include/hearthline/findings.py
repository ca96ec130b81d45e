"""The figures and check outcomes of a month, shared by the checks, the alerts and the report.

These are aggregates only: none holds a line or an income amount.
"""

from datetime import date
from typing import Literal

from pydantic import BaseModel

# No published figure describes fewer people than this. It is a chosen privacy policy. Areas and
# the scores by group have a stricter limit, in `disclosure`.
SMALLEST_GROUP = 15

EVENT_FEEDS = ("cdr", "locations")

Severity = Literal["critical", "warning"]


class FileFacts(BaseModel):
    """How one file was read as one feed."""

    name: str
    feed: str
    checksum: str = ""
    size: int = 0
    rows_read: int = 0
    stored: int = 0
    repeated: int = 0
    rejected: int = 0
    filtered: int = 0
    opted_out: int = 0
    faults: dict[str, str] = {}  # the name of a check, and what the reader saw
    reject_reasons: dict[str, int] = {}


class Share(BaseModel):
    """A proportion that keeps its numerator and denominator, such as 30 of 200."""

    part: int = 0
    whole: int = 0

    @property
    def value(self) -> float:
        return self.part / self.whole if self.whole else 0.0

    def __str__(self) -> str:
        return f"{self.part:,} of {self.whole:,} ({self.value:.0%})"


class IncomeChange(BaseModel):
    """How the incomes of one month compare with the same clients' previous incomes."""

    income_month: date
    median_ratio: float
    clients: int
    net_leaps: int  # incomes that rose over `quality.incomes.LEAP` times, less those that fell so
    correlation: float | None  # of the clients' ranks by income, then and now


class Profile(BaseModel):
    """Summary statistics of a delivery, from which the checks work out their bounds.

    A field that has its default was not measured. A "stranger" is a number that is not a
    subscriber. `warehouse.profiles` stores some fields, for the next month to be compared with.
    """

    month: date
    key_check: str | None = None

    files: list[FileFacts] = []
    # These three are columns of `sql/checked/files.sql`.
    rejected_shares: dict[tuple[str, str], float] = {}  # by feed and name
    event_files: dict[str, str] = {}  # from "FEED CHECKSUM" to the file's name
    delivered: list[str] = []  # the feeds that came
    last_delivered: dict[str, date] = {}  # per feed, the last published month in which it came

    daily: dict[str, list[int]] = {}  # per feed, events on each day of the month
    outside: dict[str, int] = {}  # per feed, events dated in other months
    hourly: list[list[int]] = []  # calls and texts, by day of the month and hour
    self_calls: int = 0
    missed_calls: int = 0
    service_calls: int = 0

    subscribers: int = 0
    machines: int = 0
    conflicting_lines: int = 0
    conflicting_homes: int = 0  # lines in two known households
    stayed: Share = Share()  # of the last published month's subscribers
    reactivated: Share = Share()  # of those who stayed, whose activation date moved later
    filled: dict[str, Share] = {}  # per optional column, the rows that have it
    passed_through: dict[str, Share] = {}  # the same, per passed-through column
    matched: dict[str, Share] = {}  # per feed, its lines that the other feeds know
    own_pairs: Share = Share()  # of the pairs that call or text, those that include a subscriber
    hub_traffic: Share = Share()  # calls and texts with strangers who contact very many lines
    located_strangers: Share = Share()  # pairs with a stranger, where only the stranger is located
    new_opt_outs: int = 0  # those that no published month has listed
    opt_outs_match: bool = False  # whether any of them is a line that a feed has ever held

    active_antennas: int = 0
    unlisted: Share = Share()  # events on antennas missing from the list, if there is a list
    without_calls: Share = Share()  # the active antennas from which no sampled call was made

    bank_month: date | None = None  # the newest income month in this delivery
    last_bank_month: date | None = None
    income_changes: list[IncomeChange] = []
    income_correlation: float | None = None  # the lowest correlation in `income_changes`

    def rows(self, feed: str) -> int:
        """How many of a feed's rows were stored."""
        return sum(file.stored for file in self.files if file.feed == feed)

    def events(self, feed: str) -> int:
        """How many of a feed's events happened in the month."""
        return sum(self.daily.get(feed, []))

    @property
    def hours(self) -> list[int]:
        """Calls and texts in each hour of the day."""
        return [sum(day[hour] for day in self.hourly) for hour in range(24)]


class Outcome(BaseModel):
    """What one check saw. A failed `critical` one blocks the month unless it is accepted."""

    name: str
    severity: Severity
    passed: bool
    observed: str
    expected: str
    remedy: str = ""
    accepted_because: str | None = None

    @property
    def blocks(self) -> bool:
        return not self.passed and self.severity == "critical" and not self.accepted_because


# A failure of these checks means that the published tables would be broken, so operators cannot
# accept it.
NEVER_ACCEPTED = frozenset({"one_household", "income_rows"})
