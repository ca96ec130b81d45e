"""Make `format_1.tar.xz`: a warehouse that commit d14a694 wrote, and the inbox that it read.

Run it with that commit installed: python tests/upgrade/make_format_1.py
All of its data is generated. January to March are published, March twice. April is only in the
inbox, and May is loaded and waits for it.
"""

import json
import os
import subprocess
import sys
import tarfile
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hearthline.local.postgres import bin_dir, embedded
from hearthline.simulate import CITIES, write_city

SETTINGS = 'shards = 2\nsettle_seconds = 0\npass_through = ["broadband"]\n'


def edit(path, change):
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)


def with_second_legs(calls):
    """A fifth of the calls also arrive as the callee's leg, two seconds later."""
    legs = calls[calls.antenna != ""][::5]
    later = pd.to_datetime(legs.started_at) + pd.Timedelta(seconds=2)
    legs = legs.assign(started_at=later.astype(str), antenna="", callee_antenna="A1")
    return pd.concat([calls, legs])


def roughen(inbox):
    """Give the deliveries one of everything that storage treats specially."""
    months = [pd.read_csv(path, dtype=str) for path in sorted(inbox.glob("*/subscribers.csv"))]
    steady = sorted(set.intersection(*(set(month.line) for month in months)))
    opted_out, recycled, a, b = steady[:4]
    edit(inbox / "2026-01/cdr.csv", lambda calls: pd.concat([calls, calls[:7]]))
    edit(inbox / "2026-01/subscribers.csv", lambda rows: pd.concat([rows, rows[:1]]))
    edit(inbox / "2026-02/cdr.csv", with_second_legs)
    for feed in ("cdr", "locations"):
        february = pd.read_csv(inbox / f"2026-02/{feed}.csv", dtype=str)[:40]
        edit(inbox / f"2026-02/{feed}.csv", lambda rows: rows[20:])
        edit(inbox / f"2026-03/{feed}.csv", lambda rows, late=february: pd.concat([rows, late]))
    for month in ("03", "04", "05"):
        edit(
            inbox / f"2026-{month}/subscribers.csv",
            lambda rows: rows.assign(
                activated_on=rows.activated_on.mask(rows.line == recycled, "2026-03-15")
            ),
        )
    (inbox / "2026-02/opt_out.csv").write_text(f"line\n{opted_out}\n")
    (inbox / "2026-02/corrections.csv").write_text(f"line_a,line_b,relation\n{a},{b},together\n")
    truth = pd.read_csv(inbox.parent / "truth/2026-01.csv", dtype=str)
    known = truth[truth.household.astype(int) < 30][["line", "household"]]
    for month in inbox.iterdir():
        known.to_csv(month / "known_households.csv", index=False)
    return {"opted_out": opted_out, "recycled": recycled, "erased": steady[4], "together": [a, b]}


def hearthline(*arguments, check=True):
    program = Path(sys.executable).with_name("hearthline")
    subprocess.run([program, *arguments], check=check)


with TemporaryDirectory() as name:
    home = Path(name)
    city = replace(CITIES["town"], homes=200, calls=8, sightings=6)
    write_city(home, city, date(2026, 1, 1), 5)
    (home / "hearthline.toml").write_text(SETTINGS)
    lines = roughen(home / "inbox")
    (home / "lines.json").write_text(json.dumps(lines))
    os.environ["HEARTHLINE_HOME"] = name
    with embedded(home) as url:
        hearthline("run", "2026-01", "2026-03")
        edit(home / "inbox/2026-03/cdr.csv", lambda calls: calls.sample(frac=0.9, random_state=0))
        hearthline("run", "2026-03", "--accept", "id_churn", "--reason", "A correction.")
        hearthline("run", "2026-05", check=False)
        hearthline("compare", "2026-03")
        hearthline("erase", lines["erased"])
        dump = [bin_dir() / "pg_dump", "--no-owner", "--no-privileges", url]
        subprocess.run([*dump, "--file", home / "warehouse.sql"], check=True)
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz"), "w:xz") as archive:
        for member in ("warehouse.sql", "inbox", "lines.json"):
            archive.add(home / member, member)
