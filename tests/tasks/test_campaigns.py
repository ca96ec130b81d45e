"""docs/campaigns.md, run as it is written, and the typed columns that it relies on."""

import re
import shutil
import tomllib
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from hearthline.errors import Refusal
from hearthline.feeds.passed_columns import BOOLEANS
from hearthline.warehouse import builds, passed_through
from hearthline.warehouse.connection import connect as open_warehouse
from hearthline.warehouse.store import postgres_store
from tests.deliveries import APR, FEB, JAN, MAR, changed, connect, rows, run

PAGE = (Path(__file__).parents[2] / "docs" / "campaigns.md").read_text()
CONTACTS, PORT_OUTS, HOUSEMATES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
CONTROLS = CONTACTS.replace("arm = 'contact'", "arm = 'control'")
TYPES = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])["pass_through"]
MEMBERS = "SELECT customer_id, household_id, marketing_ok FROM current_household_members"
BROADBAND = "SELECT line, broadband FROM household_members WHERE month = %s ORDER BY 1"


@pytest.fixture(scope="module")
def april(town, _clean, new_settings):
    """March, run again, and April have the page's columns, and `broadband` is now a boolean."""
    types = TYPES | {"broadband": "boolean"}
    feeds = {"subscribers": {"decimal": ","}}
    settings = changed(new_settings(copy=_clean), pass_through=types, feeds=feeds)
    shutil.copytree(town / "inbox", settings.inbox)
    for month in ("03", "04"):
        path = settings.inbox / f"2026-{month}" / "subscribers.csv"
        lines = pd.read_csv(path, dtype=str)
        lines["customer_id"] = "C" + lines.account.fillna(lines.line).str[-6:]
        lines["arpu"] = [("1.234", "12,345", "€9,50", "N/A")[int(x[0], 16) % 4] for x in lines.line]
        lines["marketing_ok"] = ["N" if line[1] in "012" else "y" for line in lines.line]
        lines.to_csv(path, index=False)
    with connect(settings) as pg:
        pg.execute("GRANT SELECT (line) ON analytics.household_members TO PUBLIC")
    run(settings, MAR, APR)
    return settings


def test_columns_have_their_types_for_every_reader_and_month(april, _clean):
    expected = [(Decimal("9.5"),), (Decimal("12.345"),), (Decimal(1234),), (None,)]
    assert rows(april, "SELECT DISTINCT arpu FROM raw.subscribers ORDER BY 1") == expected
    with connect(april, user="hearthline") as pg:
        pg.execute("SET ROLE hearthline_households")
        query = "SELECT DISTINCT arpu FROM analytics.current_household_members ORDER BY 1"
        assert pg.execute(query).fetchall() == expected
    for month in ("2026-01-01", MAR):  # loaded as text, and as a boolean
        delivered = rows(_clean, BROADBAND, month)
        assert rows(april, BROADBAND, month) == [(line, word == "yes") for line, word in delivered]
    assert rows(
        april,
        """SELECT has_column_privilege('public', view, 'line', 'SELECT'), col_description(view, 1)
        FROM to_regclass('analytics.household_members') AS view""",
    ) == [(True, "The month's first day.")]


def test_text_that_was_stored_before_is_read_as_far_as_it_can_be(april):
    texts = ["12,50", "1.234,5", "1,234.5", "-1e3", "1.234", "0,125", "abc", "1.2.3", "1e9999"]
    query = "SELECT hearthline.as_number(text, %s)::float8 FROM unnest(%s::text[]) AS text"
    for mark, either_way in ((",", 1234), (".", 1.234), (None, None)):
        numbers = [12.5, 1234.5, 1234.5, -1000, either_way, 0.125, None, None, None]
        assert [number for (number,) in rows(april, query, mark, texts)] == numbers
    query = "SELECT hearthline.as_boolean(upper(word)) FROM unnest(%s::text[]) AS word"
    meanings = [(meaning == BOOLEANS["y"],) for meaning in BOOLEANS.values()]
    assert rows(april, query, [*BOOLEANS, "maybe"]) == [*meanings, (None,)]


def test_a_woken_month_reads_numbers_that_it_stored_as_text(fresh, edit):
    numbers = {"23,50": 23.5, "1.234": 1234, "N/A": None, "free": None, "1e999": float("inf")}

    def with_arpu(texts):
        return lambda lines: lines.assign(arpu=[texts[n % len(texts)] for n in range(len(lines))])

    edit(fresh, "2026-01/subscribers.csv", with_arpu(["10", "20"]))
    edit(fresh, "2026-02/subscribers.csv", with_arpu([*numbers, *["10"] * 20]))
    run(changed(fresh, pass_through=["arpu"]), JAN, FEB)
    typed = changed(fresh, pass_through={"arpu": "number"}, feeds={"subscribers": {"decimal": ","}})
    run(typed, JAN)
    assert rows(typed, "SELECT revision, is_stale FROM months") == [(2, False)] * 2

    with open_warehouse(typed) as pg, postgres_store(typed) as store:
        february, texts = builds.published(pg, FEB).owner, pa.chunked_array([[*numbers, None]])
        found = passed_through.as_numbers(store, february, "arpu", texts, typed)
    assert found.to_pylist() == [*numbers.values(), None]


def test_a_type_can_be_changed_back_but_not_under_an_analysts_own_view(april, _clean, new_settings):
    settings = changed(new_settings(copy=april), pass_through={"broadband": "number"})
    with open_warehouse(settings) as pg:
        passed_through.add_to_members(pg, settings)
        assert {value for _, value in rows(settings, BROADBAND, MAR)} == {None}
        pg.exec_driver_sql("CREATE VIEW analytics.mine AS TABLE analytics.household_members")
        as_text = changed(settings, pass_through={"broadband": "text"})
        with pytest.raises(Refusal, match=r"view analytics\.mine depends on"):
            passed_through.add_to_members(pg, as_text)
        pg.exec_driver_sql("DROP VIEW analytics.mine")
        passed_through.add_to_members(pg, as_text)
    assert rows(settings, BROADBAND, "2026-01-01") == rows(_clean, BROADBAND, "2026-01-01")


def test_one_consenting_customer_of_each_home_is_contacted_and_none_near_a_control(april):
    members = pd.DataFrame(rows(april, MEMBERS), columns=["customer", "home", "consents"])
    contacts, controls = ([row[0] for row in rows(april, query)] for query in (CONTACTS, CONTROLS))
    assert len(contacts) == len(set(contacts)) > len(controls) > 0
    assert set(contacts) <= set(members.customer[members.consents])
    own_homes = members[members.groupby("customer").home.transform("nunique") == 1]
    contacted, held_out = (own_homes[own_homes.customer.isin(c)] for c in (contacts, controls))
    assert contacted.groupby("home").customer.nunique().max() == 1
    assert not set(members.home[members.customer.isin(contacts)]) & set(held_out.home)
    assert all(payers > 1 for _, payers, *_ in rows(april, CONTACTS))


def test_controls_stay_put_when_every_id_changes_and_when_homes_merge(april):
    with connect(april, options="-c search_path=analytics") as pg:
        before = [pg.execute(query).fetchall() for query in (CONTACTS, CONTROLS)]
        for table in ("households", "household_members"):
            pg.execute(f"UPDATE hearthline.{table} SET household_id = md5(household_id)")
        assert [pg.execute(query).fetchall() for query in (CONTACTS, CONTROLS)] == before

        home = {customer: home for customer, home, _ in pg.execute(MEMBERS)}
        contact, control = (found[0][0] for found in before)
        pg.execute(
            "UPDATE hearthline.household_members SET household_id = %s WHERE household_id = %s",
            [home[contact], home[control]],
        )
        assert not {contact, control} & {row[0] for row in pg.execute(CONTACTS)}
        pg.rollback()


def test_a_port_out_leads_to_the_housemates_who_are_still_customers(april):
    query = "SELECT line, household_id, customer_id FROM household_members WHERE month = %s"
    march, now = ({line: rest for line, *rest in rows(april, query, m)} for m in (MAR, APR))
    gone = [line for line in march if line not in now]
    expected = {
        (home, customer)
        for line, (home, customer) in march.items()
        if home in {march[each][0] for each in gone} and now.get(line, "  ")[1] == customer
    }
    with connect(april) as pg:
        pg.execute(PORT_OUTS)
        pg.execute("INSERT INTO port_outs SELECT unnest(%s::text[]), '2026-03-20'", [gone])
        assert {row[1:] for row in pg.execute(HOUSEMATES)} == expected != set()
