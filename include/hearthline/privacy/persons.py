"""What erasing some lines does to the persons that they belong to."""

import secrets

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from hearthline.feeds.keys import line_keys
from hearthline.people.register import person_ids
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph, records, results


def persons_of(pg: Postgres, keys: list[int]) -> list[int]:
    """Every name of a person or a chain that these lines have had while linked or stated."""
    c = graph.persons.parent.c
    rows = pg.execute(sa.select(c.person, c.chain).where(c.key.in_(keys)).distinct())
    return sorted({name for row in rows for name in row})


def lines_of(pg: Postgres, persons: list[int], keys: list[int]) -> dict[str, int]:
    """The text and key of every stored line that has one of the keys, or ever had a person's ID."""
    members, listed = results.household_members.parent.c, records.subscribers.parent.c
    c = graph.persons.parent.c
    linked = sa.select(c.key).where(c.person.in_(persons))
    query = sa.select(members.line).where(members.person_id.in_(_as_ids(persons)))
    by_key = sa.select(listed.line).where(listed.key.in_([*keys, *pg.scalars(linked.distinct())]))
    lines = sorted(pg.scalars(query.union(by_key)))
    found = line_keys(pa.array(lines, pa.string())).view(np.int64).tolist()
    return dict(zip(lines, found, strict=True))


def rename_persons(pg: Postgres, persons: list[int]) -> None:
    """Give the lines that remain a random ID, as the old one may be a digest of an erased line.

    It becomes the name of their chains too, so the next month carries it on.
    """
    members, register = results.household_members.parent, graph.persons.parent
    for old in persons:
        new = secrets.randbits(64) - 2**63
        old_id, new_id = _as_ids([old, new])
        pg.execute(members.update().filter_by(person_id=old_id).values(person_id=new_id))
        pg.execute(register.update().filter_by(person=old).values(person=new, chain=new))
        pg.execute(register.update().filter_by(chain=old).values(chain=new))


def _as_ids(persons: list[int]) -> list[str]:
    return person_ids(np.array(persons, np.int64).view(np.uint64)).to_pylist()
