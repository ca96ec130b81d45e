"""Files' names without the lines and phone numbers in them, since names are stored and shown."""

import re
from collections.abc import Iterable

HIDDEN = "\0"  # stands in a name for what the mark is to replace
_DATE = r"20[1-3]\d[-_.]?(?:0[1-9]|1[0-2])"
_STAMP = rf"(?<![\d+]){_DATE}(?:[-_.]?[0-3]\d(?:[-T]?[0-2]\d(?:[-.:]?[0-5]\d){{0,2}})?)?(?!\d)"
_HASH = (
    r"(?<![0-9A-Za-z])(?:(?=\d*[a-fA-F])(?=[a-fA-F]*\d)[0-9a-fA-F]{8,}"
    r"|(?=[A-Za-z]*\d)[0-9A-Za-z]{22,})(?![0-9A-Za-z])|[0-9a-fA-F]{16,}"
)
_NUMBER = r"\+\(?\d(?:[ ()._-]{0,2}\d){6,}|\(?\d(?:[ ().-]{0,2}\d){6,}"
_PARTS = re.compile(rf"{_HASH}|(?P<stamp>{_STAMP})|{_NUMBER}")


def hide_lines(name: str, mark: str = "(hidden)", lines: Iterable[str] = ()) -> str:
    """Put a mark in place of the given lines, and of what may be a hash or a phone number.

    Dates and times stay: `cdr_20260301_442079460123.csv` becomes `cdr_20260301_(hidden).csv`.
    """
    for line in sorted({line for line in lines if line and line in name}, key=len, reverse=True):
        name = re.sub(rf"(?<![0-9A-Za-z])\+?{re.escape(line)}(?![0-9A-Za-z])", HIDDEN, name)
    name = _PARTS.sub(lambda found: found["stamp"] or HIDDEN, name)
    # A name that is not UTF-8 could not be stored.
    return re.sub(rf"{HIDDEN}(\W?{HIDDEN})*|[\ud800-\udfff]+", mark, name)
