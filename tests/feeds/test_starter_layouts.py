"""The layouts that `check` prints for unknown files work when pasted, and hold nobody's data."""

import hashlib
import random
import re
import tomllib
from datetime import date

import pytest

from hearthline.cli.check import check
from hearthline.errors import Refusal
from hearthline.feeds.survey import unread_files
from hearthline.onboarding.starter import starter_layouts

MARCH = date(2026, 3, 1)
LINES = [hashlib.md5(bytes([n])).hexdigest() for n in range(60)]
NUMBERS = [f"+4420794601{n:02}" for n in range(60)]
CALLS = [(*random.Random(n).sample(range(60), 2), n % 28 + 1, n % 24, n % 3 * n) for n in range(90)]


def table(header, rows, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in [header.split(), *rows] if row)


EXPORTS = {
    "voice_20260301.csv": table(
        "RECORD_ID A_NUMBER B_NUMBER CALL_DATE CALL_TIME DURATION_MS CALL_TYPE LAC CELL_ID",
        [
            (n, LINES[a], LINES[b], f"{d:02}/03/2026", f"{h}:05:00", s * 1000, 1 if s else 2, 7, a)
            for n, (a, b, d, h, s) in enumerate(CALLS)
        ],
        ";",
    ),
    "MSC_0001.unl": table(
        "",
        [
            (code, LINES[a], LINES[b], f"202603{d:02}", f"{h:02}0500", s, f"C{a % 9}")
            for code, (a, b, d, h, s) in zip(["MOC", "MTC", "GPRS"] * 30, CALLS, strict=True)
        ],
        "|",
    ),
    "dump.csv": table(
        "msisdn_hash contract_no first_name activation_date monthly_amount",
        [(line, f"K{n // 2}", "Zelda", "2020-02-13", 19.99) for n, line in enumerate(LINES)],
    ),
    "partner.csv": table(
        "phone_hash net_salary period",
        [(line, f"{1234 + n},50", "2026-02") for n, line in enumerate(LINES)],
        ";",
    ),
    "masts.txt": table("", [(f"C{n}", 51.5 + n / 100, -0.12) for n in range(9)], "\t"),
    "pings.csv": table(
        "ts subscriber_id cgi",
        [(f"2026-03-{d:02} {h:02}:05", LINES[a], "C1") for a, _, d, h, _ in CALLS],
    ),
}


@pytest.fixture
def starter(settings_of):
    def starter(folder, toml=""):
        settings = settings_of(toml)
        return starter_layouts(folder, unread_files(folder, settings), MARCH, settings)

    return starter


def test_check_lists_every_file_and_its_layouts_work(deliver, read_all, key, capsys, monkeypatch):
    inbox = deliver({f"2026-03/{name}": text for name, text in EXPORTS.items()}, bare=True)
    monkeypatch.setenv("HEARTHLINE_HOME", str(inbox / "home"))
    monkeypatch.setenv("HEARTHLINE_INBOX", str(inbox))
    with pytest.raises(Refusal, match=r"voice_20260301\.csv looks like data"):
        check("2026-03")
    printed = capsys.readouterr().out
    assert all(f"  {name}\n" in printed for name in EXPORTS)
    assert not re.search(r"[0-9a-f]{32}|Zelda|1234|51\.5|K1", printed)

    found = read_all(inbox / "2026-03", printed[printed.index("[layouts.") :])
    switch, subscribers, antennas, bank, locations, voice = found
    assert not any(each.reader.rejected for each in found)
    a, b, *_ = CALLS[1]
    for calls, ends in (voice, (a, b)), (switch, (b, a)):
        assert [calls["caller"][1], calls["callee"][1]] == [key(LINES[end]) for end in ends]
        assert (calls.times()[1], calls["seconds"][1]) == ("2026-03-02 01:05:00", 1)
    assert (voice["sms"][:2], voice["antenna"][1]) == ([True, False], f"7-{a}")
    assert (switch["callee_antenna"][1], switch.reader.filtered) == (f"C{a % 9}", 30)
    assert (subscribers["line"], subscribers["account"][3]) == (LINES, "K1")
    assert (bank["income"][0], bank["income_month"][0]) == (1234.5, date(2026, 2, 1))
    assert (antennas["antenna"][0], antennas["longitude"][0]) == ("C0", -0.12)
    assert (locations["key"][1], locations["antenna"][1]) == (key(LINES[a]), "C1")


def test_a_refusal_names_all_the_files(deliver, read_all):
    with pytest.raises(Refusal, match=r"bank.csv has no column.*calls.csv looks.*sms.csv looks"):
        read_all(deliver(dict.fromkeys(["bank.csv", "calls.csv", "sms.csv"], "x,y\n1,2\n")))


def test_daily_files_of_phone_numbers_share_one_layout(deliver, starter, read_all):
    rows = [(NUMBERS[a], NUMBERS[b], f"26/03/{d:02} {h:02}:05:00") for a, b, d, h, _ in CALLS]
    names = [f"sms_202603{day:02}_{NUMBERS[day]}.csv" for day in range(1, 6)]
    folder = deliver(dict.fromkeys(names, table("sender recipient sent", rows)))
    toml = starter(folder)
    assert list(tomllib.loads(toml)["layouts"]) == ["cdr_1"]
    assert "7946" not in toml
    found = read_all(folder, f"hash_key = 'k'\n{toml}")
    assert [(all(each["sms"]), each.times()[1]) for each in found] == [
        (True, "2026-03-02 01:05:00")
    ] * 5


@pytest.mark.parametrize(
    "text",
    [
        "James Zelda,Durham\nAnn Other,Leeds\nBo Third,York\n",
        "Zelda,mobile,u17\nAnn,fixed,u18\nBo,fixed,u19\n",
        "NULL,Zelda,mobile\nu18,Ann,fixed\nu19,Bo,fixed\n",
        f"Zelda,{NUMBERS[0]}\n",
        f"type,from,to,when\nZelda,{LINES[0]},{LINES[1]},2026-03-01 10:00\n",
    ],
)
def test_no_record_is_taken_for_a_header_or_a_code(deliver, starter, text):
    toml = starter(deliver({"calls.csv": text}))
    assert "cdr_1" in tomllib.loads(toml)["layouts"]
    assert not re.search("Zelda|7946|u17", toml)


def test_a_table_of_no_feed_gets_a_layout_that_does_nothing(deliver, starter):
    toml = starter(
        deliver({"prices.csv": "plan,minutes,price\nS,100,5\nL,900,20\n", "x.bin": "\0"})
    )
    assert (tomllib.loads(toml), "price (integer)" in toml) == ({}, True)


def test_a_rejected_code_names_the_files_own_column(read):
    text = "caller,callee,started_at,REC_TYPE\na,b,2026-03-01 10:00,FWD\n"
    layout = "layouts.mine = { feed = 'cdr', files = 'x*', columns.kind = 'rec_type' }"
    [(_, reason)] = read("x.csv", text, layout).reader.rejects
    assert reason.startswith("kind (column REC_TYPE) is none of voice")
    assert "FWD" not in reason
