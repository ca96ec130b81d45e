"""Count what the report says of a month, from tables that the computing tasks still hold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.income.labels import BANDS

CANCELLED = ["left_network", "recycled"]  # the reasons for leaving that are a lost customer
LIKELY_ELSEWHERE = 0.5  # from this `people_elsewhere` on, a home counts as having such a resident


def household_totals(households: pa.Table, events: pa.Table) -> dict[str, float]:
    """From the rows of `households` and `household_events`."""

    def of(event: str, reasons: list[str] | None = None) -> pa.Table:
        rows = events.filter(pc.field("event") == event)
        return rows.filter(pc.field("reason").isin(reasons)) if reasons else rows

    cancelled = of("left", CANCELLED)
    lost_a_line = pc.unique(cancelled["household_id"])
    remains = pc.invert(pc.is_in(lost_a_line, of("ended")["household_id"]))
    for heirs in (of("succeeds")["other_household_id"], of("merged_into")["household_id"]):
        remains = pc.or_(remains, pc.is_in(lost_a_line, heirs))
    totals = {
        "people": pc.sum(households["people"]).as_py() or 0,
        "homes_on_several_accounts": _count(pc.greater(households["payers"], 1)),
        "homes_that_lost_a_line": _count(remains),
        "new_lines": len(of("joined", ["new_line", "recycled"])),
        "cancelled_lines": len(cancelled),
        "regrouped_lines": len(of("joined", ["regrouped"])),
    }
    elsewhere = households["people_elsewhere"]
    if elsewhere.null_count < len(elsewhere):
        likely = pc.greater_equal(elsewhere, LIKELY_ELSEWHERE)
        totals["homes_with_people_elsewhere"] = _count(likely)
    return totals


def income_totals(lines: pa.Table, households: pa.Table) -> dict[str, float]:
    """From the rows of `line_income` and `household_income`."""
    p_high = lines["p_high"].to_numpy()
    by_band = np.bincount(households["band"].fill_null(0).to_numpy(), minlength=BANDS + 1).tolist()
    high = _count(pc.equal(households["category"], "high"))
    return {
        "lines_with_income": len(lines) - lines["p_high"].null_count,
        "expected_high_lines": float(np.nansum(p_high)),
        # What the bank reports is certain, and what a model estimates never is.
        "estimated_lines": int(np.count_nonzero((p_high > 0) & (p_high < 1))),
        "homes_high": high,
        "homes_low": sum(by_band[1:]) - high,
        "homes_unknown": by_band[0],
        **{f"homes_in_band_{band}": by_band[band] for band in range(1, BANDS + 1)},
    }


def _count(flags: pa.ChunkedArray | pa.Array) -> int:
    return pc.sum(flags).as_py() or 0
