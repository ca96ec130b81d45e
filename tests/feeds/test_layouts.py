"""Layouts, built in and written by users, and what each feed's fields mean."""

from datetime import date

import pytest

from hearthline.errors import Refusal

WITHHELD = 0  # the key of a number that was withheld
BANDICOOT = "interaction,direction,correspondent_id,datetime,call_duration,antenna_id\n"
OWNERS = "[layouts.bandicoot]\nowners_are_subscribers = true\nmonth_only = true\n"
SWITCH = """
[layouts.switch]
feed = "cdr"
files = "MSC_*.unl"
header = ["type", "served", "peer", "day", "clock", "secs", "lac", "ci"]
values.direction = { MOC = "out", MTC = "in", SMT = "in" }
values.kind = { MOC = "voice", MTC = "voice", SMT = "sms" }
skip.type = "GPRS"
[layouts.switch.columns]
line = "served"
other = "peer"
direction = "type"
kind = "type"
started_at = ["day", "clock"]
duration_s = "secs"
antenna = ["lac", "ci"]
"""


def test_a_headerless_layout_with_maps_and_filters(read, key):
    rows = """MOC|a|b|20260302|140500|0:01:01|1|2
        mtc|b|a|20260302|140502|61|1|3
        GPRS|a||20260302|?||1|2
        SMT|b||20260302|150000|0|1|3
        FWD|a|b|20260302|140500|1|1|2
        MOC|a||20260302|140500|1|1|2
    """
    found = read("msc_01.unl", rows, SWITCH)
    assert found["caller"] == [key("a"), key("a"), WITHHELD]
    assert found["callee"] == [key("b")] * 3
    assert found.times() == ["2026-03-02 14:05:00", "2026-03-02 14:05:02", "2026-03-02 15:00:00"]
    assert (found["antenna"], found["callee_antenna"]) == (
        ["1-2", None, None],
        [None, "1-3", "1-3"],
    )
    assert (found["incoming"], found["seconds"]) == ([False, True, True], [61, 61, None])
    assert found["sms"] == found["service"] == [False, False, True]
    assert (found.reader.filtered, [line for line, _ in found.reader.rejects]) == (1, [5, 6])
    with pytest.raises(Refusal, match="has 3 columns where the layout's header names 8"):
        read("msc_01.unl", "MOC|a|b\n", SWITCH)


def test_one_file_may_hold_two_feeds(deliver, read_all):
    toml = """
        [layouts.sessions]
        feed = "locations"
        files = "cdr.csv"
        keep.kind = "data"
        columns = { line = "caller", observed_at = "started_at" }
        [layouts.calls]
        feed = "cdr"
        files = "cdr.csv"
        skip.kind = "data"
    """
    text = "caller,callee,started_at,kind,antenna\n"
    text += "a,b,2026-03-01 10:00,,A1\na,,2026-03-01 11:00,data,A2\n"
    sessions, calls = read_all(deliver({"cdr.csv": text}), toml)
    assert (sessions.extract.feed, sessions["antenna"]) == ("locations", ["A2"])
    assert (calls.extract.feed, calls["antenna"], calls.reader.filtered) == ("cdr", ["A1"], 1)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("layouts.x.feed = 'cdr'", "needs `feed` and `files`"),
        ("layouts.cdr.columns.caler = 'a'", "'caler'.*caller"),
        ("layouts.cdr.columns.duration_s = 'secs'", "no column secs"),
        ("layouts.cdr.owners_are_subscribers = true", "`owner` pattern"),
        ("layouts.x = { feed = 'cdr', files = 'cdr*', skip.tpye = 'GPRS' }", "no column tpye"),
    ],
)
def test_a_mistaken_layout_is_refused(deliver, read_all, toml, message):
    with pytest.raises(Refusal, match=message):
        read_all(deliver({}), toml)


def test_cider_is_known_by_its_header(read, key):
    text = (
        "txn_type,caller_id,recipient_id,timestamp,duration,caller_antenna,recipient_antenna,international\n"
        "call,00184274128,00185177024,2026-03-01 00:00:42,253.0,a1,a2,domestic\n"
        "text,00185177024,00184274128,2026-03-01 00:02:04,,,a1,domestic\n"
    )
    found = read("export.csv", text, "identifiers = 'opaque'")
    assert (found.extract.layout, found["caller"][0]) == ("cider", key("00184274128"))
    assert (found["seconds"], found["sms"]) == ([253, None], [False, True])
    assert (found["callee_antenna"], found["incoming"]) == (["a2", "a1"], [False, True])
    assert "kind from txn_type" in found.reader.describe()
    assert found.reader.describe().endswith("not read: international")


def test_bandicoot_gives_both_legs_and_the_owners(deliver, read_all, key):
    files = {
        "ann.b.csv": BANDICOOT
        + "call,out,bo,2026-03-02 07:00:00,9,1\ncall,in,bo,2026-04-01 00:00:00,,\n",
        "bo.csv": BANDICOOT + "call,in,ann.b,2026-03-02 07:00:02,9,2",
        "cy.csv": BANDICOOT,
    }
    folder = deliver(files, bare=True)
    with pytest.raises(Refusal, match="owners_are_subscribers"):
        read_all(folder)
    found = read_all(folder, OWNERS)
    ann, bo, _ = found[::2]
    assert [each["line"] for each in found[1::2]] == [["ann.b"], ["bo"], ["cy"]]
    assert ann["caller"] == bo["caller"] == [key("ann.b")]
    assert ann["callee"] == bo["callee"] == [key("bo")]
    assert (ann["incoming"], ann["antenna"], ann.reader.filtered) == ([False], ["1"], 1)
    assert (bo["incoming"], bo["antenna"], bo["callee_antenna"]) == ([True], [None], ["2"])
    assert not any(each.faults for each in found)


def test_the_peers_own_samples(shared, deliver, read_all, key):
    paths = [
        *shared.glob("peer_formats/flowkit/*.csv"),
        *shared.glob("peer_formats/bandicoot/*.csv"),
    ]
    files = {path.name: path.read_bytes() for path in paths}
    files["antennas_cider.csv"] = (shared / "peer_formats/cider/antennas.csv").read_bytes()
    found = read_all(deliver(files))
    assert [(each.extract.layout, len(each.table)) for each in found] == [
        *[("flowkit", 10)] * 2,
        ("bandicoot", 42),
        *[("cider_antennas", 27), ("cider_antennas", 287)],
        ("bandicoot", 314),
    ]
    assert not any(each.reader.rejected for each in found)
    calls, texts = found[:2]
    assert not any(calls["sms"]) and all(texts["sms"])
    assert calls["callee"][4] == key(files["20210929_call.csv"].splitlines()[5][:32].decode())
    assert (calls["incoming"][4], calls["callee_antenna"][4]) == (True, "22222")


def test_real_phones_logs(shared, read_all):
    found = read_all(shared / "friends_family/records", OWNERS, date(2011, 2, 1))
    calls, owners = found[::2], found[1::2]
    assert len({each["line"][0] for each in owners}) == 129
    assert sum(each.reader.rows_read for each in calls) == 231_177
    assert {at.month for each in calls for at in each["at"]} == {2}
    assert not any(each.faults or each.reader.rejected for each in found)


@pytest.mark.parametrize(
    ("header", "toml"),
    [
        ("income_1,income_2,income_3,income_4,income_5,income_6", ""),
        ("s5,s4,s3,s2,s1,s0", ""),
        ("2025-10,2025-11,2025-12,2026-01,2026-02,2026-03", ""),
        ("income_202510,Income Nov 2025,income_2025_12,Jan-26,02/2026,2026-03-01", ""),
        ("u,v,w,x,y,z", "layouts.bank.columns.income = ['u', 'v', 'w', 'x', 'y', 'z']"),
    ],
)
def test_six_columns_give_what_rows_give(read, header, toml):
    wide = read("bank.csv", f"line,{header},age\na,1,2,3,4,5,6,40\nb,,NULL,,,bad,9,\n", toml)
    months = ["2025-10", "2025-11", "2025-12", "2026-01", "2026-02", "2026-03"]
    rows = "".join(f"a,{income},{month},40\n" for income, month in enumerate(months, 1))
    long = read("bank.csv", f"line,income,income_month,age\n{rows}b,9,2026-03,\n")
    assert wide.table.sort_by("income") == long.table
    assert (wide.reader.rows_read, wide.reader.rejects) == (8, [(3, "income is not a number")])


def test_clients_are_told_apart_but_not_named(read):
    found = read(
        "bank.csv", "line,income,client,age\na,1,C1,999\na,2,C2,0\na,3,C1,30\nb,4,C1,\nb,5,,\n"
    )
    first, second, again, elsewhere, none = found["client"]
    assert first == again and len({first, second, elsewhere, "C1"}) == 4 and none is None
    assert found["age"] == [None, None, 30, None, None]


def test_coordinates_stand_for_an_antenna(read):
    text = "line;observed_at;latitude;longitude\n" + "".join(
        f"a;2026-03-01 10:00;{place}\n"
        for place in ("19,2;-99,296", "19,200001;-99,29600", "-0,000001;7", "0;0", "91;0", ";1")
    )
    found = read("locations.csv", text)
    assert found["antenna"] == ["19.20000,-99.29600"] * 2 + ["0.00000,7.00000"]
    assert found.reader.rejected == 3


def test_odd_calls_are_rows_like_any_other(read, key):
    text = "caller,callee,started_at,kind,duration_s,direction\n" + "".join(
        f"{parties},2026-03-01 10:00,{rest},in\n"
        for parties, rest in [
            ("a,a", ",5"),
            ("a,b", "missed,"),
            ("Anonymous,b", "Voice,1.6"),
            (",b", ","),
        ]
    )
    found = read("cdr.csv", text)
    assert (found["caller"], found["seconds"]) == ([key("a"), key("a"), WITHHELD], [5, 0, 2])
    assert (found["service"], found["incoming"]) == ([False, False, True], [False] * 3)
    assert found.reader.rejects == [(5, "caller is empty")]


def test_the_small_feeds_words(read):
    lifted = read("opt_out.csv", "line,lifted\na,\nb,Lifted\nc,TRUE\nd,no\ne,perhaps\n")
    assert lifted["lifted"] == [False, True, True, False, False]
    pairs = read(
        "corrections.csv", "line_a,line_b,relation\na,b,Apart\na,b,together\na,a,apart\na,b,\n"
    )
    assert (pairs["together"], pairs.reader.rejected) == ([False, True], 2)
    text = "line,line_type,Plan\na,MACHINE,none\nb,prepaid,\n"
    lines = read("subscribers.csv", text, "pass_through = ['plan', 'crm']")
    assert (lines["machine"], lines["plan"], lines["crm"]) == (
        [True, False],
        ["none", None],
        [None] * 2,
    )
