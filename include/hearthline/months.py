"""Months, each represented by its first day."""

import re
from datetime import date

from hearthline.errors import Refusal


def parse_month(text: str) -> date:
    """Read `2026-01`."""
    found = re.fullmatch(r"([12]\d{3})-(0[1-9]|1[0-2])(-01)?", text.strip())
    if not found:
        raise Refusal(f"{text!r} is not a month. Write it as YYYY-MM, for example 2026-01.")
    return date(int(found[1]), int(found[2]), 1)


def add_months(month: date, count: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + count, 12)
    return date(year, index + 1, 1)


def month_range(first: date, last: date) -> list[date]:
    """Every month from `first` to `last`, both included."""
    count = (last.year - first.year) * 12 + last.month - first.month + 1
    return [add_months(first, step) for step in range(count)]
