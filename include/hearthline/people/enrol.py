"""Bring last month's register up to date with this month's lines, before anything is inferred."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import at_both_ends
from hearthline.graph.lookups import Words, positions
from hearthline.graph.window import Int32s, Window
from hearthline.people.register import Register, month_number, own_chain
from hearthline.people.traces import days_seen


@dataclass(frozen=True)
class Known:
    """What is known besides the window. Everything is optional."""

    register: Register | None = None  # last month's, without the lines that opted out
    stated: Words | None = None  # per subscriber: the digest of its `person`, or 0
    recycled: NDArray[np.bool_] | None = None  # per subscriber: it has a new holder this month
    apart: Int32s | None = None  # (pairs, 2): subscribers that are known to be different people


def month_of(window: Window) -> int:
    return month_number(window.day_zero + timedelta(window.last_day))


def enrol(window: Window, known: Known) -> Register:
    """A row for each subscriber in node order, then for each former line, and then the older rows.

    A line whose holder changed gets a new row, and its old row stays as `reissued`. The holder
    changed if the number was recycled, or if the feed now gives it another `person`.
    """
    month, lines, former = month_of(window), window.lines, window.former
    count = len(lines)
    key = np.append(lines.key, former.lines.key)
    until = np.append(np.full(count, month), month - former.months_gone).astype(np.int32)
    stated = _stated(window, known)
    if known.register is None:
        before = Register.of_lines(key[:0], month)
        since = np.append(_first_month_seen(window), np.zeros(len(former.node), np.int32))
    else:
        before, since = known.register, np.where(until == month, month, 0).astype(np.int32)
    fresh = Register.of_lines(key, until, since)
    held = np.flatnonzero(~before.reissued)
    row = np.append(held, -1)[positions(key, before.key[held])]

    # A placeholder is no statement, so neither gaining nor losing one is a change of holder.
    both = before + replace(fresh, stated=stated).take(
        np.flatnonzero((stated != 0) & (stated != np.append(before.stated, np.uint64(0))[row]))
    )
    real = np.unique(both.stated[both.statements() >= 0])
    was = np.append(before.stated, np.uint64(0))[row]
    new_holder = (stated != was) & (positions(stated, real) >= 0) & (positions(was, real) >= 0)
    if known.recycled is not None:
        new_holder[:count] |= known.recycled
    fresh.chain[new_holder] = fresh.person[new_holder] = own_chain(key[new_holder], month)
    fresh.since[new_holder] = month

    reissued = before.reissued.copy()
    reissued[row[(row >= 0) & new_holder]] = True
    register = replace(before, reissued=reissued).led_by(fresh)
    listed = slice(len(key))
    register.until[listed] = until
    register.activated_on[listed] = np.append(lines.activated_on, former.lines.activated_on)
    register.stated[listed] = np.where(stated != 0, stated, register.stated[listed])
    return register


def _stated(window: Window, known: Known) -> Words:
    """For subscribers and former lines. Without digests the window's codes serve, for one month."""
    former = window.former.lines
    stated = np.zeros(len(window.lines) + len(former), np.uint64)
    if known.stated is not None:
        stated[: len(known.stated)] = known.stated
    elif window.lines.stated_person is not None:
        stated[: len(window.lines)] = window.lines.stated_person + 1
        if former.stated_person is not None:
            stated[len(window.lines) :] = former.stated_person + 1
    return stated


def _first_month_seen(window: Window) -> Int32s:
    """With no register, a subscriber is as new as its first record. 0 for the window's start."""
    pairs, starts, count = window.pairs, window.month_starts, len(window.lines)
    first, last, _ = days_seen(window.places)
    # A night is named for its evening, so a month's first record may fall on the day before it.
    index = np.where(last < 0, -1, np.searchsorted(starts, first + 1, "right") - 1)
    earlier = pairs.events() - pairs.recent

    def has(events: Int32s) -> NDArray[np.bool_]:
        return at_both_ends(pairs, window.nodes, events)[:count] > 0

    latest = len(starts) - 1
    index = np.where((index < 0) & has(pairs.recent), latest, index)
    index = np.where((index == latest) & has(earlier), latest - 1, index)
    months = [month_number(window.day_zero + timedelta(start)) for start in starts]
    return np.where(index > 0, np.array([*months, 0])[index], 0).astype(np.int32)
