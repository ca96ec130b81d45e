"""Files as databases, switches and data lakes write them."""

import gzip
import io
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hearthline.errors import Refusal
from hearthline.feeds.schemas import PERSON
from hearthline.feeds.survey import ignored, survey

BANK = "line,income\na,1\nb,2\n"
SWITCH = """
[layouts.switch]
feed = "bank"
files = "pay*"
header = ["type", "line", "income"]
"""


def parquet(columns, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


REPORTS = {
    "sqlplus": "SQL> select 1;\n\nLINE,INCOME\n----,------\na   ,     1\n\n\fLINE,INCOME\n"
    "----,------\nb   ,     2\n\n2 rows selected.\n\nElapsed: 00:00:00.01\nSQL> spool off\n",
    "fixed width": "LINE INCOME\n---- ------\na         1\n\nLINE INCOME\n---- ------\n"
    "b         2\n\n  2 record(s) selected.\n",
    "psql": " line | income\n------+-------\n a    |      1\n b    |      2\n(2 rows)\n",
    "mysql": "+---+---+\n| line | income |\n+---+---+\n| a | 1 |\n| b | 2 |\n+---+---+\n",
    "types": '"line","income"\nVARCHAR(50),INTEGER\na,1\n"line","income"\nVARCHAR(50),INTEGER\nb,2',
    "units": "line,income\n,(EUR)\na,1\nb,2\n",
    "sas": "line,income,age\na,1,.\nb,2,.\n",
    "zstd": pa.compress(BANK.encode(), "zstd", asbytes=True),
    "gzip": gzip.compress(BANK.encode()),
    "parquet": parquet({"line": ["a", "b"], "income": [1, 2]}),
}


@pytest.mark.parametrize("form", REPORTS)
def test_only_the_records_are_read(read, key, form):
    found = read("bank/000000_0", REPORTS[form])
    assert (found["key"], found["income"]) == ([key("a"), key("b")], [1, 2])
    assert (found.reader.rows_read, found.faults) == (2, {})


def test_a_cut_zstd_file_is_a_fault(read):
    assert list(read("bank.csv.zst", REPORTS["zstd"][:-4]).faults) == ["file_truncated"]


def test_fixed_widths_may_be_stated(read):
    found = read("pay.dat", "Pa  10\nPñb 20\n", SWITCH + "widths = [1, 3, 2]")
    assert found["income"] == [10, 20]


@pytest.mark.parametrize(
    ("first", "toml", "filtered"),
    [("HDR|20260301", "", 0), ("00|x", "skip.type = '00'", 1), ("00|x", "keep.type = 'P'", 1)],
)
def test_a_header_record_is_no_reject(read, first, toml, filtered):
    found = read("pay.unl", f"{first}\nP|a|1\nTRL|1\n", SWITCH + toml)
    assert (found["income"], found.reader.rejected, found.reader.filtered) == ([1], 0, filtered)


def test_rows_may_grow_if_the_layout_says_so(read):
    rows = 'P,a,1\nP,b,2\nP,c,3,"x,y",z\nP,d\n'
    assert "`ragged`" in read("pay.csv", rows, SWITCH).reader.rejects[0][1]
    found = read("pay.csv", rows, SWITCH + "ragged = true")
    assert (found["income"], [line for line, _ in found.reader.rejects]) == ([1, 2, 3], [4])


def test_partition_folders_are_columns(deliver, read_all):
    folder = deliver({"bank/_SUCCESS": ""})
    for month in ("2026-02", "__HIVE_DEFAULT_PARTITION__"):
        (part := folder / "bank" / f"income_month={month}").mkdir()
        (part / "0.parquet").write_bytes(parquet({"line": ["a"], "income": [1]}))
    months = [each["income_month"] for each in read_all(folder)]
    assert months == [[date(2026, 2, 1)], [date(2026, 3, 1)]]


def test_markers_and_empty_parts_are_passed_over(deliver, read_all):
    empty = {"bank/_started_1": "", "bank/_committed_1": "{}", "bank/part-00000.csv": ""}
    found = read_all(deliver(empty | {"bank/part-00001.csv": BANK, "bank/DONE": ""}))
    assert [(len(each.table), each.faults) for each in found] == [(0, {}), (2, {})]
    assert list(read_all(deliver(empty))[0].faults) == ["file_empty"]
    assert read_all(deliver({"bank_1.csv": "", "bank_2.csv": BANK}))[0].faults


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/x"])
def test_a_table_with_history_must_be_exported(deliver, settings_of, log):
    folder = deliver({"bank/part-0.parquet": REPORTS["parquet"], f"bank/{log}": "{}"})
    with pytest.raises(Refusal, match="Export the table"):
        survey(folder, settings_of("ignore_files = ['*.json']"))
    assert len(survey(folder, settings_of("ignore_files = ['bank/*']"))) == 2


def test_int96_times_are_utc_unless_stated(read):
    columns = {"line": ["a"], "observed_at": [datetime(2026, 3, 2, 12)], "antenna": ["A"]}
    content = parquet(columns, use_deprecated_int96_timestamps=True, store_schema=False)
    toml = "timezone = 'Europe/Madrid'\n"
    assert read("locations.parquet", content, toml).times() == ["2026-03-02 13:00:00"]
    toml += "feeds.locations.times_in = 'Europe/Madrid'"
    assert read("locations.parquet", content, toml).times() == ["2026-03-02 12:00:00"]


@pytest.mark.parametrize(
    "name",
    ["opt_out.csv.asc", "opt_out.pdf", "opt_out.log", "opt_out_notes.txt", "in/opt_out.html"],
)
def test_a_file_named_for_a_feed_is_never_ignored(deliver, settings_of, name):
    with pytest.raises(Refusal, match=name):
        survey(deliver({name: "-----BEGIN PGP MESSAGE-----\n"}), settings_of())


def test_signatures_are_passed_over_and_renamed_data_is_read(deliver, read_all, settings_of):
    files = {"bank.csv.asc": "-----BEGIN PGP SIGNATURE-----\n", "bank.ok": "2 rows", "run.log": "x"}
    folder = deliver(files | {"bank.csv.done": BANK, "pay.asc": "P,a,1\n"})
    assert [len(each.table) for each in read_all(folder, SWITCH)] == [2, 1]
    assert ignored(folder, settings_of(SWITCH)) == list(files)


def test_one_order_of_date_holds_for_a_feed(deliver, read_all):
    def sightings(days):
        return "line,observed_at,antenna\n" + "".join(f"a,{day}/2026 10:00,A\n" for day in days)

    month = [f"03/{day:02}" for day in range(1, 32) for _ in range(20)]
    files = {"locations.csv": sightings(month), "locations_late.csv": sightings(["02/03"])}
    assert read_all(deliver(files))[1].times() == ["2026-02-03 10:00:00"]
    # Where no day is past the 12th, the folder's month settles it for all the files.
    folder = deliver(files | {"locations.csv": sightings(month[:200])})
    assert read_all(folder.rename(folder.with_name("2026-03")))[1]["at"][0].month == 2


def test_deposits_must_be_declared(deliver, read_all):
    def week(day):
        return "line,income,income_month\n" + "".join(f"n{n},9,2026-03-{day}\n" for n in range(9))

    folder = deliver({"bank_1.csv": week("06"), "bank_2.csv": week("13")})
    assert 'rows = "deposits"' in read_all(folder)[0].faults["bank_rows"]
    declared = read_all(folder, "feeds.bank.rows = 'deposits'")
    assert [(each["income"], each.faults) for each in declared] == [([9] * 9, {})] * 2
    assert not read_all(deliver({"bank_1.csv": week("06"), "bank_2.csv": week("06")}))[0].faults


def test_an_antenna_in_two_places_is_a_fault(read):
    text = "antenna,latitude,longitude,site,area\nA,51,0,S,N\nA,51.001,0,S,N\nB,51,0,,\n"
    found = read("antennas.csv", text)
    assert (found["site"], found["area"], found.faults) == (["S", "S", None], ["N", "N", None], {})
    assert "111 km" in read("antennas.csv", text + "B,52,0,,\n").faults["antenna_positions"]


def test_a_passed_through_column_must_be_in_some_file(deliver, read_all):
    folder = deliver({"subscribers.csv": "line\nb\n", "subscribers_2.csv": "line,plan\nc,x\n"})
    assert not any(each.faults for each in read_all(folder, "pass_through = ['plan']"))
    assert "has crm" in read_all(folder, "pass_through = ['crm']")[0].faults["column_missing"]


def test_a_person_is_stored_as_a_digest(read):
    text = "line,person\na,P1\nb,P1\nc,P2\nd,\n"
    plain = read("subscribers.csv", text, "pass_through = ['person']")
    first, again, other, none = plain[PERSON]
    assert first == again != other and none is None
    assert plain["person"] == ["P1", "P1", "P2", None]
    assert read("subscribers.csv", text, "hash_key = 'k'")[PERSON][0] not in (first, None)


def test_no_stored_text_holds_a_nul(read):
    found = read("antennas.csv", "antenna,latitude,longitude,site\nA\0B,1,2,S\0T\n")
    assert (found["antenna"], found["site"]) == (["AB"], ["ST"])
