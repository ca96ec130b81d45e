"""What a build reads, and who is in its month."""

from dataclasses import dataclass
from datetime import date

from hearthline.months import add_months
from hearthline.queries import make_table, set_variables
from hearthline.workspace import Workspace


@dataclass(frozen=True)
class Sources:
    build: int  # owns the frame `left_out`: the lines opted out or erased when the build began
    month: date
    deliveries: dict[date, int]  # its own, and that of every published month before
    previous: int | None  # the build of the last published month before

    @property
    def delivery(self) -> int:
        return self.deliveries[self.month]

    def first_of(self, months: int) -> date:
        """The first month of a window of that length."""
        return add_months(self.month, 1 - months)

    def within(self, months: int) -> dict[date, int]:
        """The deliveries of a window of that length, oldest first."""
        return {m: d for m, d in sorted(self.deliveries.items()) if m >= self.first_of(months)}


def define_roster(work: Workspace, sources: Sources) -> None:
    """Define `left_out`, `roll` (the delivery's lines) and `roster` (those to publish)."""
    work.open("left_out", [sources.build])
    work.open("roll", [sources.delivery])
    work.db.execute(
        "CREATE OR REPLACE VIEW roster AS "
        "FROM roll WHERE NOT machine AND key NOT IN (FROM left_out)"
    )


def define_people(work: Workspace, sources: Sources) -> None:
    """Define the roster, `people`, and `new_holders`: the numbers that have changed hands."""
    db = work.db
    define_roster(work, sources)
    set_variables(db, month=sources.month)
    if sources.previous is None:
        db.execute(
            "CREATE OR REPLACE TABLE people_before (key UBIGINT, activated_on DATE, "
            "held_since DATE, last_month DATE, founded INT)"
        )
    else:
        work.open("people", [sources.previous], view="people_before")
    make_table(db, "people")
    db.execute(
        "CREATE OR REPLACE TABLE new_holders AS "
        "SELECT key, held_since FROM people WHERE held_since IS NOT NULL"
    )


def define_antennas(work: Workspace, deliveries: dict[date, int]) -> None:
    """Define `antennas`: each one's position in the newest delivery that lists it."""
    work.open("antennas", deliveries.values(), view="listed_antennas")
    work.open("antenna_events", deliveries.values(), view="used_antennas")
    make_table(work.db, "antennas")
