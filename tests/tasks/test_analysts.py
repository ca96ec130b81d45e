"""What analysts can see, and when."""

from pathlib import Path

import psycopg
import pytest

from hearthline.cli.dictionary import MARKER, dictionary
from hearthline.commands.explain import explain
from hearthline.errors import Refusal
from hearthline.lifecycle.tidy import tidy
from hearthline.warehouse.connection import connect as open_warehouse
from tests.deliveries import MAR, connect, rows, run

READABLE = """
    SELECT relnamespace::regnamespace::text, relname FROM pg_class
    WHERE relnamespace::regnamespace::text IN ('hearthline', 'analytics', 'raw', 'graph')
      AND relkind IN ('r', 'v', 'p')
      AND has_table_privilege(%s, oid, %s)
"""


def test_the_roles_read_their_views_and_nothing_else(published):
    views = set(
        rows(published, "SELECT schemaname, viewname FROM pg_views WHERE schemaname = 'analytics'")
    )
    assert set(rows(published, READABLE, "hearthline_income", "SELECT")) == views
    assert set(rows(published, READABLE, "hearthline_households", "SELECT")) == {
        view for view in views if "income" not in view[1]
    }
    assert rows(published, READABLE, "hearthline_income", "INSERT, UPDATE, DELETE") == []
    with connect(published, user="hearthline", autocommit=True) as pg:
        pg.execute("SET ROLE hearthline_households")
        assert pg.execute(
            "SELECT count(broadband) > 0 FROM analytics.current_household_members"
        ).fetchone()[0]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            pg.execute("SELECT * FROM analytics.line_income")


def test_every_view_and_column_has_a_comment(published):
    assert rows(
        published,
        """SELECT relname, attname FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'analytics'::regnamespace
        AND (obj_description(c.oid, 'pg_class') || col_description(c.oid, attnum)) IS NULL""",
    ) == []  # fmt: skip


def test_the_data_dictionary_is_up_to_date(settings):
    page = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()
    with open_warehouse(settings) as pg:
        assert page.partition(MARKER)[2] == dictionary(pg), "run `make dictionary`"


@pytest.mark.parametrize("first_query", ["months", "household_ties"])
def test_a_long_query_sees_one_whole_month_while_it_is_replaced(published, edit, first_query):
    ties = "SELECT count(*), sum(calls) FROM analytics.household_ties WHERE month = '2026-03-01'"
    old = rows(published, ties)
    edit(published, "2026-03/cdr.csv", lambda calls: calls.sample(frac=0.8, random_state=0))
    with connect(published) as analyst:
        analyst.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        analyst.execute(f"SELECT * FROM analytics.{first_query}").fetchall()
        run(published, MAR)
        assert analyst.execute(ties).fetchall() == old
        assert 0 < rows(published, ties)[0][1] < old[0][1]
    with open_warehouse(published) as pg:
        tidy(pg)
    assert rows(published, "SELECT count(*) FROM hearthline.builds") == [(3,)]


def test_a_query_for_one_month_reads_one_partition(published):
    plan = str(
        rows(published, "EXPLAIN SELECT * FROM household_members WHERE month = '2026-03-01'")
    )
    assert plan.count(" on household_members_") == 1


def test_explain_tells_a_pair_and_a_line_in_words(published):
    (a, b, calls), (stranger, *_) = rows(
        published,
        "SELECT DISTINCT ON (household_id) line_a, line_b, calls FROM household_ties "
        "WHERE month = %s AND calls > 5 ORDER BY household_id LIMIT 2",
        MAR,
    )
    together = " ".join(explain(published, [b, a], None))
    assert "In 2026-03 these two lines are one household" in together
    assert f"{calls} " in together
    assert "in different households" in " ".join(explain(published, [a, stranger], None))
    story = "\n".join(explain(published, [a], None))
    for (household,) in rows(
        published, "SELECT household_id FROM household_members WHERE line = %s", a
    ):
        assert household in story
    assert b not in story
    with pytest.raises(Refusal, match="second line is in no published month"):
        explain(published, [a, "nobody"], None)
