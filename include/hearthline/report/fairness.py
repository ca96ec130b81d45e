"""The report's tables of scores by group, and the bias that most deserves a reader's attention."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from hearthline.report.data import Row
from hearthline.segments import OWN_SCOPES

MOST_ROWS = 15  # of one scope; the warehouse has them all
NOTABLE_BIAS = 0.05  # chosen: a smaller one would seldom change a decision
TITLES = {
    "age": "By age",
    "region": "By part of the map",
    "area": "By area",
    "payment": "Prepaid against contract",
}
# A passed-through value like these may be an amount, a phone number or an email address.
_SENSITIVE = re.compile(r"(\d\D*){3}|\d\s*k\b|[@$€£¥]", re.IGNORECASE)


@dataclass(frozen=True)
class ScopeTable:
    title: str
    rows: list[Row]
    left_out: int


def income_tables(scores: Sequence[Row]) -> list[ScopeTable]:
    """A scope with many groups keeps those whose bias is clearest. Areas replace regions."""
    if any(row["scope"] == "area" for row in scores):
        scores = [row for row in scores if row["scope"] != "region"]
    return _tables(scores, lambda row: -_margins(row))


def household_tables(scores: Sequence[Row]) -> list[ScopeTable]:
    """A scope with many groups keeps those with the lowest F1."""
    return _tables(scores, lambda row: row["f1"])


def is_biased(row: Row) -> bool:
    return _margins(row) > 1 and abs(row["bias"]) >= NOTABLE_BIAS


def clearest_bias(scores: Sequence[Row]) -> Row | None:
    """The overall row if it is biased, or else the most clearly biased group, if any.

    Among many groups some look biased by chance, so the bar rises with their number (Bonferroni).
    """
    normal = NormalDist()
    bar = normal.inv_cdf(1 - 0.025 / max(len(scores), 1)) / normal.inv_cdf(0.975)
    biased = [row for row in scores if is_biased(row) and _margins(row) > bar]
    return max(biased, key=lambda row: (row["scope"] == "overall", _margins(row)), default=None)


def group_name(row: Row) -> str:
    """A group, as the object of a sentence."""
    scope, segment = row["scope"], segment_name(row)
    return {
        "overall": "clients as a whole",
        "age": f"clients aged {segment}",
        "region": f"clients in the {segment} part of the map",
        "area": f"clients in {segment}",
        "payment": f"{segment} lines",
    }.get(scope, f"lines whose {scope} is {segment}")


def segment_name(row: Row) -> str:
    """More people may read the report than the tables, so it withholds some users' values."""
    is_withheld = row["scope"] not in OWN_SCOPES and _SENSITIVE.search(row["segment"])
    return "(value withheld)" if is_withheld else row["segment"]


def _margins(row: Row) -> float:
    """The size of a group's bias, in multiples of what chance allows."""
    return abs(row["bias"] or 0) / max(row["bias_margin"] or 0, 0.001)


def _tables(scores: Sequence[Row], concern: Callable[[Row], float]) -> list[ScopeTable]:
    tables = []
    for scope in dict.fromkeys(row["scope"] for row in scores if row["scope"] != "overall"):
        rows = [row for row in scores if row["scope"] == scope]
        kept = sorted(rows, key=concern)[:MOST_ROWS] if len(rows) > MOST_ROWS else rows
        tables.append(ScopeTable(TITLES.get(scope, f"By {scope}"), kept, len(rows) - len(kept)))
    return tables
