"""Columns of times, as seconds on some clock since 1970. A time that cannot be read is NaN."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds.dates import SERIAL_ZERO, parse_date
from hearthline.feeds.texts import map_distinct, mask, matching
from hearthline.months import add_months

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_NUMERIC = r"\d{5}[.,]\d+|\d{9,10}([.,]\d+)?|1\d{12}(\.0+)?|1\d{15}|1\d{18}|\d\.\d+[eE]\+?\d+"
_COMPACT = r"^((?:19|20)\d{6})[T _]?(\d\d)(\d\d)(\d\d)?($|[.Z+ -])"
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>.+?)(?:(?:[T_:-]|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)?(?:[.,]\d+)?)? ?(?P<rest>[^\d:].*)?)?$"
)
_HALF_DAY_AND_OFFSET = (
    r"^(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>z|utc|gmt)? ?"
    r"(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?$"
)


@dataclass(frozen=True)
class Times:
    """Seconds as written, and the offset from UTC that came with each: NaN if none did."""

    seconds: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, stamps: pa.Array) -> "Times":
        if pa.types.is_date(stamps.type):
            stamps = stamps.cast(pa.timestamp("s"))
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[stamps.type.unit]
        seconds = _floats(pc.divide(stamps.cast(pa.int64()), per_second))
        return cls(seconds, np.full(len(stamps), 0.0 if stamps.type.tz else np.nan))

    def written_in(self, zone: str) -> "Times":
        """Give the times without an offset that of a zone."""
        offsets = np.where(
            np.isnan(self.offsets), _offsets(self.seconds, zone, False), self.offsets
        )
        return replace(self, offsets=offsets)

    def local(self, zone: str) -> np.ndarray:
        utc = self.seconds - self.offsets
        return np.where(np.isnan(self.offsets), self.seconds, utc + _offsets(utc, zone, True))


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


def parse_both_ways(texts: pa.Array) -> tuple[Times, Times]:
    """Times in any spelling, read with the day first and with the month first."""
    numeric = matching(texts, _NUMERIC)
    counts = pc.replace_substring(pc.if_else(numeric, texts, None), ",", ".").cast(pa.float64())
    counted = _from_counts(_floats(counts))
    texts = pc.if_else(numeric, None, texts)
    if not pc.all(pc.match_substring(texts, ":")).as_py():
        texts = pc.replace_substring_regex(texts, _COMPACT, r"\1 \2:\3:\4\5")
    dates, *clock = pc.extract_regex(texts, _DATE_AND_CLOCK).flatten()
    since_midnight, offsets = _clock(*clock)
    offsets = np.where(numeric, counted.offsets, offsets)

    def read(day_first: bool) -> Times:
        days = map_distinct(dates, lambda text: parse_date(text, day_first), pa.date32())
        seconds = _floats(days.cast(pa.int32())) * DAY + since_midnight
        return Times(np.where(numeric, counted.seconds, seconds), offsets)

    return read(True), read(False)


def is_day_first(day_first: Times, month_first: Times, month: date, recent: bool) -> bool | None:
    """Choose the reading that gives more dates, or else dates nearer the delivery's month.

    Only `recent` times are expected to lie in or just before that month.
    """
    start, end, half_year = (seconds_of(add_months(month, step)) for step in (0, 1, -6))
    spans = [(-np.inf, np.inf), (start, end), (half_year, end)]
    for low, high in spans if recent else [spans[0], (-np.inf, end + 7 * DAY)]:
        first, second = (
            np.count_nonzero((times.seconds >= low) & (times.seconds < high))
            for times in (day_first, month_first)
        )
        if abs(first - second) > len(day_first.seconds) / 100:
            return bool(first > second)
    return None


def _from_counts(counts: np.ndarray) -> Times:
    """Spreadsheets' days, and seconds to nanoseconds since 1970, told apart by their size."""
    serial = counts < 1e5
    units = np.select([counts > 1e17, counts > 1e14, counts > 1e11], [1e9, 1e6, 1e3], 1)
    seconds = np.where(serial, np.round(counts * DAY) + seconds_of(SERIAL_ZERO), counts / units)
    return Times(np.floor(seconds), np.where(serial, np.nan, 0))


def _clock(
    hour: pa.Array, minute: pa.Array, second: pa.Array, rest: pa.Array
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds since midnight, and offsets."""
    hours, minutes, seconds = map(_digits, (hour, minute, second))
    coded = rest.fill_null("").dictionary_encode()
    parts = pc.extract_regex(pc.ascii_lower(coded.dictionary), _HALF_DAY_AND_OFFSET)
    half, utc, sign, offset_hours, offset_minutes = parts.flatten()
    rows = coded.indices.to_numpy()
    offsets = _digits(offset_hours) * 3600 + _digits(offset_minutes) * 60
    offsets[mask(pc.equal(sign, "-"))] *= -1
    offsets[mask(pc.and_(pc.equal(utc, ""), pc.equal(sign, "")))] = np.nan
    am, pm = (mask(pc.equal(half, letter))[rows] for letter in "ap")
    hours = np.where((am | pm) & (hours <= 12), hours % 12 + 12 * pm, hours)
    total = hours * 3600 + minutes * 60 + seconds
    valid = mask(parts.is_valid())[rows] & (total <= DAY) & (minutes < 60) & (seconds <= 60)
    return np.where(valid, total, np.nan), offsets[rows]


def _digits(texts: pa.Array) -> np.ndarray:
    return _floats(pc.ascii_lpad(texts, 1, "0").cast(pa.int8()))


def _floats(numbers: pa.Array) -> np.ndarray:
    return numbers.to_numpy(zero_copy_only=False).astype(np.float64)


def _offsets(seconds: np.ndarray, name: str, from_utc: bool) -> np.ndarray:
    """A zone's offset at each time. Clocks change only on the quarter-hour."""
    zone = ZoneInfo(name)

    def offset(quarter: float) -> float:
        moment = (_EPOCH + timedelta(seconds=quarter * 900)).replace(tzinfo=zone)
        change = (zone.fromutc(moment) if from_utc else moment).utcoffset()
        return change.total_seconds() if change else 0

    quarters = np.floor(np.clip(np.nan_to_num(seconds), 0, 2**32) / 900)
    return _floats(map_distinct(pa.array(quarters), offset, pa.float64()))
