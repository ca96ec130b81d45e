"""What a build reads."""

from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from hearthline.months import add_months
from hearthline.queries import make_table, set_variables
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner


@dataclass(frozen=True)
class Sources:
    build: Owner
    deliveries: list[Owner]  # that of every published month before, oldest first, and then its own
    previous: Owner | None  # the build of the last published month before

    @property
    def month(self) -> date:
        return self.build.month

    @property
    def delivery(self) -> Owner:
        return self.deliveries[-1]

    def first_of(self, months: int) -> date:
        """The first month of a window of that length."""
        return add_months(self.month, 1 - months)

    def within(self, months: int) -> list[Owner]:
        """The deliveries of a window of that length, oldest first."""
        return [each for each in self.deliveries if each.month >= self.first_of(months)]


def fetch_new_holders(work: Workspace, sources: Sources) -> None:
    """Define `new_holders`, the numbers that have changed hands, and the variable `month`."""
    set_variables(work.db, month=sources.month)
    numbers = graph.numbers.partition(sources.build).c
    changed = sa.select(numbers.key, numbers.held_since, numbers.recycled)
    work.fetch("new_holders", changed.where(numbers.held_since.is_not(None)))


def fetch_antennas(work: Workspace, deliveries: list[Owner]) -> None:
    """Define `antennas`: each one as the newest delivery that lists it has it."""
    work.fetch("listed_antennas", records.antennas.rows(*deliveries).select())
    used = records.antenna_events.select(*deliveries, only=["antenna"])
    work.fetch("used_antennas", used.distinct())
    make_table(work.db, "antennas")
