"""List the events between last month's households and this month's, such as a line's leaving."""

import numpy as np
import pyarrow as pa

from hearthline.households.succession import NONE, Ints, Succession, at, scatter, take

EVENTS = (
    "formed", "succeeds", "split_from", "joined", "left", "renumbered", "head_changed", "moved",
    "merged_into", "ended",
)  # fmt: skip
REASONS = ("regrouped", "left_network", "new_line", "recycled", "older_line", "renumbered")
REGROUPED, LEFT_NETWORK, NEW_LINE, RECYCLED, OLDER_LINE, RENUMBERED = range(len(REASONS))
SCHEMA = pa.schema(
    dict.fromkeys(
        ("household_id", "event", "line", "other_household_id", "reason", "previous_line"),
        pa.string(),
    )
)


def list_events(
    match: Succession, ids: pa.ChunkedArray, current: pa.Table, previous: pa.Table
) -> pa.Table:
    """Every event, by household and then in the order of `EVENTS`. `ids` are the groups' IDs."""
    old_ids = previous["household_id"].take(match.sample)
    kept, formed = np.flatnonzero(match.keeps != NONE), np.flatnonzero(match.keeps == NONE)
    heirs = np.flatnonzero(match.succeeds != NONE)
    lives_on = scatter(match.keeps[kept], kept, len(old_ids)) != NONE
    has_heir = scatter(match.succeeds[heirs], heirs, len(old_ids)) != NONE
    ended = np.flatnonzero(~lives_on)
    merged = np.flatnonzero(~lives_on & ~has_heir & (match.destination != NONE))
    source, target = match.flow_home, match.flow_group
    split = (match.keeps[target] == NONE) & (
        lives_on[source] | (match.destination[source] != target)
    )

    stayed = np.flatnonzero(match.row != NONE)
    came_from = scatter(match.row[stayed], match.home[stayed], len(current))
    went_to = at(match.group, np.where(match.renumbered, match.person, match.row), NONE)
    renumbered = np.flatnonzero(match.renumbered)
    # A new number also leaves and joins, so that last month's members plus those give this month's.
    is_new_number = np.zeros(len(current), bool)
    is_new_number[match.row[match.renumbered & (match.row != NONE)]] = True
    joined = np.flatnonzero(
        (came_from == NONE) | (came_from != match.keeps[match.group]) | is_new_number
    )
    left = np.flatnonzero((at(match.keeps, went_to, NONE) != match.home) | match.renumbered)

    recycled = current["recycled"].to_numpy()
    why_joined = np.select(
        [is_new_number, came_from != NONE, recycled], [RENUMBERED, REGROUPED, RECYCLED], NEW_LINE
    )
    why_gone = np.where(match.reissued, RECYCLED, LEFT_NETWORK)
    why_left = np.select([match.renumbered, went_to != NONE], [RENUMBERED, REGROUPED], why_gone)
    why_ended = at(
        np.where(match.person != NONE, REGROUPED, why_gone), match.old_head, LEFT_NETWORK
    )
    why_formed = why_joined[match.head]
    why_formed[target] = REGROUPED
    why_formed[heirs] = why_ended[match.succeeds[heirs]]

    new_head = kept[match.head[kept] != match.person[match.old_head[match.keeps[kept]]]]
    moved = kept[current["moved"].to_numpy()[match.head[kept]]]
    regrouped_too = np.where(
        match.keeps[went_to[renumbered]] != match.home[renumbered], match.home[renumbered], NONE
    )

    # Each event's household, line, other household, reason and previous line.
    lines, old_lines = current["line"], previous["line"]
    parts: dict[str, tuple] = {
        "formed": (ids.take(formed), None, None, why_formed[formed]),
        "succeeds": (ids.take(heirs), None, old_ids.take(match.succeeds[heirs]), why_formed[heirs]),
        "split_from": (ids.take(target[split]), None, old_ids.take(source[split]), REGROUPED),
        "joined": (
            ids.take(match.group[joined]),
            lines.take(joined),
            take(old_ids, came_from[joined]),
            why_joined[joined],
        ),
        "left": (
            old_ids.take(match.home[left]),
            old_lines.take(left),
            take(ids, went_to[left]),
            why_left[left],
        ),
        "renumbered": (
            ids.take(went_to[renumbered]),
            lines.take(match.person[renumbered]),
            take(old_ids, regrouped_too),
            NONE,
            old_lines.take(renumbered),
        ),
        "head_changed": (ids.take(new_head), lines.take(match.head[new_head]), None, OLDER_LINE),
        "moved": (ids.take(moved), None, None, NONE),
        "merged_into": (old_ids.take(merged), None, ids.take(match.destination[merged]), REGROUPED),
        "ended": (old_ids.take(ended), None, None, why_ended[ended]),
    }
    events = pa.concat_tables(_rows(event, *parts[event]) for event in EVENTS)
    return events.sort_by("household_id")  # a stable sort


def _rows(
    event: str,
    household: pa.ChunkedArray,
    line: pa.ChunkedArray | None,
    other: pa.ChunkedArray | None,
    reason: Ints | int,
    previous_line: pa.ChunkedArray | None = None,
) -> pa.Table:
    count = len(household)
    line, other, previous_line = (
        pa.nulls(count) if part is None else part for part in (line, other, previous_line)
    )
    reasons = take(pa.array(REASONS), np.full(count, reason))
    return pa.table(
        [household, pa.repeat(event, count), line, other, reasons, previous_line], schema=SCHEMA
    )
