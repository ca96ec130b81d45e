"""A clean delivery of any size, as the tables that a profile is made from."""

from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest

from hearthline.findings import FileFacts
from hearthline.months import add_months
from hearthline.quality.profile import profile_delivery

RHYTHM = np.interp(range(24), [0, 1, 3, 5, 6, 9, 18, 21, 23], [8, 4, 1, 3, 7, 40, 72, 45, 15])

TABLES = """
    CREATE TABLE subscribers AS
        SELECT range::UBIGINT AS key, 'line' || range AS line, 'a' || range // 2 AS account,
               DATE '2020-01-01' AS activated_on, NULL::TEXT AS address, false AS machine
        FROM range({lines});
    CREATE TABLE last_subscribers AS FROM subscribers WHERE {has_last};
    CREATE TABLE pairs AS
        SELECT key AS lo, (key + step)::UBIGINT AS hi
        FROM subscribers, (VALUES (1), (7), (100_000_000)) AS steps(step);
    CREATE TABLE places AS SELECT key, DATE '{month}' AS month, 'm' || key % 20 AS antenna
        FROM subscribers;
    CREATE TABLE antennas AS SELECT DISTINCT antenna, 1.0 AS latitude, 2.0 AS longitude FROM places;
    CREATE TABLE masts AS SELECT antenna, 0.05 AS share FROM antennas;
    CREATE VIEW antenna_events AS
        SELECT antenna, (share * (SELECT sum(events) FROM activity))::BIGINT AS events FROM masts;
    CREATE TABLE bank AS
        SELECT key, 0 AS client, DATE '{month}' AS income_month, 1e3 + key % 977 AS income,
               40 AS age
        FROM subscribers WHERE key % 3 = 0;
    CREATE TABLE last_bank AS
        SELECT * REPLACE ((income_month - INTERVAL 1 MONTH)::DATE AS income_month) FROM bank
        WHERE {has_last};
    CREATE TABLE known_households AS SELECT key, 'h' || key // 2 AS household
        FROM subscribers WHERE key < 20;
"""


@pytest.fixture(scope="session")
def make_profile():
    def make(change="", *, month=date(2026, 2, 1), lines=3000, has_last=True, files=(), key="k"):
        """The profile of a clean month after the SQL in `change` has spoilt it."""
        days = pd.date_range(month, add_months(month, 1), inclusive="left")
        activity = pd.MultiIndex.from_product(
            [["cdr", "locations"], days, range(24)], names=["feed", "day", "hour"]
        ).to_frame(index=False)
        rate = lines * RHYTHM[activity.hour] / RHYTHM.sum()
        activity["events"] = np.random.default_rng(month.toordinal()).poisson(rate)
        with duckdb.connect() as db:
            db.register("drawn", activity)
            db.execute(
                "CREATE TABLE activity AS SELECT * REPLACE (day::DATE AS day), "
                "0 AS self_calls, 0 AS missed, 0 AS service FROM drawn"
            )
            db.execute(TABLES.format(lines=lines, month=month, has_last=has_last) + change)
            calls = FileFacts(
                name="cdr.csv", feed="cdr", checksum=f"{month}", rows_read=lines, stored=lines
            )
            return profile_delivery(db, month, [calls, *files], key)

    return make
