"""What the checks said of each build, and which of them operators have accepted."""

from datetime import date

from hearthline.findings import Outcome
from hearthline.warehouse.connection import Postgres


def accept(pg: Postgres, month: date, names: list[str], reason: str) -> None:
    pg.cursor().executemany(
        "INSERT INTO hearthline.acceptances VALUES (%s, %s, %s) "
        "ON CONFLICT (month, name) DO UPDATE SET reason = excluded.reason, accepted_at = now()",
        [(month, name, reason) for name in names],
    )


def accepted(pg: Postgres, month: date) -> dict[str, str]:
    """The reason for each check that is accepted in the month."""
    rows = pg.execute("SELECT name, reason FROM hearthline.acceptances WHERE month = %s", [month])
    return dict(rows.fetchall())


def with_acceptances(outcomes: list[Outcome], reasons: dict[str, str]) -> list[Outcome]:
    return [
        o if o.passed else o.model_copy(update={"accepted_because": reasons.get(o.name)})
        for o in outcomes
    ]


def save(pg: Postgres, build: int, outcomes: list[Outcome]) -> None:
    pg.cursor().executemany(
        """INSERT INTO hearthline.checks VALUES (
            %(build)s, %(name)s, %(severity)s, %(passed)s, %(observed)s, %(expected)s, %(remedy)s,
            %(accepted_because)s
        ) ON CONFLICT (build_id, name) DO UPDATE SET
            passed = excluded.passed, observed = excluded.observed, expected = excluded.expected,
            accepted_because = excluded.accepted_because""",
        [{"build": build, **outcome.model_dump()} for outcome in outcomes],
    )


def forget(pg: Postgres, build: int) -> None:
    pg.execute("DELETE FROM hearthline.checks WHERE build_id = %s", [build])


def of_build(pg: Postgres, build: int) -> list[Outcome]:
    rows = pg.execute("SELECT * FROM hearthline.checks WHERE build_id = %s ORDER BY name", [build])
    return [Outcome(**{f: getattr(row, f) for f in Outcome.model_fields}) for row in rows]
