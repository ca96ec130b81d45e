"""What `explain` says about the other lines of a line's person. It names none of them."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from hearthline.people.register import MOST_STATED_LINES
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import graph


@dataclass(frozen=True)
class Link:
    """How another line belongs to the person of the one that was asked about."""

    stated: bool
    changed_number: bool  # one of the two was inferred to follow the other
    subscribed: bool


def linked_lines(pg: Postgres, build: Build, key: int) -> dict[int, Link]:
    """Return a `Link` for this line and for every other that its person has or had, by key."""
    persons = graph.persons.partition(build.owner)
    held = persons.select().where(~persons.c.reissued)
    own = pg.execute(held.filter_by(key=key)).first()
    if own is None:
        return {key: Link(stated=False, changed_number=False, subscribed=True)}
    holders = sa.select(sa.func.count()).where(persons.c.stated == own.stated)
    has_key = own.stated is not None and pg.execute(holders).scalar_one() <= MOST_STATED_LINES
    return {
        row.key: Link(
            stated=has_key and row.stated == own.stated,
            changed_number=row.chain == own.chain,
            subscribed=row.last_month == build.month,
        )
        for row in pg.execute(held.filter_by(person=own.person))
    }


def describe_link(link: Link) -> str:
    if link.stated:
        return "They are one person: the subscribers feed gives them the same `person`."
    if link.changed_number:
        reason = "one took over the other's contacts and places, as a new number does"
    else:
        reason = "they, or their earlier numbers, are seen at the same places and times"
    return f"They seem to be one person: {reason}. This is inferred, and may be wrong."


def describe_person(pg: Postgres, build: Build, key: int) -> list[str]:
    """Return sentences about the person's other lines, or none if there are no others."""
    others = [link for other, link in linked_lines(pg, build, key).items() if other != key]
    if not others:
        return []
    sentences = ["", f"Its person in {build.month:%Y-%m}:"]
    kinds = Counter((not link.subscribed, not link.stated) for link in others)
    for (former, inferred), count in sorted(kinds.items()):
        what = f"{count} {'former number' if former else 'other line'}{'s' if count > 1 else ''}"
        how = "inferred, which may be wrong" if inferred else "as the subscribers feed states"
        sentences.append(f"  Has {what}, {how}.")
    return [*sentences, "  Its household and income come from the records of all these lines."]
