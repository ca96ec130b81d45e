"""Say in words why two lines are or aren't one household, or what is known of one line."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from hearthline.commands.explain_person import describe_link, describe_person, linked_lines
from hearthline.commands.explain_stored import what_is_held
from hearthline.commands.published_graph import published_graph
from hearthline.errors import Refusal
from hearthline.graph.lookups import positions
from hearthline.households.explain import explain_pair
from hearthline.income.explain import explain_income
from hearthline.people.merge import merge_window
from hearthline.privacy.lookup import identify
from hearthline.settings import Settings
from hearthline.summaries.antenna_sites import read_sites
from hearthline.summaries.persons import read_people
from hearthline.summaries.staging import signed
from hearthline.warehouse import builds
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, connect
from hearthline.warehouse.tables import graph, results

_HISTORY = sa.text("""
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
    WHERE line = ANY(:spellings) AND month <= :month ORDER BY month
""")


def explain(settings: Settings, typed: list[str], month: date | None) -> list[str]:
    """Return the sentences to print about one line or two, given as the user typed them."""
    with connect(settings) as pg:
        newest = builds.published(pg, month).month
        lines = dict(identify(pg, settings, text) for text in typed)
        if len(lines) < len(typed):
            raise Refusal("Those are the same line. Give one line, or two different ones.")
        histories = [
            pg.execute(_HISTORY, {"spellings": line, "month": newest}).all()
            for line in lines.values()
        ]
        for which, text, history in zip(("first", "second"), typed, histories, strict=False):
            if not history:
                subject = f"The {which} line" if len(typed) > 1 else "That line"
                until = f" up to {month:%Y-%m}" if month else ""
                held = what_is_held(pg, settings, text)
                if held and len(typed) == 1:
                    return [f"{subject} has no published household{until}.", *held]
                advice = " ".join(held) or "Nothing is stored about it. Check how it is written."
                raise Refusal(f"{subject} is in no published month. {advice}")
        common = set.intersection(*({row.month for row in history} for history in histories))
        if not common:
            raise Refusal("Those lines were never subscribers in the same month.")
        build = builds.published(pg, max(common))
        if len(lines) == 1:
            key, spellings = lines.popitem()
            person = describe_person(pg, build, key)
            return [*_history(histories[0]), *person, "", *_income(pg, build, key, spellings)]
        return [*_together(histories, build), "", *_pair(settings, pg, build, list(lines))]


def _history(history: Sequence[Any]) -> list[str]:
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


def _income(pg: Postgres, build: Build, key: int, line: list[str]) -> list[str]:
    incomes = results.line_income.partition(build.owner)
    row = pg.execute(incomes.select().where(incomes.c.line.in_(line))).mappings().one()
    evidence = _row(pg, graph.income_evidence.partition(build.owner).select().filter_by(key=key))
    sentences = explain_income(dict(row), evidence)
    return [f"Its income in {build.month:%Y-%m}:", *(f"  {sentence}" for sentence in sentences)]


def _together(histories: Sequence[Sequence[Any]], build: Build) -> list[str]:
    first, second = ({row.month: row.household_id for row in history} for history in histories)
    shared = [month for month in first if first[month] == second.get(month)]
    verdict = "one household" if build.month in shared else "in different households"
    sentences = [f"In {build.month:%Y-%m} these two lines are {verdict}."]
    if earlier := [f"{month:%Y-%m}" for month in shared if month != build.month]:
        sentences.append(f"They were one household in {', '.join(earlier)}.")
    return sentences


def _pair(settings: Settings, pg: Postgres, build: Build, keys: list[int]) -> list[str]:
    first, second = (linked_lines(pg, build, key) for key in keys)
    if keys[1] in first:
        return [describe_link(first[keys[1]])]
    both = [*first, *second]
    links = graph.links.partition(build.owner)
    link = _row(pg, links.select().where(links.c.key_a.in_(both), links.c.key_b.in_(both)))
    with published_graph(settings, pg, build, both) as (work, _, stored):
        window = stored.window
        people = read_people(work.store, build.owner, window.lines.key, window.former.lines.key)
        sites = read_sites(work.store, build.owner, window.antennas.name)
    a, b = sorted(people.person[positions(signed(keys), window.lines.key)].tolist())
    households = type(settings.households).model_validate(build.settings["households"])
    sentences = explain_pair(merge_window(window, people).window, a, b, link, households, sites)
    if len(both) > 2:
        sentences.append("Each line's records include those of its person's other lines.")
    return sentences


def _row(pg: Postgres, query: sa.Select) -> dict[str, Any]:
    """The first row's columns that are not NULL."""
    row = dict(pg.execute(query).mappings().first() or ())
    return {name: value for name, value in row.items() if value is not None}
