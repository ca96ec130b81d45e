"""The failed checks that operators have accepted. An acceptance covers one finding of one month.

It is pending until the run that gave it reaches the check. From then on it covers what the check
saw there, in any later run.
"""

import math
import re
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.findings import Outcome
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import acceptances

c = acceptances.c
# An opt-out, or a correction of the month before, moves a month's figures by less than this.
SAME_FIGURE = 0.05
# A number that stands alone: not part of a date, a time of day or a file's name.
_FIGURE = re.compile(r"(?<![^\s(])\d[\d,]*(?:\.\d+)?(?=[\s%;)]|$)")
_SHARE = re.compile(r"(\d[\d,]*) of (\d[\d,]*) \(\d+%\)")


def accept(pg: Postgres, month: date, run_id: str, names: list[str], reason: str) -> None:
    """A run whose tasks are cleared has given its acceptances already, and they stand."""
    for name in names:
        given = {"reason": reason, "run_id": run_id, "pending": True, "accepted_at": sa.func.now()}
        new = insert(acceptances).values(month=month, name=name, **given)
        pg.execute(
            new.on_conflict_do_update(
                index_elements=acceptances.primary_key,
                set_=given,
                where=c.run_id.is_distinct_from(run_id),
            )
        )


def drop_pending(pg: Postgres, month: date, run_id: str) -> None:
    """Another run, perhaps of other files, does not inherit what was accepted unseen."""
    others = (c.month == month, c.pending, c.run_id.is_distinct_from(run_id))
    pg.execute(acceptances.update().where(*others).values(pending=False))


def reasons(pg: Postgres, month: date) -> dict[str, str]:
    """The reason for each check that was ever accepted in the month."""
    return dict(pg.execute(sa.select(c.name, c.reason).filter_by(month=month)).all())


def bind(pg: Postgres, month: date, outcomes: list[Outcome]) -> None:
    """Make the pending acceptances of these checks cover what they saw, and nothing else."""
    pending = set(pg.scalars(sa.select(c.name).where(c.month == month, c.pending)))
    for outcome in (each for each in outcomes if each.name in pending):
        seen = None if outcome.passed else outcome.observed
        update = acceptances.update().filter_by(month=month, name=outcome.name)
        pg.execute(update.values(pending=False, finding=seen))


def apply(pg: Postgres, month: date, outcomes: list[Outcome]) -> list[Outcome]:
    """The outcomes, with the reason on each failure that an acceptance covers."""
    bound = acceptances.select().where(c.month == month, c.finding.is_not(None))
    given = {row.name: row for row in pg.execute(bound)}
    marked = []
    for outcome in outcomes:
        change = {}
        if (row := given.get(outcome.name)) and not (outcome.passed or outcome.accepted_because):
            if is_same_finding(row.finding, outcome.observed):
                change["accepted_because"] = row.reason
            else:
                change["remedy"] = f"{outcome.remedy} An earlier acceptance was of another finding."
        marked.append(outcome.model_copy(update=change))
    return marked


def is_same_finding(accepted: str, observed: str) -> bool:
    """Whether both say the same, of the same days and files, with nearly the same figures."""
    (words, figures), (same_words, new_figures) = _parts(accepted), _parts(observed)
    return words == same_words and all(
        math.isclose(a, b, rel_tol=SAME_FIGURE) for a, b in zip(figures, new_figures, strict=True)
    )


def _parts(finding: str) -> tuple[list[str], list[float]]:
    """Its words and its figures. A share is one figure, whatever the size of its sample."""

    def number(text: str) -> float:
        return float(text.replace(",", ""))

    text = _SHARE.sub(lambda share: f"{number(share[1]) / max(number(share[2]), 1):f}", finding)
    return _FIGURE.split(text), [number(figure) for figure in _FIGURE.findall(text)]
