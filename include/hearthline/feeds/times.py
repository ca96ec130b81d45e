"""Parse dates and times in many formats. Each distinct date and clock time is parsed once."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.texts import floats, map_distinct, matching, without
from hearthline.months import add_months

DAY = 86_400
# A date whose day and month can be told apart only by other dates, like 02/03/2026.
EITHER_ORDER = re.compile(r"\W*(?:[A-Za-z]{3,9},? )?\d\d?[-./ ]+\d\d?[-./ ]+\d\d(\d\d)?(?!\d)")
_EPOCH = datetime(1970, 1, 1)
_SERIAL_ZERO = date(1899, 12, 30)  # spreadsheets count days from here
_DATE_FORMATS = {
    r"\d{4}-\d\d?-\d\d?": ["%Y-%m-%d"],
    r"\d{8}": ["%Y%m%d"],
    r"\d\d?-\d\d?-(\d\d|\d{4})": ["{}-%Y", "{}-%y"],
    r"\d{4}-\d\d?|\d\d?-\d{4}": ["%Y-%m", "%m-%Y"],
    r"(19|20)\d{4}": ["%Y%m"],
    r".*[a-z].*": ["%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%Y", "%Y-%b", "%b-%y"],
}
_COUNT = r"\d{5}[.,]\d+|\d{9,10}([.,]\d+)?|1\d{12}(\.0+)?|1\d{15}|1\d{18}|\d\.\d+[eE]\+?\d+"
_COMPACT = r"^((?:19|20)\d{6})[T _]?(\d\d)(\d\d)(\d\d)?($|[.Z+ -])"
_YEAR_LAST = r"^([A-Za-z].*) (\d\d?:.*) (\d{4})$"  # C's ctime: Thu Jan 01 00:12:06 2026
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>.+?)(?:(?:[T_:-]|,? +)(?P<clock>\d\d?(?::\d\d|\.\d\d\.\d\d))"
    r"(?::(?P<second>\d\d)?)?(?:[.,]\d+)? ?(?P<rest>[^\d:].*)?)?$"
)
_HALF_DAY_AND_OFFSET = re.compile(
    r"(?:([ap])\.? ?m\.?)? ?(z|utc|gmt)? ?(?:([+-])([01]?\d)(?::?([0-5]\d))?)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Times:
    """Seconds since 1970 as written, and each one's offset from UTC. NaN is none."""

    seconds: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, stamps: pa.Array) -> "Times":
        if pa.types.is_date(stamps.type):
            stamps = stamps.cast(pa.timestamp("s"))
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[stamps.type.unit]
        seconds = floats(pc.divide(stamps.cast(pa.int64()), per_second))
        return cls(seconds, np.full(len(stamps), 0.0 if stamps.type.tz else np.nan))

    def written_in(self, zone: str) -> "Times":
        """Give the times without an offset that of a zone."""
        zones = _offsets(self.seconds, zone, from_utc=False)
        return Times(self.seconds, np.where(np.isnan(self.offsets), zones, self.offsets))

    def local(self, zone: str) -> np.ndarray:
        utc = self.seconds - self.offsets
        return np.where(np.isnan(utc), self.seconds, utc + _offsets(utc, zone, from_utc=True))


def parse_any(texts: pa.Array, day_first: bool) -> Times:
    """Times in any spelling, which may differ from row to row."""
    counted = matching(texts, _COUNT)
    counts = floats(pc.replace_substring(without(texts, ~counted), ",", ".").cast(pa.float64()))
    texts = without(texts, counted)
    if not pc.all(pc.match_substring(texts, ":")).as_py():
        texts = pc.replace_substring_regex(texts, _COMPACT, r"\1 \2:\3:\4\5")
    if _any_starts_with_a_word(texts):
        texts = pc.replace_substring_regex(texts, _YEAR_LAST, r"\1 \3 \2")
    dates, clock, second, rest = pc.extract_regex(texts, _DATE_AND_CLOCK).flatten()
    days = map_distinct(dates, partial(parse_date, day_first=day_first), pa.date32())
    clocks = _each(clock, _seconds_of_clock) + _each(second, _seconds_of_minute)
    half = _each(rest, lambda text: _half_day_and_offset(text)[0])
    offsets = _each(rest, lambda text: _half_day_and_offset(text)[1])
    clocks = np.where((half < 0) | (clocks >= 13 * 3600), clocks, clocks % (DAY / 2) + half)
    clocks[np.isnan(half) | (clocks > DAY)] = np.nan
    # Spreadsheets' days, and seconds to nanoseconds since 1970, are told apart by their size.
    serial, since_1970 = counts < 1e5, counts >= 1e5
    units = np.select([counts > 1e17, counts > 1e14, counts > 1e11], [1e9, 1e6, 1e3], 1)
    sized = [np.round(counts * DAY) + seconds_of(_SERIAL_ZERO), np.floor(counts / units)]
    seconds = np.select([serial, since_1970], sized, floats(days.cast(pa.int32())) * DAY + clocks)
    return Times(seconds, np.where(since_1970, 0, offsets))


def in_either_order(texts: pa.Array) -> Counter[str]:
    """How often each date like 02/03/2026 or 13/03/2026 comes."""
    # Cutting off most of the clock leaves few distinct texts to look at.
    starts = pc.utf8_slice_codeunits(texts, 0, 24 if _any_starts_with_a_word(texts) else 13)
    dates: Counter[str] = Counter()
    for each in starts.drop_null().value_counts().to_pylist():
        if found := EITHER_ORDER.match(each["values"]):
            dates[found[0]] += each["counts"]
    return dates


def _each(values: pa.Array, read: Callable[[Any], float]) -> np.ndarray:
    return floats(map_distinct(values, read, pa.float64()))


def _any_starts_with_a_word(texts: pa.Array) -> bool:
    return bool(pc.any(pc.greater_equal(texts, "A")).as_py())


def seconds_of(day: date) -> int:
    return (day - _EPOCH.date()).days * DAY


def parse_iso(texts: pa.Array) -> Times | None:
    """The quick way, when every time is ISO 8601 and all or none have an offset."""
    for stamp in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:8].cast(stamp)  # a cast that fails still goes through every row
            return Times.of(texts.cast(stamp))
    return None


def parse_with_format(texts: pa.Array, time_format: str) -> Times:
    import pandas as pd

    aware = "%z" in time_format.lower()
    stamps = pd.to_datetime(texts.to_pandas(), format=time_format, errors="coerce", utc=aware)
    return Times.of(pa.array(stamps))


@lru_cache(maxsize=1 << 16)
def parse_date(text: str, day_first: bool) -> date | None:
    """A month alone gives its first day. `day_first` settles only dates like 01/02/2026."""
    if re.fullmatch(r"[1-7]\d{4}", text):
        return _SERIAL_ZERO + timedelta(int(text))
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    text = "-".join(p if p.isdigit() else p[:3] for p in re.findall(r"\d+|[^\W\d_]+", text))
    for form in next((all for like, all in _DATE_FORMATS.items() if re.fullmatch(like, text)), []):
        with suppress(ValueError):
            return datetime.strptime(text, form.format("%d-%m" if day_first else "%m-%d")).date()
    return None


def is_day_first(dates: Counter[str], month: date | None, recent: bool) -> bool | None:
    """Choose the reading that gives more real dates, or else dates nearer the delivery's month.

    Only `recent` dates are expected to lie in or just before that month. A lead of one date in a
    hundred or less may be a typing mistake, and settles nothing.
    """
    spans = [(date.min, date.max)]
    if month:
        end = add_months(month, 1)
        spans += (
            [(month, end), (add_months(month, -6), end)]
            if recent
            else [(date.min, end + timedelta(7))]
        )
    for low, high in spans:
        first, second = (
            sum(n for text, n in dates.items() if low <= (parse_date(text, way) or date.max) < high)
            for way in (True, False)
        )
        if abs(first - second) > dates.total() / 100:
            return first > second
    return None


@lru_cache(maxsize=1 << 17)
def _seconds_of_clock(text: str) -> float:
    hours, minutes, seconds, *_ = [*re.split("[:.]", text or "0"), "", ""]
    whole = int(hours) * 3600 + int(minutes or 0) * 60 + _seconds_of_minute(seconds)
    return whole if int(minutes or 0) < 60 else np.nan


def _seconds_of_minute(text: str) -> float:
    return int(text or 0) if int(text or 0) <= 60 else np.nan


def _half_day_and_offset(text: str) -> tuple[float, float]:
    """For `PM +01:00`, where the half of the day starts (-1 on a 24-hour clock), and the offset."""
    if not (found := _HALF_DAY_AND_OFFSET.fullmatch(text)):
        return np.nan, np.nan
    half, utc, sign, hours, minutes = found.groups("")
    offset = (int(hours or 0) * 3600 + int(minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return {"": -1, "a": 0, "p": DAY / 2}[half.lower()], offset if utc or sign else np.nan


def _offsets(seconds: np.ndarray, name: str, from_utc: bool) -> np.ndarray:
    """A zone's offset at each time. Clocks change only on the quarter-hour."""
    zone = ZoneInfo(name)

    def offset(quarter: float) -> float:
        moment = (_EPOCH + timedelta(seconds=quarter * 900)).replace(tzinfo=zone)
        change = (zone.fromutc(moment) if from_utc else moment).utcoffset()
        return change.total_seconds() if change else 0

    quarters = np.floor(np.clip(np.nan_to_num(seconds), 0, 2**32) / 900)
    return _each(pa.array(quarters), offset)
