import gzip
import hashlib
import json
import os
import subprocess
import sys
from datetime import date

import pytest

from hearthline.errors import Refusal
from hearthline.feeds import survey as surveying
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import ignored, survey

BANK = "line,income\na,1\nb,2\n"
SHA = hashlib.sha256(BANK.encode()).hexdigest()
CALLS = "caller,callee,started_at\na,b,2026-03-01 10:00\n"


def test_files_come_by_name_with_their_checksums(deliver, settings_of):
    others = [
        ".DS_Store",
        "README.txt",
        "bank.csv.md5",
        "cdr_notes.txt",
        "contacts.csv",
        "old/cdr.csv",
    ]
    folder = deliver(
        {"bank.csv": BANK, "opt-out.csv": "line\n"} | dict.fromkeys(others, "x,y\n1,2\n")
    )
    settings = settings_of("ignore_files = ['old/*']")
    extracts = survey(folder, settings)
    assert [each.feed for each in extracts] == ["bank", "cdr", "opt_out", "subscribers"]
    assert (extracts[0].checksum, extracts[0].size) == (SHA, len(BANK))
    assert not any(each.faults for each in extracts)
    assert ignored(folder, settings) == others


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"cdr.csv": CALLS}, "no subscribers feed"),
        ({"subscribers.csv": "line\na\n"}, "no cdr feed"),
        (
            {"cdr.csv": "caller,started_at\n"},
            r"cdr.csv has no column callee \(it has caller, started_at\)",
        ),
        ({"cdr.csv": "caller,callee,started_at,Caller\n"}, "several columns named caller"),
        ({"cdr.csv": "+442079460123,+442079460124,2026-03-01 10:00\n"}, "no column caller"),
        ({"cdr.csv": bytes(range(256)) * 9}, "cdr.csv (has no column|is not UTF-8)"),
        ({"cdr.7z": "x"}, "cdr.7z looks like data"),
        ({"march.csv": CALLS}, "march.csv looks like data"),
        ({"sms_march.csv": "from,to\n"}, "sms_march.csv looks like data"),
        ({"old/cdr.csv": CALLS}, "old/cdr.csv looks like data"),
        ({"0301.csv": ""}, "0301.csv looks like data"),
        ({"0301.csv.part": CALLS}, "0301.csv.part looks like data"),
    ],
)
def test_refusals_name_their_cause(deliver, settings_of, files, message):
    with pytest.raises(Refusal, match=message) as refusal:
        survey(deliver(files, bare=True), settings_of())
    assert "7946" not in str(refusal.value)


def test_what_is_no_file_is_refused(deliver, settings_of):
    folder = deliver({})
    with pytest.raises(Refusal, match="no folder"):
        survey(folder / "2026-03", settings_of())
    os.mkfifo(folder / "locations.csv")
    with pytest.raises(Refusal, match="not a regular file"):
        survey(folder, settings_of())
    (folder / "bank.csv").symlink_to(folder / "gone")
    with pytest.raises(Refusal, match=r"Cannot read bank\.csv: No such file"):
        survey(folder, settings_of())


def test_one_feed_of_a_refused_delivery(deliver, settings_of):
    files = {
        "cdr.csv": "nonsense",
        "manifest.json": "{",
        "opt_out.csv": "line\na\n",
        "opt_out.xlsx": "?",
    }
    found = survey(deliver(files, bare=True), settings_of(), only="opt_out")
    assert [each.name for each in found] == ["opt_out.csv"]


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("bank.csv", "", "file_empty"),
        ("bank.csv", "\ufeff\r\n \n", "file_empty"),
        ("bank.csv", "line,income", "file_empty"),
        ("bank.csv", "line,income\n,\n(0 rows)\n", "file_empty"),
        ("bank.csv.gz", gzip.compress(b"", mtime=0), "file_empty"),
        ("opt_out.csv", "", "file_empty"),
        ("bank.csv.part", BANK, "file_growing"),
    ],
)
def test_faults_of_a_file(read, name, content, fault):
    found = read(name, content)
    assert (list(found.extract.faults), found.reader.rows_read) == ([fault], 0)
    assert name in found.faults[fault]


def test_a_file_that_grows(deliver, settings_of, monkeypatch):
    folder, settings = deliver({"bank.csv": BANK}), settings_of()
    before = survey(folder, settings)[0]
    monkeypatch.setattr(
        surveying.time, "sleep", lambda _: (folder / "bank.csv").write_text(BANK + "c,3\n")
    )
    assert list(survey(folder, settings)[0].faults) == ["file_growing"]
    reader = Reader(folder, before, date(2026, 3, 1), settings)
    list(reader)
    assert list(reader.faults) == ["file_growing"]


def manifests(rows=2, sha=SHA, name="bank.csv"):
    others = ["cdr~.csv", "subscribers~.csv"]
    entries = [{"name": name, "rows": rows, "sha256": sha}, *({"name": other} for other in others)]
    return [
        {
            "manifest.csv": f"file,rows,sha256\n{name},{rows},{sha.upper()}\n"
            + ",,\n".join([*others, ""])
        },
        {"MANIFEST.json": json.dumps({"month": "2026-03", "files": entries})},
        {"manifest.json": json.dumps({entry["name"]: entry for entry in entries})},
    ]


@pytest.mark.parametrize("form", range(3))
@pytest.mark.parametrize(
    ("promise", "message"),
    [
        ({}, None),
        ({"rows": 3}, "bank.csv has 2 rows where the manifest says 3"),
        ({"sha": "0" * 64}, "bank.csv has another SHA-256 than the manifest says"),
        (
            {"name": "b2.csv"},
            "bank.csv is not in the manifest; the manifest lists missing files: b2.csv",
        ),
    ],
)
def test_a_manifest_is_held_to(deliver, read_all, form, promise, message):
    (bank,) = read_all(deliver({"bank.csv": BANK} | manifests(**promise)[form]))
    assert bank.faults == ({"manifest": message} if message else {})


def test_the_output_of_sha256sum_is_a_manifest(deliver, read_all):
    (bank,) = read_all(deliver({"bank.csv": BANK + "c,3\n", "SHA256SUMS": f"{SHA}  ./bank.csv\n"}))
    assert "another SHA-256" in bank.faults["manifest"]


@pytest.mark.parametrize("text", ["{", "3", '[{"rows": 1}]', '{"bank.csv": "many"}'])
def test_an_unreadable_manifest_is_refused(deliver, read_all, text):
    with pytest.raises(Refusal, match=r"Cannot read manifest\.json"):
        read_all(deliver({"manifest.json": text}))


def test_listing_imports_nothing_heavy():
    code = "import sys, hearthline.feeds.listing; print({'numpy', 'duckdb'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
