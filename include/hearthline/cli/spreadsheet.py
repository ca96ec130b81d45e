"""Escape CSV cells that a spreadsheet would run as formulas (CSV injection)."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]")
_ORDINARY = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?|@\w+|-")  # -5, +4915112345, @ada


def as_text(cell: str) -> str:
    """Return the cell, with a leading apostrophe if it could be a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _ORDINARY.fullmatch(cell) else cell
