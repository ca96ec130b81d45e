"""Say in words why two lines are or aren't one household, or what is known of one line."""

from datetime import date
from typing import Any

from hearthline.errors import Refusal
from hearthline.graph.lookups import positions
from hearthline.households.explain import explain_pair
from hearthline.income.explain import explain_income
from hearthline.settings import Settings
from hearthline.steps.lookup import identify
from hearthline.steps.published import published_evidence
from hearthline.steps.staging import key_table
from hearthline.warehouse import builds
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect
from hearthline.warehouse.frames import Frames
from hearthline.workspace import Workspace, workspace

_HISTORY = """
    SELECT month, household_id, size, is_head, confidence, ARRAY(
        SELECT DISTINCT CASE
            WHEN e.line = m.line THEN 'this line'
            WHEN e.line IS NULL THEN 'the household'
            ELSE 'another line'
        END || ': ' || replace(event || coalesce(' (' || reason || ')', ''), '_', ' ')
        FROM analytics.household_events AS e
        WHERE (e.month, e.household_id) = (m.month, m.household_id) ORDER BY 1
    ) AS events
    FROM analytics.household_members AS m JOIN analytics.households USING (month, household_id)
    WHERE line = ANY(%s) AND month <= %s ORDER BY month
"""


def explain(settings: Settings, typed: list[str], month: date | None) -> list[str]:
    with connect(settings) as pg:
        newest = builds.published(pg, month).month
        lines = dict(identify(pg, settings, text) for text in typed)
        if len(lines) < len(typed):
            raise Refusal("Those are the same line. Give one line, or two different ones.")
        histories = [pg.execute(_HISTORY, [line, newest]).fetchall() for line in lines.values()]
        for which, history in zip(("first", "second"), histories, strict=False):
            if not history:
                subject = f"The {which} line" if len(typed) > 1 else "That line"
                raise Refusal(f"{subject} is in no published month. Check how it is written.")
        common = set.intersection(*({row.month for row in history} for history in histories))
        if not common:
            raise Refusal("Those lines were never subscribers in the same month.")
        build = builds.published(pg, max(common))
        if len(lines) == 1:
            return [*_history(histories[0]), "", *_income(settings, pg, build, *lines.popitem())]
        return [*_together(histories, build), "", *_pair(settings, pg, build, list(lines))]


def _history(history: list[Any]) -> list[str]:
    sentences = ["Its household, month by month:"]
    for row in history:
        role = (
            "alone" if row.size == 1 else f"{'head' if row.is_head else 'one'} of {row.size} lines"
        )
        sentences.append(
            f"  {row.month:%Y-%m}  {row.household_id}  {role}, {row.confidence:.0%} sure"
            + "".join(f"; {event}" for event in row.events)
        )
    return sentences


def _income(settings: Settings, pg: Postgres, build: Build, key: int, line: list[str]) -> list[str]:
    row = pg.execute(
        "SELECT * FROM analytics.line_income WHERE line = ANY(%s) AND month = %s",
        [line, build.month],
    ).fetchall()[0]
    with workspace(settings, Frames(pg)) as work:
        evidence = _row(work, "income_evidence", build, "key = $1", [key]) or {}
    sentences = explain_income(row._asdict(), evidence)
    return [f"Its income in {build.month:%Y-%m}:", *(f"  {sentence}" for sentence in sentences)]


def _together(histories: list[list[Any]], build: Build) -> list[str]:
    first, second = ({row.month: row.household_id for row in history} for history in histories)
    shared = [month for month in first if first[month] == second.get(month)]
    verdict = "one household" if build.month in shared else "in different households"
    sentences = [f"In {build.month:%Y-%m} these two lines are {verdict}."]
    if earlier := [f"{month:%Y-%m}" for month in shared if month != build.month]:
        sentences.append(f"They were one household in {', '.join(earlier)}.")
    return sentences


def _pair(settings: Settings, pg: Postgres, build: Build, keys: list[int]) -> list[str]:
    with published_evidence(settings, pg, build, keys) as (work, evidence):
        link = _row(work, "links", build, "[key_a, key_b] IN ([$1, $2], [$2, $1])", keys)
    a, b = sorted(positions(key_table(keys)["key"], evidence.subscribers["key"]).tolist())
    households = type(settings.households).model_validate(build.settings["households"])
    return explain_pair(evidence.window, a, b, link, households)


def _row(
    work: Workspace, frame: str, build: Build, condition: str, keys: list[int]
) -> dict[str, Any] | None:
    work.open(frame, [build.id])
    rows = work.db.sql(f"FROM {frame} WHERE {condition}", params=keys).to_arrow_table().to_pylist()
    return rows[0] if rows else None
