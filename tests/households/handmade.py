"""Small windows written out by hand, over the 90 days of January to March 2026."""

from dataclasses import fields
from datetime import date

import numpy as np

from hearthline.graph.window import NO_DATE, Antennas, Lines, Pairs, Places, Window
from hearthline.households.presence import day_mask

ALWAYS = range(1, 91)


def handmade(lines, calls=None, nights=None, accounts=None, addresses=None):
    """`calls` maps (caller, callee) to a count, and `nights` maps (line, antenna) to its days."""
    calls, nights = calls or {}, dict(sorted((nights or {}).items()))
    ends = sorted({tuple(sorted(pair)) for pair in calls})
    columns = {field.name: [0] * len(ends) for field in fields(Pairs)} | {
        "a": [a for a, _ in ends],
        "b": [b for _, b in ends],
        "calls_ab": [calls.get((a, b), 0) for a, b in ends],
        "calls_ba": [calls.get((b, a), 0) for a, b in ends],
    }
    line, antenna = np.array(list(nights), np.int32).reshape(-1, 2).T.copy()
    masks = np.array([day_mask(days) for days in nights.values()], np.uint64).reshape(-1, 2)
    names = [f"A{number}" for number in range(antenna.max(initial=-1) + 1)]

    def codes(given):
        return np.array(given or [-1] * lines, np.int32)

    return Window(
        Lines(
            np.arange(lines, dtype=np.uint64),
            codes(accounts),
            codes(addresses),
            np.full(lines, NO_DATE, np.int32),
        ),
        Pairs(**{name: np.array(values, np.int32) for name, values in columns.items()}),
        Places(np.searchsorted(line, np.arange(lines + 1)), antenna, masks, 0 * masks, 0 * masks),
        Antennas(names, *np.full((2, len(names)), np.nan)),
        nodes=max([lines, *(b + 1 for _, b in ends)]),
        day_zero=date(2025, 12, 31),
        month_starts=(1, 32, 60),
        last_day=90,
    )


def both_ways(*pairs, count=20):
    return {ends: count for pair in pairs for ends in (pair, pair[::-1])}


def asleep_at(*antennas):
    """Line `i` spends every night at `antennas[i]`."""
    return dict.fromkeys(enumerate(antennas), ALWAYS)
