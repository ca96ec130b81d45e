"""Suites in the home folder: what they see, what they may do, and what they let out."""

import json
import logging
import shutil

import pytest

from hearthline.errors import Refusal
from hearthline.quality.data_docs import data_docs
from hearthline.quality.user_suites import run_user_checks
from hearthline.warehouse.acceptances import is_same_finding

SECRETS = "UPDATE bank SET income = 987654; UPDATE subscribers SET account = 'secret' || key % 2"


@pytest.fixture(scope="module")
def february(warehouse_after):
    warehouse = warehouse_after(100)
    return warehouse.pg, warehouse.deliver(SECRETS, lines=90)


@pytest.fixture
def run_suites(february, tmp_path):
    def run(**suites):
        folder = tmp_path / "expectations"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for table, suite in suites.items():
            text = suite if isinstance(suite, str) else json.dumps({"expectations": suite})
            (folder / f"{table}.json").write_text(text, encoding="utf-8-sig")
        return run_user_checks(*february, "delivery", folder)

    return run


def expect(kind, severity="critical", **kwargs):
    return {"type": f"expect_{kind}", "severity": severity, "kwargs": kwargs}


def no_rows(query):
    return {"type": "unexpected_rows_expectation", "kwargs": {"unexpected_rows_query": query}}


def test_each_expectation_is_a_named_check_of_the_new_rows(run_suites):
    in_set = expect("column_values_to_be_in_set", column="account", value_set=["secret0"])
    verdict = run_suites(
        subscribers=[
            in_set,
            in_set | {"severity": "WARNING"},
            expect("table_row_count_to_equal", value=90),
            expect("column_to_exist", column="broadband"),
            expect("column_values_to_be_of_type", column="activated_on", type_="DATE"),
            no_rows("SELECT * FROM {batch} WHERE line LIKE '%;%' OR key IN (SELECT key FROM bank);")
            | {"meta": {"name": "no clients"}},
        ]
    )
    name = "subscribers.account.expect_column_values_to_be_in_set"
    assert [(o.name, o.passed, o.blocks, o.observed[:18]) for o in verdict.outcomes] == [
        (name, False, True, "45 of 90 rows are "),
        (f"{name}.2", False, False, "45 of 90 rows are "),
        ("subscribers.expect_table_row_count_to_equal", True, False, "90 rows"),
        ("subscribers.broadband.expect_column_to_exist", False, True, "not as expected (v"),
        ("subscribers.activated_on.expect_column_values_to_be_of_type", True, False, "as expected"),
        ("subscribers.no_clients", False, True, "30 rows are unexpe"),
    ]


def test_no_value_of_a_row_is_shown(run_suites, february, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    verdict = run_suites(
        bank=[
            expect(f"column_{figure}_to_be_between", column="income", max_value=5)
            for figure in ("values", "min", "max", "mean", "median")
        ],
        subscribers=[
            expect("column_distinct_values_to_be_in_set", column="account", value_set=["secret0"]),
            expect("column_most_common_value_to_be_in_set", column="account", value_set=["a"]),
            expect("column_values_to_be_unique", column="account", result_format="COMPLETE"),
            no_rows("SELECT * FROM {batch}"),
        ],
    )
    assert all(outcome.blocks for outcome in verdict.outcomes)
    pages = data_docs("delivery", february[1].month, verdict.findings, verdict.outcomes)
    assert b"bank.income.expect_column_max_to_be_between" in pages["data-docs/index.html"]
    with pytest.raises(Refusal, match="invalid text representation") as refusal:
        run_suites(subscribers=[no_rows("SELECT * FROM {batch} WHERE account::int > 0")])
    shown = f"{verdict} {pages} {refusal.value} {caplog.text} {capfd.readouterr()}"
    assert "secret" not in shown
    assert "987" not in shown


@pytest.mark.parametrize(
    ("suites", "cause"),
    [
        ({"bank": '{"expectations": [,]}'}, "not JSON"),
        ({"bank": "[]"}, "must be an object"),
        ({"bank": '{"expectation": []}'}, "expectations: Field required"),
        ({"banks": [expect("table_row_count_to_equal", value=1)]}, "no table is named banks"),
        ({"households": [expect("nonsense")]}, "type that Great Expectations does not have"),
        ({"bank": [expect("table_row_count_to_equal", "fatal", value=1)]}, "severity"),
        ({"bank": [expect("column_values_to_be_null", colum="age")]}, r"\(colum, column\)"),
        ({"bank": [expect("column_values_to_be_null", "warning", column="x")]}, "names no column"),
        ({"bank": [expect("table_row_count_to_equal", value={"$PARAMETER": "n"})]}, "PARAMETER"),
        ({"bank": [expect("column_values_to_be_json_parseable", column="client")]}, "raised"),
        ({"bank": [expect("column_values_to_match_regex", column="age", regex="1")]}, "Postgres"),
    ],
)
def test_a_broken_suite_is_refused_by_name(run_suites, suites, cause):
    with pytest.raises(Refusal, match=f"expectations/{next(iter(suites))}.json .*{cause}"):
        run_suites(**suites)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM hearthline.bank RETURNING key",
        "SELECT nextval('hearthline.ids') FROM {batch}",
        "SELECT 1 FROM {batch}; COMMIT; DELETE FROM hearthline.bank; SELECT 1",
        "SELECT 1 FROM {batch}) AS a; COMMIT; DELETE FROM hearthline.bank; SELECT * FROM (SELECT 1",
    ],
)
def test_a_suite_only_reads(run_suites, february, query):
    with pytest.raises(Refusal, match="refused by Postgres"):
        run_suites(bank=[no_rows(query)])
    assert february[0].exec_driver_sql("SELECT count(*) FROM hearthline.bank").scalar()


@pytest.mark.parametrize(
    ("accepted", "observed", "is_same"),
    [
        ("cdr lacks 2026-04-09", "cdr lacks 2026-04-09", True),
        ("cdr lacks 2026-04-09", "cdr lacks 2026-04-10", False),
        ("cdr_100.csv: no rows", "cdr_101.csv: no rows", False),
        ("450 of 1,000 (45%) lines kept their ID", "176 of 400 (44%) lines kept their ID", True),
        ("450 of 1,000 (45%) lines kept their ID", "200 of 999 (20%) lines kept their ID", False),
    ],
)
def test_an_acceptance_covers_the_same_finding_alone(accepted, observed, is_same):
    assert is_same_finding(accepted, observed) is is_same
