"""Rows as a table of plain text."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Number

_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows with numbers right-aligned. Nothing is wrapped or cut, so an ID can be copied."""
    rows = list(rows)
    numeric = [any(isinstance(row[at], Number) for row in rows) for at in range(len(header))]
    cells = [
        ["" if value is None else str(value).translate(_CONTROLS) for value in row]
        for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        padded = zip(row, widths, numeric, strict=True)
        print("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in padded).rstrip())


def rounded(value: float | None, digits: int = 3) -> Decimal | None:
    return None if value is None else Decimal(f"{value:.{digits}f}")
