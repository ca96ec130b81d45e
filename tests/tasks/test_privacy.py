"""Opt-outs, erasure, retention, and numbers that must never be stored."""

import hashlib
import hmac
import logging
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.in_memory import read_window
from hearthline.lifecycle.retention import apply_retention
from hearthline.lifecycle.task import loading
from hearthline.lifecycle.withdraw import withdraw
from hearthline.privacy import search
from hearthline.privacy.erase import erase
from hearthline.privacy.export import export
from hearthline.privacy.indexes import index_lines
from hearthline.privacy.lookup import identify_everywhere
from hearthline.privacy.opt_outs import read_opt_outs
from hearthline.summaries.evidence import read_graph
from hearthline.tasks.publish import publish
from hearthline.warehouse import left_out
from hearthline.warehouse.connection import connect
from tests.deliveries import (
    APR,
    FEB,
    JAN,
    MAR,
    Run,
    changed,
    everything_stored,
    rows,
    run,
    tables,
    wake_all,
)
from tests.deliveries import connect as open_as_analyst

KEY = "a key that only the tests use, ever"


def a_head(settings):
    """The head of a large home that it has headed all along, and the home's ID."""
    return rows(
        settings,
        "SELECT head_line, household_id FROM households GROUP BY 1, 2 HAVING count(*) = 3 "
        "ORDER BY min(size) DESC, 2 LIMIT 1",
    )[0]


def test_an_opt_out_covers_the_window_and_holds_until_lifted(published, fresh, edit):
    line, _ = a_head(published)
    (published.inbox / "2026-03" / "opt_out.csv").write_text(f"line\n{line}\n")
    (published.inbox / "2026-03" / "cdr.csv").rename(published.home / "cdr.csv")
    with pytest.raises(Refusal, match="no cdr feed"):
        run(published, MAR)  # the list counts even so
    april = Run(published, APR).until(publish)
    with loading(published, april.build, "test") as task:
        window = read_graph(task.work, task.sources, published)
    (published.home / "cdr.csv").rename(published.inbox / "2026-03" / "cdr.csv")
    for month in ("02", "03", "04"):
        edit(
            fresh,
            f"2026-{month}/cdr.csv",
            lambda calls: calls[(calls.caller != line) & (calls.callee != line)],
        )
        edit(fresh, f"2026-{month}/subscribers.csv", lambda lines: lines[lines.line != line])
    never_there = read_window(fresh.inbox, APR, fresh)
    np.testing.assert_equal(asdict(window.window.pairs), asdict(never_there.window.pairs))
    april.until()
    assert line not in str(
        {name: [r for r in t if r[0] == APR] for name, t in tables(published).items()}
    )

    (published.inbox / "2026-04" / "opt_out.csv").write_text(f"line,lifted\n{line},true\n")
    run(published, APR)
    assert rows(
        published, "SELECT count(*) FROM current_household_members WHERE line = %s", line
    ) == [(1,)]


def test_an_account_named_after_an_opted_out_line_stays_one_account(fresh):
    folder = fresh.inbox / "2026-01"
    lines = pd.read_csv(folder / "subscribers.csv", dtype=str)
    families = [list(own) for _, own in lines.groupby("account").line if own.nunique() >= 4][:2]
    payers = [family[0] for family in families]
    for family in families:
        lines.loc[lines.line.isin(family), "account"] = family[0]
    (folder / "subscribers.csv").unlink()
    lines = lines.sort_values("account")
    for part in range(3):  # with each account's lines spread over several files
        lines[part::3].to_csv(folder / f"subscribers_{part}.csv", index=False)
    survey = lines[lines.account.isin(payers)].rename(columns={"account": "household"})
    survey[["line", "household"]].to_csv(folder / "known_households.csv", index=False)
    (folder / "opt_out.csv").write_text("\n".join(["line", *payers, ""]))
    run(changed(fresh, shards=8), JAN)

    accounts = "SELECT DISTINCT account FROM household_members WHERE line = ANY(%s)"
    ((first,),), ((second,),) = (rows(fresh, accounts, family) for family in families)
    assert len({first, second, None}) == 3
    their_homes = """
        SELECT DISTINCT payers FROM households JOIN household_members USING (household_id)
        GROUP BY household_id, payers HAVING every(line = ANY(%s)) AND count(*) > 1
    """
    assert rows(fresh, their_homes, families[0]) == [(1,)]
    stored = everything_stored(fresh)
    assert [payer for payer in payers if payer in stored] == []


def test_an_opt_out_hides_its_line_in_every_view_and_month_and_restates_nothing(published):
    head, shared_home = a_head(published)
    ((single, own_home),) = rows(
        published,
        "SELECT head_line, household_id FROM households GROUP BY 1, 2 HAVING count(*) = 3 "
        "AND max(size) = 1 ORDER BY 2 LIMIT 1",
    )
    months, listed = (
        rows(published, "SELECT * FROM months"),
        published.inbox / "2026-04/opt_out.csv",
    )
    listed.write_text(f"line\n{head.upper()}\n{single}\n")
    named = (
        "UPDATE hearthline.household_members SET account = %s WHERE household_id = %s RETURNING 1"
    )
    rows(published, named, head, shared_home)
    clean_tables = tables(published)
    Run(published, APR)  # which has only opened the month
    views = "SELECT schemaname, viewname FROM pg_views WHERE schemaname ~ '^(analytics|raw|graph)'"
    shown = str(
        [rows(published, f"TABLE {schema}.{view}") for schema, view in rows(published, views)]
    )
    keys = map(str, line_keys(pa.array([head, single])).view(np.int64))
    assert [trace for trace in (head, single, *keys) if trace in shown] == []
    for name, found in tables(published).items():
        touched = (head, single, shared_home, own_home)
        assert [row for row in found if not set(row) & set(touched)] == [
            row for row in clean_tables[name] if not set(row) & set(touched)
        ]
    assert rows(published, "SELECT * FROM months") == months
    incomes = "SELECT DISTINCT source, category FROM household_income WHERE household_id = %s"
    assert rows(published, incomes, shared_home) == [("none", None)]
    assert rows(published, incomes, own_home) == []

    listed.write_text(f"line,lifted\n{head},true\n{single},true\n")
    Run(published, APR)
    assert tables(published) == clean_tables


def test_nothing_stored_points_to_an_erased_line_and_a_rerun_keeps_it_out(published, edit):
    line, household = a_head(published)
    ((account,),) = rows(
        published, "SELECT account FROM current_household_members WHERE line = %s", line
    )
    edit(
        published,
        "2026-03/subscribers.csv",
        lambda lines: lines.replace({"account": {account or "": line}}),
    )
    key = str(line_keys(pa.array([line])).view(np.int64)[0])
    mates = "SELECT line FROM current_household_members WHERE household_id = %s AND line <> %s"
    before = sorted(rows(published, mates, household, line))
    april = Run(published, APR).until(publish)
    assert all(trace in everything_stored(published) for trace in (line, key, household))

    with open_as_analyst(published) as backup:
        backup.execute("LOCK hearthline.household_members, hearthline.groups IN ACCESS SHARE MODE")
        assert "is erased" in erase(published, line.upper())
    stored = everything_stored(published)
    assert (line in stored, household in stored) == (False, False)
    assert stored.count(key) <= 1  # the list of erased keys
    ((renamed,),) = rows(
        published, "SELECT household_id FROM current_household_members WHERE line = %s", *before[0]
    )
    assert sorted(rows(published, mates, renamed, line)) == before
    assert rows(
        published,
        "SELECT month, household_id, head_line, size, payers FROM households ORDER BY 1, 2",
    ) == rows(
        published,
        "SELECT month, household_id, min(line) FILTER (WHERE is_head), count(*), "
        "count(DISTINCT account) + count(*) - count(account) "
        "FROM household_members GROUP BY 1, 2 ORDER BY 1, 2",
    )
    assert rows(published, "SELECT month, lines FROM months ORDER BY 1") == rows(
        published, "SELECT month, count(*) FROM line_income GROUP BY 1 ORDER BY 1"
    )

    april.until()
    wake_all(published)
    assert rows(
        published, "SELECT max(month) FROM households WHERE household_id = %s", renamed
    ) == [(APR,)]
    run(published, MAR)
    stored = everything_stored(published)
    assert (line in stored, household in stored) == (False, False)


def test_erasing_a_line_that_lives_alone_removes_its_household(published):
    ((line, household),) = rows(
        published, "SELECT head_line, household_id FROM current_households WHERE size = 1 LIMIT 1"
    )
    erase(published, line)
    assert household not in everything_stored(published)
    counts = rows(
        published,
        """SELECT households, (SELECT count(*) FROM current_households),
        (SELECT count(*) FROM current_household_income),
        (SELECT count(DISTINCT household_id) FROM current_household_members)
        FROM months WHERE month = %s""",
        MAR,
    )
    assert len(set(counts[0])) == 1
    assert b"have been erased" in b"".join(
        page for (page,) in rows(published, "SELECT content FROM hearthline.documents")
    )

    with pytest.raises(Refusal, match="Nothing stored"):
        erase(published, "no-such-line")
    assert rows(published, "SELECT count(*) FROM hearthline.erased") == [(1,)]
    assert "Nothing stored" in erase(published, "no-such-line", force=True)
    assert rows(published, "SELECT count(*) FROM hearthline.erased") == [(2,)]
    assert "is erased" in erase(published, line)


def test_retention_drops_old_events_and_spares_the_next_month(published, new_settings):
    keeping_all = changed(published, database_url=new_settings(copy=published).database_url)
    with pytest.raises(Refusal, match="Retention is off"):
        apply_retention(published)
    short = changed(published, retention_months=3)
    run(short, APR)
    run(keeping_all, APR)
    assert tables(short) == tables(keeping_all)
    for table in ("cdr", "locations", "monthly_pairs", "monthly_places", "subscribers"):
        months = rows(short, f"SELECT DISTINCT month FROM hearthline.{table} ORDER BY 1")
        assert months == [(FEB,), (MAR,), (APR,)]
    other_method = changed(short, households={"method": "location"})
    with pytest.raises(Refusal, match="retention has dropped the events of 2026-01"):
        run(other_method, MAR)
    run(changed(short, income={"method": "bayes"}), APR, accept=["restatement"])
    assert rows(short, "SELECT max(revision) FROM months") == [(2,)]

    with pytest.raises(Refusal, match="could never be published again"):
        withdraw(short, MAR)
    assert "for good" in withdraw(short, MAR, force=True)
    apply_retention(changed(short, retention_months=1, window={"months": 1}))  # April is stale
    assert rows(short, "SELECT DISTINCT month FROM hearthline.cdr") == [(APR,)]


def test_phone_numbers_are_refused_or_hashed_and_never_stored_or_logged(fresh, caplog, alerts):
    caplog.set_level(logging.INFO)
    numbers = {}
    for path in sorted(fresh.inbox.glob("2026-0[12]/*.csv")):
        table = pd.read_csv(path, dtype=str)
        for column in sorted({"line", "caller", "callee"} & set(table)):
            table[column] = [
                numbers.setdefault(x, f"+52551{len(numbers):07d}") for x in table[column]
            ]
        table.to_csv(path, index=False)
    with pytest.raises(Refusal, match="HEARTHLINE_IDENTIFIERS"):
        run(fresh, JAN)
    assert "52551000" not in everything_stored(fresh)

    hashing = changed(fresh, identifiers="phone", hash_key=KEY)
    run(hashing, JAN, draw=True)
    number = pd.read_csv(fresh.inbox / "2026-01" / "subscribers.csv", dtype=str).line[0]
    hashed = hmac.new(KEY.encode(), number.encode(), hashlib.sha256).hexdigest()
    stored = everything_stored(fresh)
    assert hashed in stored
    assert KEY not in stored
    assert "52551000" not in stored + caplog.text + str(alerts)

    rekeyed = changed(hashing, hash_key=KEY[::-1])
    with pytest.raises(Refusal, match="key"):
        run(rekeyed, FEB)
    with pytest.raises(Refusal, match="another key"):
        erase(rekeyed, number)
    named = "UPDATE hearthline.files SET name = %s WHERE feed = 'bank' RETURNING name"
    rows(fresh, named, f"bank_{number[1:]}.csv")  # as the first release stored it
    erase(hashing, number)
    assert number[1:] not in everything_stored(fresh)
    assert hashed not in everything_stored(fresh)


def test_a_number_is_also_known_as_the_first_release_spelled_it(settings):
    german = changed(settings, identifiers="phone", hash_key=KEY, phone_region="DE")
    lines = [
        hmac.new(KEY.encode(), number, hashlib.sha256).hexdigest()
        for number in (b"+4915112345678", b"+494915112345678")
    ]
    keys = set(line_keys(pa.array(lines)).view(np.int64).tolist())
    (german.inbox / "2026-01").mkdir(parents=True)
    (german.inbox / "2026-01" / "opt_out.csv").write_text("line\n0151 12345678\n")
    assert read_opt_outs(german, JAN, []) == dict.fromkeys(keys, False)
    address = "sip:+4915112345678@ims.example"
    with connect(german) as pg:
        assert set(identify_everywhere(pg, german, "+49 151 12345678")) == keys
        for each in (german, settings):
            assert [address] in identify_everywhere(pg, each, address).values()
        with pytest.raises(Refusal, match="several numbers"):
            identify_everywhere(pg, german, "+4915112345678; +4915112345679")


def test_running_an_earlier_month_again_does_not_undo_a_lifted_opt_out(settings):
    with connect(settings) as pg:
        left_out.record_opt_outs(pg, JAN, {1: False, -1: False})
        left_out.record_opt_outs(pg, FEB, {1: True})
        left_out.record_opt_outs(pg, JAN, {1: False})
        assert left_out.keys(pg) == [-1]


def test_an_erased_line_leaves_the_record_of_changed_ids(published):
    run(
        changed(published, households={"method": "ties"}),
        MAR,
        accept=["id_churn", "household_sizes", "restatement"],
    )
    ((line,),) = rows(published, "SELECT line FROM id_changes LIMIT 1")
    erase(published, line)
    assert line not in everything_stored(published)


def test_indexed_months_give_the_same_rows_and_a_moved_row_stops_the_erasure(
    published, monkeypatch
):
    line, household = a_head(published)
    scanned = export(published, line).as_json()
    monkeypatch.setattr("hearthline.privacy.indexes.LEAST_BYTES", 30_000)
    assert "New indexes: 0" not in index_lines(published)
    assert "New indexes: 0" in index_lines(published)
    assert export(published, line).as_json() == scanned

    def find_and_move(*arguments):
        found = find_rows(*arguments)
        rows(published, "UPDATE hearthline.line_income SET band = band RETURNING 1")
        return found

    find_rows = search.find_rows
    with monkeypatch.context() as patch:
        patch.setattr(search, "find_rows", find_and_move)
        with pytest.raises(Refusal, match="Nothing was erased"):
            erase(published, line)
    assert export(published, line).as_json() == scanned
    erase(published, line)
    stored = everything_stored(published)
    assert (line in stored, household in stored) == (False, False)
