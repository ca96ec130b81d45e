"""A block's date and time fields, as the subscribers' local time."""

from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds import times
from hearthline.feeds.cells import FILTERED, Cells
from hearthline.feeds.texts import matching, present
from hearthline.months import add_months

_EARLIEST, _LATEST = (times.seconds_of(date(year, 1, 1)) for year in (1990, 2100))
_TIME_CURES = "`date_order`, `time_format` or `sql` in a layout can say how it is written"


def moment(cells: Cells, name: str) -> pa.Array:
    """The local time of an event. Under `month_only`, other months' rows are filtered."""
    found = _times(cells, name, of_events=True)
    if cells.plan.layout.times_in:
        found = found.written_in(cells.plan.layout.times_in)
    seconds = _local(cells, name, found)
    known = (seconds >= _EARLIEST) & (seconds < _LATEST)
    cells.reject(np.isnan(seconds), f"{name} is empty")
    cells.reject(~known, f"{name} is out of range; {_TIME_CURES}")
    if cells.first and known.any() and _lacks_a_clock(cells, name, seconds[known]):
        raise Refusal(
            f"{cells.name}: {name} has dates without a time of day. If another column has "
            f'it, write columns.{name} = ["DATE", "TIME"] in a layout in hearthline.toml.'
        )
    if cells.plan.layout.month_only and cells.plan.month:
        start, end = (times.seconds_of(add_months(cells.plan.month, step)) for step in (0, 1))
        cells.status[known & ((seconds < start) | (seconds >= end))] = FILTERED
    return pa.array(np.where(known, seconds, 0).astype("datetime64[s]"))


def day(cells: Cells, name: str) -> np.ndarray:
    """Dates, NaT if empty. A time at midnight stands for its date, so its offset is ignored."""
    found = _times(cells, name)
    offsets = np.where(found.seconds % times.DAY == 0, np.nan, found.offsets)
    seconds = _local(cells, name, replace(found, offsets=offsets))
    return seconds.astype("datetime64[s]").astype("datetime64[D]")


def _local(cells: Cells, name: str, found: times.Times) -> np.ndarray:
    if np.isnan(found.offsets + found.seconds).all():
        return found.seconds
    if not cells.plan.settings.timezone:
        raise Refusal(
            f"{cells.name}: {name} has offsets or times in UTC, which need the "
            "subscribers' zone. Set HEARTHLINE_TIMEZONE, for example to Europe/Madrid."
        )
    return found.local(cells.plan.settings.timezone)


def _lacks_a_clock(cells: Cells, name: str, seconds: np.ndarray) -> bool:
    if len(seconds) < 10 or (seconds % times.DAY).any():
        return False
    return not matching(cells.text(name), r".*:.*|\d{9,}.*|\d{8}.\d+").any()


def _times(cells: Cells, name: str, of_events: bool = False) -> times.Times:
    typed, layout = cells.typed(name), cells.plan.layout
    if typed is not None and (pa.types.is_timestamp(typed.type) or pa.types.is_date(typed.type)):
        return times.Times.of(typed)
    texts = cells.text(name)
    if layout.time_format:
        found = times.parse_with_format(texts, layout.time_format)
    elif iso := times.parse_iso(texts):
        found = iso
    else:
        found = times.parse_any(texts, _day_first(cells, name, texts))
        if of_events and cells.first and not layout.month_only:
            _refuse_other_years(cells, name, found.seconds)
    unread = present(texts) & np.isnan(found.seconds)
    cells.reject(unread, f"{name} is not a date or time; {_TIME_CURES}")
    return found


def _day_first(cells: Cells, name: str, texts: pa.Array) -> bool:
    """As the layout says, or else as the whole feed shows, or else as this file does."""
    if order := cells.plan.layout.date_order:
        return order == "day_first"
    if (settled := cells.conventions.get(name, cells.plan.extract.day_first)) is not None:
        return bool(settled)
    dates = times.in_either_order(texts)
    if all(times.parse_date(text, True) == times.parse_date(text, False) for text in dates):
        return True
    day_first = times.is_day_first(dates, cells.plan.month, recent=name != "activated_on")
    if day_first is None:
        raise cells.refusal(
            f"{name} has dates like 01/02/2026, and nothing shows which part is the month",
            'date_order = "day_first" or "month_first"',
        )
    cells.conventions[name] = day_first
    return day_first


def _refuse_other_years(cells: Cells, name: str, seconds: np.ndarray) -> None:
    """`26/01/31`, or seconds since 1960, read as real times, but years from the right ones."""
    if not cells.plan.month:
        return
    far = np.abs(seconds - times.seconds_of(cells.plan.month)) > 360 * times.DAY
    if far.sum() > len(far) / 2:
        raise Refusal(
            f"{cells.name}: most of {name} reads as a year or more from the month. "
            'If the file is of this month, set `time_format`, like "%y/%m/%d %H:%M:%S", or '
            f"`sql.{name}` in its layout in hearthline.toml."
        )
