"""What the checks said of each build, and which of them operators have accepted."""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import acceptances, checks


def accept(pg: Postgres, month: date, names: list[str], reason: str) -> None:
    for name in names:
        pg.execute(
            insert(acceptances)
            .values(month=month, name=name, reason=reason)
            .on_conflict_do_update(
                index_elements=acceptances.primary_key,
                set_={"reason": reason, "accepted_at": sa.func.now()},
            )
        )


def accepted(pg: Postgres, month: date) -> dict[str, str]:
    """The reason for each check that is accepted in the month."""
    query = sa.select(acceptances.c.name, acceptances.c.reason).filter_by(month=month)
    return {row.name: row.reason for row in pg.execute(query)}


def with_acceptances(outcomes: list[Outcome], reasons: dict[str, str]) -> list[Outcome]:
    return [
        o if o.passed else o.model_copy(update={"accepted_because": reasons.get(o.name)})
        for o in outcomes
    ]


def save(pg: Postgres, build: int, outcomes: list[Outcome]) -> None:
    names = [outcome.name for outcome in outcomes]
    pg.execute(checks.delete().where(checks.c.build_id == build, checks.c.name.in_(names)))
    pg.execute(checks.insert(), [{"build_id": build, **each.model_dump()} for each in outcomes])


def forget(pg: Postgres, build: int) -> None:
    pg.execute(checks.delete().filter_by(build_id=build))


def of_build(pg: Postgres, build: int) -> list[Outcome]:
    query = sa.select(*(checks.c[name] for name in Outcome.model_fields)).filter_by(build_id=build)
    return [Outcome(**row) for row in pg.execute(query.order_by(checks.c.name)).mappings()]


def refuse_if_blocked(month: date, outcomes: list[Outcome]) -> None:
    if blocking := [outcome for outcome in outcomes if outcome.blocks]:
        causes = [f"{o.name}: {o.observed}; expected {o.expected}. {o.remedy}" for o in blocking]
        raise Refusal(
            "\n".join(
                [f"{month:%Y-%m} fails its checks, and nothing published has changed.", *causes]
            )
            + '\nIf the month is right as it is, run it with --accept CHECK --reason "WHY".'
        )
