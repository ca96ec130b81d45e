"""From records to a window: repeats, legs, late records, nights and the bank's mean."""

import random
from collections import Counter
from dataclasses import asdict
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from hearthline.in_memory import read_window
from hearthline.settings import Settings

CDR = "caller,callee,started_at,kind,duration_s,antenna,callee_antenna"


@pytest.fixture
def deliver(tmp_path):
    def deliver(month, *calls, **feeds):
        folder = tmp_path / month
        folder.mkdir()
        feeds = {"subscribers": ["line", "a", "b", "c"], "cdr": [CDR, *calls]} | feeds
        for name, lines in feeds.items():
            (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")

    return deliver


@pytest.fixture
def evidence(tmp_path):
    return lambda month, **settings: read_window(
        tmp_path, date.fromisoformat(f"{month}-01"), Settings(settle_seconds=0, **settings)
    )


def traffic(evidence, column="calls_ab"):
    pairs = evidence.window.pairs
    return {(a, b): n for a, b, n in zip(pairs.a, pairs.b, getattr(pairs, column), strict=True)}


def nights(evidence, line):
    """The evenings on which the line was seen, by antenna."""
    window = evidence.window
    found = {}
    for entry in range(*window.places.start[line : line + 2]):
        low, high = map(int, window.places.nights[entry])
        days = [window.day_zero + timedelta(d) for d in range(128) if (low | high << 64) >> d & 1]
        found[window.antennas.name[window.places.antenna[entry]]] = [str(day) for day in days]
    return found


def test_a_row_delivered_twice_counts_once_even_across_files(deliver, evidence):
    call = "a,b,2026-01-05 10:00:00,voice,60,,"
    deliver("2026-01", call, call, "a,b,2026-01-05 10:00:03,voice,60,,", cdr_2=[CDR, call])
    assert traffic(evidence("2026-01")) == {(0, 1): 2}


def test_two_legs_are_one_call_with_both_antennas(deliver, evidence):
    deliver(
        "2026-01",
        "a,b,2026-01-05 23:00:00,voice,60,A1,",
        "a,b,2026-01-05 23:00:03,voice,59,,A2",
        "a,b,2026-01-05 23:10:00,voice,30,,A2",  # its other leg never came
        "b,a,2026-01-05 23:00:01,sms,,A2,",
        "b,a,2026-01-05 23:00:02,sms,,A2,",
        "b,a,2026-01-05 23:00:04,sms,,,A1",
        "b,a,2026-01-05 23:00:05,sms,,,A1",
    )
    found = evidence("2026-01")
    assert traffic(found) == traffic(found, "texts_ba") == {(0, 1): 2}
    assert traffic(found, "seconds_ab") == {(0, 1): 90}
    assert (nights(found, 0), nights(found, 1)) == ({"A1": ["2026-01-05"]}, {"A2": ["2026-01-05"]})


def test_legs_on_either_side_of_a_months_end_are_one_call(deliver, evidence):
    deliver("2026-01", "a,b,2026-01-31 23:59:58,voice,60,A1,")
    deliver("2026-02", "a,b,2026-02-01 00:00:01,voice,60,,A2")
    found = evidence("2026-02")
    assert (traffic(found), traffic(found, "recent")) == ({(0, 1): 1}, {(0, 1): 0})


def test_a_late_record_counts_once_in_the_month_it_happened(deliver, evidence):
    both, late = "a,b,2026-01-30 10:00:00,voice,60,,", "a,c,2026-01-31 23:30:00,voice,60,A1,"
    deliver("2026-01", both)
    deliver("2026-02", both, late, "b,c,2026-02-02 10:00:00,voice,5,,")
    deliver("2026-03", late)
    deliver("2026-04", late, "b,c,2026-04-02 10:00:00,voice,5,,")
    assert traffic(evidence("2026-01")) == {(0, 1): 1}
    march = evidence("2026-03")
    assert traffic(march) == {(0, 1): 1, (0, 2): 1, (1, 2): 1}
    assert set(traffic(march, "recent").values()) == {0}
    assert nights(march, 0) == {"A1": ["2026-01-31"]}
    april = evidence("2026-04")
    assert (traffic(april), nights(april, 0)) == ({(1, 2): 2}, {})


def test_an_early_record_waits_for_its_month(deliver, evidence):
    deliver("2026-01", "a,b,2026-02-01 00:00:00,voice,60,,", "a,c,2026-01-31 23:59:59,voice,1,,")
    for month in ("02", "03", "04"):
        deliver(f"2026-{month}", f"b,c,2026-{month}-10 10:00:00,sms,,,")
    assert traffic(evidence("2026-01")) == {(0, 2): 1}
    assert traffic(evidence("2026-04")) == {(0, 1): 1, (1, 2): 0}


def test_a_night_is_named_for_its_evening(deliver, evidence):
    def seen(*times):
        return ["line,observed_at,antenna", *(f"a,2026-{time},A1" for time in times)]

    call = "a,b,2026-{}-05 10:00:00,sms,,,"
    deliver("2026-01", call.format("01"), locations=seen("01-01 05:59:59", "01-31 22:00:00"))
    deliver("2026-02", call.format("02"), locations=seen("02-01 01:00:00", "02-10 06:00:00"))
    deliver(
        "2026-03",
        call.format("03"),
        locations=seen("03-04 23:00:00", "03-05 23:00:00", "03-12 21:59:59", "03-31 23:59:59"),
    )
    assert nights(evidence("2026-03"), 0) == {
        "A1": ["2025-12-31", "2026-01-31", "2026-03-04", "2026-03-05", "2026-03-31"]
    }


def test_self_calls_missed_calls_and_machines_make_no_pairs(deliver, evidence):
    deliver(
        "2026-01",
        "a,a,2026-01-05 10:00:00,voice,60,,",
        "a,b,2026-01-05 11:00:00,voice,0,,",
        "a,car,2026-01-05 12:00:00,sms,,,",
        "a,c,2026-01-05 13:00:00,voice,,,",
        subscribers=["line,line_type", "a,", "b,", "c,", "car,machine"],
    )
    found = evidence("2026-01")
    assert traffic(found) == {(0, 2): 1}
    assert found.subscribers["line"].to_pylist() == ["a", "b", "c"]


def test_the_newest_delivery_wins_a_bank_month_and_clients_of_a_line_are_averaged(
    deliver, evidence
):
    header, call = "line,income,income_month", "a,b,2026-{}-05 10:00:00,sms,,,"
    deliver("2026-01", call.format("01"), bank=[header, "a,100,2026-01", "a,9000,2025-08"])
    deliver(
        "2026-02",
        call.format("02"),
        bank=[
            header,
            "a,200,2026-01",
            "a,400,2026-02",
            "b,10,2026-02",
            "b,30,2026-02",
            "b,30,2026-02",
        ],
    )
    clients = evidence("2026-02").clients
    assert dict(zip(clients.node, clients.income, strict=True)) == {0: 300, 1: 20}


@pytest.mark.parametrize("seed", range(3))
def test_the_window_counts_each_distinct_record_however_it_was_delivered(deliver, evidence, seed):
    chance = random.Random(seed)
    start = datetime(2026, 1, 1)
    records = {
        (*chance.sample("abc", 2), start + timedelta(seconds=chance.randrange(120 * 86400)))
        for _ in range(400)
    }
    delivered = {month: [] for month in range(1, 7)}
    for caller, callee, at in sorted(records):
        for delay in chance.choice([[0], [0], [0], [0, 0], [0, 1], [0, 2]]):
            delivered[at.month + delay].append(f"{caller},{callee},{at},voice,7,,")
    for month in range(1, 5):
        deliver(f"2026-0{month}", *delivered[month])
    expected = Counter(
        ("abc".index(a), "abc".index(b)) for a, b, at in records if at.month in (2, 3, 4)
    )
    found = evidence("2026-04")
    back = {(b, a): n for (a, b), n in traffic(found, "calls_ba").items()}
    assert traffic(found) | back == expected


def test_a_number_that_changes_hands_keeps_only_its_new_holders_records(deliver, evidence):
    def subscribers(activated_on):
        return ["line,activated_on", f"a,{activated_on}", "b,2020-01-01", "c,2020-01-01"]

    old, new = subscribers("2020-01-01"), subscribers("2026-02-15")
    deliver("2026-01", "a,b,2026-01-05 23:00:00,voice,60,A1,", subscribers=old)
    deliver(
        "2026-02",
        "b,a,2026-01-30 10:00:00,voice,60,,",
        "a,b,2026-02-14 23:59:59,voice,60,A1,",
        "a,c,2026-02-14 10:00:00,voice,60,,",
        "a,c,2026-02-15 00:00:00,voice,7,,",
        "a,c,2026-02-20 23:00:00,voice,7,A2,",
        "b,c,2026-02-10 10:00:00,voice,5,,",
        subscribers=new,
    )
    deliver("2026-03", "a,c,2026-02-13 10:00:00,voice,60,,", subscribers=new)
    for month in ("2026-02", "2026-03"):
        found = evidence(month)
        assert traffic(found, "seconds_ab") == {(0, 2): 14, (1, 2): 5}
        assert traffic(found, "days") == {(0, 2): 2, (1, 2): 1}
        assert nights(found, 0) == {"A2": ["2026-02-20"]}


@pytest.mark.parametrize("seed", range(2))
def test_late_legs_give_the_window_of_punctual_ones(tmp_path, seed):
    chance, start = random.Random(seed), datetime(2026, 1, 1)
    delivered = {(way, month): [CDR] for way in ("punctual", "late") for month in (1, 2, 3)}
    for _ in range(300):
        (a, b), at = chance.sample("abc", 2), start + timedelta(hours=chance.randrange(59 * 24))
        for leg in chance.choice([["A1,"], [",A2"], ["A1,", ",A2"]]):
            row = f"{a},{b},{at + timedelta(seconds=3 * leg.startswith(','))},voice,9,{leg}"
            delivered["punctual", at.month].append(row)
            for delay in chance.choice([[0], [0], [1], [0, 1]]):
                delivered["late", at.month + delay].append(row)
    for (way, month), calls in delivered.items():
        folder = tmp_path / way / f"2026-0{month}"
        folder.mkdir(parents=True)
        (folder / "subscribers.csv").write_text("line\na\nb\nc\n")
        (folder / "cdr.csv").write_text("\n".join([*calls, f"a,b,2026-0{month}-09 10:30,sms,,,\n"]))
    punctual, late = (
        read_window(tmp_path / way, date(2026, 3, 1), Settings(settle_seconds=0)).window
        for way in ("punctual", "late")
    )
    assert punctual.pairs.calls_ab.sum() + punctual.pairs.calls_ba.sum() > 280
    np.testing.assert_equal(asdict(late.pairs), asdict(punctual.pairs))
    np.testing.assert_equal(asdict(late.places), asdict(punctual.places))
