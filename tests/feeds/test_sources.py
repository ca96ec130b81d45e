"""The same facts, saved in other ways, give the same rows."""

import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hearthline.errors import Refusal
from hearthline.feeds import delimited, reader, sources
from hearthline.feeds.table import read_table

FEEDS = {
    "cdr": """caller,callee,started_at,kind,duration_s,antenna
        a,b,2026-03-01 00:00:35,voice,24,A1
        b,007,2026-03-21 23:59:59,sms,,A2""",
    "subscribers": """line,account,activated_on,address,line_type
        a,k1,2005-03-17,x,mobile
        007,,,,machine""",
    "bank": "line,income,income_month,age\na,1234.5,2026-02-01,48\nb,20.25,2026-03-01,",
    "locations": "line,observed_at,antenna\na,2026-03-01 01:00:01,A1\nb,2026-03-02 02:00:00,A2",
    "antennas": "antenna,latitude,longitude\nA1,19.2,-99.296\nA2,19.204,-99.3",
    "known_households": "line,household\na,h1\nb,h1",
    "opt_out": "line,lifted\na,\nb,lifted",
    "corrections": "line_a,line_b,relation\na,b,together\na,c,apart",
}


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


TEXTS = {
    "decimal commas": lambda rows: saved(rows, delimiter=";").replace(".", ","),
    "quoted decimal commas": lambda rows: saved([[c.replace(".", ",") for c in r] for r in rows]),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "bars": lambda rows: saved(rows, delimiter="|"),
    "bom and crlf": lambda rows: "\ufeff" + saved(rows, lineterminator="\r\n"),
    "cr": lambda rows: saved(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no last line end": lambda rows: saved(rows).rstrip(),
    "spaces and quotes": lambda rows: saved(rows, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "padding": lambda rows: saved([[f" {cell}\u00a0" for cell in row] for row in rows]),
    "header in words": lambda rows: saved(
        [[n.replace("_", " ").title() for n in rows[0]], *rows[1:]]
    ),
    "column order": lambda rows: saved([row[::-1] for row in rows]),
    "extra column": lambda rows: saved([["note, or\nremark", *row] for row in rows]),
    "extra column in latin-1": lambda rows: saved([[*r, "é"] for r in rows]).encode("latin-1"),
    "titles": lambda rows: 'sep=,\nMonthly "extract, March\n\nLine,Mobile\n' + saved(rows),
    "empty rows": lambda rows: saved([rows[0], [], rows[1], ["  "], [""] * len(rows[0]), rows[2]]),
    "totals": lambda rows: saved(rows) + "\nTotal,2",
    "rows end in a delimiter": lambda rows: saved([rows[0], *([*row, ""] for row in rows[1:])]),
    "header ends in a delimiter": lambda rows: saved([[*rows[0], ""], *rows[1:]]),
    "two files joined": lambda rows: saved([rows[0], rows[1], rows[0], rows[2]]),
    "NULL": lambda rows: saved([[cell or "NULL" for cell in row] for row in rows]),
}
FILES = {
    "_01.CSV": saved,
    ".txt": saved,
    ".csv.gz": lambda rows: b"".join(gzip.compress(saved([row]).encode()) for row in rows),
    ".csv.bz2": lambda rows: bz2.compress(saved(rows).encode()),
    ".csv.xz": lambda rows: lzma.compress(saved(rows).encode()),
    ".zip": lambda rows: zipped(data=saved(rows)),
    ".xlsx": lambda rows: workbook(cover=[["Read on"]], data=[["March"], [], *rows]),
    "/part-0.parquet": lambda rows: parquet({n: c for n, *c in zip(*rows, strict=True)}),
}


@pytest.mark.parametrize("way", [*TEXTS, *FILES])
def test_every_feed_reads_the_same_however_it_is_saved(deliver, read_all, way):
    def feeds(suffix, save):
        rows = {
            feed: [line.strip().split(",") for line in text.split("\n")]
            for feed, text in FEEDS.items()
        }
        return read_all(deliver({feed + suffix: save(rows[feed]) for feed in FEEDS}, bare=True))

    found = feeds(way, FILES[way]) if way in FILES else feeds(".csv", TEXTS[way])
    assert [each.table for each in found] == [each.table for each in feeds(".csv", saved)]
    assert [(each.reader.rows_read, len(each.table), each.faults) for each in found] == [
        (2, 2, {})
    ] * 8


def test_typed_spreadsheet_cells(read):
    rows = [["line", "account", "activated_on"], [12, 4.0, date(2020, 2, 1)], [1.2e17, "k", None]]
    found = read("subscribers.xlsx", workbook(data=rows))
    assert (found["line"], found["account"]) == (["12"], ["4"])
    assert found["activated_on"] == [date(2020, 2, 1)]
    assert found.reader.rejects == [
        (3, "line was rounded by a spreadsheet; save the column as text")
    ]


def test_two_sheets_that_fit_need_a_choice(read):
    content = workbook(old=[["line"], ["a"]], new=[["line"], ["b"]])
    with pytest.raises(Refusal, match="several sheets"):
        read("subscribers.xlsx", content)
    assert read("subscribers.xlsx", content, "feeds.subscribers.sheet = 'new'")["line"] == ["b"]


def test_typed_parquet_columns(read, key):
    columns = {
        "caller": pa.array(["a", "b"]).dictionary_encode(),
        "callee": [7, 8],
        "started_at": pa.array([datetime(2026, 3, 1, 6), None], pa.timestamp("ns", "UTC")),
        "duration_s": pa.array([61_000, None], pa.duration("ms")),
        "antenna": [12.0, float("nan")],
    }
    found = read("cdr.parquet", parquet(columns), "timezone = 'America/Mexico_City'")
    assert (found["caller"], found["callee"]) == ([key("a")], [key("7")])
    assert (found.times(), found["seconds"], found["antenna"]) == (
        ["2026-03-01 00:00:00"],
        [61],
        ["12"],
    )
    assert found.reader.rejects == [(2, "started_at is empty")]


def test_another_encoding_is_a_setting(read):
    text = "line,account\na,Muñoz\nb,k\n"
    assert read("subscribers.csv", text.encode("cp1252")).reader.rejects == [
        (2, "account is not UTF-8; save the file so, or set `encoding`")
    ]
    with pytest.raises(Refusal, match="encoding"):
        read("subscribers.csv", text.encode("utf-16"))
    layout = "layouts.wide = { feed = 'subscribers', files = 'lines*', encoding = 'utf-16' }"
    found = read("lines.csv", text.encode("utf-16"), layout)
    assert found["account"] == ["Muñoz", "k"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_bytes", [3000, 1 << 20])
def test_rejects_keep_their_line_numbers_across_blocks(read, monkeypatch, end, block_bytes):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(reader, "BATCH_ROWS", 500)
    lines, good, bad = ["Title", "", "line,income,note"], [], []
    for number in range(3000):
        broken = {100: "x", 700: "x,1,2,3", 1500: '"x,1,', 2200: "x,much,", 2999: ",,why"}.get(
            number
        )
        if broken:
            lines.append(broken)
            bad.append(len(lines))
        else:
            lines += (
                [f'n{number},{number},"two', 'lines"']
                if 300 < number < 600
                else [f"n{number},{number},", ""]
            )
            good.append(number)
    found = read("bank.csv", end.join(lines) + end)
    assert found["income"] == good
    assert [line for line, _ in found.reader.rejects] == bad
    assert not found.faults


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_quoted_text_survives_across_blocks(read, monkeypatch, delimiter):
    monkeypatch.setattr(sources, "_PIECE", 300)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 900)
    letters, draw = ["a", " ", '"', "\n", delimiter, "é", "--"], random.Random(0)
    notes = [f"<{''.join(draw.choices(letters, k=6))}>" for _ in range(500)]
    text = saved([["line", "note"], *(["a", note] for note in notes)], delimiter=delimiter)
    assert read("subscribers.csv", text, "pass_through = ['note']")["note"] == notes


def test_rejects_are_counted_past_those_kept(read):
    found = read("bank.csv", "line,income\n" + "a,much\n" * 12_000)
    assert (found.reader.rejected, len(found.reader.rejects)) == (12_000, 10_000)


SIGHTINGS = "line,antenna,observed_at\n" + "".join(
    f"line{number},A1,2026-03-01 10:00:{number % 60:02}\n" for number in range(5000)
)


@pytest.mark.parametrize("lost", [2, 4, 7, 10, 20, 22, 26])
def test_a_cut_last_line_is_a_fault(read, lost):
    assert list(read("locations.csv", SIGHTINGS[:-lost]).faults) == ["file_truncated"]


def test_an_odd_last_row_without_a_line_end_is_no_cut(read):
    calls = "caller,callee,started_at,kind\n" + "a,b,2026-03-01 10:00,voice\n" * 50
    for last in ("a,b,2026-03-01 10:00,sms", "a,b,2026-03-01 10:00,", "a,b,noon,voice"):
        assert not read("cdr.csv", calls + last).faults


@pytest.mark.parametrize("share", [0.002, 0.5, 0.999])
@pytest.mark.parametrize("suffix", [".csv.gz", ".csv.bz2", ".zip", ".xlsx", "/part-0.parquet"])
def test_a_cut_container_is_a_fault(read, suffix, share):
    content = FILES[suffix]([line.split(",") for line in SIGHTINGS.splitlines()[:300]])
    found = read("locations" + suffix, content[: max(int(len(content) * share), 12)])
    assert list(found.faults) == ["file_truncated"]
    assert not found.reader.rejected


@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet", ".xlsx", ".zip", ".csv.xz"])
def test_a_file_in_another_format_than_its_name_is_refused(read, suffix):
    with pytest.raises(Refusal, match=f"Cannot read bank{suffix}") as refusal:
        read("bank" + suffix, "line,income\nsecret,123\n")
    assert "secret" not in str(refusal.value)


def test_read_table_gives_text(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("\ufeffLabels\r\nLabel;Node;x\r\nNA; 007;1\r\n\r\n;b;2\r\n")
    found = read_table(path, ["node", "label"], ["weight"])
    assert found.to_pydict() == {"node": ["007", "b"], "label": ["NA", None]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "has no rows"),
        (b"a,c\n1,2\n", "has no column b"),
        (b"a,b\n1,2\n3\n4,5\n", "Line 3"),
        (b"a,b\n1,\xe9\n", "not UTF-8"),
    ],
)
def test_read_table_refuses_by_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "ties.csv").write_bytes(content)
    with pytest.raises(Refusal, match=message):
        read_table(tmp_path / "ties.csv", ["a", "b"], [])
