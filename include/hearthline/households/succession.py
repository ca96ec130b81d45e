"""Match last month's households to this month's, to decide which ones keep their IDs.

"Homes" are last month's households and "groups" are this month's, each numbered from 0.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.lookups import positions
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import NO_DATE, Int32s
from hearthline.people.persons import Handovers

Ints = NDArray[np.int64]
NONE = -1
LAST = np.iinfo(np.int64).max
ROW_BITS = (1 << 30) - 1  # of a rank by `seniority`


@dataclass(frozen=True)
class Succession:
    """Rows are those of this month's lines, and old rows those of last month's."""

    group: Ints  # of each row
    head: Ints  # each group's head, as a row
    home: Ints  # of each old row
    sample: Ints  # an old row of each home
    old_head: Ints  # each home's head, as an old row; NONE if it was erased
    row: Ints  # each old row's line this month, or the new number that replaces it, or NONE
    person: Ints  # the same, or else another line of its person; NONE if they have gone
    renumbered: NDArray[np.bool_]  # whether an old row's `person` is its new number
    reissued: NDArray[np.bool_]  # whether an old row's number is now someone else's
    flow_home: Ints  # with `flow_group`: every home and group that share a person
    flow_group: Ints
    destination: Ints  # the group with most of each home's people; NONE if none remain
    keeps: Ints  # the home whose ID each group carries on, or NONE
    succeeds: Ints  # the ended home whose lineage each group with a new ID takes, or NONE


def seniority(
    activated_on: pa.ChunkedArray,
    inherited: Int32s | int = NO_DATE,
    was_head: NDArray | bool = False,
) -> Ints:
    """A rank for each of some lines in byte order. The least in a household is its head's.

    A line counts from the activation that it `inherited` from its person's former numbers, if that
    is no later. Its spelling then decides no tie: it wins if it `was_head`, and otherwise loses.
    """
    days = activated_on.cast(pa.int32()).fill_null(NO_DATE).to_numpy()
    tie = np.where((inherited <= days) & (inherited != NO_DATE), np.where(was_head, 0, 2), 1)
    return (np.minimum(days, inherited).astype(np.int64) << 32) + (tie << 30) + np.arange(len(days))


def follow(
    current: pa.Table, previous: pa.Table, handovers: Handovers, min_jaccard: float
) -> Succession:
    (home, homes), (group, groups), number = side_by_side(
        lambda: _codes(previous["household_id"]),
        lambda: _codes(current["household"]),
        lambda: positions(previous["key"], current["key"]),
    )
    reissued = at(current["recycled"].to_numpy(), number, False)
    row = np.where(reissued, NONE, number).astype(np.int64)
    given_up = np.flatnonzero((row == NONE) & (handovers.heir != NONE))
    person, renumbered = row.copy(), np.zeros(len(row), bool)
    person[given_up], renumbered[given_up] = (
        handovers.heir[given_up],
        handovers.renumbered[given_up],
    )
    # A line that is new this month takes the place of one old line. One that was here has its own.
    was_here = np.isin(person[given_up], row, kind="table")
    heirs, first = np.unique(person[given_up[~was_here]], return_index=True)
    row[given_up[~was_here][first]] = heirs
    renumbered[given_up[~was_here]] = True
    renumbered &= person != number  # a stated person whose own number was activated again

    heads = np.flatnonzero(previous["is_head"].to_numpy())
    old_head = scatter(home[heads], heads, homes)
    was_head = np.isin(np.arange(len(current)), person[heads], kind="table")
    rank = seniority(current["activated_on"], handovers.activated_on, was_head)
    head = _least(group, rank, groups) & ROW_BITS

    # A flow is the people that one home and one group have in common.
    stayed = np.flatnonzero(row != NONE)
    flows, flow, shared = np.unique(
        home[stayed] * groups + group[row[stayed]], return_inverse=True, return_counts=True
    )
    source, target = np.divmod(flows, max(groups, 1))
    union = np.bincount(home[stayed])[source] + np.bincount(group)[target] - shared

    head_row = at(person, old_head, NONE)[source]
    claims = np.flatnonzero((at(group, head_row, NONE) == target) & (shared / union >= min_jaccard))
    claims = claims[_is_least(target[claims], rank[head_row[claims]], groups)]
    keeps = scatter(target[claims], source[claims], groups)
    lives_on = scatter(source[claims], target[claims], homes) != NONE

    eldest = _least(flow, rank[row[stayed]], len(flows))
    main_out = _largest(source, shared, eldest, homes)
    main_in = _largest(target, shared, eldest, groups)
    heirs = main_out & main_in & ~lives_on[source] & (keeps[target] == NONE)
    return Succession(
        group=group,
        head=head,
        home=home,
        sample=_least(home, np.arange(len(home)), homes),
        old_head=old_head,
        row=row,
        person=person,
        renumbered=renumbered,
        reissued=reissued,
        flow_home=source,
        flow_group=target,
        destination=scatter(source[main_out], target[main_out], homes),
        keeps=keeps,
        succeeds=scatter(target[heirs], source[heirs], groups),
    )


def at(values: NDArray, index: NDArray[np.integer], missing: object) -> NDArray:
    """`values[index]`, with `missing` where the index is NONE."""
    return np.append(values, np.array([missing], values.dtype))[index]


def scatter(index: Ints, values: Ints, count: int) -> Ints:
    """`count` entries, with `values` at `index` and NONE elsewhere."""
    result = np.full(count, NONE)
    result[index] = values
    return result


def take(
    column: pa.Array | pa.ChunkedArray, index: NDArray[np.integer]
) -> pa.Array | pa.ChunkedArray:
    """`column[index]`, with null where the index is NONE."""
    return column.take(pa.array(index, mask=index == NONE))


def _codes(labels: pa.ChunkedArray) -> tuple[Ints, int]:
    encoded = labels.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)


def _least(owner: Ints, values: Ints, owners: int) -> Ints:
    least = np.full(owners, LAST)
    np.minimum.at(least, owner, values)
    return least


def _is_least(owner: Ints, values: Ints, owners: int) -> NDArray[np.bool_]:
    return values == _least(owner, values, owners)[owner]


def _largest(owner: Ints, size: Ints, eldest: Ints, owners: int) -> NDArray[np.bool_]:
    """Each owner's largest flow. Among equals, the one with the eldest line."""
    return _is_least(owner, np.where(_is_least(owner, -size, owners), eldest, LAST), owners)
