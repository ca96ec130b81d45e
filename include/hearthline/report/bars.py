"""The report's bar charts, which the page draws in HTML: homes by size, category and band."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hearthline.disclosure import may_show
from hearthline.findings import SMALLEST_GROUP
from hearthline.income.labels import BANDS
from hearthline.report.data import ReportData
from hearthline.report.groups import percent, size_classes


@dataclass(frozen=True)
class Bar:
    label: str
    count: int | None  # None if it is hidden
    percent: str
    length: float  # as a share of the longest bar


def by_size(data: ReportData) -> list[Bar]:
    classes = size_classes(data.sizes).items()
    return _bars({f"{size} line{'s' * (size != '1')}": count for size, count in classes})


def by_category(data: ReportData) -> list[Bar]:
    return _income_bars({name: data.total(f"homes_{name}") for name in ("high", "low")})


def by_band(data: ReportData) -> list[Bar]:
    ends = {1: " (lowest)", BANDS: " (highest)"}
    bands = range(BANDS, 0, -1)
    return _income_bars({f"{n}{ends.get(n, '')}": data.total(f"homes_in_band_{n}") for n in bands})


def _income_bars(counts: dict[str, int]) -> list[Bar]:
    """Percentages are of the homes that have a category."""
    sizes = np.array(list(counts.values()))
    shown = may_show(sizes, least=SMALLEST_GROUP)
    if np.count_nonzero(shown) == 1:  # its share would be 1
        shown[:] = False
    return _bars(
        counts, hidden={label for label, may in zip(counts, shown, strict=True) if not may}
    )


def _bars(counts: Mapping[str, int], hidden: set[str] | None = None) -> list[Bar]:
    shown = {label: count for label, count in counts.items() if label not in (hidden or ())}
    if not any(shown.values()):
        return []
    total, longest = sum(counts.values()), max(shown.values())
    return [
        Bar(label, count, percent(count, total, least=1), count / longest)
        if label in shown
        else Bar(label, None, "", 0)
        for label, count in counts.items()
    ]
