"""A month from its files to its published tables."""

from pathlib import Path

import pandas as pd
import psycopg
import pyarrow as pa
import pytest

from hearthline.commands.published_graph import published_graph
from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.households.scoring import pair_scores
from hearthline.lifecycle.outcome import record_failure
from hearthline.lifecycle.overview import month_states
from hearthline.tasks.build_graph import build_graph
from hearthline.tasks.validate import validate
from hearthline.warehouse import builds, documents
from hearthline.warehouse.connection import connect
from tests.deliveries import APR, FEB, JAN, MAR, Run, changed, rows, run, tables, wake_all

EXAMPLES = Path(__file__).parents[2] / "sql" / "examples"
COUNTS = "rows_read, stored, repeated, rejected, filtered, opted_out"


def test_the_tables_agree_with_the_subscribers_and_with_each_other(published, town):
    truth = pd.read_csv(town / "truth" / "2026-03.csv", dtype={"line": str}).sort_values("line")
    members = rows(published, "SELECT line, household_id FROM current_household_members ORDER BY 1")
    assert [line for line, _ in members] == truth.line.tolist()
    assert rows(published, "SELECT line FROM current_line_income ORDER BY 1") == [
        m[:1] for m in members
    ]
    assert pair_scores([found for _, found in members], truth.household).f1 > 0.7
    assert rows(
        published,
        "SELECT month, household_id, head_line, size, accounts FROM households ORDER BY 1, 2",
    ) == rows(
        published,
        """SELECT month, household_id,
        (array_agg(line ORDER BY person_since, activated_on, line))[1],
        count(*), count(DISTINCT account) FROM (
            SELECT *, min(ARRAY[activated_on::text, line])
                OVER (PARTITION BY person_id ORDER BY month) AS person_since
            FROM household_members
        ) AS members GROUP BY 1, 2 ORDER BY 1, 2""",
    )
    assert rows(
        published,
        "SELECT month, household_id, high_lines, band FROM household_income ORDER BY 1, 2",
    ) == rows(
        published,
        """SELECT month, household_id, count(*) FILTER (WHERE category = 'high'), max(band)
        FROM household_members JOIN line_income USING (month, line) GROUP BY 1, 2 ORDER BY 1, 2""",
    )
    assert rows(
        published,
        """SELECT DISTINCT a.household_id = t.household_id AND b.household_id = t.household_id
        FROM household_ties AS t
        JOIN household_members AS a ON (a.month, a.line) = (t.month, line_a)
        JOIN household_members AS b ON (b.month, b.line) = (t.month, line_b)""",
    ) == [(True,)]
    assert rows(
        published, "SELECT revision, is_stale, lines FROM months WHERE month = %s", MAR
    ) == [(1, False, len(truth))]


def test_shuffled_split_and_repeated_rows_in_many_shards_give_the_same_tables(fresh, clean_tables):
    for path in sorted(fresh.inbox.glob("*/*.csv")):
        table = pd.read_csv(path, dtype=str).sample(frac=1, random_state=1)
        half = len(table) // 2
        table[:half].to_csv(path, index=False)
        table[half - 3 :].to_csv(path.with_stem(f"{path.stem}_b"), index=False)
    for month, shards in ((JAN, 3), (FEB, 1), (MAR, 2)):
        run(changed(fresh, shards=shards), month)
    assert tables(fresh) == clean_tables


def test_running_a_month_again_changes_nothing(published):
    before = rows(published, "SELECT * FROM months ORDER BY month")
    run(published, FEB)
    assert rows(published, "SELECT * FROM months ORDER BY month") == before


def test_every_row_of_a_file_is_accounted_for(fresh):
    path = fresh.inbox / "2026-01" / "cdr.csv"
    header, *calls = path.read_text().splitlines()
    calls = list(dict.fromkeys(calls))
    leaver = calls[0].split(",")[0]
    others = [call for call in calls if leaver not in call]
    path.write_text("\n".join([header, "x,y,never,voice,1,A1", *calls, *others[:5]]) + "\n")
    (path.parent / "opt_out.csv").write_text(f"line\n{leaver}\n")
    run(fresh, JAN)
    assert rows(fresh, f"SELECT {COUNTS} FROM hearthline.files WHERE feed = 'cdr'") == [
        (len(calls) + 6, len(others), 5, 1, 0, len(calls) - len(others))
    ]
    ((line_number, reason),) = rows(fresh, "SELECT line_number, reason FROM hearthline.rejects")
    assert line_number == 2
    assert "never" not in reason


def test_a_failed_check_stops_the_month_and_alerts_once_and_so_does_recovery(
    published, clean_tables, town, edit, alerts
):
    edit(published, "2026-04/cdr.csv", lambda calls: calls[calls.started_at < "2026-04-20"])
    with pytest.raises(Refusal, match="missing_days"):
        run(published, APR)
    assert tables(published) == clean_tables
    assert [(alert.kind, alert.month, alert.served) for alert in alerts] == [("failed", APR, MAR)]
    assert "missing_days" in [check.name for check in month_states(published)[-1].failures]
    assert b"missing_days" in b"".join(
        c for (c,) in rows(published, "SELECT content FROM hearthline.documents")
    )
    with connect(published) as pg:
        assert documents.latest(pg, APR, "data-docs/index.html")

    edit(
        published,
        "2026-04/cdr.csv",
        lambda _: pd.read_csv(town / "inbox/2026-04/cdr.csv", dtype=str),
    )
    run(published, APR)
    assert [alert.kind for alert in alerts] == ["failed", "recovered"]
    assert (month_states(published)[-1].state, month_states(published)[-1].message) == (
        "published",
        "",
    )


def test_an_accepted_check_is_published_with_its_reason(published, edit):
    edit(
        published,
        "2026-04/cdr.csv",
        lambda calls: calls[~calls.started_at.str.startswith("2026-04-09")],
    )
    with pytest.raises(Refusal, match="cannot be accepted"):
        run(published, APR, accept=["one_household"])
    run(published, APR, accept=["missing_days"])
    assert rows(
        published,
        "SELECT month, name, accepted_because FROM check_results WHERE accepted_because <> ''",
    ) == [(APR, "missing_days", "tested")]


def test_skipping_a_failed_check_does_not_publish(published, edit, clean_tables):
    edit(published, "2026-04/cdr.csv", lambda calls: calls[calls.started_at < "2026-04-20"])
    april = Run(published, APR)
    with pytest.raises(Refusal):
        april.until()
    april.todo.pop(0)  # someone marks the task as a success
    with pytest.raises(Refusal, match="missing_days"):
        april.until()
    assert tables(published) == clean_tables


def test_clearing_the_failed_task_reads_the_mended_file(fresh, clean_tables):
    path = fresh.inbox / "2026-01" / "cdr.csv"
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    january = Run(fresh, JAN)
    with pytest.raises(Refusal):
        january.until()
    path.unlink()
    with pytest.raises(Refusal, match="no cdr feed"):
        january.clear()
    assert rows(fresh, "SELECT state FROM hearthline.builds") == [("refused",)]
    path.write_bytes(whole)
    with pytest.raises(Refusal, match="together with its downstream"):
        january.until()
    january.clear().until()
    assert tables(fresh) == {
        name: [r for r in found if r[0] == JAN] for name, found in clean_tables.items()
    }


def test_clearing_a_task_after_validate_publishes_the_mended_files(fresh):
    january = Run(fresh, JAN).until(build_graph)
    (fresh.inbox / "2026-01" / "cdr.csv").rename(fresh.inbox / "2026-01" / "cdr_mended.csv")
    january.clear(after_validate=True).until()
    wake_all(fresh)
    ((files,),) = rows(fresh, "SELECT input_checksums::text FROM months")
    assert "cdr_mended.csv" in files


def test_a_file_that_grows_while_it_is_loaded_stops_the_month(fresh):
    january = Run(fresh, JAN).until(validate)
    with (fresh.inbox / "2026-01" / "cdr.csv").open("a") as calls:
        calls.write("x,y,2026-01-31 10:00:00,sms,,\n")
    with pytest.raises(Refusal, match="file_growing"):
        january.until()


def test_settings_that_change_under_a_run_stop_it(fresh):
    january = Run(fresh, JAN).until(build_graph)
    january.settings = changed(fresh, households={"method": "ties"})
    with pytest.raises(Refusal, match="settings of 2026-01 changed"):
        january.until()


def test_with_no_bank_every_source_is_none(fresh):
    (fresh.inbox / "2026-01" / "bank.csv").unlink()
    run(fresh, JAN, draw=True)
    assert rows(fresh, "SELECT DISTINCT source, category, band, p_high FROM line_income") == [
        ("none", None, None, None)
    ]


def test_a_recycled_number_inherits_neither_calls_nor_household(published, edit):
    line, old_id = rows(
        published,
        "SELECT line, household_id FROM current_households JOIN current_line_income "
        "ON line = head_line WHERE source = 'bank' ORDER BY size DESC, 2 LIMIT 1",
    )[0]

    def reactivate(subscribers):
        subscribers.loc[subscribers.line == line, ["activated_on", "account"]] = "2026-04-30", "new"
        return subscribers

    edit(published, "2026-04/subscribers.csv", reactivate)
    edit(published, "2026-04/bank.csv", lambda clients: clients[clients.line != line])
    edit(
        published,
        "2026-04/cdr.csv",
        lambda calls: calls[(calls.caller != line) & (calls.callee != line)],
    )
    run(published, APR)
    ((size, first_month),) = rows(
        published, "SELECT size, first_month FROM current_households WHERE head_line = %s", line
    )
    assert (size, first_month) == (1, APR)
    assert rows(
        published, "SELECT count(*) FROM current_households WHERE household_id = %s", old_id
    ) == [(0,)]
    ((source,),) = rows(published, "SELECT source FROM current_line_income WHERE line = %s", line)
    assert source != "bank"
    with (
        connect(published) as pg,
        published_graph(published, pg, builds.published(pg)) as (_, _, found),
    ):
        node, pairs = (
            list(found.node_keys).index(line_keys(pa.array([line]))[0]),
            found.window.pairs,
        )
    assert node not in {*pairs.a, *pairs.b}


def test_a_correction_is_obeyed_from_then_on(fresh, clean_tables):
    ties = [tie for tie in clean_tables["household_ties"] if tie[0] == MAR]
    (_, _, a, b, *_), (_, _, c, *_), (_, _, d, *_) = ties[0], ties[50], ties[100]
    (fresh.inbox / "2026-02" / "corrections.csv").write_text(
        f"line_a,line_b,relation\n{a},{b},apart\n{c},{d},together\n"
    )
    run(fresh, FEB, MAR)
    home = dict(rows(fresh, "SELECT line, household_id FROM current_household_members"))
    assert (home[a] == home[b], home[c] == home[d]) == (False, True)


@pytest.mark.parametrize("example", sorted(EXAMPLES.iterdir()), ids=lambda path: path.stem)
def test_each_example_query_answers_its_question(_clean, example):
    found = rows(_clean, example.read_text())
    members = pd.DataFrame(
        rows(
            _clean,
            "SELECT household_id, account, broadband, category FROM current_household_members "
            "JOIN current_line_income USING (line)",
        ),
        columns=["id", "account", "broadband", "category"],
    )
    homes = members.groupby("id").agg(
        lines=("id", "size"),
        payers=("account", lambda column: column.nunique() + column.isna().sum()),
        wired=("broadband", lambda column: (column == "yes").any()),
        high=("category", lambda column: (column == "high").any()),
    )
    on_one_account = members.groupby(["id", "account"]).size()
    if example.stem == "segments":
        assert (sum(r[2] for r in found), sum(r[3] for r in found)) == (len(homes), len(members))
    elif example.stem == "one_home":
        assert (found[-1][0], found[-1][3]) == (MAR, homes.lines.max())
    elif example.stem == "cancellations":
        lines = "SELECT line FROM household_members WHERE month = %s"
        gone = set(rows(_clean, lines, FEB)) - set(rows(_clean, lines, MAR))
        ((recycled,),) = rows(
            _clean,
            """SELECT count(*) FROM current_household_members AS new
            JOIN household_members AS old USING (line)
            WHERE old.month = %s AND new.activated_on > old.activated_on""",
            FEB,
        )
        month, cancelled, renumbered = found[-1]
        assert (month, cancelled + renumbered) == (MAR, len(gone) + recycled)
        assert cancelled > renumbered
    else:
        expected = {
            "family_plan": homes[(homes.lines >= 3) & (homes.payers > 1)].index,
            "several_accounts": homes[homes.payers > 1].index,
            "high_income_several_accounts": homes[homes.high & (homes.payers > 1)].index,
            "no_broadband": homes[~homes.wired].index,
            "one_cancellation": on_one_account[on_one_account >= 3].index.get_level_values(0),
        }[example.stem]
        assert {row[0] for row in found} <= set(expected)
        assert len(found) == min(len(expected), 100) > 0


def test_a_delivery_past_the_limits_is_refused(fresh, monkeypatch):
    monkeypatch.setattr("hearthline.summaries.limits.MOST_TEXT_BYTES", 10_000)
    with pytest.raises(Refusal, match="line column holds over 10,000 bytes"):
        run(fresh, JAN)
    monkeypatch.setattr("hearthline.summaries.limits.MOST_LINES", 100)
    with pytest.raises(Refusal, match="over 100 rows"):
        run(fresh, JAN)
    with (fresh.inbox / "2026-01" / "cdr_2.csv").open("wb") as sparse:
        sparse.truncate(10**9)
    monkeypatch.setattr("hearthline.feeds.listing.MOST_BYTES", 10**9)
    with pytest.raises(Refusal, match="the limits are"):
        run(fresh, JAN)


def test_a_full_disk_is_named_and_a_retry_ends_in_the_clean_tables(
    fresh, clean_tables, monkeypatch, alerts
):
    def full(*_):
        raise psycopg.errors.DiskFull("could not extend file: No space left on device")

    january = Run(fresh, JAN)
    for place in ("store.copy_in", "store.PostgresStore._replace"):
        with monkeypatch.context() as patch:
            patch.setattr(f"hearthline.warehouse.{place}", full)
            with pytest.raises(psycopg.errors.DiskFull):
                january.until()
        assert "A disk is full" in alerts[-1].message
        assert rows(fresh, "SELECT * FROM months") == []
    january.until()
    assert tables(fresh) == {n: [r for r in t if r[0] == JAN] for n, t in clean_tables.items()}


def test_a_reset_of_activation_dates_stops_the_month(published, edit):
    edit(
        published, "2026-04/subscribers.csv", lambda lines: lines.assign(activated_on="2026-04-01")
    )
    with pytest.raises(Refusal, match="id_churn"):
        run(published, APR)


def test_a_task_beside_a_failed_one_leaves_the_failure_standing(fresh):
    january = Run(changed(fresh, shards=2), JAN)
    record_failure(fresh, JAN, january.build, "load", Refusal("A file is unreadable."))
    january.until(validate)
    assert (month_states(fresh)[0].state, month_states(fresh)[0].message) == (
        "refused",
        "A file is unreadable.",
    )
