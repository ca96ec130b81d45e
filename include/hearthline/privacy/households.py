"""Update the published households that lose an erased line: their head, counts and income."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from hearthline.households.succession import seniority
from hearthline.income.published_rows import household_income
from hearthline.privacy.search import Row
from hearthline.warehouse import builds
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.store import empty_rows
from hearthline.warehouse.tables import figures, results
from hearthline.warehouse.tables.partitioned import Owner

INCOME = ("category", "band", "p_high", "source")
Home = tuple[Owner, str]  # a build, and a household ID in it
MENDED = (results.household_members, results.households, results.household_income)


def published_homes(pg: Postgres, members: list[Row], new_ids: Mapping[str, str]) -> list[Home]:
    """The published household of each row of `household_members`, under its new ID if any."""
    served = {build.id for build in builds.where(pg, builds.c.published_at.is_not(None))}
    homes = [(Owner(row["build_id"], row["month"]), row["household_id"]) for row in members]
    return [(build, new_ids.get(old, old)) for build, old in homes if build.id in served]


def mend_households(pg: Postgres, homes: list[Home]) -> None:
    """Call this once the lines' own rows are deleted, with a home for each line that has gone."""
    for (build, household), gone in Counter(homes).items():
        members = results.household_members.partition(build)
        incomes = results.line_income.partition(build)
        remaining = pg.execute(
            sa.select(members, *(incomes.c[name] for name in INCOME))
            .join_from(members, incomes, members.c.line == incomes.c.line)
            .where(members.c.household_id == household)
            .order_by(members.c.line)
        ).mappings().all()  # fmt: skip
        if remaining:
            _restate(pg, build, household, remaining)
        else:
            for table in (results.households, results.household_income, results.household_events):
                pg.execute(table.partition(build).delete().filter_by(household_id=household))
        counts = figures.household_counts
        pg.execute(
            counts.update()
            .filter_by(build_id=build.id)
            .values(
                lines=counts.c.lines - gone, households=counts.c.households - int(not remaining)
            )
        )


def _restate(pg: Postgres, build: Owner, household: str, members: Sequence[sa.RowMapping]) -> None:
    activated_on = pa.chunked_array([[row["activated_on"] for row in members]], pa.date32())
    # A head that remains may owe its place to a former number, which its own date doesn't show.
    heads = [row for row in members if row["is_head"]] or [
        members[int(seniority(activated_on).argmin())]
    ]
    head = heads[0]["line"]
    incomes = pa.Table.from_pylist(
        [dict(row) for row in members], empty_rows(results.line_income).schema
    )
    (income,) = household_income(incomes, np.zeros(len(members), np.int32)).to_pylist()
    accounts = {row["account"] for row in members} - {None}
    people = len({row["person_id"] for row in members} - {None}) or None
    payers = len(accounts) + sum(row["account"] is None for row in members)
    counts = {"size": len(members), "accounts": len(accounts), "payers": payers, "people": people}
    lines = results.household_members.partition(build)
    for table, values in (
        (results.household_members, {"is_head": lines.c.line == head}),
        (results.households, {"head_line": head, **counts}),
        (results.household_income, income),
    ):
        partition = lines if table is results.household_members else table.partition(build)
        pg.execute(partition.update().filter_by(household_id=household).values(values))
