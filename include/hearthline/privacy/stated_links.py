"""Extend opt-outs and erasure to all lines with the same `person` in the subscribers feed.

Such a person is called *stated*, as opposed to inferred. The newest delivery that lists a line
decides whose it is, so a recycled number follows its present holder. Keys and persons are signed
64-bit numbers here, as they are in every table.
"""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.errors import Refusal
from hearthline.feeds.reader import Reader
from hearthline.feeds.schemas import PERSON
from hearthline.feeds.survey import survey
from hearthline.lifecycle.inbox import folder_of
from hearthline.people.register import MOST_STATED_LINES
from hearthline.settings import Settings
from hearthline.warehouse import builds, deliveries, left_out
from hearthline.warehouse.connection import Postgres, locked_transaction
from hearthline.warehouse.tables import graph, months, records

Statements = dict[int, tuple[date, int]]  # each line's person, and the month that said so
_NONE_DELIVERED = pa.schema({"key": pa.int64(), "person": pa.int64()}).empty_table()


def follow_stated_links(pg: Postgres, settings: Settings, month: date) -> None:
    """Bar the other lines of everyone who is left out, before the month's delivery is stored."""
    with locked_transaction(pg, "stated links"):
        listed = left_out.listed_keys(pg)
        erased = set(pg.scalars(sa.select(months.erased_persons.c.person)))
        found = _linked(pg, listed, erased, _delivered(settings, month), month) if listed else {}
        for key in [key for key, (_, person) in found.items() if person in erased]:
            left_out.record_erasure(pg, key)
        pg.execute(months.opted_out_persons.delete())
        rows = [
            {"key": key, "month": stated_in, "person": person}
            for key, (stated_in, person) in found.items()
            if person not in erased
        ]
        if rows:
            pg.execute(months.opted_out_persons.insert(), rows)


def stated_lines(pg: Postgres, settings: Settings, month: date, keys: list[int]) -> list[int]:
    """The lines that would be left out with these, if the month's delivery were loaded."""
    erased = set(pg.scalars(sa.select(months.erased_persons.c.person)))
    return list(_linked(pg, keys, erased, _delivered(settings, month), month)) if keys else []


def stated_persons(pg: Postgres, keys: list[int]) -> dict[int, int]:
    """Every stored line of these lines' stated persons, with its person."""
    found = _linked(pg, keys, set(), _NONE_DELIVERED, date.min)
    return {key: person for key, (_, person) in found.items()}


def bar_persons(pg: Postgres, persons: Collection[int]) -> None:
    """Keep out for good any line that a later delivery gives one of these stated persons."""
    for person in set(persons):
        pg.execute(insert(months.erased_persons).values(person=person).on_conflict_do_nothing())


def _linked(
    pg: Postgres, keys: list[int], persons: set[int], delivered: pa.Table, month: date
) -> Statements:
    """The statements of every line of some persons, and of the persons who have some lines."""
    stored = _stored(pg).c

    def newest(lines: Collection[int]) -> Statements:
        said = pg.execute(sa.select(*stored).where(_among(stored.key, lines))).all()
        now = delivered.filter(pc.is_in(delivered["key"], pa.array(list(lines), pa.int64())))
        # This delivery's word goes before that of an earlier delivery for the same month.
        rows = [(stated_in, False, person, key) for key, person, stated_in in said]
        rows += [(month, True, row["person"], row["key"]) for row in now.to_pylist()]
        return {key: (stated_in, person) for stated_in, _, person, key in sorted(rows)}

    persons = persons | {person for _, person in newest(keys).values()}
    if not persons:
        return {}
    # One line more than a person may have is enough to show a placeholder.
    lines_of = sa.select(
        stored.person, sa.func.array_agg(stored.key.distinct())[1 : MOST_STATED_LINES + 1]
    )
    before = pg.execute(lines_of.where(_among(stored.person, persons)).group_by(stored.person))
    now = delivered.filter(pc.is_in(delivered["person"], pa.array(list(persons), pa.int64())))
    holdings = {(person, key) for person, lines in before for key in lines}
    for row in now.group_by("person").aggregate([("key", "distinct")]).to_pylist():
        holdings |= {(row["person"], key) for key in row["key_distinct"][: MOST_STATED_LINES + 1]}
    sizes = Counter(person for person, _ in holdings)
    real = {person for person, lines in sizes.items() if lines <= MOST_STATED_LINES}
    found = newest({key for person, key in holdings if person in real})
    return {key: statement for key, statement in found.items() if statement[1] in real}


def _stored(pg: Postgres) -> sa.Subquery:
    """Key, person and month: from the newest register, later deliveries and earlier opt-outs."""
    newest = [build.id for build in builds.where(pg, builds.IS_PUBLISHED)][-1:]
    register, listed = graph.persons.parent.c, records.subscribers.parent.c
    unpublished = [each.id for each in deliveries.where(pg, ~deliveries.ARE_PUBLISHED)]
    return sa.union_all(
        sa.select(*months.opted_out_persons.c["key", "person", "month"]),
        sa.select(register.key, register.stated, register.last_month).where(
            register.build_id.in_(newest), register.stated.is_not(None), ~register.reissued
        ),
        sa.select(listed.key, listed.person, listed.month).where(
            listed.delivery_id.in_(unpublished), listed.person.is_not(None)
        ),
    ).subquery()


def _delivered(settings: Settings, month: date) -> pa.Table:
    """The lines that have a person in the month's folder. `load` reports what can't be read."""
    folder, parts = folder_of(settings, month), [_NONE_DELIVERED]
    for extract in survey(folder, settings, only="subscribers"):
        with suppress(Refusal):
            reader = Reader(folder, extract, month, settings)
            for batch in reader if reader.gives("person") else ():
                stated = batch.select(["key", PERSON]).drop_null().rename_columns(["key", "person"])
                parts.append(stated.cast(_NONE_DELIVERED.schema, safe=False))
    return pa.concat_tables(parts)


def _among(column: sa.ColumnElement, values: Collection[int]) -> sa.ColumnElement[bool]:
    return column.in_(sa.select(sa.func.unnest(sa.cast(list(values), sa.ARRAY(sa.BigInteger)))))
