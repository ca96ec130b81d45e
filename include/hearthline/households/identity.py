"""Choose each household's head, and carry its ID over from last month or make a new one."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.graph.lookups import mixed
from hearthline.graph.threads import side_by_side
from hearthline.households import events
from hearthline.households.succession import NONE, at, follow, take
from hearthline.people.persons import Handovers

MOST_FOUNDED = 1200  # a line founds at most one ID a month, so this is a hundred years' worth
SALTS = np.array([0x6865617274686C69, 0x686F757365686F6C], np.uint64)
MEMBERS = pa.schema(
    {
        "key": pa.uint64(),
        "line": pa.string(),
        "activated_on": pa.date32(),
        "household_id": pa.string(),
        "is_head": pa.bool_(),
        "first_month": pa.date32(),
        "lineage_id": pa.string(),
        "home_antenna": pa.string(),
        "founded": pa.int32(),
    }
)


@dataclass(frozen=True)
class Carried:
    members: pa.Table  # MEMBERS, in the order of the lines given
    events: pa.Table  # none in a first month, which has nothing to differ from
    figures: dict[str, Any]


def carry_ids(
    current: pa.Table,
    previous: pa.Table | None,
    month: date,
    min_jaccard: float,
    handovers: Handovers | None = None,
) -> Carried:
    """Give this month's groups their heads and IDs.

    `current` has a row per subscriber, in byte order of line: key, line, activated_on, household
    (its group), home_antenna and moved (its group's), founded (how many IDs it has ever founded)
    and recycled. `previous` is last month's `members`, less any lines that must not be named.
    `handovers` says which of those passed their place to another line of the same person.
    """
    before = MEMBERS.empty_table() if previous is None else previous.select(MEMBERS.names)
    before = before.cast(MEMBERS)
    handovers = handovers or Handovers.none(len(before), len(current))
    match = follow(current, before, handovers, min_jaccard)
    kept = match.keeps != NONE
    founded = current["founded"].to_numpy().copy()
    founders = match.head[~kept]
    new_ids = _ids(current["key"].to_numpy()[founders], founded[founders])
    fresh = take(new_ids, np.where(kept, NONE, np.cumsum(~kept) - 1))
    founded[founders] += 1
    is_head = np.zeros(len(current), bool)
    is_head[match.head] = True

    def inherit(name: str, home: NDArray[np.int64], otherwise: object) -> pa.ChunkedArray:
        return pc.coalesce(take(before[name], at(match.sample, home, NONE)), otherwise)

    ids = inherit("household_id", match.keeps, fresh)

    def list_members() -> pa.Table:
        lineage = np.where(kept, match.keeps, match.succeeds)
        of_groups = {
            "household_id": ids,
            "first_month": inherit("first_month", match.keeps, month),
            "lineage_id": inherit("lineage_id", lineage, fresh),
        }
        return pa.table(
            {name: current[name] for name in ("key", "line", "activated_on", "home_antenna")}
            | {name: column.take(match.group) for name, column in of_groups.items()}
            | {"is_head": is_head, "founded": founded},
            schema=MEMBERS,
        )

    def list_changes() -> pa.Table:
        if previous is None:
            return events.SCHEMA.empty_table()
        return events.list_events(match, ids, current, before)

    members, changes = side_by_side(list_members, list_changes)
    stayed = match.row != NONE
    carries_on = match.keeps[match.group[match.row[stayed]]]
    counts = pc.value_counts(changes["event"]).to_pylist()
    figures = {
        "lines_compared": int(stayed.sum()),
        "lines_kept_id": int((carries_on == match.home[stayed]).sum()),
        "households_before": len(match.sample),
        "households_kept": int(kept.sum()),
        "events": dict.fromkeys(events.EVENTS, 0) | {c["values"]: c["counts"] for c in counts},
    }
    return Carried(members, changes, figures)


def ids_founded_by(key: int) -> list[str]:
    """Every ID that the line with this key could have founded, in the order it would."""
    return _ids(np.full(MOST_FOUNDED, key, np.uint64), np.arange(MOST_FOUNDED)).to_pylist()


def _ids(key: NDArray[np.uint64], founded: NDArray[np.integer]) -> pa.Array:
    """`H` and 19 hexadecimal digits, from two digests. Changing this would change every ID."""
    digests = [mixed(mixed(key ^ salt) + founded.astype(np.uint64)) for salt in SALTS]
    octets = np.stack(digests, axis=1).astype(">u8").view(np.uint8).reshape(-1, 2, 8)[:, :, :5]
    text = np.frombuffer(bytearray(octets.tobytes().hex(), "ascii"), np.uint8).reshape(-1, 20)
    text[:, 0] = ord("H")
    return pa.array(text.view("S20").ravel(), pa.binary()).cast(pa.string())
