"""What an engineer with `psql` finds in `raw` and `graph`."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.lifecycle.withdraw import withdraw
from hearthline.tasks.build_graph import build_graph
from hearthline.tasks.infer_income import infer_income
from hearthline.tasks.load import load
from hearthline.tasks.reduce import reduce
from tests.deliveries import FEB, JAN, MAR, Run, changed, rows, run, tables

WITHOUT_IDENTITY = """
    SELECT relname FROM pg_class AS c
    WHERE relnamespace = 'hearthline'::regnamespace AND relkind IN ('r', 'p')
      AND relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
"""


def keys(lines):
    return line_keys(pa.array(lines, pa.string())).view(np.int64).tolist()


def delivered(settings, name):
    return pd.read_csv(settings.inbox / name, dtype=str, keep_default_na=False).drop_duplicates()


def test_raw_has_one_row_for_each_call_however_it_was_delivered(fresh, edit):
    calls = delivered(fresh, "2026-01/cdr.csv")
    legs = calls[calls.antenna != ""][::4].assign(antenna="", callee_antenna="A1")
    edit(fresh, "2026-01/cdr.csv", lambda _: pd.concat([calls, legs, calls[:9]]))
    edit(
        fresh,
        "2026-01/subscribers.csv",
        lambda lines: pd.concat([lines, lines[:2], lines[:1].assign(activated_on="1990-01-01")]),
    )
    january = Run(changed(fresh, shards=2), JAN).until(build_graph)
    assert rows(fresh, "SELECT count(*) FROM raw.cdr") == [(0,)]
    january.until()
    assert Counter(
        rows(fresh, "SELECT month, caller_key, callee_key, started_at::text, kind FROM raw.cdr")
    ) == Counter(
        (JAN, *call)
        for call in zip(
            keys(calls.caller), keys(calls.callee), calls.started_at, calls.kind, strict=True
        )
    )
    lines = delivered(fresh, "2026-01/subscribers.csv").drop_duplicates("line")
    assert sorted(
        rows(fresh, "SELECT key, line, activated_on::text, broadband FROM raw.subscribers")
    ) == sorted(zip(keys(lines.line), lines.line, lines.activated_on, lines.broadband, strict=True))
    for feed in ("locations", "bank", "antennas"):
        expected = len(delivered(fresh, f"2026-01/{feed}.csv"))
        assert rows(fresh, f"SELECT count(*) FROM raw.{feed}") == [(expected,)]


def test_the_edges_are_the_windows_calls_added_up(published):
    assert rows(published, "SELECT DISTINCT month FROM graph.edges") == [(MAR,)]
    assert rows(
        published, "SELECT key_a, key_b, calls, texts, seconds FROM graph.edges ORDER BY 1, 2"
    ) == rows(
        published,
        """SELECT least(caller_key, callee_key), greatest(caller_key, callee_key),
            count(*) FILTER (WHERE kind = 'voice'), count(*) FILTER (WHERE kind = 'sms'),
            coalesce(sum(duration_s), 0)
        FROM raw.cdr LEFT JOIN hearthline.numbers AS n
            ON n.month = %s AND held_since NOTNULL AND key IN (caller_key, callee_key)
        WHERE caller_key <> callee_key AND duration_s IS DISTINCT FROM 0
          AND started_at >= coalesce(held_since, started_at)
        GROUP BY 1, 2 ORDER BY 1, 2""",
        MAR,
    )


def test_withdrawing_the_newest_month_brings_back_the_graph_of_the_one_before(published):
    withdraw(published, MAR)
    assert rows(published, "SELECT DISTINCT month FROM graph.edges") == [(FEB,)]


def test_every_table_has_a_key_or_a_replica_identity(published):
    assert rows(published, WITHOUT_IDENTITY) == []


@pytest.mark.parametrize("skipped", [load, reduce, build_graph, infer_income])
def test_a_task_that_is_marked_a_success_without_running_stops_the_month(fresh, skipped):
    january = Run(fresh, JAN).until(skipped)
    january.todo.pop(0)
    with pytest.raises(Refusal, match="marked as a success"):
        january.until()
    assert rows(fresh, "SELECT * FROM months") == []


def test_deposits_and_a_placeholder_account_give_the_clean_tables(fresh, edit, clean_tables):
    incomes = delivered(fresh, "2026-01/bank.csv").astype({"income": float})
    edit(
        fresh,
        "2026-01/bank.csv",
        lambda _: pd.concat([incomes.assign(income=incomes.income / 4)] * 4),
    )
    edit(
        fresh, "2026-01/subscribers.csv", lambda lines: lines.replace({"account": {"": "PREPAID"}})
    )
    run(changed(fresh, feeds={"bank": {"rows": "deposits"}}), JAN)
    assert sorted(rows(fresh, "SELECT key, income FROM raw.bank")) == sorted(
        zip(keys(incomes.line), incomes.income, strict=True)
    )
    assert tables(fresh) == {n: [r for r in t if r[0] == JAN] for n, t in clean_tables.items()}
