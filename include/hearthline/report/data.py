"""What the monthly report is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from hearthline.findings import FileFacts, Outcome, Profile

Row = Mapping[str, Any]


@dataclass(frozen=True)
class ReportData:
    """Any part may be empty, and its section then says so."""

    month: date
    files: Sequence[FileFacts] = ()
    profile: Profile | None = None
    outcomes: Sequence[Outcome] = ()
    # How many households there are of each size.
    sizes: Mapping[int, int] = field(default_factory=dict)
    # This month's figures from `hearthline.report.totals`.
    totals: Mapping[str, float] = field(default_factory=dict)
    # Each month up to this one, oldest first: `month`, its row of `household_counts`, and
    # `changes`, which counts its events and its new, cancelled and regrouped lines by name.
    history: Sequence[Row] = ()
    # A few households, each as ties: a and b (small integers), weight and shared_account.
    examples: Sequence[Sequence[Row]] = ()
    # The rest are the build's rows of the tables in `hearthline.warehouse.tables.figures`.
    areas: Sequence[Row] = ()
    detection_scores: Row = field(default_factory=dict)
    household_scores: Sequence[Row] = ()
    income_figures: Sequence[Row] = ()
    income_scores: Sequence[Row] = ()
    household_notes: Sequence[str] = ()
    income_notes: Sequence[str] = ()
    cut_is_median: bool = True

    @property
    def homes(self) -> int:
        return sum(self.sizes.values())

    @property
    def lines(self) -> int:
        return sum(size * count for size, count in self.sizes.items())

    @property
    def lines_with_income(self) -> int:
        """Those that have a category, from the bank or from an estimate."""
        return self.total("lines_with_income")

    @property
    def income_is_estimated(self) -> bool:
        """False if the lines that the bank does not know were all left without a category."""
        return self.total("estimated_lines") > 0 or 0 < self.lines_with_income == self.lines

    @property
    def share_high(self) -> float:
        """The mean `p_high` of the lines that have one."""
        return self.totals.get("expected_high_lines", 0) / max(self.lines_with_income, 1)

    def total(self, name: str) -> int:
        return int(self.totals.get(name, 0))


def overall(scores: Sequence[Row]) -> Row:
    """The overall row of `income_scores` or `household_scores`. It is empty if there is none."""
    return next((row for row in scores if row["scope"] == "overall"), {})
