"""The persons that some lines belong to, their other lines, and their IDs after an erasure."""

import secrets
from collections.abc import Collection
from typing import Any

import numpy as np

from hearthline.people.register import person_ids
from hearthline.privacy.lookup import keys_of
from hearthline.privacy.search import find_rows, rows_of
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph, records, results
from hearthline.warehouse.tables.columns import Holds


def persons_of(pg: Postgres, keys: Collection[int]) -> set[int]:
    """Every ID, as digits, of a person or a chain of numbers that these lines have been in."""
    rows = rows_of(find_rows(pg, {Holds.KEY: keys}, [graph.persons]), graph.persons)
    return {row[name] for row in rows for name in ("person", "chain")}


def other_lines(
    pg: Postgres, persons: set[int], known: Collection[int], stated: Collection[int]
) -> dict[str, int]:
    """The text and key of the persons' lines and of the `stated` ones, less those `known`."""
    linked = rows_of(find_rows(pg, {Holds.PERSON: persons}, [graph.persons]), graph.persons)
    keys = {row["key"] for row in linked if row["person"] in persons}.union(stated) - set(known)
    if not keys:
        return {}
    # Retention drops the subscribers' rows, and keeps the members'.
    wanted: dict[Holds, Collection[Any]] = {Holds.KEY: keys, Holds.PERSON_ID: as_ids(persons)}
    found = find_rows(pg, wanted, [records.subscribers, results.household_members])
    lines = sorted({row["line"] for each in found for row in each.rows})
    return {line: key for line, key in zip(lines, keys_of(lines), strict=True) if key not in known}


def random_persons(persons: set[int]) -> dict[Holds, dict[Any, Any]]:
    """A random ID for each person, since the old one may be a digest of an erased line."""
    new = {old: secrets.randbits(64) - 2**63 for old in persons}
    ids = dict(zip(as_ids(new), as_ids(new.values()), strict=True))
    return {Holds.PERSON: new, Holds.PERSON_ID: ids}


def as_ids(persons: Collection[int]) -> list[str]:
    return person_ids(np.array(list(persons), np.int64).view(np.uint64)).to_pylist()
