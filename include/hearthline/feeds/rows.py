"""What each feed's fields mean: one function a feed, giving the columns of its schema."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.feeds import lines, time_fields
from hearthline.feeds.cells import FILTERED, KEPT, Cells
from hearthline.feeds.keys import line_keys
from hearthline.feeds.passed_columns import passed_column
from hearthline.feeds.pseudonyms import person_keys
from hearthline.feeds.schemas import PERSON, place_names
from hearthline.feeds.texts import mask, present, without

Columns = dict[str, Any]

_VOICE, _SMS, _MISSED = 0, 1, 2
KINDS = {
    "voice": _VOICE,
    "call": _VOICE,
    "sms": _SMS,
    "text": _SMS,
    "mms": _SMS,
    "missed": _MISSED,
}
_OUT, _IN = 1, 2
DIRECTIONS = {"out": _OUT, "outgoing": _OUT, "in": _IN, "incoming": _IN}
_MACHINES = dict.fromkeys(["machine", "m2m", "iot"], 1)
_LIFTED = dict.fromkeys(["lifted", "true", "t", "yes", "y", "1"], 1)
_RELATIONS = {"together": 1, "apart": 2}


def _cdr(cells: Cells) -> Columns:
    at = time_fields.moment(cells, "started_at")
    kind = cells.word("kind", KINDS)
    seconds = pc.round(cells.number("duration_s", 0, 2**31 - 1)).cast(pa.int32())
    antenna, callee_antenna = _place(cells), lines.place(cells, "callee_antenna")
    if cells.has("direction"):
        direction = cells.word("direction", DIRECTIONS)
        cells.reject(direction == 0, "direction is empty")
        incoming = direction == _IN
        # A leg's antenna is its owner's, unless the file has a column for each party's.
        if not cells.has("callee_antenna"):
            antenna, callee_antenna = without(antenna, incoming), without(antenna, ~incoming)
    else:
        incoming = present(callee_antenna) & ~present(antenna)

    names = ("line", "other") if cells.has("other") else ("caller", "callee")
    first, second = (lines.parties(cells, name) for name in names)
    # In the callee's leg, the owner's `line` is the callee.
    swap = incoming & cells.has("other")
    pairs = list(zip(first, second, strict=True))
    caller, odd_caller, no_caller = (np.where(swap, b, a) for a, b in pairs)
    callee, odd_callee, no_callee = (np.where(swap, a, b) for a, b in pairs)
    # Only the callee's own record can lack the caller: the number was withheld.
    cells.reject(no_caller & ~incoming, "caller is empty")
    cells.reject(no_callee, "callee is empty")
    cells.reject(odd_caller & odd_callee, "neither party is a line")
    return {
        "caller": caller,
        "callee": callee,
        "at": at,
        "sms": kind == _SMS,
        "seconds": pc.if_else(
            kind == _MISSED, pa.scalar(0, pa.int32()), without(seconds, kind == _SMS)
        ),
        "antenna": antenna,
        "callee_antenna": callee_antenna,
        "incoming": incoming,
        "service": odd_caller | odd_callee,
    }


def _place(cells: Cells) -> pa.Array:
    """The antenna, or else the name that its coordinates give. 0,0 is no place."""
    antenna = lines.place(cells, "antenna")
    if not (antenna.null_count and cells.has("latitude") and cells.has("longitude")):
        return antenna
    latitude, longitude = _degrees(cells)
    nowhere = mask(pc.equal(latitude, 0)) & mask(pc.equal(longitude, 0))
    return pc.coalesce(antenna, place_names(without(latitude, nowhere), longitude))


def _degrees(cells: Cells) -> tuple[pa.Array, pa.Array]:
    return cells.number("latitude", -90, 90), cells.number("longitude", -180, 180)


def _locations(cells: Cells) -> Columns:
    return {
        "key": lines.keys(cells, "line"),
        "at": time_fields.moment(cells, "observed_at"),
        "antenna": cells.require("antenna", _place(cells)),
    }


def _subscribers(cells: Cells) -> Columns:
    line = lines.stored_lines(cells)
    activated_on = time_fields.day(cells, "activated_on")
    # Billing systems write dates like 1900-01-01 or 9999-12-31 when they have none.
    activated_on[
        (activated_on < np.datetime64("1970-01-02")) | (activated_on > np.datetime64("2200"))
    ] = None
    passed = cells.plan.settings.pass_through
    return {
        "key": line_keys(line),
        "line": line,
        "account": lines.masked(cells, "account", cells.identifier("account")),
        "activated_on": activated_on,
        "address": lines.masked(cells, "address", cells.identifier("address")),
        "machine": cells.word("line_type", _MACHINES, other=0) == 1,
        PERSON: person_keys(cells.identifier("person"), cells.plan.settings),
    } | {name: passed_column(cells, name, line) for name in passed}


def _bank(cells: Cells) -> Columns:
    keys = lines.keys(cells, "line")
    days = time_fields.day(cells, "income_month")
    months = days.astype("datetime64[M]")
    wild = (months < np.datetime64("1990")) | (months > np.datetime64("2100"))
    cells.reject(wild, "income_month is out of range")
    months[np.isnat(months)] = np.datetime64(cells.plan.month or "2000-01", "M")
    for column, month in enumerate(cells.plan.shape.income_months):
        rows = cells.income_columns == column
        months[rows] = months[rows] - month if isinstance(month, int) else np.datetime64(month, "M")
    client = cells.identifier("client")
    if cells.has("client"):
        # Mixed with the line, the digest tells its clients apart and links them to nothing else.
        mixed = pc.binary_join_element_wise(pa.array(keys).cast(pa.string()), client, ":")
        client = pa.array(line_keys(mixed), mask=~present(client)).cast(pa.string())
    age = cells.number("age", -np.inf, np.inf)
    return {
        "key": keys,
        "client": client,
        "day": days,  # not stored: it tells a week's pay from a row sent twice
        "income_month": months.astype("datetime64[D]"),
        "income": cells.require("income", cells.number("income", -1e15, 1e15)),
        "age": without(age, mask(pc.or_(pc.less(age, 1), pc.greater(age, 120)))),
    }


def _antennas(cells: Cells) -> Columns:
    latitude, longitude = _degrees(cells)
    # Inventories list antennas whose place is not known. Those tell nothing, and are no fault.
    cells.status[(cells.status == KEPT) & ~present(latitude) & ~present(longitude)] = FILTERED
    return {
        "antenna": cells.require("antenna", lines.place(cells, "antenna")),
        "latitude": cells.require("latitude", latitude),
        "longitude": cells.require("longitude", longitude),
        "site": lines.place(cells, "site"),
        "area": lines.place(cells, "area"),
    }


def _known_households(cells: Cells) -> Columns:
    household = cells.require("household", cells.identifier("household"))
    return {
        "key": lines.keys(cells, "line"),
        "household": lines.masked(cells, "household", household),
    }


def _opt_out(cells: Cells) -> Columns:
    # An unknown word leaves the line opted out; rejecting the row would let it in.
    return {"key": lines.keys(cells, "line"), "lifted": cells.word("lifted", _LIFTED, other=0) == 1}


def _corrections(cells: Cells) -> Columns:
    key_a, key_b = lines.keys(cells, "line_a"), lines.keys(cells, "line_b")
    relation = cells.word("relation", _RELATIONS)
    cells.reject(relation == 0, "relation is empty")
    cells.reject(key_a == key_b, "line_a and line_b are the same line")
    return {"key_a": key_a, "key_b": key_b, "together": relation == _RELATIONS["together"]}


COLUMNS: dict[str, Callable[[Cells], Columns]] = {
    "cdr": _cdr,
    "locations": _locations,
    "subscribers": _subscribers,
    "bank": _bank,
    "antennas": _antennas,
    "known_households": _known_households,
    "opt_out": _opt_out,
    "corrections": _corrections,
}
