"""Run the steps in the test's own process, and read what they published."""

import subprocess
from contextlib import suppress
from datetime import date

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from hearthline.errors import NothingToDo
from hearthline.local.postgres import bin_dir
from hearthline.months import parse_month
from hearthline.steps.build_graph import build_graph
from hearthline.steps.carry_ids import carry_ids
from hearthline.steps.detect_households import detect_households
from hearthline.steps.infer_income import infer_income
from hearthline.steps.load import load
from hearthline.steps.open_month import open_month
from hearthline.steps.outcome import record_failure
from hearthline.steps.publish import publish
from hearthline.steps.reduce import reduce
from hearthline.steps.report import report
from hearthline.steps.validate import validate
from hearthline.steps.validate_results import validate_results
from hearthline.steps.wake_next_month import next_wake

JAN, FEB, MAR, APR = (date(2026, month, 1) for month in (1, 2, 3, 4))
RESULTS = (
    "household_members", "households", "household_ties", "household_events", "line_income",
    "household_income",
)  # fmt: skip


class Run:
    """One run of a month, which a test can stop between any two steps and take up again."""

    def __init__(self, settings, month, woken=False, accept=(), draw=False):
        self.settings, self.month, self.build = settings, month, None
        opened = self._call(open_month, month, woken, list(accept), "tested" if accept else "")
        self.build = opened.build
        self.todo = [
            *((load, batch) for batch in opened.batches),
            *((reduce, shard) for shard in opened.shards),
            (validate,),
            *((build_graph, shard) for shard in opened.shards),
            *((step,) for step in (detect_households, carry_ids, infer_income, validate_results)),
            *([(report,)] if draw else []),
            (publish,),
        ]

    def until(self, stop=None):
        """Take the steps before `stop`. After a failure, the failed step is the next."""
        try:
            while self.todo and self.todo[0][0] is not stop:
                step, *part = self.todo[0]
                self._call(step, self.build, *part)
                self.todo.pop(0)
        except NothingToDo:
            self.todo = []
        return self

    def _call(self, step, *arguments):
        try:
            return step(self.settings, *arguments)
        except NothingToDo:
            raise
        except Exception as error:
            record_failure(self.settings, self.month, self.build, step.__name__, error)
            raise


def run(settings, *months, **options):
    """Run the months in the order given, and after each one whatever it wakes."""
    for month in months:
        Run(settings, parse_month(month) if isinstance(month, str) else month, **options).until()
        wake_all(settings)


def wake_all(settings):
    while wake := next_wake(settings):
        with suppress(NothingToDo):
            Run(settings, wake.month, woken=True).until()


def changed(settings, **values):
    """The settings with some replaced. A table, given as a dict, replaces the whole table."""
    kept = {name: getattr(settings, name) for name in settings.model_fields_set}
    return type(settings)(**kept | values)


def connect(settings, **options):
    return psycopg.connect(settings.database_url.get_secret_value(), **options)


def rows(settings, query, *values):
    with connect(settings, options="-c search_path=analytics") as pg:
        return pg.execute(query, values or None).fetchall()


def tables(settings):
    """Every published result, in an order that doesn't depend on how it is stored."""
    return {name: rows(settings, f"SELECT * FROM {name} AS t ORDER BY t::text") for name in RESULTS}


def everything_stored(settings, frames=True):
    """The whole database as text, with its frames and documents unpacked."""
    url = settings.database_url.get_secret_value()
    command = [bin_dir() / "pg_dump", "--exclude-table-data=hearthline.frames", url]
    texts = [subprocess.run(command, check=True, capture_output=True, text=True).stdout]
    for (content,) in rows(settings, "SELECT parquet FROM hearthline.frames WHERE %s", frames):
        texts.append(str(pq.read_table(pa.BufferReader(content)).to_pydict()))
    texts += [
        str(content) for (content,) in rows(settings, "SELECT content FROM hearthline.documents")
    ]
    texts.append(
        str(rows(settings, "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats"))
    )
    return "\n".join(texts)
