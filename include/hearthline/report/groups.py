"""Write counts and shares so that the report never describes a group of few people."""

from collections.abc import Mapping, Sequence

from hearthline.disclosure import HIGHEST_SHARE, LOWEST_SHARE, rounded_share
from hearthline.findings import SMALLEST_GROUP
from hearthline.report.data import Row


def size_classes(sizes: Mapping[int, int]) -> dict[str, int]:
    """Households by size. The largest sizes are pooled, and so is any size that few people have.

    Pooling leaves no hidden class to be worked out from the total.
    """
    classes: list[list[int]] = []

    def is_small(pool: list[int]) -> bool:
        return sum(size * sizes[size] for size in pool) < SMALLEST_GROUP

    for size in sorted(sizes):
        if classes and (is_small(classes[-1]) or classes[-1][0] >= 7):
            classes[-1].append(size)
        else:
            classes.append([size])
    if classes and is_small(classes[-1]):
        rest = classes.pop()
        if classes:
            classes[-1] += rest
    return {
        f"{pool[0]}" + (f"–{pool[-1]}" if pool[1:] else ""): sum(sizes[size] for size in pool)
        for pool in classes
    }


def large_enough(rows: Sequence[Row]) -> list[Row]:
    """The rows whose `lines` are enough to show."""
    return [row for row in rows if row["lines"] >= SMALLEST_GROUP]


def people(count: int) -> str:
    """A count of people or households, in words if it is small."""
    return f"under {SMALLEST_GROUP}" if 0 < count < SMALLEST_GROUP else f"{count:,}"


def percent(part: float, whole: float, least: int = SMALLEST_GROUP) -> str:
    """A count as a percentage. It is empty if it would give away a count that is too small."""
    if whole < least or 0 < part < least:
        return ""
    return "under 1%" if 0 < part / whole < 0.005 else f"{part / whole:.0%}"


def income_share(share: float | None) -> str:
    """A share of high incomes, within the limits of `hearthline.disclosure`."""
    if share is None:
        return "–"
    share = rounded_share(share)
    return f"{share:.0%}" + {LOWEST_SHARE: " or less", HIGHEST_SHARE: " or more"}.get(share, "")
