"""Deliveries that would exhaust a worker are refused first."""

import gzip
import subprocess
import sys

import pyarrow as pa
import pytest

from hearthline.errors import Refusal
from hearthline.feeds import keys, listing
from hearthline.feeds.survey import survey

# Reads each folder, ending itself if its resident memory passes the cap.
UNDER_A_CAP = """
import os, sys, threading, time
from datetime import date
from pathlib import Path
import psutil
from hearthline.errors import Refusal
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import survey
from hearthline.settings.feeds import ReadingSettings

def watch():
    while psutil.Process().memory_info().rss < 1 << 30:
        time.sleep(0.02)
    os._exit(9)

threading.Thread(target=watch, daemon=True).start()
settings = ReadingSettings(settle_seconds=0)
for folder in map(Path, sys.argv[1:]):
    try:
        for extract in survey(folder, settings):
            list(Reader(folder, extract, date(2026, 3, 1), settings))
        print("read")
    except Refusal as refusal:
        print(refusal)
"""


def test_endless_deliveries_are_refused_in_little_memory(deliver):
    def bomb(line):
        return gzip.compress(b"line,income\na,1\n") + gzip.compress(line * (1 << 20)) * 200

    looped, deep = deliver({}), deliver({})
    (looped / "a").symlink_to(".")
    (looped / "b").symlink_to(".")
    deep.joinpath(*"d" * 40).mkdir(parents=True)
    account = "line,account\na,k\nb,"
    folders = {
        "is a link to a folder that holds it": looped,
        "over 32 deep": deep,
        "are blank or rejected, so": deliver({"bank.csv.gz": bomb(b"\n")}),
        "mostly: has 1 columns": deliver({"bank.csv.gz": bomb(b"x\n")}),
        "line 3 is longer than 1 MB": deliver({"bank.csv.gz": bomb(b"x")}),
        "longer than 1 MB": deliver({"subscribers.csv": account + "k" * 10**7}),
        "account on line 3 is longer": deliver({"subscribers.csv": account + "k" * 10**5}),
    }
    command = [sys.executable, "-c", UNDER_A_CAP, *folders.values()]
    messages = subprocess.check_output(command, text=True).splitlines()
    for cause, message in zip(folders, messages, strict=True):
        assert cause in message


def test_too_many_files_are_refused(deliver, settings_of, monkeypatch):
    monkeypatch.setattr(listing, "MOST_FILES", 2)
    with pytest.raises(Refusal, match="over 2 files"):
        survey(deliver({"bank.csv": ""}), settings_of())


def test_a_link_to_another_folder_is_followed(deliver):
    folder = deliver({})
    (folder / "bank").symlink_to(deliver({"1.csv": ""}, bare=True))
    assert listing.file_names(folder) == ["bank/1.csv", "cdr~.csv", "subscribers~.csv"]


def test_keys_are_made_a_part_at_a_time(monkeypatch, key):
    lines = [f"line{number}" for number in range(10)]
    monkeypatch.setattr(keys, "_ROWS_AT_ONCE", 3)
    assert keys.line_keys(pa.array(lines, pa.large_string())).tolist() == [*map(key, lines)]
