"""Parse numbers with either decimal mark, grouped thousands or a currency."""

import re
import unicodedata
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.texts import map_distinct, matching, present

_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_EITHER_WAY = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"
_FORMATTED = re.compile(
    r"(?P<before>[(+-]?) ?(?:[A-Z]{0,3}[$€£¥₹₦₱]|[A-Z]{3})? ?(?P<sign>-?)"
    r"(?P<digits>[\d.,' ]*\d(?:[eE][+-]?\d+)?) ?(?:[$€£¥₹₦₱°]|[A-Z]{3}|s|secs?|seconds)?"
    r"(?P<after>[)-]?)"
)


def decimal_mark(texts: pa.Array) -> str | None:
    """The mark that most values can only be read with, if any value tells."""
    sample = texts.filter(pc.match_substring_regex(texts, "[.,]"))[:5000]
    telling = sample.filter(~matching(sample, _EITHER_WAY))[:200]
    point, comma = (present(parse_numbers(telling, mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def reads_either_way(texts: pa.Array) -> bool:
    """Whether a value like 1.234 is among them, which is about one or about a thousand."""
    return bool(matching(texts, _EITHER_WAY).any())


def parse_numbers(texts: pa.Array, mark: str) -> pa.Array:
    """Null where the text is no number."""
    swapped = texts
    if mark == ",":
        swapped = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return swapped.cast(pa.float64())
    plain = matching(swapped, _PLAIN)
    others = map_distinct(pc.if_else(plain, None, texts), lambda t: _number(t, mark), pa.float64())
    return pc.coalesce(pc.if_else(plain, swapped, None).cast(pa.float64()), others)


def _number(text: str, mark: str) -> float | None:
    """A number with grouped thousands, a currency or an accountant's sign, or h:mm:ss."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    if clock := re.fullmatch(r"(?:(\d+):)?([0-5]?\d):([0-5]\d)", text):
        return float(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(clock[3]))
    found = _FORMATTED.fullmatch(text)
    if not found or (found["before"] == "(") != (found["after"] == ")"):
        return None
    whole, _, fraction = found["digits"].partition(mark)
    if re.fullmatch(r"[1-9]\d{0,2}([.,' ]\d{2,3})*[.,' ]\d{3}", whole):
        whole = re.sub(r"\D", "", whole)
    digits = f"{whole}.{fraction}" if fraction else whole
    if not re.fullmatch(_PLAIN, digits) or (mark == "," and "." in whole):
        return None
    negative = found["before"] == "-" or found["sign"] or found["after"]
    return -float(digits) if negative else float(digits)
