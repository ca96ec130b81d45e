import re
from datetime import date

import pytest

from hearthline.findings import FileFacts
from hearthline.quality.data_docs import data_docs

REKEY = "SET key = key + 1_000_000_000"
LARGE = 4000
SIZES = [100, LARGE]
SWAP = "UPDATE cdr SET caller_key = callee_key, callee_key = caller_key"
STRANGE_OPT_OUTS = "INSERT INTO opt_out FROM range(-99, -49)"


@pytest.fixture
def failures(warehouse_after):
    def judge(change="", lines=LARGE, first=False, only=None, settings=None, **options):
        warehouse = warehouse_after(0 if first else lines)
        build = warehouse.deliver(change, lines=lines, **options)
        verdict = warehouse.check(build, only, **settings or {})
        return {outcome.name: outcome for outcome in verdict.outcomes if not outcome.passed}

    return judge


def blocking(failed):
    return {name for name, outcome in failed.items() if outcome.blocks}


@pytest.mark.parametrize("lines", SIZES)
@pytest.mark.parametrize("first", [True, False])
def test_a_clean_month_neither_blocks_nor_warns(failures, lines, first):
    assert failures(lines=lines, first=first) == {}


@pytest.mark.parametrize("lines", SIZES)
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("feed_empty", "DELETE FROM activity WHERE feed = 'cdr'"),
        ("feed_empty", "UPDATE subscribers SET machine = true"),
        ("feed_missing", "DELETE FROM activity WHERE feed = 'locations'; DELETE FROM places"),
        ("column_missing", "UPDATE subscribers SET account = NULL"),
        ("column_missing", "UPDATE masts SET share = share / 2"),
        ("wrong_month", "UPDATE activity SET day = day - 31 WHERE feed = 'cdr'"),
        ("wrong_month", "UPDATE activity SET day = day + 28 WHERE hour > 13"),
        ("missing_days", "DELETE FROM activity WHERE feed = 'cdr' AND day(day) = 9"),
        ("missing_days", "DELETE FROM activity WHERE feed = 'locations' AND day(day) > 1"),
        ("missing_days", "DELETE FROM activity WHERE day(day) > 8 AND hour > 1"),
        ("volume", "UPDATE activity SET events = events // 2 WHERE feed = 'cdr'"),
        ("volume", "UPDATE activity SET events = events * 2 WHERE feed = 'locations'"),
        ("time_zone", "UPDATE activity SET hour = (hour + 6) % 24"),
        ("time_zone", "UPDATE activity SET hour = (hour + 18) % 24"),
        ("time_zone", "UPDATE activity SET hour = hour % 12"),
        ("time_zone", "UPDATE activity SET hour = 0"),
        ("subscriber_count", "DELETE FROM subscribers WHERE key % 4 = 0"),
        ("subscriber_count", "INSERT INTO subscribers (key) FROM range(1e6::INT, 1.02e6::INT)"),
        ("subscriber_turnover", f"UPDATE subscribers {REKEY} WHERE key % 2 = 0"),
        ("subscriber_match", f"UPDATE subscribers {REKEY}"),
        ("subscriber_match", "UPDATE pairs SET lo = lo + 1e9, hi = hi + 1e9 WHERE lo % 4 = 0"),
        ("bank_match", f"UPDATE bank {REKEY}"),
        ("bank_match", f"UPDATE bank {REKEY} WHERE key % 2 = 0"),
        ("location_match", f"UPDATE places {REKEY}"),
        ("income_scale", "UPDATE bank SET income = income * 12"),
        ("income_scale", "UPDATE bank SET income = income / 1000"),
        ("income_scale", "UPDATE bank SET income = income * 100 WHERE key % 4 = 0"),
        ("income_scale", "UPDATE bank SET income = income * 100, key = key + 1"),
        ("income_order", "UPDATE bank SET income = 2000 - key % 977"),
        (
            "activation_dates",
            "UPDATE subscribers SET activated_on = '2026-02-01' WHERE key % 5 = 0",
        ),
        ("caller_callee_swapped", SWAP),
        ("service_calls", "UPDATE activity SET service = events - events // 4 WHERE feed = 'cdr'"),
        ("service_calls", "UPDATE pairs SET hi = -1, calls = 12 WHERE hi > 1e6"),
        ("opt_outs_match", STRANGE_OPT_OUTS),
    ],
)
def test_a_bad_month_blocks(failures, lines, name, change):
    assert name in blocking(failures(change, lines, only=[name]))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("subscriber_match", f"UPDATE subscribers {REKEY}"),
        ("bank_match", f"UPDATE bank {REKEY}"),
        ("caller_callee_swapped", SWAP),
        ("time_zone", "UPDATE activity SET hour = (hour + 4) % 24"),
        ("time_zone", "UPDATE activity SET hour = (hour + 9) % 24 WHERE day(day) = 3"),
        (
            "income_scale",
            "INSERT INTO bank SELECT key, 0, DATE '2026-01-01', income / 100, age FROM bank",
        ),
    ],
)
def test_a_bad_first_month_blocks(failures, name, change):
    assert name in blocking(failures(change, first=True, only=[name]))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("income_order", "UPDATE bank SET income = 1e3 + hash(key) % 977"),
        ("income_order", "UPDATE bank SET income = 1e3 + hash(key) % 977 WHERE key % 4 > 0"),
        ("caller_callee_swapped", f"{SWAP} WHERE caller_key % 2 = 0"),
    ],
)
def test_a_large_month_blocks_though_chance_might_excuse_a_small_one(failures, name, change):
    assert name in blocking(failures(change, only=[name]))


def test_opt_outs_pass_if_one_is_a_former_subscriber_or_they_are_applied_upstream(failures):
    only, upstream = ["opt_outs_match"], {"checks": {"opt_outs_applied_upstream": True}}
    assert failures(f"{STRANGE_OPT_OUTS}; INSERT INTO opt_out VALUES (3)", only=only) == {}
    assert failures(STRANGE_OPT_OUTS, only=only, settings=upstream) == {}


@pytest.mark.parametrize(
    ("feed", "every", "month", "expected"),
    [
        ("known_households", None, 2, set()),
        ("known_households", "month", 2, {"feed_missing"}),
        ("bank", "quarter", 3, set()),
        ("bank", "quarter", 4, {"bank_missing"}),
        ("bank", "sometimes", 9, set()),
    ],
)
def test_a_feed_is_missed_only_when_it_is_due(failures, feed, every, month, expected):
    failed = failures(
        f"DELETE FROM {feed}",
        lines=100,
        month=date(2026, month, 1),
        only=["feed_missing", "bank_missing"],
        settings={"feeds": {feed: {"every": every}}},
    )
    assert set(failed) == expected


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("bank_missing", "DELETE FROM bank"),
        ("bank_missing", "DELETE FROM bank; INSERT INTO bank FROM last_bank"),
        (
            "unlisted_antennas",
            "UPDATE masts SET antenna = upper(antenna); UPDATE cdr SET antenna = upper(antenna)",
        ),
        ("silent_antennas", "UPDATE masts SET antenna = 'm0' WHERE antenna LIKE 'm1%'"),
        ("silent_antennas", "DELETE FROM cdr WHERE caller_key % 4 = 0"),
        ("known_match", f"UPDATE known_households {REKEY}"),
        ("daily_rhythm", "UPDATE activity SET hour = (hour + 2) % 24"),
        ("late_records", "INSERT INTO activity VALUES ('cdr', '2026-01-31', 9, 12000, 0, 0, 0)"),
        ("conflicting_lines", "INSERT INTO subscribers (key, account) VALUES (3, 'other')"),
        ("conflicting_lines", "INSERT INTO known_households VALUES (3, 'other')"),
    ],
)
def test_a_doubtful_month_only_warns(failures, name, change):
    failed = failures(change)
    assert set(failed) == {name}
    assert not blocking(failed)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE bank SET income = income * 2",
        "UPDATE activity SET events = events * 8 WHERE day(day) IN (1, 14)",
        "UPDATE activity SET events = events * 0.4 WHERE dayofweek(day) IN (0, 6)",
        "UPDATE activity SET events = events * 40 WHERE day(day) = 1 AND hour < 7",
        "INSERT INTO subscribers FROM subscribers WHERE key < 50",
        "DELETE FROM antennas",
    ],
    ids=["bonus", "festivals", "weekends", "new year's night", "repeated rows", "no antenna list"],
)
def test_ordinary_life_does_not_block(failures, change):
    assert not blocking(failures(change))


def test_one_week_in_another_zone_blocks_a_small_month(failures):
    change = "UPDATE activity SET hour = (hour + 12) % 24, events = 3 * events WHERE day(day) <= 7"
    assert (
        "2026-02-01 to 2026-02-07"
        in failures(change, 100, only=["time_zone"])["time_zone"].observed
    )


def test_missing_days_are_named(failures):
    failed = failures("DELETE FROM activity WHERE feed = 'cdr' AND day(day) IN (3, 10, 11, 12)")
    assert failed["missing_days"].observed == "cdr lacks 2026-02-03, 2026-02-10 to 2026-02-12"


@pytest.mark.parametrize("name", ["file_empty", "file_truncated", "file_growing", "manifest"])
def test_one_faulty_file_blocks_and_is_named_once(failures, name):
    files = [FileFacts(name="b.csv", feed=f, faults={name: "bad"}) for f in ("cdr", "locations")]
    failed = failures(files=files)
    assert blocking(failed) == {name}
    assert failed[name].observed == "b.csv: bad"


@pytest.mark.parametrize(
    ("feed", "counts", "expected"),
    [
        ("cdr", {"rows_read": 1000, "rejected": 20}, set()),
        ("cdr", {"rows_read": 3, "rejected": 3}, set()),
        ("cdr", {"rows_read": 100, "rejected": 50}, {"many_rejects"}),
        ("cdr", {"rows_read": 9000, "filtered": 8000, "rejected": 200}, {"many_rejects"}),
        ("bank", {"rows_read": 8, "rejected": 8}, {"many_rejects"}),
        ("opt_out", {"rows_read": 500, "rejected": 1}, {"opt_out_rejects"}),
    ],
)
def test_a_few_rejects_warn_and_many_block(failures, feed, counts, expected):
    failed = failures(files=[FileFacts(name="b.csv", feed=feed, **counts)])
    assert blocking(failed) == expected
    assert "b.csv" in failed["rejects"].observed


def test_many_small_files_add_up_to_many_rejects(failures):
    files = [FileFacts(name=f"{n}.csv", feed="bank", rows_read=20, rejected=5) for n in range(30)]
    assert failures(files=files)["many_rejects"].observed.endswith("and 25 more")


def test_a_file_sent_again_blocks_unless_a_filter_selects_the_month(failures):
    again = FileFacts(name="b.csv", feed="cdr", checksum="2026-01-01", rows_read=90, stored=9)
    assert blocking(failures(files=[again])) == {"file_resent"}
    assert failures(files=[again.model_copy(update={"filtered": 81})]) == {}


def test_a_changed_key_blocks(failures):
    assert blocking(failures(key="other")) == {"hash_key"}


def test_thresholds_are_settings(failures):
    doubled = "UPDATE activity SET events = events * 2"
    assert failures(doubled, settings={"checks": {"max_volume_factor": 3}}) == {}


def test_a_gap_allows_more_change(failures):
    change = "DELETE FROM subscribers WHERE key % 4 = 0"
    assert "subscriber_count" not in failures(
        change, month=date(2026, 7, 1), only=["subscriber_count"]
    )


def test_data_docs_are_escaped_and_fetch_nothing(warehouse_after, caplog):
    file = FileFacts(name="<b>$x{{7*7}}.csv", feed="cdr", faults={"file_empty": "no rows"})
    warehouse = warehouse_after(0)
    build = warehouse.deliver(lines=100, files=[file])
    verdict = warehouse.check(build)
    caplog.clear()
    documents = data_docs("delivery", build.month, verdict.findings, verdict.outcomes)
    page = documents["data-docs/index.html"].decode()
    assert "&lt;b&gt;$x{{7*7}}.csv" in page
    assert "Blocks on failure. Expected: no empty file. Seen: &lt;b&gt;" in page
    assert "<b>$x" not in page
    assert not re.search(r"https?://|<script", page)
    assert not caplog.records
    assert len(page) < 200_000
