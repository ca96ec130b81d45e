"""Checks that need all of a feed's files: the order of day and month, and conflicting rows."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.claims import Claim
from hearthline.feeds.extract import Extract
from hearthline.feeds.reader import Reader
from hearthline.feeds.schemas import SCHEMAS
from hearthline.feeds.times import is_day_first
from hearthline.months import parse_month
from hearthline.settings.feeds import ReadingSettings

_PART = re.compile(r"(^|/)(part[-_.]|\d{6}_\d+)[^/]*$")  # as Spark, Dask and Hive name them
_MOST_ROWS = 2_000_000  # of a feed that is looked at here, which bounds the memory
# Chosen, not measured. Clients who share a line give it several rows if no `client` tells them
# apart, but they are a small minority. Weekly or fortnightly pay gives most clients several.
_MOST_REPEATED_LINES, _MOST_REPEATED_CLIENTS = 0.25, 0.05
_FARTHEST_KM = 2  # two surveys of one mast differ by far less
_KM_PER_DEGREE = 111.2


def across_files(folder: Path, claims: list[Claim], settings: ReadingSettings) -> list[Extract]:
    """The claims' extracts, with their feed's order of date. A feed's fault goes to its first."""
    month = None
    with suppress(Refusal):
        month = parse_month(folder.name)

    def readers(some: list[Extract]) -> Iterator[Reader]:
        return (Reader(folder, extract, month, settings) for extract in some)

    extracts = [claim.extract for claim in claims]
    for feed in SCHEMAS:
        places = [at for at, extract in enumerate(extracts) if extract.feed == feed]
        if not places:
            continue
        dated = [extracts[at] for at in places if claims[at].has_dates_in_either_order]
        dated.sort(key=lambda extract: -extract.size)
        day_first = _day_first(readers(dated), month, recent=feed != "subscribers")
        has_rows = any("file_empty" not in extracts[at].faults for at in places)
        for at in places:
            faults = dict(extracts[at].faults)
            # These tools write a part for each of their tasks, whether or not it had any rows.
            if has_rows and _PART.search(claims[at].real_name):
                faults.pop("file_empty", None)
            extracts[at] = extracts[at].model_copy(
                update={"day_first": day_first, "faults": faults}
            )
        faults, files = {}, readers([extracts[at] for at in places])
        if feed == "subscribers":
            faults = _missing_columns({f for at in places for f in claims[at].fields}, settings)
        elif feed == "bank" and not settings.bank_sends_deposits:
            faults = _deposits(_rows(files, pa.schema([*SCHEMAS[feed], ("day", pa.date32())])))
        elif feed == "antennas":
            faults = _two_places(_rows(files, SCHEMAS[feed]))
        extracts[places[0]] = extracts[places[0]].with_faults(faults)
    return extracts


def _day_first(readers: Iterator[Reader], month: date | None, recent: bool) -> bool | None:
    """Read on until days past the 12th settle it. Failing that, the delivery's month may."""
    dates: Counter[str] = Counter()
    for reader in readers:
        for more in reader.dates_in_either_order():
            dates += more
            if (day_first := is_day_first(dates, None, recent)) is not None:
                return day_first
    return is_day_first(dates, month, recent)


def _rows(readers: Iterator[Reader], schema: pa.Schema) -> pa.Table:
    found = schema.empty_table()
    for reader in readers:
        reader.schema = schema
        for batch in reader:
            found = pa.concat_tables([found, batch])
            if len(found) >= _MOST_ROWS:
                return found
    return found


def _missing_columns(fields: set[str], settings: ReadingSettings) -> dict[str, str]:
    missing = ", ".join(name for name in settings.pass_through if name not in fields)
    problem = f"no file of subscribers has {missing}, which `pass_through` names"
    return {"column_missing": problem} if missing and fields else {}


def _deposits(rows: pa.Table) -> dict[str, str]:
    """Rows that are alike in everything are one row sent twice, and count once."""
    whose = ["key", "client", "income_month"]
    distinct = rows.group_by([*whose, "day", "income"], use_threads=False).aggregate([])
    counts = distinct.group_by(whose, use_threads=False).aggregate([([], "count_all")])["count_all"]
    several = int((counts.to_numpy() > 1).sum())
    most = _MOST_REPEATED_LINES if rows["client"].null_count else _MOST_REPEATED_CLIENTS
    if several < 5 or several <= most * len(counts):
        return {}
    return {
        "bank_rows": f"{several:,} of {len(counts):,} clients' months have several rows; if they "
        'are payments to add up, set rows = "deposits" under [feeds.bank]'
    }


def _two_places(rows: pa.Table) -> dict[str, str]:
    ranges = [(name, end) for name in ("latitude", "longitude") for end in ("min", "max")]
    ends = rows.group_by("antenna", use_threads=False).aggregate(ranges)
    south, north, west, east = (ends[f"{name}_{end}"].to_numpy() for name, end in ranges)
    km = _KM_PER_DEGREE * np.hypot(north - south, (east - west) * np.cos(np.radians(south)))
    if not len(far := km[km > _FARTHEST_KM]):
        return {}
    return {
        "antenna_positions": f"{len(far):,} antennas are each listed at places "
        f"about {np.median(far):,.0f} km apart"
    }
