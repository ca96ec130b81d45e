"""Write a small city, and read its files back."""

from dataclasses import replace
from datetime import date

import pandas as pd

from hearthline.simulate import CITIES, write_city

FIRST = date(2026, 1, 1)


def simulated(out, name="tidy", months=1, **changes):
    write_city(out, replace(CITIES[name], **{"homes": 300} | changes), FIRST, months)
    return out


def feed(out, name, month="2026-01"):
    return pd.concat(map(pd.read_csv, sorted((out / "inbox" / month).glob(f"{name}*"))))


def truth(out, month="2026-01"):
    return pd.read_csv(out / "truth" / f"{month}.csv", index_col="line")


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.csv")}


def sightings(out, month="2026-01"):
    """Each sighting with its line's truth, its day of the month and its hour."""
    rows = feed(out, "locations", month).join(truth(out, month), "line")
    at = pd.to_datetime(rows["observed_at"])
    return rows.assign(day=at.dt.day, hour=at.dt.hour).reset_index(drop=True)


def nights(out, month="2026-01"):
    return sightings(out, month).query("hour < 6")


def commonest(rows, column="antenna", by="line"):
    counts = rows.value_counts([by, column]).reset_index()
    return counts.drop_duplicates(by).set_index(by)[column]
