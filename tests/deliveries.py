"""Run the steps in the test's own process, and read what they published."""

import re
import subprocess
import uuid
from contextlib import suppress
from datetime import date
from importlib.resources import files
from inspect import signature
from pkgutil import resolve_name

import psycopg

from hearthline.errors import NothingToDo
from hearthline.lifecycle.outcome import record_failure
from hearthline.local.postgres import bin_dir
from hearthline.months import parse_month
from hearthline.tasks.open_month import open_month
from hearthline.tasks.wake_next_month import next_wake
from hearthline.trial.tasks import open_trial, run_task

JAN, FEB, MAR, APR = (date(2026, month, 1) for month in (1, 2, 3, 4))
RESULTS = (
    "household_members", "households", "household_ties", "household_events", "line_income",
    "household_income",
)  # fmt: skip
# Read as text, since importing Airflow takes seconds. test_operators.py holds it to the real order.
TASK_IDS = re.findall(r'task_id="(\w+)"', (files("hearthline_dags") / "monthly.py").read_text())
_WIRING = ("wait_for_extracts", "open_month", "list_shards", "wake_next_month")


class Run:
    """One run of a month, which a test can stop between any two steps and take up again."""

    def __init__(self, settings, month, woken=False, accept=(), draw=False):
        self.settings, self.month, self.build = settings, month, None
        self._form = str(uuid.uuid4()), woken, list(accept), "tested" if accept else ""
        self._draw = draw
        self.clear()

    def clear(self, after_validate=False):
        """Start, or do what Airflow does when `validate`, or the task after it, is cleared."""
        opened = self._call(open_month, self.month, *self._form)
        self.build, self.files, self.todo = opened.build, opened.files, []
        parts = {"batch": opened.batches, "shard": opened.shards}
        left_out = {*_WIRING, after_validate and "validate", not self._draw and "report"}
        for name in TASK_IDS:
            if name not in left_out:
                step = resolve_name(f"hearthline.tasks.{name}:{name}")
                self.todo += [(step, *part) for part in _parts_of(step, parts)]
        return self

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
            build = None if step is open_month else self.build  # its XCom is cleared with it
            record_failure(self.settings, self.month, build, step.__name__, error, self._form[0])
            raise


def run(settings, *months, **options):
    """Run the months in the order given, and after each one whatever it wakes."""
    for month in months:
        Run(settings, parse_month(month) if isinstance(month, str) else month, **options).until()
        wake_all(settings)


def trial_steps(settings, month, *changes):
    """Run a trial as the operators do, yielding each task's name before that task."""
    opened = open_trial(settings, month, str(uuid.uuid4()), list(changes))
    parts = {"batch": opened.batches, "shard": opened.shards}
    with suppress(NothingToDo):
        for name in (name for name in TASK_IDS if name not in _WIRING):
            yield name
            mapped = _parts_of(resolve_name(f"hearthline.tasks.{name}:{name}"), parts)
            for part in mapped:
                run_task(settings, f"tasks.{name}:{name}", opened.build, *part)


def try_month(settings, month, *changes):
    list(trial_steps(settings, month, *changes))


def _parts_of(step, parts):
    """The further arguments of each call of a task, which may be mapped over batches or shards."""
    mapped = parts.get(list(signature(step).parameters)[-1])
    return [(part,) for part in mapped] if mapped else [()]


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


def everything_stored(settings):
    """The whole database as text, with its documents unpacked."""
    command = [bin_dir() / "pg_dump", settings.database_url.get_secret_value()]
    texts = [subprocess.run(command, check=True, capture_output=True, text=True).stdout]
    texts += [
        str(content) for (content,) in rows(settings, "SELECT content FROM hearthline.documents")
    ]
    texts.append(
        str(rows(settings, "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats"))
    )
    return "\n".join(texts)
