"""One date, however it is spelled."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

SERIAL_ZERO = date(1899, 12, 30)  # spreadsheets count days from here

_SPELLINGS = {
    r"\d{4}-\d\d?-\d\d?": ["%Y-%m-%d"],
    r"\d{8}": ["%Y%m%d"],
    r"\d\d?-\d\d?-(\d\d|\d{4})": ["{}-%Y", "{}-%y"],
    r"\d{4}-\d\d?|\d\d?-\d{4}": ["%Y-%m", "%m-%Y"],
    r"(19|20)\d{4}": ["%Y%m"],
    r".*[a-z].*": ["%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%Y", "%Y-%b", "%b-%y"],
}


@lru_cache(maxsize=1 << 16)
def parse_date(text: str, day_first: bool) -> date | None:
    """A month alone gives its first day. `day_first` settles only dates like 01/02/2026."""
    if re.fullmatch(r"[1-7]\d{4}", text):
        return SERIAL_ZERO + timedelta(int(text))
    parts = re.findall(r"\d+|[^\W\d_]+", text.lower())
    text = "-".join(part if part.isdigit() else part[:3] for part in parts)
    spellings = next((all for form, all in _SPELLINGS.items() if re.fullmatch(form, text)), [])
    for spelling in spellings:
        with suppress(ValueError):
            return datetime.strptime(
                text, spelling.format("%d-%m" if day_first else "%m-%d")
            ).date()
    return None
