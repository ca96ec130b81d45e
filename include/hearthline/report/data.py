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
    # Each month up to this one: month, lines, households, lines_compared, lines_kept_id,
    # households_before, households_kept, and events as {event: count}.
    history: Sequence[Row] = ()
    # latitude, longitude, households, lines
    homes_by_antenna: Sequence[Row] = ()
    # A few households, each as ties: a and b (small integers), weight, calls, nights,
    # shared_account.
    examples: Sequence[Sequence[Row]] = ()
    household_figures: Row = field(default_factory=dict)
    # As `hearthline.income.figures` gives them.
    income_figures: Sequence[Row] = ()
    # scope, segment, lines, auc, calibration_error, coverage
    income_scores: Sequence[Row] = ()
    notes: Sequence[str] = ()
