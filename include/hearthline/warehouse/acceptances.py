"""Acceptances: operators' decisions to publish a month although a check failed.

An acceptance covers one finding of one check in one month. It starts as pending. When the run that
gave it reaches the check, or a run woken for the same files does, it is bound to what the check
observed. From then on it covers that same finding in any later run.
"""

import math
import re
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hearthline.findings import Outcome
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables.months import acceptances

c = acceptances.c
# Two findings are the same if their figures differ by at most this fraction. It is chosen to be
# more than an opt-out, or a correction of the month before, moves a month's figures.
SAME_FIGURE = 0.05
# A number that stands alone: not part of a date, a time of day or a file's name.
_FIGURE = re.compile(r"(?<![^\s(])\d[\d,]*(?:\.\d+)?(?=[\s%;)]|$)")
_SHARE = re.compile(r"(\d[\d,]*) of (\d[\d,]*) \(\d+%\)")


def accept(pg: Postgres, build: Build, names: list[str], reason: str) -> None:
    """Record pending acceptances. If a run's tasks are cleared, those already bound stay bound."""
    for name in names:
        new = insert(acceptances).values(
            month=build.month,
            name=name,
            run_id=build.run_id,
            reason=reason,
            pending_for=build.request,
        )
        pg.execute(
            new.on_conflict_do_update(
                index_elements=acceptances.primary_key,
                set_={"pending_for": build.request},
                where=c.pending_for.is_not(None),
            )
        )


def drop_pending(pg: Postgres, build: Build) -> None:
    """Cancel the pending acceptances of a build that ends before it reaches its checks."""
    pg.execute(acceptances.update().filter_by(pending_for=build.request).values(pending_for=None))


def reasons(pg: Postgres, month: date) -> dict[str, str]:
    """The latest reason for each check that was ever accepted in the month."""
    query = sa.select(c.name, c.reason).filter_by(month=month).order_by(c.accepted_at)
    return dict(pg.execute(query).all())


def bind(pg: Postgres, build: Build, outcomes: list[Outcome]) -> None:
    """Bind the build's pending acceptances to what these checks observed."""
    pending = set(pg.scalars(sa.select(c.name).filter_by(pending_for=build.request)))
    for outcome in (each for each in outcomes if each.name in pending):
        seen = None if outcome.passed else outcome.observed
        update = acceptances.update().filter_by(pending_for=build.request, name=outcome.name)
        pg.execute(update.values(pending_for=None, finding=seen))


def apply(pg: Postgres, month: date, outcomes: list[Outcome]) -> list[Outcome]:
    """The outcomes, with the latest reason on each failure that an acceptance covers."""
    bound = acceptances.select().where(c.month == month, c.finding.is_not(None))
    given = pg.execute(bound.order_by(c.accepted_at)).all()
    marked = []
    for outcome in outcomes:
        change = {}
        earlier = [row for row in given if row.name == outcome.name]
        if earlier and not (outcome.passed or outcome.accepted_because):
            if same := [row for row in earlier if is_same_finding(row.finding, outcome.observed)]:
                change["accepted_because"] = same[-1].reason
            else:
                change["remedy"] = f"{outcome.remedy} An earlier acceptance was of another finding."
        marked.append(outcome.model_copy(update=change))
    return marked


def is_same_finding(accepted: str, observed: str) -> bool:
    """Whether two messages have the same words, days and files, and nearly the same figures."""
    (words, figures), (same_words, new_figures) = _parts(accepted), _parts(observed)
    return words == same_words and all(
        math.isclose(a, b, rel_tol=SAME_FIGURE) for a, b in zip(figures, new_figures, strict=True)
    )


def _parts(finding: str) -> tuple[list[str], list[float]]:
    """Split a message into words and figures. "30 of 200 (15%)" is the one figure 0.15."""

    def number(text: str) -> float:
        return float(text.replace(",", ""))

    text = _SHARE.sub(lambda share: f"{number(share[1]) / max(number(share[2]), 1):f}", finding)
    return _FIGURE.split(text), [number(figure) for figure in _FIGURE.findall(text)]
