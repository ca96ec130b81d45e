"""The published rows of members, households and ties.

The arguments named `members`, `subscribers`, `grouping` and `people` have the lines in one order.
"""

import numpy as np
import pyarrow as pa

from hearthline.graph.groups import pair_keys
from hearthline.graph.lookups import codes, distinct
from hearthline.people.persons import People


def member_rows(
    members: pa.Table,
    subscribers: pa.Table,
    grouping: pa.Table,
    people: People,
    passed_through: list[str],
) -> pa.Table:
    return pa.table(
        {name: members[name] for name in ("line", "household_id", "is_head")}
        | {"confidence": _rounded(grouping["confidence"]), "person_id": people.ids()}
        | {name: subscribers[name] for name in ("account", "activated_on", *passed_through)}
    )


def household_rows(
    members: pa.Table, subscribers: pa.Table, grouping: pa.Table, people: People
) -> pa.Table:
    household = grouping["household"].to_numpy()
    heads = np.flatnonzero(members["is_head"].to_numpy())
    size = np.bincount(household)
    held = codes(subscribers["account"])
    pairs = distinct(pair_keys(household, held)[held >= 0])
    accounts = np.bincount(pairs >> 32, minlength=len(size))
    prepaid = np.bincount(household[held < 0], minlength=len(size))
    persons = np.bincount(household[people.main_lines()], minlength=len(size))
    elsewhere = grouping["people_elsewhere"].take(heads).to_numpy().astype(np.float64).round(2)
    return pa.table(
        {
            name: members[name].take(heads)
            for name in ("household_id", "home_antenna", "first_month", "lineage_id")
        }
        | {
            "head_line": members["line"].take(heads),
            "size": size[household[heads]],
            "accounts": accounts[household[heads]],
            "payers": (accounts + prepaid)[household[heads]],
            "community": grouping["community"].take(heads),
            "people": persons[household[heads]],
            "people_elsewhere": pa.array(elsewhere, mask=np.isnan(elsewhere)),
            "home_site": grouping["home_site"].take(heads),
        }
    )


def tie_rows(members: pa.Table, ties: pa.Table) -> pa.Table:
    # There can be more ties than lines, and so more text than a plain string column holds.
    ids, lines = (members[name].cast(pa.large_string()) for name in ("household_id", "line"))
    return pa.table(
        {
            "household_id": ids.take(ties["a"]),
            "line_a": lines.take(ties["a"]),
            "line_b": lines.take(ties["b"]),
            "weight": _rounded(ties["weight"]),
        }
        | {name: ties[name] for name in ("calls", "nights", "shared_account")}
    )


def _rounded(values: pa.ChunkedArray) -> np.ndarray:
    """Without the digits that widening a 32-bit float makes up."""
    return values.to_numpy().astype(np.float64).round(5)
