"""A clean delivery of any size, stored as `load` and `reduce` would leave it."""

from contextlib import ExitStack
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hearthline.findings import FileFacts
from hearthline.lifecycle.states import move
from hearthline.months import add_months
from hearthline.quality.delivery import CHECKS, check_delivery
from hearthline.quality.profile import profile_delivery
from hearthline.queries import scratch
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import builds, deliveries
from hearthline.warehouse.arrow_types import empty_rows
from hearthline.warehouse.connection import connect
from hearthline.warehouse.store import postgres_store
from hearthline.warehouse.tables import graph, records
from tests.deliveries import JAN, changed

RHYTHM = np.interp(range(24), [0, 1, 3, 5, 6, 9, 18, 21, 23], [8, 4, 1, 3, 7, 40, 72, 45, 15])

TABLES = """
    CREATE TABLE subscribers AS
        SELECT range AS key, 'line' || range AS line, 'a' || range // 2 AS account,
               DATE '2020-01-01' AS activated_on, NULL::TEXT AS address, false AS machine
        FROM range({lines});
    CREATE TABLE pairs AS
        SELECT key AS lo, key + step AS hi, 2 AS calls
        FROM subscribers, (VALUES (1), (7), (100_000_000)) AS steps(step);
    CREATE TABLE cdr AS
        SELECT lo AS caller_key, hi AS callee_key, 'm' || lo % 20 AS antenna, false AS service
        FROM pairs WHERE lo < 200;
    CREATE TABLE places AS SELECT key, 'm' || key % 20 AS antenna FROM subscribers;
    CREATE TABLE antennas AS SELECT DISTINCT antenna, 1.0 AS latitude, 2.0 AS longitude FROM places;
    CREATE TABLE masts AS SELECT antenna, 0.05 AS share FROM antennas;
    CREATE TABLE bank AS
        SELECT key, 0 AS client, DATE '{month}' AS income_month, 1e3 + key % 977 AS income,
               40 AS age
        FROM subscribers WHERE key % 3 = 0;
    CREATE TABLE last_bank AS
        SELECT * REPLACE ((income_month - INTERVAL 1 MONTH)::DATE AS income_month) FROM bank;
    CREATE TABLE known_households AS SELECT key, 'h' || key // 2 AS household
        FROM subscribers WHERE key < 20;
    CREATE TABLE opt_out (key BIGINT);
"""
STORED = {
    records.subscribers: """
        SELECT * REPLACE (coalesce(machine, false) AS machine, 'line' || key AS line),
               0 AS file, rowid AS file_row
        FROM subscribers""",
    records.duplicates: """
        SELECT 'subscribers' AS feed, 0 AS file, rowid AS file_row,
               if(account = first(account) OVER by_key, 'repeat', 'conflict') AS reason
        FROM subscribers WINDOW by_key AS (PARTITION BY key ORDER BY rowid)
        QUALIFY row_number() OVER by_key > 1""",
    records.monthly_pairs: """
        SELECT lo AS key_a, hi AS key_b, calls AS calls_ab, 0 AS calls_ba, 0 AS texts_ab,
               0 AS texts_ba
        FROM pairs""",
    records.cdr: "FROM cdr",
    records.monthly_places: "FROM places",
    records.antennas: "FROM antennas",
    records.antenna_events: """
        SELECT antenna, (share * (SELECT sum(events) FROM activity))::BIGINT AS events
        FROM masts""",
    records.hourly_events: "FROM activity",
    records.bank: "SELECT *, false AS is_deposit FROM bank",
    records.known_households: "FROM known_households",
    records.opt_out: "FROM opt_out",
}
FILES = {"locations": "places", "bank": "bank", "known_households": "known_households"}


def with_zeros(table, rows):
    """The rows, with 0 in each of the table's columns that they lack and that can't be NULL."""
    for field in empty_rows(table).schema:
        if field.name not in rows.column_names and field.type != pa.string():
            zeros = np.zeros(len(rows), np.int32 if field.type == pa.date32() else np.int64)
            rows = rows.append_column(field.name, pa.array(zeros).cast(field.type))
    return rows


class Warehouse:
    """It holds any number of deliveries, which see only those that are published."""

    def __init__(self, settings, stack):
        self.settings, self.pg = settings, stack.enter_context(connect(settings))
        store = stack.enter_context(postgres_store(settings))
        self.work = Workspace(stack.enter_context(scratch()), store)

    def deliver(self, change="", *, month=date(2026, 2, 1), lines=3000, files=(), key="k"):
        """The build of a clean month, after the SQL in `change` has spoilt it."""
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
            db.execute(TABLES.format(lines=lines, month=month) + change)
            counts = {feed: len(db.table(table)) for feed, table in FILES.items()} | {"cdr": lines}
            own = [
                FileFacts(name=f"{feed}.csv", feed=feed, checksum=f"{month}", rows_read=rows)
                for feed, rows in counts.items()
                if rows and (feed != "bank" or feed not in [file.feed for file in files])
            ]
            delivery = self._register(month, key, [*own, *files])
            for table, query in STORED.items():
                rows = with_zeros(table, db.sql(query).to_arrow_table())
                self.work.store.replace(table, delivery.owner, rows)
        self.work.store.commit()
        build = builds.start(self.pg, month)
        builds.update(self.pg, build, delivery_id=delivery.id)
        return builds.get(self.pg, build)

    def publish(self, build):
        self.check(build, only=[])
        listed = records.subscribers.select(deliveries.get(self.pg, build.delivery_id).owner)
        numbers = self.work.store.read(listed).select(["key", "activated_on"])
        months = [[build.month] * len(numbers)]
        numbers = with_zeros(graph.numbers, numbers.append_column("last_month", months))
        self.work.store.replace(graph.numbers, build.owner, numbers)
        self.work.store.commit()
        move(self.pg, "publish", build.id)

    def profile(self, build):
        previous = next(reversed(builds.published_before(self.pg, build.month)), None)
        return profile_delivery(self.pg, self.work, build, previous, self.settings)

    def check(self, build, only=None, **settings):
        checks = [check for check in CHECKS if only is None or check.name in only]
        return check_delivery(self.pg, self.work, build, changed(self.settings, **settings), checks)

    def _register(self, month, key, files):
        listed = [
            (0, file.model_dump(include={"name", "feed", "checksum", "size", "faults"}))
            for file in files
        ]
        delivery = deliveries.register(self.pg, month, "", 1, key, listed)
        for number, file in enumerate(files):
            deliveries.record_file(self.pg, delivery, number, file, [])
        return deliveries.get(self.pg, delivery)


@pytest.fixture(scope="package")
def warehouse_after(new_settings):
    """Gives the warehouse in which a January of so many lines is published or, for 0, nothing."""
    made = {}
    with ExitStack() as stack:

        def get(lines):
            if lines not in made:
                made[lines] = Warehouse(new_settings(), stack)
                if lines:
                    made[lines].publish(made[lines].deliver(month=JAN, lines=lines))
            return made[lines]

        yield get
