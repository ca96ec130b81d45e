"""Read users' frames as the feeds' files are read, and share their rows out to months."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hearthline.errors import Refusal
from hearthline.feeds.claims import Unrecognised
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import survey
from hearthline.months import add_months, parse_month
from hearthline.notebook import frames
from hearthline.notebook.problems import warn
from hearthline.settings import Settings

# A calendar month with less than this share of the busiest month's calls is no month of its own:
# it holds late records, or the first days of the next month. Chosen: it is about a week's calls.
LEAST_MONTH_SHARE = 0.2
_REQUIRED = ("cdr", "subscribers", "bank")  # by the functions that take them
_KEYS = {"cdr": ("caller", "callee"), "locations": ("key",), "bank": ("key",)}

ByMonth = dict[date | None, pa.Table]  # None stands for a frame that was given without a month


@dataclass(frozen=True)
class Deliveries:
    rows: dict[date, dict[str, pa.Table]]  # for each month in order, each feed's typed rows
    given_lines: pd.Series  # the subscribers' lines, as the user's frames have them
    bare_digits: bool

    def lines_as_given(self, lines: pa.ChunkedArray) -> pd.Series:
        return frames.as_given(lines, self.given_lines, self.bare_digits)


def read_frames(
    feeds: Mapping[str, Any], month: date | str | None, settings: Settings
) -> Deliveries:
    """Each feed is None, a frame, or a frame for each month. `month` is the last to compute."""
    given = {
        feed: _by_month(feed, value)
        for feed, value in feeds.items()
        if value is not None or feed in _REQUIRED
    }
    every_frame = [frame for parts in given.values() for frame in parts.values()]
    bare_digits = not settings.hashes_numbers and any(map(frames.has_numeric_lines, every_frame))

    def read(feed: str, usual_month: date | None) -> ByMonth:
        found = {}
        for key, frame in given[feed].items():
            if len(frame):
                table = frames.as_table(feed, frame, bare_digits, not settings.timezone)
                found[key] = _typed_rows(feed, table, key or usual_month, settings)
        if not found and feed in _REQUIRED:
            raise Refusal(f"{feed} has no rows.")
        return found

    last = None if month is None else _as_month(month)
    typed = {"cdr": read("cdr", last)}
    months = _months_to_compute(typed["cdr"], last)
    typed |= {feed: read(feed, months[-1]) for feed in given if feed != "cdr"}
    _refuse_strangers(typed)
    shared = {feed: _shared_out(feed, parts, months) for feed, parts in typed.items() if parts}
    rows = {each: {feed: parts[each] for feed, parts in shared.items()} for each in months}
    lines = pd.concat(map(frames.line_column, given["subscribers"].values()), ignore_index=True)
    return Deliveries(rows, lines, bare_digits)


def _by_month(feed: str, value: Any) -> dict[date | None, pd.DataFrame]:
    if isinstance(value, Mapping) and all(isinstance(v, pd.DataFrame) for v in value.values()):
        return {_as_month(key): frames.checked(feed, frame) for key, frame in value.items()}
    return {None: frames.checked(feed, value)}


def _as_month(value: Any) -> date:
    return parse_month(f"{value:%Y-%m}" if isinstance(value, date) else str(value))


def _typed_rows(feed: str, table: pa.Table, month: date | None, settings: Settings) -> pa.Table:
    """The table goes through a Parquet file, so that every rule of the feeds applies to it."""
    folder = settings.home / (f"{month:%Y-%m}" if month else "undated")
    folder.mkdir(exist_ok=True)
    path = folder / f"{feed}.parquet"
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)
    try:
        return _read_only_file(feed, folder, month, settings)
    except Unrecognised as error:
        problem = error.files[0].problem
        raise Refusal(f"{feed} {problem}. See docs/feeds.md for each feed's columns.") from None
    finally:
        path.unlink()


def _read_only_file(feed: str, folder: Path, month: date | None, settings: Settings) -> pa.Table:
    extracts = [each for each in survey(folder, settings, required=()) if each.feed == feed]
    if not extracts:
        raise Refusal(f"{feed} has the columns of another feed. Check the order of the arguments.")
    reader = Reader(folder, extracts[0], month, settings)
    rows = pa.concat_tables([reader.schema.empty_table(), *reader])
    for fault in extracts[0].faults.values():
        warn(f"In {feed}, {fault}.")
    if reader.rejected:
        reason = Counter(why for _, why in reader.rejects).most_common(1)[0][0]
        problem = (
            f"{reader.rejected:,} of the {reader.rows_read:,} rows of {feed} cannot be read, "
            f"the first at position {reader.rejects[0][0] - 1:,}. Mostly, {reason}."
        )
        if not len(rows):
            raise Refusal(problem)
        warn(problem)
    return rows


def _months_to_compute(cdr: ByMonth, last: date | None) -> list[date]:
    if None in cdr:
        found, calls = np.unique(_months_of(cdr[None]), return_counts=True)
        full = calls >= LEAST_MONTH_SHARE * calls.max(initial=0)
        months = found[full | (found == np.datetime64(last, "M"))].tolist()
        if months and not last and (later := calls[found > found[full][-1]].sum()):
            warn(
                f"The month is {months[-1]:%Y-%m}, so {later:,} later rows of cdr are left out. "
                "To compute another month, give `month`."
            )
    else:
        months = sorted(month for month in cdr if month)
    if not months or (last and last not in months):
        raise Refusal(f"cdr has no calls or texts{f' in {last:%Y-%m}' if last else ''}.")
    return [month for month in months if month <= (last or month)]


def _months_of(events: pa.Table) -> np.ndarray:
    return events["at"].to_numpy().astype("datetime64[M]")


def _shared_out(feed: str, parts: ByMonth, months: list[date]) -> dict[date, pa.Table]:
    """The rows that each month's delivery would have held."""
    if feed == "subscribers":
        return {month: _subscribers_in(month, parts, month == months[-1]) for month in months}
    rows = pa.concat_tables(parts.values())
    starts = np.array(months, "datetime64[M]")
    if None not in parts:
        keys = np.array(list(parts), "datetime64[M]")
        delivery = np.repeat(np.searchsorted(starts, keys), [len(each) for each in parts.values()])
    elif "at" in rows.column_names:
        delivery = np.minimum(np.searchsorted(starts, _months_of(rows)), len(months) - 1)
    else:
        # Incomes are those of the last month. The other feeds hold from the first month on.
        delivery = np.full(len(rows), len(months) - 1 if feed == "bank" else 0)
    return {month: rows.filter(delivery == at) for at, month in enumerate(months)}


def _subscribers_in(month: date, lists: ByMonth, is_last: bool) -> pa.Table:
    """One list for all months stands for the earlier ones too, less the lines activated later."""
    if None not in lists:
        if month not in lists:
            raise Refusal(f"subscribers has no frame for {month:%Y-%m}, a month of cdr.")
        return lists[month]
    later = pc.greater_equal(lists[None]["activated_on"], add_months(month, 1)).fill_null(False)
    return lists[None] if is_last or pc.all(later).as_py() else lists[None].filter(pc.invert(later))


def _refuse_strangers(typed: dict[str, ByMonth]) -> None:
    subscribers = pa.concat_tables(typed["subscribers"].values())["key"].combine_chunks()
    for feed, names in _KEYS.items():
        columns = [rows[name] for rows in typed.get(feed, {}).values() for name in names]
        if columns and not any(pc.any(pc.is_in(each, subscribers)).as_py() for each in columns):
            raise Refusal(
                f"No line of {feed} is among the subscribers. Write lines the same way in both, "
                'or give identifiers="phone" with a hash_key and a phone_region.'
            )
